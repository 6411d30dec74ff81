"""Rows for the project's rules, its documented commands and the generic fix."""

from collections.abc import Iterator
from pathlib import Path

from safefix.commands.doctor.remedies import safefix_command
from safefix.commands.documented import split_documented
from safefix.managers.roles import Manager
from safefix.model.check import Check, Health, Topic
from safefix.model.command import Action, Command
from safefix.model.project import ROOT
from safefix.model.project_state import ProjectState
from safefix.model.reach import reach_of, summarise
from safefix.model.rule import RuleKind, RuleSet
from safefix.stages.judge.gates import SCOPE_CODES, judge
from safefix.stages.judge.rules import how_to_disable


def rule_checks(rules: RuleSet, root: Path) -> Iterator[Check]:
    see = f"{safefix_command('rules', root)} shows the sources."
    for conflict in rules.conflicts:
        message = f"Conflict: {conflict.why.removesuffix('.')}."
        remedy = f"{see} Correct the one that is wrong. {how_to_disable([conflict.yields])}".strip()
        yield Check(Topic.CONFLICT, Health.WARNING, message, remedy, conflict.yields.label, conflict.yields.sources[0])
    for warning in rules.warnings:
        yield Check(Topic.RULES, Health.WARNING, warning, f"Bring the settings up to date. {see}")
    for skipped in rules.skipped:
        yield Check(Topic.RULES, Health.NOTE, f"{skipped}.", "If it states a rule, put that rule in safefix.toml.")


def command_checks(manager: Manager, state: ProjectState) -> Iterator[Check]:
    rules = [(rule, *split_documented(rule.value)) for rule in state.rules.of_kind(RuleKind.COMMAND)]
    own = [(rule, folder, argv) for rule, folder, argv in rules if argv and argv[0] in manager.kind.programs]
    if not own:
        yield Check(Topic.DOCUMENTED, Health.OK, f"The project documents no fix command for {manager.project.manager}.")
    for rule, folder, argv in own:
        status, outcome, remedy = _weigh(manager, state, manager.commands.parse(argv, folder, ambient=False))
        message = f"The documented `{rule.value}` {outcome}."
        yield Check(Topic.DOCUMENTED, status, message, remedy, rule.value, rule.sources[0])
    generic = manager.commands.parse(manager.kind.generic_fix, ROOT, ambient=True)
    status, outcome, remedy = _weigh(manager, state, generic)
    yield Check(Topic.GENERIC, status, f"The generic `{generic}` {outcome}.", remedy, str(generic))


def _weigh(manager: Manager, state: ProjectState, command: Command) -> tuple[Health, str, str]:
    """A harmful command that nobody has run is a note: nothing on this machine needs mending."""
    if command.action is Action.OTHER:
        return Health.NOTE, "is not a fix of this project's lockfile", ""
    reach = reach_of(state, command, manager.reader.select)
    outcome = "would change the lockfile alone" if command.lockfile_only else summarise(reach)
    if not (refusals := judge(reach)):
        return Health.OK, outcome, ""
    broken = (refusal for refusal in refusals if refusal.code not in SCOPE_CODES)
    sentences = ". ".join([outcome, *(refusal.message.removesuffix(".") for refusal in broken)])
    return Health.NOTE, sentences, f"Run {safefix_command('audit', state.project.root)} in its place."
