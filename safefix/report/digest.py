"""Groups a report's long lists into rows that a person can take in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from safefix.model.change import Change, version_numbers
from safefix.model.estimate import Estimate
from safefix.model.finding import Advisory, Finding, Severity, worst_first
from safefix.model.plan import Plan
from safefix.model.report import Alternative, Report, Status
from safefix.model.rule import RuleKind, Source

_FEW_CHANGES = 12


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
    is_downgrade: bool

    @property
    def move(self) -> str:
        if self.old is None:
            return f"{self.new} added"
        if self.new is None:
            return f"{self.old} removed"
        if self.old == self.new:
            return f"{self.old} reinstalled"
        return f"{self.old} → {self.new}" + " (downgrade)" * self.is_downgrade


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
        names = self.findings[0].trail
        return " › ".join(names) if len(names) > 1 else ""


def change_rows(plan: Plan) -> list[ChangeRow]:
    """Those that clear something come first, worst first, and then the downgrades."""
    moves: dict[tuple[str, str | None, str | None], list[Change]] = {}
    for change in plan.changes:
        moves.setdefault((change.name, change.old, change.new), []).append(change)
    is_way_back = plan.strategy in ("undo", "repair")
    rows = [
        ChangeRow(
            *move,
            copies=len(changes),
            on_disk=any(change.on_disk for change in changes),
            advisories=_advisories(finding for change in changes for finding in change.clears),
            is_downgrade=not is_way_back and [] < version_numbers(move[2]) < version_numbers(move[1]),
        )
        for move, changes in moves.items()
    ]
    return sorted(
        rows,
        key=lambda row: (
            -row.advisories[0].severity.rank if row.advisories else 2 - row.is_downgrade,
            row.name,
            row.move,
        ),
    )


def shown_rows(rows: Sequence[ChangeRow]) -> int:
    """How many to list before summing up: all of a short list, and of a long one what clears something or goes down."""
    clearing = sum(1 for row in rows if row.advisories or row.is_downgrade)
    return len(rows) if len(rows) <= max(_FEW_CHANGES, clearing + 2) else clearing or _FEW_CHANGES


def weighed_commands(report: Report) -> list[Alternative]:
    """Every documented command, whether it was planned or not, and then the generic ones."""
    weighed = {alternative.command for alternative in report.alternatives}
    others = [
        Alternative("documented", rule.value, "", next(iter(rule.sources), None))
        for rule in report.rules.of_kind(RuleKind.COMMAND)
        if rule.value not in weighed
    ]
    return sorted([*report.alternatives, *others], key=lambda alternative: alternative.kind)


def shown_estimate(report: Report) -> Estimate | None:
    """Doing nothing has no cost worth telling."""
    return None if report.plan and report.plan.is_empty and not report.refusals else report.estimate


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
