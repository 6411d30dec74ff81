"""The list of upgrades to tick, with the estimate for those that are ticked."""

from collections.abc import Collection, Sequence

from rich.console import Console

from safefix.model.report import Report
from safefix.model.units import listed
from safefix.model.upgrade import Upgrade
from safefix.report import wording
from safefix.report.page import Page
from safefix.report.text_cost import show_cost
from safefix.report.text_upgrades import upgrade_row


def show_choice(
    console: Console,
    offered: Sequence[Upgrade],
    ticked: Collection[Upgrade],
    report: Report,
    wanted: Collection[Upgrade],
) -> None:
    """`ticked` are those that the plan for the `wanted` ones makes."""
    page, digits, rows = Page(console), len(str(len(offered))), []
    for number, upgrade in enumerate(offered, 1):
        row = upgrade_row(upgrade)
        label = page.text(f"[{'x' if upgrade in ticked else ' '}] {number:>{digits}} ", row.cells[0]).plain
        name = f"{upgrade.project}/: {upgrade.name}" if report.has_several_projects else upgrade.name
        rows.append(row._replace(cells=[(label, "" if upgrade in ticked else "dim"), name, *row.cells[2:]]))
    page.gap(always=True)
    page.rows(rows, indent=0)
    page.gap()
    if forced := [each.name for each in ticked if each not in wanted]:
        page.say(
            f"Still ticked, since the lockfile has it already and any install brings it: {listed(forced, 8)}.", hang=2
        )
    if lost := [each for each in wanted if each not in ticked]:
        page.say(
            f"Unticked too, for needing one that is not ticked: {listed([each.name for each in lost], 8)}.", hang=2
        )
    is_empty = report.plan is None or report.plan.is_empty
    page.say(
        (wording.plan_heading(report, report.plan) if report.plan and not is_empty else "Nothing is ticked.", "bold")
    )
    show_cost(page, report)
    for refusal in report.refusals:
        page.say((f"Refused ({refusal.code}): ", "bold red"), refusal.message, hang=2)


def show_unmatched(console: Console, words: Sequence[str]) -> None:
    if words:
        Page(console).say(("Warning: ", "yellow"), f"no upgrade here is called {listed(list(words))}.", hang=2)
