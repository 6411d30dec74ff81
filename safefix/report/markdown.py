"""A summary for a pull request or a CI job's page."""

from collections.abc import Iterator, Sequence

from safefix.model.finding import Advisory
from safefix.model.report import Report
from safefix.model.rule import RuleKind, Source
from safefix.model.units import counted
from safefix.model.upgrade import Upgrade
from safefix.report import upgrade_wording, wording
from safefix.report.digest import (
    ChangeRow,
    change_rows,
    distinct_advisories,
    is_breaking,
    other_breaks,
    shown_estimate,
    shown_rows,
    shown_upgrades,
    weighed_commands,
)
from safefix.report.left import Group, left_findings, left_groups, next_upgrades
from safefix.report.markup import block, code, link, prose, table, text
from safefix.report.sanitize import plain_lines
from safefix.report.shareable import shareable

MARKER = "<!-- safefix report -->"
"""The first line, by which a bot finds its earlier comment."""

# Small enough for a pull request's comment, and so far below a step summary's 1 MiB.
_MOST_BYTES = 60_000
_MOST_ROWS = 50
_MOST_ADVISORIES = 30

Block = Sequence[str]


def render(report: Report) -> str:
    report = shareable(report)
    sections = (_head, _refusals, _remarks, _damage, _changes, _failed, _cost, _left, _rules, _set_aside)
    blocks = (own for section in sections for own in section(report) if own)
    # A fenced block is kept whole or not at all.
    lines = [line for own in blocks for line in (*(["\n".join(own)] if own[0].startswith("```") else own), "")]
    kept, size = [MARKER], 0
    for line in lines:
        size += len(line.encode()) + 1
        if size > _MOST_BYTES:
            kept += ["", "The report is cut short here; `--format json` has all of it.", ""]
            break
        kept.append(line)
    return "\n".join(kept)


def _head(report: Report) -> Iterator[Block]:
    yield ["## safefix"]
    yield [f"**{wording.outcome(report)}**"]
    yield [f"- {code(project.name)} · {text(wording.overview(project))}" for project in report.projects]
    if report.error:
        yield [f"**Error:** {prose(' '.join(plain_lines(report.error)))}"]


def _refusals(report: Report) -> Iterator[Block]:
    for refusal in report.refusals:
        yield [f"### Refused: {refusal.code}"]
        yield [prose(refusal.message)]
        quotes = [code(str(item)) + (f" “{text(item.text)}”" if item.text else "") for item in refusal.sources]
        fields = [("Source", quote) for quote in quotes]
        fields += [("Cost", prose(refusal.cost)), ("Run instead", code(refusal.instead))]
        fields += [("To lift it", prose(refusal.override))]
        yield [f"- **{label}:** {value}" for label, value in fields if value]


def _remarks(report: Report) -> Iterator[Block]:
    warnings = [f"- **Warning:** {prose(warning)}" for warning in report.all_warnings]
    yield from _some(warnings + [f"- **Note:** {prose(note)}" for note in report.notes], "Remarks")


def _damage(report: Report) -> Iterator[Block]:
    yield from _some([f"- {code(item.path)}: {prose(item.problem)}" for item in report.damage], "Damage")


def _changes(report: Report) -> Iterator[Block]:
    plan = report.plan
    if plan is None or plan.is_empty:
        return
    yield [f"### {text(wording.plan_heading(report, plan))}"]
    shown, folded = shown_upgrades(plan, _MOST_ROWS)
    if shown:
        yield table(("Severity", "Package", "Change", "Clears", "Remarks"), map(_upgrade_cells, shown))
    if folded:
        yield [f"And {upgrade_wording.folded(folded)}."]
    rows = change_rows(plan)
    count = min(_MOST_ROWS, shown_rows(rows))
    if rows:
        yield table(("Severity", "Package", "Change", "Clears"), map(_change_cells, rows[:count]))
    if rest := rows[count:]:
        yield [f"And {wording.other_changes(rest)}."]
    lines = [f"- Runs {code(command)}" for command in plan.commands]
    for edit in plan.edits:
        label = "**Breaking:** edits" if is_breaking(edit, plan) else "Edits"
        lines.append(f"- {label} {code(str(edit.source))}: {text(wording.edit(edit))}")
    lines += [f"- **Breaking:** {prose(item.description)}{_place(item.source)}" for item in other_breaks(plan)]
    if plan.introduced:
        lines.append(f"- **Brings in** {text(wording.introduced(plan))}")
    if unknown := upgrade_wording.unknown_risks(plan.upgrades):
        lines.append(f"- Unknown: {text(unknown)}")
    yield from _some(lines)


def _upgrade_cells(upgrade: Upgrade) -> Sequence[str]:
    others = upgrade_wording.other_packages(upgrade)
    remarks = [
        *(f"**Risk:** {text(risk)}" for risk in upgrade_wording.risks(upgrade, in_full=True)),
        upgrade_wording.kind_of(upgrade),
        *_along(upgrade),
        text(upgrade_wording.through(upgrade)),
        f"with {counted(others, 'more package')}" if others else "",
    ]
    return *_lead_cells(upgrade), _links(distinct_advisories(upgrade.clears)), "; ".join(filter(None, remarks))


def _lead_cells(upgrade: Upgrade) -> Sequence[str]:
    severity = upgrade.clears[0].advisory.severity if upgrade.clears else ""
    return severity, code(upgrade.name), link(upgrade_wording.move(upgrade.leads[0]), upgrade.link)


def _along(upgrade: Upgrade) -> list[str]:
    steps = upgrade_wording.other_direct_steps(upgrade)
    return [f"with {code(step.name)} {text(upgrade_wording.move(step))}" for step in steps]


def _change_cells(row: ChangeRow) -> Sequence[str]:
    copies = f" ({row.copies} copies)" if row.copies > 1 else ""
    severity = row.advisories[0].severity if row.advisories else ""
    return severity, code(row.name), text(row.move) + copies, _links(row.advisories)


def _failed(report: Report) -> Iterator[Block]:
    for upgrade in report.plan.upgrades if report.plan else ():
        if upgrade.test and upgrade.has_failed:
            yield [f"### Failed the tests: {' '.join([*_lead_cells(upgrade)[1:], *_along(upgrade)])}"]
            yield block(upgrade.test.output)


def _cost(report: Report) -> Iterator[Block]:
    estimate = shown_estimate(report)
    if estimate is None:
        return
    yield [f"**{wording.cost(estimate)}**" + (f". {wording.HYPOTHETICAL}" if estimate.hypothetical else "")]
    # Where a script's download goes differs from one machine to the next.
    scripts = [f"- {prose(wording.script_download(item, with_place=False))}" for item in estimate.script_downloads]
    yield from _some(scripts + [f"- Unknown: {prose(line)}" for line in estimate.unknown])


def _left(report: Report) -> Iterator[Block]:
    if not (findings := left_findings(report)):
        return
    yield [f"### {wording.left_heading(report, findings)}"]
    if report.suggestion:
        yield table(("Severity", "Package", "Change", "Clears", "Takes"), map(_next_cells, next_upgrades(report)))
    if groups := left_groups(report):
        yield table(("Severity", "Package", "Advisories", "Details"), map(_left_cells, groups[:_MOST_ROWS]))
    if rest := groups[_MOST_ROWS:]:
        yield [f"And {text(wording.other_findings([finding for group in rest for finding in group.findings]))}."]
    if report.suggestion:
        yield [prose(upgrade_wording.suggestion_lead(report.suggestion))]
        yield block(report.suggestion.command)


def _next_cells(upgrade: Upgrade) -> Sequence[str]:
    takes = "; ".join([text(upgrade_wording.what_it_takes(upgrade, 4)), *_along(upgrade)])
    return *_lead_cells(upgrade), _links(distinct_advisories(upgrade.clears)), takes


def _left_cells(group: Group) -> Sequence[str]:
    return group.severity, text(group.subject), _links(group.advisories), prose(group.advice) + _place(group.source)


def _rules(report: Report) -> Iterator[Block]:
    lines = [
        f"- {text(item.kind.capitalize())}: {code(item.command)} {prose(item.outcome)}".rstrip() + _place(item.source)
        for item in weighed_commands(report)
    ]
    for rule in report.rules.rules:
        if rule.kind is not RuleKind.COMMAND:
            lines.append(f"- Constraint: {text(wording.constraint(rule))}{_place(*rule.sources[:1])}")
    lines += [f"- Conflict: {prose(conflict.why)}" for conflict in report.rules.conflicts]
    yield from _some(lines, "Commands and constraints")


def _set_aside(report: Report) -> Iterator[Block]:
    lines = [f"- Outside the scope: {text(wording.out_of_scope(report))}"] if report.out_of_scope else []
    lines += dict.fromkeys(f"- Ignored: {text(wording.ignored(item))}" for item in report.ignored)
    yield from _some(lines, "Not counted")


def _some(items: Sequence[str], heading: str = "") -> Iterator[Block]:
    if items and heading:
        yield [f"### {heading}"]
    rest = len(items) - _MOST_ROWS
    yield [*items[:_MOST_ROWS], f"- and {rest:,} more"] if rest > 0 else items


def _links(advisories: Sequence[Advisory]) -> str:
    links = ", ".join(link(advisory.id, advisory.url) for advisory in advisories[:_MOST_ADVISORIES])
    rest = len(advisories) - _MOST_ADVISORIES
    return f"{links} and {rest:,} more" if rest > 0 else links


def _place(source: Source | None = None) -> str:
    return f" ({code(str(source))})" if source else ""
