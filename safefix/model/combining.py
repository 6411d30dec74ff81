"""Makes one report of those of several projects."""

import posixpath
from collections.abc import Callable, Iterable, Sequence
from dataclasses import is_dataclass, replace
from pathlib import PureWindowsPath
from typing import Any

from safefix.model.change import FileChange
from safefix.model.comparison import Comparison, merge_comparisons
from safefix.model.errors import Exit
from safefix.model.estimate import merge_estimates
from safefix.model.finding import Finding
from safefix.model.plan import Plan, Reason, Remaining
from safefix.model.project import ROOT
from safefix.model.proposal import merge_plans
from safefix.model.report import NotAudited, Overview, Report, Status, SuiteRuns
from safefix.model.rule import RuleSet, Source
from safefix.model.units import listed

_PATH_FIELDS: dict[type, str] = {Source: "file", FileChange: "path", Overview: "lockfile", NotAudited: "file"}


def seen_from_above(report: Report, folder: str) -> Report:
    """Its files' paths start with the project's folder, and each record that has a `project` names that folder."""
    done: dict[int, Any] = {}

    def moved(value: Any) -> Any:
        if type(value) is tuple:
            return tuple(map(moved, value))
        if not is_dataclass(value) or isinstance(value, type):
            return value
        if id(value) not in done:
            own = {name: folder if name == "project" else moved(item) for name, item in vars(value).items()}
            name = _PATH_FIELDS.get(type(value))
            if name and _is_in_project(own[name]) and own.get("line") != 0:
                own[name] = posixpath.normpath(f"{folder}/{own[name]}")
            done[id(value)] = type(value)(**own)
        return done[id(value)]

    return report if folder == ROOT else moved(report)


def _is_in_project(path: str) -> bool:
    return bool(path) and not path.startswith("~") and not PureWindowsPath(path).anchor


def combined(whole: Report, members: Sequence[Report]) -> Report:
    """`whole` has what was said of the run itself. The members come through `seen_from_above`."""

    def joined(name: str, of: Iterable[object] = members) -> Any:
        return tuple(item for each in of for item in getattr(each, name))

    rule_sets = [member.rules for member in members]
    lists = ("rules", "conflicts", "hints", "disabled", "proposals")
    skipped = _by_project(members, lambda member: member.rules.skipped)
    refusals = (
        replace(refusal, message=_about([member.project], members) + refusal.message)
        for member in members
        for refusal in member.refusals
    )
    errors = [*_by_project(members, lambda member: [member.error] if member.error else []), whole.error]
    shown = [m for m in members if m.is_on_offer and m.has_changes] or [m for m in members if m.has_changes]
    estimates = [member.estimate for member in shown or members if member.estimate]
    suites = [member.tests for member in members if member.tests]
    return replace(
        whole,
        status=_status(whole, members),
        exit_code=max(each.exit_code for each in (whole, *members)),
        members=tuple(members),
        audited=bool(members) and all(member.audited for member in members),
        rules=RuleSet(**{name: joined(name, rule_sets) for name in lists}, skipped=skipped),
        **{name: joined(name) for name in ("projects", "findings", "out_of_scope", "ignored", "alternatives")},
        not_audited=tuple(sorted({row.file: row for row in (*joined("not_audited"), *whole.not_audited)}.values())),
        comparison=_comparison(members),
        plan=_plan(members, shown),
        estimate=merge_estimates(estimates) if estimates else None,
        tests=SuiteRuns(suites[0].command, sum(each.count for each in suites)) if suites else None,
        refusals=(*refusals, *whole.refusals),
        notes=(*_by_project(members, lambda member: member.notes), *whole.notes),
        warnings=(*_by_project(members, lambda member: member.all_warnings), *whole.warnings),
        error="\n".join(filter(None, errors)) or None,
    )


def _comparison(members: Sequence[Report]) -> Comparison | None:
    """A workspace that has become a project took its advisories along, and did not clear them."""
    merged = merge_comparisons([member.comparison for member in members if member.comparison])
    kept = {(f.project, f.identity) for member in members for f in member.findings}

    def has_moved(f: Finding) -> bool:
        return any((posixpath.normpath(f"{f.project}/{folder}"), f.identity) in kept for folder in f.workspaces)

    return merged and replace(merged, cleared=tuple(f for f in merged.cleared if not has_moved(f)))


def _status(whole: Report, members: Sequence[Report]) -> Status:
    """Most statuses say that nothing was changed, so one project that was decides."""
    statuses = {each.status for each in (whole, *members)}
    worst = max((whole, *members), key=lambda each: (each.exit_code, each.status is not Status.CLEAN))
    return Status.APPLIED if Status.APPLIED in statuses and worst.exit_code is not Exit.HALF_CHANGED else worst.status


def _plan(members: Sequence[Report], shown: Sequence[Report]) -> Plan | None:
    """A project whose fix is not among those `shown` keeps all its advisories."""

    def part_of(member: Report) -> Plan:
        if member.plan and (member.plan.is_empty or any(member is each for each in shown)):
            return member.plan
        advice = f"The fix of its project {'was refused' if member.status is Status.REFUSED else 'failed'}."
        return Plan("minimal", remaining=tuple(Remaining(each, Reason.UNKNOWN, advice) for each in member.findings))

    if not any(member.plan for member in members):
        return None
    plan = merge_plans([part_of(member) for member in members])
    return replace(
        plan,
        strategy="+".join(dict.fromkeys(plan.strategy.split("+"))),
        upgrades=tuple(sorted(plan.upgrades, key=lambda each: each.urgency)),
    )


def _by_project(members: Sequence[Report], sentences_of: Callable[[Report], Iterable[str]]) -> tuple[str, ...]:
    """Each sentence once, after the projects that it is about."""
    folders: dict[str, list[str]] = {}
    for member in members:
        for sentence in sentences_of(member):
            folders.setdefault(sentence, []).append(member.project)
    return tuple(_about(own, members) + sentence for sentence, own in folders.items())


def _about(folders: Sequence[str], members: Sequence[Report]) -> str:
    is_alone = all(member.project == ROOT for member in members)
    return "" if is_alone else f"{listed([f'{folder}/' for folder in folders], 8)}: "
