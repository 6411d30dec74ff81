"""The report for people, on a terminal or as plain text."""

from collections.abc import Sequence
from dataclasses import replace
from io import StringIO
from itertools import zip_longest

from rich.console import Console

from safefix.model.errors import Exit
from safefix.model.report import Report, Status
from safefix.model.units import listed
from safefix.model.verdict import Refusal
from safefix.report import wording
from safefix.report.comparison import new_findings
from safefix.report.digest import shown_estimate, weighed_commands
from safefix.report.outcome import outcome, result
from safefix.report.page import Page
from safefix.report.rules import show_constraints
from safefix.report.sanitize import clipped, plain, plain_lines
from safefix.report.text_comparison import show_comparison
from safefix.report.text_cost import show_cost
from safefix.report.text_left import show_left
from safefix.report.text_packages import MOST_ROWS, show_changes, show_damage, show_rest
from safefix.report.text_upgrades import show_failed

_MOST_SOURCES = 3
_LONGEST_QUOTE = 400


def render(report: Report, width: int = 80) -> str:
    """Without styles, as for a file."""
    buffer = StringIO()
    show(report, Console(file=buffer, width=width, color_system=None, legacy_windows=False))
    return buffer.getvalue()


def show(report: Report, console: Console) -> None:
    page = Page(console)
    _body(page, report)
    page.gap()
    _ending(page, report)
    if report.status is not Status.APPLIED and report.is_on_offer and report.has_changes:
        page.say(("To apply this plan, run the command with --yes and without --dry-run.", "dim"))
    elif report.command == "verify" and report.damage and not report.plan and not report.error:
        page.say("To repair, run ", ("safefix verify --repair", "bold"))


def show_plan(report: Report, console: Console) -> None:
    """All that comes before the question."""
    _body(Page(console), report)


def show_outcome(report: Report, shown: Report, console: Console) -> None:
    """What has happened since `shown` was approved or declined."""
    page = Page(console)
    for own in report.members if report.has_several_projects else [report.alone]:
        # The plan that was shown is not the one that stands.
        if own.plan and any(upgrade.has_failed for upgrade in own.plan.upgrades):
            page.gap(always=True)
            if report.has_several_projects:
                page.rule(f"{own.project}/")
            for section in (_failed, show_changes, show_left):
                section(page, own)
                page.gap()
    if report.has_several_projects and report.members != shown.members:
        page.gap(always=True)
        _results(page, report)
        page.gap()
    _remarks(
        page,
        [note for note in report.notes if note not in shown.notes],
        [warning for warning in report.all_warnings if warning not in shown.all_warnings],
    )
    _ending(page, report)


def _body(page: Page, report: Report) -> None:
    if report.has_several_projects:
        show_comparison(page, report)
        _members(page, report)
    else:
        _project(page, report.alone)
    for section in (show_cost, _not_audited):
        page.gap()
        section(page, report)
    page.gap()
    if report.tests and not report.tests.count:
        page.field("Tests", wording.testing(report.tests.command))
    _remarks(page, report.notes, report.all_warnings)


def _project(page: Page, report: Report) -> None:
    for project in report.projects:
        page.say((project.name, "bold"), f" · {wording.overview(project)}", hang=2)
    for section in (show_comparison, _rules, show_damage, show_changes, _failed, show_left, _set_aside):
        page.gap()
        section(page, report)


def _members(page: Page, report: Report) -> None:
    """A project with nothing to tell, or under a baseline with nothing new, has only its row in the table."""
    for member in report.members:
        if member.has_details and (member.has_changes or not member.comparison or new_findings(member)):
            page.rule(f"{member.project}/")
            _project(page, replace(member, comparison=None))
            if (estimate := shown_estimate(member)) and (estimate.total_download_bytes or estimate.net_bytes):
                page.gap()
                page.say(wording.cost(estimate), hang=2)
            page.gap()
    page.rule("All projects")
    _results(page, report)


def _results(page: Page, report: Report) -> None:
    styles = {Exit.CLEAN: "green", Exit.ADVISORIES: "yellow"}
    page.table(
        [
            [f"{member.project}/", wording.managers(member), (result(member), styles.get(member.exit_code, "red"))]
            for member in report.members
        ]
    )


def _not_audited(page: Page, report: Report) -> None:
    # An error that is about the file says it all.
    error = report.error or ""
    rows = [row for row in report.not_audited if f"({row.file})" not in error and not error.startswith(f"{row.file}:")]
    for index, (reason, files) in enumerate(wording.by_reason(rows).items()):
        page.field(("" if index else "Not audited", "yellow"), f"{listed(files, MOST_ROWS)}: ", (reason, "dim"))


def _failed(page: Page, report: Report) -> None:
    show_failed(page, report.plan.upgrades if report.plan else ())


def _rules(page: Page, report: Report) -> None:
    _alternatives(page, report, "documented")
    show_constraints(page, report.rules)
    for conflict in report.rules.conflicts:
        page.field(("Conflict", "yellow"), conflict.why, aside=wording.place(conflict.yields))
    _alternatives(page, report, "generic")
    weighed = {alternative.command for alternative in weighed_commands(report)}
    for command in report.plan.commands if report.plan else ():
        if command not in weighed:
            page.field("Command", command=command)


def _alternatives(page: Page, report: Report, kind: str) -> None:
    items = [item for item in weighed_commands(report) if item.kind == kind]
    for item, following in zip_longest(items, items[1:]):
        outcome = (item.outcome, "yellow" if item.refused else "")
        if item.source:
            page.field(kind.capitalize(), command=item.command, aside=str(item.source))
            # Commands that were planned together share one outcome.
            if item.outcome and not (following and following.outcome == item.outcome):
                page.field("", outcome)
        else:
            page.field(kind.capitalize(), outcome, command=item.command)


def _set_aside(page: Page, report: Report) -> None:
    if report.out_of_scope:
        page.field("Not counted", f"{wording.out_of_scope(report)}, outside the scope")
    lines = list(dict.fromkeys(map(wording.ignored, report.ignored)))
    for line in lines[:MOST_ROWS]:
        page.field("Ignored", line)
    show_rest(page, len(lines) - MOST_ROWS)


def _remarks(page: Page, notes: Sequence[str], warnings: Sequence[str]) -> None:
    for note in notes:
        page.say(("Note: ", "cyan"), note, hang=2)
    for warning in warnings:
        page.say(("Warning: ", "yellow"), warning, hang=2)


def _ending(page: Page, report: Report) -> None:
    for refusal in report.refusals:
        page.gap()
        _refusal(page, refusal)
    page.gap()
    for lead, own in wording.errors(report):
        first, *more = plain_lines(own.error or "") or [""]
        page.say(("Error: ", "bold red"), lead + first, hang=2)
        for line in more:
            page.quote(line) if own.tests and own.tests.count else page.say(line, indent=2, hang=2)
    color = {Exit.CLEAN: "green", Exit.ADVISORIES: "yellow"}.get(report.exit_code, "red")
    page.say((outcome(report), f"bold {color}"))


def _refusal(page: Page, refusal: Refusal) -> None:
    page.say((f"Refused ({refusal.code}): ", "bold red"), refusal.message, hang=2)
    for source in refusal.sources[:_MOST_SOURCES]:
        page.field("Source", str(source), indent=2)
        if source.text:
            page.field("", (f"“{clipped(' '.join(plain(source.text).split()), _LONGEST_QUOTE)}”", "italic"), indent=2)
    show_rest(page, len(refusal.sources) - _MOST_SOURCES)
    if refusal.cost:
        page.field("Cost", refusal.cost, indent=2)
    if refusal.instead:
        page.field(("Run instead", "green"), command=refusal.instead, indent=2)
    if refusal.override:
        page.field("To lift it", refusal.override, indent=2)
