"""The Markdown report's lead under `--baseline`: what is new, what was cleared, and what the change costs."""

from collections.abc import Iterator, Sequence

from safefix.model.comparison import Growth
from safefix.model.report import Report
from safefix.model.units import format_size
from safefix.report import comparison, wording
from safefix.report.left import Group
from safefix.report.markup import MOST_ROWS, Block, advisory_links, block, bullets, code, place, prose, table, text

_FEW = 10


def comparison_blocks(report: Report) -> Iterator[Block]:
    if (compared := report.comparison) is None:
        return
    if rows := comparison.new_rows(report):
        yield [f"### New: {wording.advisories(comparison.new_findings(report))}"]
        cells = (
            (*_cells(report, row, with_title=True), code(row.through), prose(row.advice)) for row in rows[:MOST_ROWS]
        )
        yield table((*_heads(report), "Through", "Fix"), cells)
        yield _rest(len(rows) - MOST_ROWS)
    if commands := comparison.fix_commands(report):
        yield [comparison.fix_lead(report)]
        yield block("\n".join(commands))
    if rows := comparison.finding_rows(compared.cleared):
        yield [f"### Cleared: {wording.advisories(compared.cleared)}"]
        yield table(_heads(report), (_cells(report, row) for row in rows[:_FEW]))
        yield _rest(len(rows) - _FEW)
    if compared.growth:
        yield from _growth(compared.growth)


def _heads(report: Report) -> Sequence[str]:
    return "Severity", *["Project"] * report.has_several_projects, "Package", "Advisories"


def _cells(report: Report, row: Group, *, with_title: bool = False) -> Sequence[str]:
    first = row.findings[0]
    title = f"{text(first.advisory.title)}: " if with_title and first.advisory.title else ""
    project = [code(f"{first.project}/")] * report.has_several_projects
    return (
        row.severity,
        *project,
        f"{code(first.package)} {text(first.version)}",
        title + advisory_links(row.advisories, _FEW // 2),
    )


def _rest(number: int) -> Block:
    return [f"And {number:,} more."] if number > 0 else []


def _growth(growth: Growth) -> Iterator[Block]:
    if not (growth.added or growth.removed or growth.excluded_needs):
        yield [comparison.growth_line(growth)]
        return
    yield ["### Cost of the change"]
    yield [f"**{comparison.growth_line(growth)}**"]
    yield from bullets(
        [
            *(f"- **Excluded:** {text(comparison.excluded_need(n))}{place(n.source)}" for n in growth.excluded_needs),
            *(f"- **New install script:** {text(comparison.new_script(each))}" for each in growth.new_scripts),
            *(f"- {prose(wording.script_download(each, with_place=False))}" for each in growth.script_downloads),
            *(f"- Unknown: {text(line)}" for line in growth.unknown),
        ]
    )
    if rows := comparison.growth_rows(growth):
        cells = (
            (
                f"{code(row.name)} {text(comparison.in_project(row.project))}".strip(),
                f"{row.packages:+,}" if row.packages else "",
                format_size(row.download_bytes, signed=True),
                format_size(row.disk_bytes, signed=True),
            )
            for row in rows[:_FEW]
        )
        yield table(("Dependency", "Packages", "Download", "Disk"), cells)
        yield _rest(len(rows) - _FEW)
