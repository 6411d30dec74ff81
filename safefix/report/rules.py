"""What `safefix rules` prints."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from safefix.model.errors import Exit
from safefix.model.report import Report, Status
from safefix.model.rule import Conflict, Rule, RuleKind, RuleSet, Source
from safefix.report import json, wording

if TYPE_CHECKING:
    from rich.console import Console

    from safefix.report.page import Page

TITLE = "safefix rules"
"""Starts the text, so that a saved copy is not read back as rules."""

_FIELDS = ("schema", "rules", "conflicts", "disabled_rules", "hints", "skipped", "warnings")
_MOST_SOURCES = 5
_MOST_HINTS = 10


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
    _rules(page, rules.rules, None if in_full else _MOST_SOURCES)
    for conflict in rules.conflicts:
        page.gap()
        _conflict(page, conflict)
    page.gap()
    for rule in rules.disabled:
        page.field(("Off", "dim"), rule.label, aside=str(rule.sources[0]))
    hints = rules.hints if in_full else rules.hints[:_MOST_HINTS]
    for hint in hints:
        page.gap()
        page.field(("Hint", "cyan"), f"Not enforced: {hint.why}")
        _source(page, hint.source)
    _rest(page, len(rules.hints) - len(hints), "hints")
    page.gap()
    show_warnings(rules, page)
    page.gap()
    if misread := next((r for r in rules.rules if r.rests_on_prose and r.kind is not RuleKind.COMMAND), None):
        page.say(("If a rule was misread, switch it off in safefix.toml:", "dim"))
        page.field("", command=f'disable-rules = ["{misread.label}"]')


def show_warnings(rules: RuleSet, page: "Page") -> None:
    for warning in (*rules.warnings, *rules.skipped):
        page.say(("Warning: ", "yellow"), warning, hang=2)


def _rules(page: "Page", rules: Sequence[Rule], most_sources: int | None) -> None:
    groups: dict[tuple[bool, tuple[Source, ...]], list[Rule]] = {}
    for rule in rules:
        groups.setdefault((rule.kind is RuleKind.COMMAND, rule.sources), []).append(rule)
    for (is_command, sources), group in groups.items():
        page.gap()
        for rule in group:
            if is_command:
                page.field(("Documented", "green"), command=rule.value)
            else:
                page.field(("Constraint", "magenta"), (wording.constraint(rule), "bold"))
        for source in sources[:most_sources]:
            _source(page, source, is_quoted=not is_command or group[0].value not in source.text)
        _rest(page, len(sources) - len(sources[:most_sources]), "sources")


def _conflict(page: "Page", conflict: Conflict) -> None:
    page.field(("Conflict", "yellow"), conflict.why)
    for label, rule in (("holds", conflict.holds), ("yields", conflict.yields)):
        page.field("", f"{label}: {rule.label}", aside=str(rule.sources[0]))


def _source(page: "Page", source: Source, is_quoted: bool = True) -> None:
    quote = [(f" “{source.text}”", "italic")] if source.text and is_quoted else []
    page.field("", (str(source), "dim"), *quote)


def _rest(page: "Page", count: int, what: str) -> None:
    if count:
        page.field("", (f"and {count} more (--all shows all {what})", "dim"))
