"""Findings as remarks on a repository's lines, for the formats that code hosts read."""

import posixpath
from dataclasses import dataclass
from pathlib import PureWindowsPath

from safefix.model.change import Change
from safefix.model.finding import Finding, Severity, worst_first
from safefix.model.report import Report, Status
from safefix.model.rule import Source
from safefix.report.digest import offered_plan
from safefix.report.sanitize import redact


@dataclass(frozen=True)
class Location:
    file: str
    """From the top of the repository."""
    line: int


@dataclass(frozen=True)
class Annotation:
    finding: Finding
    location: Location
    advice: str

    @property
    def is_severe(self) -> bool:
        return self.finding.advisory.severity.rank >= Severity.HIGH.rank


def annotations(report: Report, prefix: str) -> list[Annotation]:
    """One for each finding that stands when the run ends, worst first."""
    advice, left = advice_by_finding(report), [item.finding for item in report.plan.remaining] if report.plan else []
    # A package that is only on disk has no line of its own.
    tops = {each.project: locate(Source(each.lockfile, 1), prefix) for each in reversed(report.projects)}
    return [
        Annotation(f, locate(f.locked_at, prefix) or tops.get(f.project) or Location(".", 1), advice.get(f, ""))
        for f in worst_first(dict.fromkeys(left) if report.status is Status.APPLIED else report.findings)
    ]


def advice_by_finding(report: Report) -> dict[Finding, str]:
    plan = offered_plan(report)
    advice = {finding: _fix(change) for change in plan.changes for finding in change.clears} if plan else {}
    return advice | ({item.finding: item.full_advice for item in report.plan.remaining} if report.plan else {})


def locate(source: Source | None, prefix: str) -> Location | None:
    """None for a flag, a variable, or a file outside the repository."""
    if source is None or not source.line or PureWindowsPath(source.file).anchor or source.file.startswith("~"):
        return None
    file = posixpath.normpath(redact(prefix + source.file))
    return None if file.startswith("../") else Location(file, source.line)


def _fix(change: Change) -> str:
    return f"safefix can move it to {change.new}." if change.new else "safefix can remove it."
