"""The rows and phrases of a comparison with a baseline, which text and Markdown share."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from safefix.model.comparison import ExcludedNeed, Growth, Weighed
from safefix.model.finding import Finding, worst_first
from safefix.model.project import ROOT, workspace_label
from safefix.model.report import Report, Status
from safefix.model.units import counted, format_size
from safefix.report.annotations import advice_by_finding
from safefix.report.digest import offered_plan
from safefix.report.left import Group


@dataclass(frozen=True)
class GrowthRow:
    """What one direct dependency adds, less what it drops."""

    project: str
    name: str
    packages: int
    download_bytes: int
    disk_bytes: int


def new_findings(report: Report) -> list[Finding]:
    return [finding for finding in report.findings if finding.is_new]


def new_rows(report: Report) -> list[Group]:
    advice = advice_by_finding(report)
    rows = finding_rows(new_findings(report))
    return [replace(row, advice=" ".join(dict.fromkeys(advice.get(f, "") for f in row.findings))) for row in rows]


def finding_rows(findings: Iterable[Finding]) -> list[Group]:
    """One for each version in each project."""
    groups: dict[object, list[Finding]] = {}
    for finding in worst_first(findings):
        groups.setdefault((finding.project, finding.release), []).append(finding)
    return [Group(tuple(group)) for group in groups.values()]


def fix_commands(report: Report) -> list[str]:
    """Only for a project whose plan clears one of the new advisories."""
    return [
        command
        for own in report.members or [report]
        if own.comparison and own.status is Status.PLANNED and (plan := offered_plan(own))
        if any(finding.is_new for finding in plan.fixed)
        for command in own.comparison.commands
    ]


def fix_lead(report: Report) -> str:
    is_left = report.plan is not None and any(each.finding.is_new for each in report.plan.remaining)
    return "To fix only these packages" + ", as far as that needs no further option" * is_left + ":"


def growth_rows(growth: Growth) -> list[GrowthRow]:
    """The largest change of the disk first."""
    sums: dict[tuple[str, str], list[int]] = {}
    for sign, packages in ((1, growth.added), (-1, growth.removed)):
        for each in packages:
            own = sums.setdefault((each.project, each.through), [0, 0, 0])
            own[:] = own[0] + sign, own[1] + sign * each.download_bytes, own[2] + sign * each.disk_bytes
    rows = (GrowthRow(*key, *own) for key, own in sums.items() if any(own))
    return sorted(rows, key=lambda row: (-abs(row.disk_bytes), row.name))


def growth_line(growth: Growth) -> str:
    if not growth.added and not growth.removed:
        return "An install gains and loses no package."
    about = "" if growth.exact else "about "
    download, disk = (format_size(size, signed=True) for size in (growth.download_bytes, growth.disk_bytes))
    counts = f"{counted(len(growth.added), 'package')} in, {len(growth.removed):,} out"
    return f"Download {about}{download} · disk {about}{disk} · {counts}"


def new_script(item: Weighed) -> str:
    through = f", through {item.through}" if item.through not in ("", item.release.name) else ""
    return f"{item.release}{through}{in_project(item.project)}"


def excluded_need(need: ExcludedNeed) -> str:
    workspace = workspace_label(need.workspace) + in_project(need.project)
    packages = f"{counted(need.packages, 'package')} ({format_size(need.disk_bytes)} on disk)"
    if need.through == need.excluded:
        return f"{workspace} now depends on {need.excluded}, which is excluded" + f", and so on {packages}" * bool(
            need.packages
        )
    return f"{workspace} now needs {packages} that only the excluded {need.excluded} did, through {need.through}"


def in_project(folder: str) -> str:
    return "" if folder == ROOT else f" in {folder}/"
