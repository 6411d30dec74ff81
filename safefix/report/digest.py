"""Groups a report's long lists into rows that a person can take in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from safefix.model.change import Break, Change, Edit, UpgradeKind, version_numbers
from safefix.model.estimate import Estimate
from safefix.model.finding import Advisory, Finding, worst_first
from safefix.model.plan import Plan
from safefix.model.report import Alternative, Report
from safefix.model.rule import RuleKind
from safefix.model.upgrade import Upgrade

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


def change_rows(plan: Plan) -> list[ChangeRow]:
    """The changes that belong to no upgrade. Those that clear something come first, and then the downgrades."""
    claimed = {change for upgrade in plan.upgrades for change in upgrade.changes}
    moves: dict[tuple[str, str | None, str | None], list[Change]] = {}
    for change in (each for each in plan.changes if each not in claimed):
        moves.setdefault((change.name, change.old, change.new), []).append(change)
    is_way_back = plan.strategy in ("undo", "repair")
    rows = [
        ChangeRow(
            *move,
            copies=len(changes),
            on_disk=any(change.on_disk for change in changes),
            advisories=distinct_advisories(finding for change in changes for finding in change.clears),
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


def shown_upgrades(plan: Plan, room: int) -> tuple[list[Upgrade], list[Upgrade]]:
    """Those to list, and those to sum up. What needs a second look is listed even where there is no room."""
    made = [each for each in plan.upgrades if not each.has_failed]
    plain = [
        each
        for each in made
        if each.kind is UpgradeKind.IN_RANGE and not each.risks and not any(step.is_direct for step in each.leads)
    ]
    rest = plain[max(0, room - len(made) + len(plain)) :]
    rest = rest if len(rest) > 2 else []
    return [each for each in made if each not in rest], rest


def is_breaking(edit: Edit, plan: Plan) -> bool:
    """A pin that is raised within its major is not."""
    return any(each.crosses_major and each.is_upgrade and _is_of(each, edit) for each in plan.breaks)


def other_breaks(plan: Plan) -> list[Break]:
    """Those that no edit tells of."""
    return [each for each in plan.breaks if not (each.is_upgrade and any(_is_of(each, edit) for edit in plan.edits))]


def _is_of(change: Break, edit: Edit) -> bool:
    return change.source == edit.source and change.name in edit.name


def weighed_commands(report: Report) -> list[Alternative]:
    """Every documented command, whether it was planned or not, and then the generic ones."""
    weighed = {alternative.command for alternative in report.alternatives}
    others = [
        Alternative("documented", rule.value, "", next(iter(rule.sources), None))
        for rule in report.rules.of_kind(RuleKind.COMMAND)
        if rule.value not in weighed
    ]
    # Without workspaces, the generic command can install nothing that is not wanted.
    has_workspaces = any(len(each.in_scope + each.left_out) > 1 for each in report.projects)
    telling = [each for each in report.alternatives if each.kind != "generic" or each.refused or has_workspaces]
    return sorted([*telling, *others], key=lambda alternative: alternative.kind)


def shown_estimate(report: Report) -> Estimate | None:
    """Doing nothing has no cost worth telling."""
    return None if report.plan and report.plan.is_empty and not report.refusals else report.estimate


def offered_plan(report: Report) -> Plan | None:
    """The plan, unless it was refused or failed."""
    return report.plan if report.is_on_offer else None


def distinct_advisories(findings: Iterable[Finding]) -> tuple[Advisory, ...]:
    return tuple({finding.advisory.id: finding.advisory for finding in worst_first(findings)}.values())
