"""A summary for a pull request or a CI job's page."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from safefix.model.report import Report, Status
from safefix.model.rule import RuleKind
from safefix.model.units import counted, listed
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
from safefix.report.markdown_comparison import comparison_blocks
from safefix.report.markup import (
    MOST_ROWS,
    Block,
    advisory_links,
    block,
    bullets,
    code,
    link,
    place,
    prose,
    table,
    text,
)
from safefix.report.outcome import outcome, result
from safefix.report.sanitize import plain_lines
from safefix.report.shareable import shareable

MARKER = "<!-- safefix report -->"
"""The first line, by which a bot finds its earlier comment."""

# Small enough for a pull request's comment, and so far below a step summary's 1 MiB.
_MOST_BYTES = 60_000
_LEAST_BYTES = 1500
_CUT = "The report is cut short here; `--format json` has all of it."


def render(report: Report) -> str:
    """Under a baseline, all that the change did not bring is folded away."""
    report = shareable(report)
    lead = [*_head(report), *comparison_blocks(report), *_refusals(report)]
    if report.comparison is None:
        return "\n".join([MARKER, *_fitted([*lead, *_body(report)], _MOST_BYTES)])
    lines = _fitted([*lead, *_warnings(report), *_not_audited(report)], _MOST_BYTES * 3 // 4)
    rest = replace(report, warnings=(), rules=replace(report.rules, warnings=()), not_audited=())
    body = _fitted([_overviews(report), *_body(rest, _MOST_BYTES - _size(lines))], _MOST_BYTES - _size(lines))
    summary = f"All {wording.advisories(report.findings)}" if report.findings[1:] else "Details"
    summary += ", and the fix" * report.has_changes
    return "\n".join([MARKER, *lines, "<details>", f"<summary>{summary}</summary>", "", *body, "</details>", ""])


def _fitted(blocks: Iterable[Block], room: int) -> list[str]:
    """A fenced block is kept whole or not at all."""
    lines = (line for own in blocks if own for line in (*(["\n".join(own)] if own[0].startswith("```") else own), ""))
    kept: list[str] = []
    for line in lines:
        room -= len(line.encode()) + 1
        if room < 0:
            return [*kept, "", _CUT, ""]
        kept.append(line)
    return kept


def _size(lines: Iterable[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)


def _body(report: Report, room: int = _MOST_BYTES) -> Iterator[Block]:
    yield from _remarks(report)
    if report.has_several_projects:
        yield from (*_cost(report), *_not_audited(report), *_members(report, room * 3 // 4))
    else:
        yield from (*_project(report.alone), *_not_audited(report))


def _project(report: Report) -> Iterator[Block]:
    return (
        own for section in (_damage, _changes, _failed, _cost, _left, _rules, _set_aside) for own in section(report)
    )


def _members(report: Report, room: int) -> Iterator[Block]:
    """Each gets its share of the room, and a long one what the short ones leave."""
    sections = {
        member.project: [[f"## {code(f'{member.project}/')}"], _overviews(member), *_project(member)]
        for member in report.members
        if member.has_details
    }
    fitted = {}
    for left, folder in enumerate(sorted(sections, key=lambda each: sum(map(_size, sections[each])))):
        fitted[folder] = _fitted(sections[folder], max(room // (len(sections) - left), _LEAST_BYTES))
        room -= _size(fitted[folder])
    return (["\n".join(fitted[folder]).rstrip()] for folder in sections)


def _head(report: Report) -> Iterator[Block]:
    yield ["## safefix"]
    yield [
        f"**{outcome(report)}**" + (f" Compared with {code(report.comparison.baseline)}." if report.comparison else "")
    ]
    if report.comparison is None:
        yield _overviews(report)
    for lead, own in wording.errors(report):
        lines = plain_lines(own.error or "")
        # After the first line comes what the tests printed.
        told, output = (lines[:1], lines[1:]) if own.tests and own.tests.count else (lines, [])
        yield [f"**Error:** {prose(lead + ' '.join(told))}"]
        yield block("\n".join(output)) if output else []


def _overviews(report: Report) -> Block:
    if not report.has_several_projects:
        return [f"- {code(project.name)} · {text(wording.overview(project))}" for project in report.projects]
    rows = ((code(f"{member.project}/"), wording.managers(member), result(member)) for member in report.members)
    return table(("Project", "Manager", "Result"), rows)


def _not_audited(report: Report) -> Iterator[Block]:
    groups = wording.by_reason(report.not_audited).items()
    lines = [f"- {listed([code(file) for file in files], MOST_ROWS)}: {prose(reason)}" for reason, files in groups]
    return bullets(lines, "Not audited")


def _warnings(report: Report) -> Iterator[Block]:
    return _remarks(replace(report, notes=()))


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
    yield from bullets(warnings + [f"- **Note:** {prose(note)}" for note in report.notes], "Remarks")


def _damage(report: Report) -> Iterator[Block]:
    yield from bullets([f"- {code(item.path)}: {prose(item.problem)}" for item in report.damage], "Damage")


def _changes(report: Report) -> Iterator[Block]:
    plan = report.plan
    if plan is None or plan.is_empty:
        return
    yield [f"### {text(wording.plan_heading(report, plan))}"]
    shown, folded = shown_upgrades(plan, MOST_ROWS)
    if shown:
        yield table(("Severity", "Package", "Change", "Clears", "Remarks"), map(_upgrade_cells, shown))
    if folded:
        yield [f"And {upgrade_wording.folded(folded)}."]
    rows = change_rows(plan)
    count = min(MOST_ROWS, shown_rows(rows))
    if rows:
        yield table(("Severity", "Package", "Change", "Clears"), map(_change_cells, rows[:count]))
    if rest := rows[count:]:
        yield [f"And {wording.other_changes(rest)}."]
    lines = [f"- Runs {code(command)}" for command in plan.commands]
    for edit in plan.edits:
        label = "**Breaking:** edits" if is_breaking(edit, plan) else "Edits"
        lines.append(f"- {label} {code(str(edit.source))}: {text(wording.edit(edit))}")
    lines += [f"- **Breaking:** {prose(item.description)}{place(item.source)}" for item in other_breaks(plan)]
    if plan.introduced:
        lines.append(f"- **Brings in** {text(wording.introduced(plan))}")
    if unknown := upgrade_wording.unknown_risks(plan.upgrades):
        lines.append(f"- Unknown: {text(unknown)}")
    yield from bullets(lines)


def _upgrade_cells(upgrade: Upgrade) -> Sequence[str]:
    others = upgrade_wording.other_packages(upgrade)
    remarks = [
        *(f"**Risk:** {text(risk)}" for risk in upgrade_wording.risks(upgrade, in_full=True)),
        upgrade_wording.kind_of(upgrade),
        *_along(upgrade),
        text(upgrade_wording.through(upgrade)),
        f"with {counted(others, 'more package')}" if others else "",
    ]
    return *_lead_cells(upgrade), advisory_links(distinct_advisories(upgrade.clears)), "; ".join(filter(None, remarks))


def _lead_cells(upgrade: Upgrade) -> Sequence[str]:
    severity = upgrade.clears[0].advisory.severity if upgrade.clears else ""
    return severity, code(upgrade.name), link(upgrade_wording.move(upgrade.leads[0]), upgrade.link)


def _along(upgrade: Upgrade) -> list[str]:
    steps = upgrade_wording.other_direct_steps(upgrade)
    return [f"with {code(step.name)} {text(upgrade_wording.move(step))}" for step in steps]


def _change_cells(row: ChangeRow) -> Sequence[str]:
    copies = f" ({row.copies} copies)" if row.copies > 1 else ""
    severity = row.advisories[0].severity if row.advisories else ""
    return severity, code(row.name), text(row.move) + copies, advisory_links(row.advisories)


def _failed(report: Report) -> Iterator[Block]:
    for upgrade in report.plan.upgrades if report.plan else ():
        if upgrade.test and upgrade.has_failed:
            yield [f"### Failed the tests: {' '.join([*_lead_cells(upgrade)[1:], *_along(upgrade)])}"]
            yield block(upgrade.test.output)


def _cost(report: Report) -> Iterator[Block]:
    estimate = shown_estimate(report)
    # A fix of the lockfile alone costs nothing here, which a reviewer would take for the cost of installing it.
    if estimate is None or (report.status is Status.APPLIED and not any(each.installed for each in report.projects)):
        return
    yield [f"**{wording.cost(estimate)}**" + (f". {wording.HYPOTHETICAL}" if estimate.hypothetical else "")]
    # Where a script's download goes differs from one machine to the next.
    scripts = [f"- {prose(wording.script_download(item, with_place=False))}" for item in estimate.script_downloads]
    yield from bullets(scripts + [f"- Unknown: {prose(line)}" for line in estimate.unknown])


def _left(report: Report) -> Iterator[Block]:
    if not (findings := left_findings(report)):
        return
    yield [f"### {wording.left_heading(report, findings)}"]
    if report.suggestion:
        yield table(("Severity", "Package", "Change", "Clears", "Takes"), map(_next_cells, next_upgrades(report)))
    if groups := left_groups(report):
        yield table(("Severity", "Package", "Advisories", "Details"), map(_left_cells, groups[:MOST_ROWS]))
    if rest := groups[MOST_ROWS:]:
        yield [f"And {text(wording.other_findings([finding for group in rest for finding in group.findings]))}."]
    if report.suggestion:
        yield [prose(upgrade_wording.suggestion_lead(report.suggestion))]
        yield block(report.suggestion.command)


def _next_cells(upgrade: Upgrade) -> Sequence[str]:
    takes = "; ".join([text(upgrade_wording.what_it_takes(upgrade, 4)), *_along(upgrade)])
    return *_lead_cells(upgrade), advisory_links(distinct_advisories(upgrade.clears)), takes


def _left_cells(group: Group) -> Sequence[str]:
    return (
        group.severity,
        text(group.subject),
        advisory_links(group.advisories),
        prose(group.advice) + place(group.source),
    )


def _rules(report: Report) -> Iterator[Block]:
    lines = [
        f"- {text(item.kind.capitalize())}: {code(item.command)} {prose(item.outcome)}".rstrip() + place(item.source)
        for item in weighed_commands(report)
    ]
    for rule in report.rules.rules:
        if rule.kind is not RuleKind.COMMAND:
            lines.append(f"- Constraint: {text(wording.constraint(rule))}{place(*rule.sources[:1])}")
    lines += [f"- Conflict: {prose(conflict.why)}" for conflict in report.rules.conflicts]
    yield from bullets(lines, "Commands and constraints")


def _set_aside(report: Report) -> Iterator[Block]:
    lines = [f"- Outside the scope: {text(wording.out_of_scope(report))}"] if report.out_of_scope else []
    lines += dict.fromkeys(f"- Ignored: {text(wording.ignored(item))}" for item in report.ignored)
    yield from bullets(lines, "Not counted")
