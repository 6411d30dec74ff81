"""The text report's lists: changes, what is left, and damage."""

from safefix.model.finding import Severity
from safefix.model.plan import Plan
from safefix.model.report import Report
from safefix.report import wording
from safefix.report.digest import ChangeRow, change_rows, left_groups, shown_rows
from safefix.report.page import Page, Part

MOST_ROWS = 30
_SEVERITY_STYLES = {
    Severity.CRITICAL: "bold red",
    Severity.UNKNOWN: "magenta",
    Severity.HIGH: "red",
    Severity.MODERATE: "yellow",
}


def show_changes(page: Page, report: Report) -> None:
    plan = report.plan
    if plan is None or plan.is_empty:
        return
    page.say((wording.plan_heading(report, plan), "bold"), (_strategy(plan), "dim"), hang=2)
    rows = change_rows(plan)
    count = shown_rows(rows)
    shown, rest = rows[:count], rows[count:]
    is_mixed = any(row.on_disk for row in rows)
    page.table([_change_cells(row, is_mixed) for row in shown])
    if rest:
        _and(page, wording.other_changes(rest))
    for edit in plan.edits:
        page.field("Edits", wording.edit(edit), aside=str(edit.source))
    for item in plan.breaks:
        page.field(("Breaking", "yellow"), item.description, aside=str(item.source or ""))
    if plan.introduced:
        page.field(("Brings in", "yellow"), wording.introduced(plan))


def show_left(page: Page, report: Report) -> None:
    groups = left_groups(report)
    if not groups:
        return
    page.say((wording.left_heading(report, groups), "bold"))
    for group in groups[:MOST_ROWS]:
        release = f"{group.package} {group.versions}"
        page.table([[_severity(group.severity), (release, "bold"), wording.first_and_more(group.advisories)]])
        if group.trail:
            page.say((f"via {group.trail}", "dim"), indent=4, hang=2)
        if group.advice:
            place = f" ({group.source})" if group.source and str(group.source) not in group.advice else ""
            page.say(group.advice, (place, "dim"), indent=4)
    if rest := groups[MOST_ROWS:]:
        _and(page, wording.other_groups(rest))


def show_damage(page: Page, report: Report) -> None:
    if report.damage:
        page.say(("Damage", "bold"))
    for item in report.damage[:MOST_ROWS]:
        page.say((item.path, "red"), f": {item.problem}", indent=2, hang=2)
    show_rest(page, len(report.damage) - MOST_ROWS)


def show_rest(page: Page, number: int) -> None:
    if number > 0:
        _and(page, f"{number:,} more")


def _and(page: Page, rest: str) -> None:
    page.say((f"and {rest} (--format json lists all)", "dim"), indent=2, hang=2)


def _strategy(plan: Plan) -> str:
    return "" if plan.strategy in ("undo", "repair", "command") else f" ({plan.strategy} strategy)"


def _severity(severity: Severity) -> Part:
    return severity.value, _SEVERITY_STYLES.get(severity, "")


def _change_cells(row: ChangeRow, is_mixed: bool) -> list[Part]:
    remarks = [
        wording.first_and_more(row.advisories),
        f"{row.copies} copies" if row.copies > 1 else "",
        "lockfile only" if is_mixed and not row.on_disk else "",
    ]
    severity = _severity(row.advisories[0].severity) if row.advisories else ""
    return [severity, row.name, row.move, (", ".join(filter(None, remarks)), "dim")]
