"""The text report's upgrades: those of the plan, and those that failed the tests."""

from collections.abc import Sequence

from safefix.model.change import UpgradeKind
from safefix.model.finding import Severity, count_advisories
from safefix.model.plan import Plan
from safefix.model.units import counted, listed
from safefix.model.upgrade import Upgrade
from safefix.report import upgrade_wording, wording
from safefix.report.digest import shown_upgrades
from safefix.report.page import Page, Part, Row

_ROOM = 16
# Where the upgrades that are never summed up exceed the room, those without a risk share lines after this many.
_FEW = 4
_SEVERITY_STYLES = {
    Severity.CRITICAL: "bold red",
    Severity.UNKNOWN: "magenta",
    Severity.HIGH: "red",
    Severity.MODERATE: "yellow",
}


def severity_cell(severity: Severity | None) -> Part:
    return (severity.value, _SEVERITY_STYLES.get(severity, "")) if severity else ""


def worst_cell(upgrade: Upgrade) -> Part:
    return severity_cell(upgrade.clears[0].advisory.severity if upgrade.clears else None)


def show_upgrades(page: Page, plan: Plan) -> None:
    shown, rest = shown_upgrades(plan, _ROOM)
    is_mixed = any(change.on_disk for change in plan.changes)
    plain = [each for each in shown if each.kind is UpgradeKind.IN_RANGE and not each.risks]
    brief = [each for each in plain[_FEW:] if len(shown) > _ROOM and not upgrade_wording.other_direct_steps(each)]
    page.rows([upgrade_row(each, is_mixed=is_mixed) for each in shown if each not in brief])
    if brief:
        page.items("also", [f"{each.name} {upgrade_wording.move(each.leads[0])}" for each in brief])
    if rest:
        page.say((f"and {upgrade_wording.folded(rest)}", "dim"), indent=2, hang=2)


def upgrade_row(upgrade: Upgrade, *, is_mixed: bool = False) -> Row:
    """In a plan that `is_mixed`, some upgrades change the lockfile alone."""
    along = [f"with {step.name} {upgrade_wording.move(step)}" for step in upgrade_wording.other_direct_steps(upgrade)]
    risks = "; ".join(upgrade_wording.risks(upgrade))
    cells = [worst_cell(upgrade), upgrade.name, upgrade_wording.move(upgrade.leads[0])]
    mark = ", lockfile only" if is_mixed and upgrade.changes and not any(c.on_disk for c in upgrade.changes) else ""
    return Row(
        cells, [remark + mark for remark in _remarks(upgrade)], [*along, *([(f"! {risks}", "yellow")] if risks else [])]
    )


def _remarks(upgrade: Upgrade) -> list[str]:
    """From the fullest to the shortest."""
    count, others = count_advisories(upgrade.clears), upgrade_wording.other_packages(upgrade)
    names = list(dict.fromkeys(finding.package for finding in upgrade.clears))
    brief = wording.advisories(upgrade.clears) if count else "no advisory"
    cleared = upgrade.clears[0].advisory.id if count == 1 else brief
    inside = f" in {listed(names, 2)}" if names and upgrade.name not in names else ""
    kind = upgrade_wording.kind_of(upgrade)
    via = upgrade_wording.through(upgrade) if upgrade.kind is UpgradeKind.OVERRIDE or not others else ""
    along = f"with {counted(others, 'more package')}" if others else ""
    forms = (
        (cleared + inside, kind, via, along),
        (brief + inside, kind, via or along),
        (brief, kind, via or along),
        (brief, kind, f"+{counted(others, 'package')}" if others else ""),
        (brief, kind),
    )
    return [", ".join(filter(None, form)) for form in forms]


def show_failed(page: Page, upgrades: Sequence[Upgrade]) -> None:
    for upgrade in (each for each in upgrades if each.has_failed):
        page.gap()
        step = f"{upgrade.name} {upgrade_wording.move(upgrade.leads[0])}"
        along = "".join(
            f", with {s.name} {upgrade_wording.move(s)}" for s in upgrade_wording.other_direct_steps(upgrade)
        )
        page.say(("Failed the tests: ", "bold red"), (step, "bold"), along, hang=2)
        page.quote(upgrade.test.output if upgrade.test else "")
