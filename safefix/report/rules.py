"""What `safefix rules` prints."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from safefix.model.errors import Exit
from safefix.model.report import Report, Status
from safefix.model.rule import Rule, RuleConflict, RuleKind, RuleSet, Source
from safefix.report import json, wording

if TYPE_CHECKING:
    from rich.console import Console

    from safefix.report.page import Page

TITLE = "safefix rules"
"""Starts the text, so that a saved copy is not read back as rules."""

_FIELDS = ("schema", "rules", "proposals", "conflicts", "disabled_rules", "hints", "skipped", "warnings")
_MOST_SOURCES = 5


def render(rules: RuleSet) -> str:
    """The fields that concern rules, as the report of any other command has them."""
    document = json.report_document(Report(Status.CLEAN, Exit.CLEAN, command="rules", rules=rules))
    return json.dumps({field: document[field] for field in _FIELDS})


def show(rules: RuleSet, project_name: str, console: "Console", in_full: bool = False) -> None:
    from safefix.report.page import Page

    page = Page(console)
    page.say((TITLE, "bold"), f" · {project_name}")
    page.gap()
    if not rules.rules:
        page.say("No fix command and no constraint is in force.")
    for group in _by_sources(rules.rules):
        page.gap()
        _rules(page, group, None if in_full else _MOST_SOURCES)
    for conflict in rules.conflicts:
        page.gap()
        _conflict(page, conflict)
    for group in _by_sources(rules.proposals):
        page.gap()
        _proposals(page, group, None if in_full else 1)
    page.gap()
    for rule in rules.disabled:
        page.field(("Off", "dim"), rule.label, aside=str(rule.sources[0]))
    proposed = {source for rule in rules.proposals for source in rule.sources}
    for hint in (hint for hint in rules.hints if hint.source not in proposed):
        page.gap()
        page.field(("Hint", "cyan"), f"Not enforced: {hint.why}")
        _source(page, hint.source)
    page.gap()
    for warning in (*rules.warnings, *rules.skipped):
        page.say(("Warning: ", "yellow"), warning, hang=2)
    page.gap()
    if rules.proposals:
        page.say(("To enforce a proposal, put it in safefix.toml. `safefix init` offers each.", "dim"))
    if misread := next((r for r in rules.rules if r.rests_on_prose and r.kind is not RuleKind.COMMAND), None):
        page.say(("If a rule was misread, switch it off in safefix.toml:", "dim"))
        page.field("", command=f'disable-rules = ["{misread.label}"]')


def show_constraints(page: "Page", rules: RuleSet) -> None:
    """In short, as the reports of other commands have them: a row for each place that states any."""
    phrases: dict[str, list[str]] = {}
    for rule in rules.rules:
        if rule.kind is not RuleKind.COMMAND:
            phrases.setdefault(wording.place(rule), []).append(wording.constraint(rule))
    for place, each in phrases.items():
        page.field("Constraint", "; ".join(each), aside=place)


def _by_sources(rules: Sequence[Rule]) -> list[list[Rule]]:
    groups: dict[object, list[Rule]] = {}
    for rule in rules:
        groups.setdefault((rule.kind is RuleKind.COMMAND, rule.sources, rule.doubt), []).append(rule)
    return list(groups.values())


def _rules(page: "Page", group: list[Rule], most_sources: int | None) -> None:
    for rule in group:
        if rule.kind is RuleKind.COMMAND:
            page.field(("Documented", "green"), command=rule.value)
        else:
            page.field(("Constraint", "magenta"), (wording.constraint(rule), "bold"))
    _sources(page, group[0], most_sources)


def _proposals(page: "Page", group: list[Rule], most_sources: int | None) -> None:
    for rule in group:
        page.field(("Proposal", "cyan"), command=rule.label)
    page.field("", f"Not enforced: {group[0].doubt}.")
    _sources(page, group[0], most_sources)


def _sources(page: "Page", rule: Rule, most: int | None) -> None:
    for source in rule.sources[:most]:
        is_a_repeat = rule.kind is RuleKind.COMMAND and rule.value in source.text
        _source(page, source, is_quoted=bool(rule.doubt) or not is_a_repeat)
    if rest := len(rule.sources) - len(rule.sources[:most]):
        page.field("", (f"and {rest} more (--all shows all sources)", "dim"))


def _conflict(page: "Page", conflict: RuleConflict) -> None:
    page.field(("RuleConflict", "yellow"), conflict.why)
    for label, rule in (("holds", conflict.holds), ("yields", conflict.yields)):
        page.field("", f"{label}: {rule.label}", aside=str(rule.sources[0]))


def _source(page: "Page", source: Source, is_quoted: bool = True) -> None:
    quote = [(f" “{source.text}”", "italic")] if source.text and is_quoted else []
    page.field("", (str(source), "dim"), *quote)
