"""The text report's lead under `--baseline`: what is new, what was cleared, and what the change costs."""

from safefix.model.comparison import Growth
from safefix.model.report import Report
from safefix.model.units import format_size
from safefix.report import comparison, wording
from safefix.report.left import Group
from safefix.report.page import Page, Row
from safefix.report.text_packages import MOST_ROWS, show_rest
from safefix.report.text_upgrades import severity_cell

_FEW = 8


def show_comparison(page: Page, report: Report) -> None:
    if (compared := report.comparison) is None:
        return
    new = comparison.new_findings(report)
    page.say((f"New since {compared.baseline}: {wording.advisories(new) if new else 'none'}", "bold"), hang=2)
    _rows(page, comparison.new_rows(report), MOST_ROWS)
    if commands := comparison.fix_commands(report):
        page.say(comparison.fix_lead(report))
        for command in commands:
            page.command(command)
    if compared.cleared:
        page.say((f"Cleared: {wording.advisories(compared.cleared)}", "bold"))
        _rows(page, comparison.finding_rows(compared.cleared), _FEW)
    if compared.growth:
        page.gap()
        _growth(page, compared.growth)
    page.gap()


def _rows(page: Page, rows: list[Group], most: int) -> None:
    def line(row: Group) -> Row:
        first = row.findings[0]
        place = (f", through {row.through}" if row.through else "") + comparison.in_project(first.project)
        named = wording.first_and_more(row.advisories), wording.advisories(row.findings)
        cells = [severity_cell(row.severity), first.package, first.version]
        return Row(cells, [each + place for each in named], [row.advice] if row.advice else [])

    page.rows([line(row) for row in rows[:most]])
    show_rest(page, len(rows) - most)


def _growth(page: Page, growth: Growth) -> None:
    page.say(("Cost of the change: ", "bold"), comparison.growth_line(growth), hang=2)
    rows = comparison.growth_rows(growth)
    page.table(
        [
            [
                row.name + comparison.in_project(row.project),
                f"download {format_size(row.download_bytes, signed=True)}",
                f"disk {format_size(row.disk_bytes, signed=True)}",
                (f"{row.packages:+,} package{'s' * (abs(row.packages) > 1)}" if row.packages else "", "dim"),
            ]
            for row in rows[:_FEW]
        ]
    )
    show_rest(page, len(rows) - _FEW)
    for need in growth.excluded_needs[:MOST_ROWS]:
        page.field(("Excluded", "red"), comparison.excluded_need(need), aside=str(need.source or ""))
    for item in growth.new_scripts[:MOST_ROWS]:
        page.field(("New script", "yellow"), comparison.new_script(item))
    show_rest(page, len(growth.new_scripts) - MOST_ROWS)
    for script in growth.script_downloads:
        page.field("Script", wording.script_download(script))
    for line in growth.unknown:
        page.field(("Unknown", "yellow"), line)
