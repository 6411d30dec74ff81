"""What a plan leaves, with one row for each dependency that the reader can act on."""

import re
from dataclasses import dataclass

from safefix.model.change import UpgradeKind, version_numbers
from safefix.model.finding import Advisory, Finding, Severity, worst_first
from safefix.model.plan import Reason, Remaining
from safefix.model.report import Report
from safefix.model.rule import Source
from safefix.model.units import listed
from safefix.model.upgrade import Upgrade
from safefix.report.digest import distinct_advisories

# One decision can leave many packages.
_DECIDED = (Reason.TESTS_FAILED, Reason.AVOIDED, Reason.NOT_SELECTED)
_HELD_BY_A_RANGE = (Reason.NEEDS_MAJOR, Reason.PINNED, Reason.OVERRIDDEN)


@dataclass(frozen=True)
class Group:
    """Advisories that share a row of a report, such as those that are left for one reason."""

    findings: tuple[Finding, ...]
    """Worst first."""
    advice: str = ""
    source: Source | None = None

    @property
    def through(self) -> str:
        trail = self.findings[0].trail
        return trail[1] if len(trail) > 2 else ""

    @property
    def subject(self) -> str:
        names = list(dict.fromkeys(finding.package for finding in self.findings))
        versions = ", ".join(dict.fromkeys(finding.version for finding in self.findings))
        return listed(names, 3) if names[1:] else f"{names[0]} {versions}"

    @property
    def severity(self) -> Severity:
        return self.findings[0].advisory.severity

    @property
    def advisories(self) -> tuple[Advisory, ...]:
        return distinct_advisories(self.findings)


def left_findings(report: Report) -> list[Finding]:
    """Without a plan, every finding."""
    return [each.finding for each in report.plan.remaining] if report.plan else list(report.findings)


def next_upgrades(report: Report) -> list[Upgrade]:
    """Those of the suggested command that need one of its options."""
    upgrades = report.suggestion.upgrades if report.suggestion else ()
    return [each for each in upgrades if each.kind is not UpgradeKind.IN_RANGE] or list(upgrades)


def left_groups(report: Report) -> list[Group]:
    """What the suggested command does not clear either."""
    left = {each.finding: each for each in report.plan.remaining} if report.plan else {}
    clearable = {finding.identity for finding in report.suggestion.clears} if report.suggestion else set()
    groups: dict[object, list[Finding]] = {}
    for finding in worst_first(left_findings(report)):
        if (own := left.get(finding)) and own.reason in _DECIDED and finding.identity not in clearable:
            groups.setdefault(own.advice, []).append(finding)
        elif own and own.reason in _HELD_BY_A_RANGE and own.source and finding.identity not in clearable:
            groups.setdefault(own.source, []).append(finding)
        elif finding.identity not in clearable:
            groups.setdefault((finding.package, own and own.reason), []).append(finding)

    def group(findings: list[Finding]) -> Group:
        """Of several versions that one range would have to admit, the highest clears all."""
        is_range = findings[0] in left and left[findings[0]].reason in _HELD_BY_A_RANGE
        told = max(findings, key=lambda each: _versions_in(left[each].advice)) if is_range else findings[0]
        return Group(tuple(findings), _advice(told, left.get(told)), left[told].source if left else None)

    return list(map(group, groups.values()))


def _versions_in(advice: str) -> list[list[int]]:
    return sorted(map(version_numbers, re.findall(r"[0-9]+(?:\.[0-9]+)+", advice)), reverse=True)


def _advice(finding: Finding, left: Remaining | None) -> str:
    path = left.path if left else finding.trail
    through = f"through {path[1]}" if len(path) > 2 else ""
    if left is None or left.reason is Reason.NO_FIX:
        return through if left is None else f"no fix, {through}" if through else "no fix is published"
    is_told = left.reason in _DECIDED or not through or path[1] in left.advice
    return left.full_advice if is_told else f"{left.full_advice} It comes {through}."
