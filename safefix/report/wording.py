"""The sentences that several formats share."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from safefix.model.change import Edit
from safefix.model.estimate import Estimate, ScriptDownload
from safefix.model.finding import Advisory, Finding, count_advisories, worst_first
from safefix.model.plan import Plan
from safefix.model.project import ROOT, workspace_label
from safefix.model.report import Ignored, NotAudited, Overview, Report
from safefix.model.rule import Rule, RuleKind
from safefix.model.units import counted, format_size, listed
from safefix.report.digest import ChangeRow, offered_plan

HYPOTHETICAL = "Only the lockfile changes here; the figures are for where it is installed."


def advisories(findings: Iterable[Finding]) -> str:
    return counted(count_advisories(findings), "advisory", "advisories")


def severities(findings: Iterable[Finding]) -> str:
    worst = {finding.counted_as: finding.advisory.severity for finding in worst_first(findings)}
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
    share = f"{count_fixed(plan):,} of {advisories(report.findings + plan.fixed)}"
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
    until += " until it has a fix" if item.ignore.until_fixed else ""
    source = f" ({item.ignore.source})" if item.ignore.source else ""
    return f"{item.finding.advisory.id} in {item.finding.package}{until}: {item.ignore.reason}{source}"


def managers(member: Report) -> str:
    return ", ".join(each.manager for each in member.projects)


def errors(report: Report) -> list[tuple[str, Report]]:
    """The reports that have one, each after the words that name its projects. Equal errors come once."""
    failed: dict[str, list[Report]] = {}
    for member in report.members if report.has_several_projects else ():
        if member.error:
            failed.setdefault(member.error, []).append(member)
    told = [(f"{listed([f'{each.project}/' for each in own], 8)}: ", own[0]) for own in failed.values()]
    return told + [("", report)] * bool(report.error and not told)


def by_reason(rows: Iterable[NotAudited]) -> dict[str, list[str]]:
    files: dict[str, list[str]] = {}
    for row in rows:
        files.setdefault(row.reason, []).append(row.file)
    return files


def count_fixed(plan: Plan) -> int:
    """An advisory that another copy of the package still has is not fixed."""
    return len({finding.counted_as for finding in plan.fixed} - {left.finding.counted_as for left in plan.remaining})
