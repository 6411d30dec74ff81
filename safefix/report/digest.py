"""Groups a report's long lists into rows that a person can take in."""

from collections.abc import Iterable
from dataclasses import dataclass

from safefix.model.finding import Advisory, Finding, Severity, worst_first
from safefix.model.plan import Change, Plan
from safefix.model.report import Report, Status
from safefix.model.rule import Source


@dataclass(frozen=True)
class ChangeRow:
    """One move of one package, however many copies make it."""

    name: str
    old: str | None
    new: str | None
    copies: int
    on_disk: bool
    advisories: tuple[Advisory, ...]
    """Those that it clears, worst first."""

    @property
    def move(self) -> str:
        if self.old is None:
            return f"{self.new} added"
        if self.new is None:
            return f"{self.old} removed"
        return f"{self.old} reinstalled" if self.old == self.new else f"{self.old} → {self.new}"


@dataclass(frozen=True)
class Group:
    """Findings that share a package and advice."""

    findings: tuple[Finding, ...]
    """Worst first."""
    advice: str
    source: Source | None

    @property
    def package(self) -> str:
        return self.findings[0].package

    @property
    def severity(self) -> Severity:
        return self.findings[0].advisory.severity

    @property
    def versions(self) -> str:
        return ", ".join(dict.fromkeys(finding.version for finding in self.findings))

    @property
    def advisories(self) -> tuple[Advisory, ...]:
        return _advisories(self.findings)

    @property
    def trail(self) -> str:
        return " › ".join(self.findings[0].trail)


def change_rows(plan: Plan) -> list[ChangeRow]:
    """Those that clear something come first, worst first."""
    moves: dict[tuple[str, str | None, str | None], list[Change]] = {}
    for change in plan.changes:
        moves.setdefault((change.name, change.old, change.new), []).append(change)
    rows = [
        ChangeRow(
            *move,
            copies=len(changes),
            on_disk=any(change.on_disk for change in changes),
            advisories=_advisories(finding for change in changes for finding in change.clears),
        )
        for move, changes in moves.items()
    ]
    return sorted(rows, key=lambda row: (-row.advisories[0].severity.rank if row.advisories else 1, row.name, row.move))


def offered_plan(report: Report) -> Plan | None:
    """The plan, unless it was refused or failed."""
    return report.plan if report.status in (Status.CLEAN, Status.PLANNED, Status.APPLIED) else None


def left_groups(report: Report) -> list[Group]:
    """What the plan leaves; without a plan, every finding."""
    plan = report.plan
    advice = {left.finding: (left.advice, left.source) for left in plan.remaining} if plan else {}
    groups: dict[tuple[str, str, Source | None], list[Finding]] = {}
    for finding in worst_first(advice if plan else report.findings):
        groups.setdefault((finding.package, *advice.get(finding, ("", None))), []).append(finding)
    return [Group(tuple(findings), text, source) for (_, text, source), findings in groups.items()]


def _advisories(findings: Iterable[Finding]) -> tuple[Advisory, ...]:
    return tuple({finding.advisory.id: finding.advisory for finding in worst_first(findings)}.values())
