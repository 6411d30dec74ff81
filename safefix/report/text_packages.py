"""The text report's lists of changes and of damage."""

from safefix.model.plan import Plan
from safefix.model.report import Report
from safefix.report import wording
from safefix.report.digest import ChangeRow, change_rows, is_breaking, other_breaks, shown_rows
from safefix.report.page import Page, Part
from safefix.report.text_upgrades import severity_cell, show_upgrades

MOST_ROWS = 30
_BREAKING = ("Breaking", "yellow")


def show_changes(page: Page, report: Report) -> None:
    plan = report.plan
    if plan is None or plan.is_empty:
        return
    page.say((wording.plan_heading(report, plan), "bold"), (_strategy(plan), "dim"), hang=2)
    show_upgrades(page, plan)
    rows = change_rows(plan)
    count = shown_rows(rows)
    is_mixed = any(change.on_disk for change in plan.changes)
    page.table([_change_cells(row, is_mixed) for row in rows[:count]])
    if rows[count:]:
        show_and(page, wording.other_changes(rows[count:]))
    for edit in plan.edits:
        page.field(_BREAKING if is_breaking(edit, plan) else "Edits", wording.edit(edit), aside=str(edit.source))
    for item in other_breaks(plan):
        page.field(_BREAKING, item.description, aside=str(item.source or ""))
    if plan.introduced:
        page.field(("Brings in", "yellow"), wording.introduced(plan))


def show_damage(page: Page, report: Report) -> None:
    if report.damage:
        page.say(("Damage", "bold"))
    for item in report.damage[:MOST_ROWS]:
        page.say((item.path, "red"), f": {item.problem}", indent=2, hang=2)
    show_rest(page, len(report.damage) - MOST_ROWS)


def show_rest(page: Page, number: int) -> None:
    if number > 0:
        show_and(page, f"{number:,} more")


def show_and(page: Page, rest: str) -> None:
    page.say((f"and {rest} (--format json lists all)", "dim"), indent=2, hang=2)


def _strategy(plan: Plan) -> str:
    return "" if plan.strategy in ("undo", "repair", "command", "minimal") else f" · {plan.strategy} strategy"


def _change_cells(row: ChangeRow, is_mixed: bool) -> list[Part]:
    remarks = [
        wording.first_and_more(row.advisories),
        f"{row.copies} copies" if row.copies > 1 else "",
        "lockfile only" if is_mixed and not row.on_disk else "",
    ]
    severity = severity_cell(row.advisories[0].severity if row.advisories else None)
    return [severity, row.name, row.move, (", ".join(filter(None, remarks)), "dim")]
