"""The sentences that several formats share."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from safefix.model.change import Edit
from safefix.model.errors import Exit
from safefix.model.estimate import Estimate, ScriptDownload
from safefix.model.finding import Advisory, Finding, count_advisories, worst_first
from safefix.model.plan import Plan, Reason
from safefix.model.project import ROOT, workspace_label
from safefix.model.report import Ignored, Overview, Report, Status
from safefix.model.rule import Rule, RuleKind
from safefix.model.units import counted, format_size, listed
from safefix.report.digest import ChangeRow, offered_plan

HYPOTHETICAL = "Only the lockfile changes here; the figures are for where it is installed."


def advisories(findings: Iterable[Finding]) -> str:
    return counted(count_advisories(findings), "advisory", "advisories")


def severities(findings: Iterable[Finding]) -> str:
    worst = {finding.identity: finding.advisory.severity for finding in worst_first(findings)}
    return ", ".join(f"{number:,} {severity}" for severity, number in Counter(worst.values()).items())


def first_and_more(among: Sequence[Advisory]) -> str:
    more = f" and {len(among) - 1} more" if len(among) > 1 else ""
    return among[0].id + more if among else ""


def advisory_line(advisory: Advisory) -> str:
    return f"{advisory.id} ({advisory.severity})" + (f": {advisory.title}" if advisory.title else "")


def overview(project: Overview) -> str:
    """What follows the project's name."""
    parts = [project.manager]
    names = listed([workspace_label(folder) for folder in project.in_scope])
    if not project.installed:
        parts.append("lockfile only")
    if names and (project.left_out or project.in_scope != (ROOT,)):
        parts.append(f"{'installed' if project.installed else 'in scope'}: {names}")
    if project.left_out:
        parts.append(f"left out: {listed([workspace_label(folder) for folder in project.left_out])}")
    if project.omit:
        parts.append(f"without {', '.join(project.omit)}")
    return " · ".join(parts)


def place(rule: Rule) -> str:
    return str(rule.sources[0]) if rule.sources else ""


def constraint(rule: Rule) -> str:
    return {
        RuleKind.EXCLUDE: f"{workspace_label(rule.value)} is excluded",
        RuleKind.FORBID_FLAG: f"{rule.value} is forbidden",
        RuleKind.REQUIRE_FLAG: f"{rule.value} is required",
        RuleKind.FORBID_FIX: "automatic fixes are forbidden",
    }[rule.kind]


def plan_heading(report: Report, plan: Plan) -> str:
    packages = counted(len(plan.changes), "package")
    if not plan.changes:
        packages = listed([file.path for file in plan.files])
    is_refused = offered_plan(report) is None
    if plan.strategy in ("undo", "repair") or not plan.fixed:
        verb = {"undo": "restore", "repair": "repair"}.get(plan.strategy, "change")
        return f"Would {verb} {packages}" if is_refused else f"{verb.capitalize()}s {packages}"
    share = f"{_fixed(plan):,} of {advisories(report.findings + plan.fixed)}"
    made = sum(not upgrade.has_failed for upgrade in plan.upgrades)
    how = f"with {counted(made, 'upgrade')} ({packages})" if made else f"by changing {packages}"
    return f"{'Would fix' if is_refused else 'Fixes'} {share} {how}"


def other_changes(rows: Sequence[ChangeRow]) -> str:
    kinds: Counter[str] = Counter()
    for row in rows:
        kinds["added" if row.old is None else "removed" if row.new is None else "changed"] += row.copies
    parts = ", ".join(f"{kinds[kind]:,} {kind}" for kind in ("changed", "added", "removed") if kinds[kind])
    return f"{counted(kinds.total(), 'more package')}: {parts}"


def introduced(plan: Plan) -> str:
    names = listed(list(dict.fromkeys(str(finding.release) for finding in plan.introduced)))
    return f"{advisories(plan.introduced)}, in {names}"


def left_heading(report: Report, findings: Sequence[Finding]) -> str:
    verb = "Found" if report.plan is None else "Left" if offered_plan(report) else "Would leave"
    return f"{verb}: {advisories(findings)}"


def other_findings(findings: Sequence[Finding]) -> str:
    return f"{severities(findings)} in {listed(list(dict.fromkeys(finding.package for finding in findings)))}"


def unknowns(estimate: Estimate) -> list[str]:
    """Those that say the same of several packages become one."""
    subjects: dict[str, list[str]] = {}
    for subject, _, what in (line.partition(": ") for line in estimate.unknown):
        subjects.setdefault(what or subject, []).extend([subject] if what else [])
    return [f"{listed(names, 6)}: {what}" if names else what for what, names in subjects.items()]


def testing(command: str) -> str:
    return f"`{command}` runs first. An upgrade that fails it is left out, or gives way to a lower version."


def edit(item: Edit) -> str:
    # The key of an override for npm repeats its value.
    name = re.sub(r" \|\| [^>]*", "", item.name)
    if item.old is None:
        return f"{name}: {item.new} is added"
    return f"{name}: {item.old} is removed" if item.new is None else f"{name} {item.old} → {item.new}"


def cost(estimate: Estimate) -> str:
    about = "" if estimate.exact else "about "
    download = format_size(estimate.total_download_bytes)
    return f"Download {about}{download} · disk {about}{format_size(estimate.net_bytes, signed=True)}"


def script_download(script: ScriptDownload, *, with_place: bool = True) -> str:
    sentence = f"{script.package} downloads {format_size(script.download_bytes)} as it installs"
    if script.outside_bytes:
        place = f"in {script.goes_to}" if with_place else "outside the project"
        sentence += f", and keeps {format_size(script.outside_bytes)} {place}"
    return sentence + (f" ({script.switch} turns that off)" if script.switch else "")


def out_of_scope(report: Report) -> str:
    names = listed(list(dict.fromkeys(finding.package for finding in worst_first(report.out_of_scope))))
    return f"{advisories(report.out_of_scope)} ({severities(report.out_of_scope)}) in {names}"


def ignored(item: Ignored) -> str:
    until = f" until {item.ignore.expires}" if item.ignore.expires else ""
    return f"{item.finding.advisory.id} in {item.finding.package}{until}: {item.ignore.reason}"


def outcome(report: Report) -> str:
    """The run in a sentence or two."""
    if report.status is Status.REFUSED:
        return "Refused. Nothing was changed."
    if report.status is Status.INCOMPLETE and report.tests and report.tests.count:
        return "The fix could not be tested. Nothing was changed."
    if report.status is Status.ROLLED_BACK:
        return f"The change {'was interrupted' if report.error == 'interrupted' else 'failed'} and was rolled back."
    if report.status in (Status.INCOMPLETE, Status.ERROR):
        return _failure(report)
    if report.command == "undo" and report.status is Status.APPLIED and report.plan is None:
        return "Recovered."
    if report.command == "undo":
        return {Status.APPLIED: "Undone.", Status.PLANNED: "Nothing was changed."}.get(
            report.status, "Nothing to undo."
        )
    if report.command == "verify":
        return _verification(report)
    return _applied(report) if report.status is Status.APPLIED else _unapplied(report)


def _fixed(plan: Plan) -> int:
    """An advisory that another copy of the package still has is not fixed."""
    return len({finding.identity for finding in plan.fixed} - {left.finding.identity for left in plan.remaining})


def _failure(report: Report) -> str:
    if report.exit_code is Exit.HALF_CHANGED:
        return "The project is left half changed."
    if report.command in ("undo", "verify") or report.status is Status.ERROR:
        return "The run did not finish."
    if report.audited:
        return "No fix could be planned. Nothing was changed."
    if report.findings:
        found = f"{advisories(report.findings)} ({severities(report.findings)})"
        return f"{found} found, and there may be more: the audit did not finish. Nothing was changed."
    return "The audit did not finish, so the advisories are unknown. Nothing was changed."


def _verification(report: Report) -> str:
    problems = counted(len(report.damage), "problem")
    if report.status is Status.APPLIED:
        return f"Repaired {problems}." if report.damage else "Repaired."
    return f"Found {problems}. Nothing was changed." if report.damage else "No damage found."


def _applied(report: Report) -> str:
    if not report.audited or not report.plan:
        return "Applied. The advisories were not checked."
    fixed = _fixed(report.plan)
    left = [item.finding for item in report.plan.remaining]
    done = f"Fixed {counted(fixed, 'advisory', 'advisories')}." if fixed else "Applied."
    done += f" The tests pass ({counted(report.tests.count, 'run')})." if report.tests else ""
    return (
        f"{done} {advisories(left)} left ({severities(left)})." if left else f"{done} No advisories are left in scope."
    )


def _unapplied(report: Report) -> str:
    has_changes = report.plan is not None and not report.plan.is_empty
    if not report.audited:
        return "The advisories were not checked. Nothing was changed."
    if not report.findings:
        none = "No advisories in scope, apart from ignored ones." if report.ignored else "No advisories in scope."
        return f"{none} Nothing was changed." if has_changes else none
    found = f"{advisories(report.findings)} ({severities(report.findings)})"
    if report.plan and not has_changes and any(upgrade.has_failed for upgrade in report.plan.upgrades):
        return f"{found}. No upgrade passed the tests, and nothing was changed."
    if report.plan and not has_changes and any(each.reason is Reason.NOT_SELECTED for each in report.plan.remaining):
        has_changes = True
    if report.exit_code is Exit.CLEAN:
        found += ", which the settings let pass"
    return f"{found}. Nothing was changed." if has_changes or not report.plan else f"{found}. This run can fix none."
