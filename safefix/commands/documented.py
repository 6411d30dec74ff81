"""The project's own commands and the generic one: which can be planned, and what to say of the rest."""

import posixpath
import shlex
from dataclasses import dataclass

from safefix.managers.roles import Manager
from safefix.model.audit import Audit
from safefix.model.command import Action, Command
from safefix.model.finding import Finding
from safefix.model.project import ROOT, workspace_label
from safefix.model.project_state import ProjectState
from safefix.model.reach import reach_of, summarise
from safefix.model.report import Alternative
from safefix.model.rule import Rule, RuleKind
from safefix.model.units import listed
from safefix.model.verdict import Refusal, RefusalCode
from safefix.stages.judge.gates import SCOPE_CODES, judge


@dataclass(frozen=True)
class Documented:
    rule: Rule
    command: Command
    outcome: str = ""
    """Why it is not planned. Empty if it is."""
    refusals: tuple[Refusal, ...] = ()

    def as_alternative(self, outcome: str = "", *, chosen: bool = False, refused: bool = False) -> Alternative:
        return Alternative(
            "documented",
            self.rule.value,
            self.outcome or outcome,
            self.rule.sources[0],
            chosen,
            refused or bool(self.refusals),
        )


def weigh_documented(manager: Manager, state: ProjectState, findings: tuple[Finding, ...]) -> list[Documented]:
    weighed = []
    for rule in state.rules.of_kind(RuleKind.COMMAND):
        folder, argv = split_documented(rule.value)
        if argv and argv[0] in manager.kind.programs:
            weighed.append(_weigh(manager, state, findings, rule, manager.commands.parse(argv, folder, ambient=False)))
    return weighed


def split_documented(line: str) -> tuple[str, list[str]]:
    """A documented command is only ever split into words; no shell sees it."""
    try:
        words = shlex.split(line)
    except ValueError:
        return ROOT, []
    return (posixpath.normpath(words[1]), words[3:]) if words[:1] == ["cd"] and words[2:3] == ["&&"] else (ROOT, words)


def _weigh(
    manager: Manager, state: ProjectState, findings: tuple[Finding, ...], rule: Rule, command: Command
) -> Documented:
    if command.action is Action.OTHER:
        return Documented(rule, command, "is not a fix of this project's lockfile")
    if unusable := [*command.unknown, *(flag.partition("=")[0] for flag in command.redirects)]:
        return Documented(
            rule, command, f"is not planned: safefix does not take {listed(unusable)} from a project's text"
        )
    if command.dry_run:
        return Documented(rule, command, "is a dry run, and changes nothing")
    found = judge(reach := reach_of(state, command, manager.reader.select))
    if refusals := [each for each in found if each.code in (RefusalCode.FORBIDDEN_FLAG, RefusalCode.MISSING_FLAG)]:
        return Documented(rule, command, "breaks the project's own flag rules: refused", tuple(refusals))
    if refusals := [each for each in found if each.code in SCOPE_CODES]:
        if state.installed and not command.scope.workspaces & state.held.workspaces and not reach.excluded:
            absent = listed([workspace_label(folder) for folder in sorted(command.scope.workspaces)])
            return Documented(rule, command, f"fixes nothing installed: it is for {absent}", tuple(refusals))
        return Documented(rule, command, f"{summarise(reach)}: refused", tuple(refusals))
    covered = state.graph.reachable(command.scope)
    if not any(key in covered for finding in findings for key in finding.paths):
        return Documented(rule, command, "fixes nothing: its scope holds no advisory")
    return Documented(rule, command)


def weigh_generic(manager: Manager, state: ProjectState) -> Alternative:
    """From the lockfile alone: no call to the manager, and no request."""
    command = manager.commands.parse(manager.kind.generic_fix, ROOT, ambient=True)
    reach = reach_of(state, command, manager.reader.select)
    refused = any(refusal.code in SCOPE_CODES for refusal in judge(reach))
    return Alternative("generic", str(command), summarise(reach) + (": refused" if refused else ""), refused=refused)


def unplanned_alternatives(manager: Manager, audit: Audit) -> list[Alternative]:
    documented = weigh_documented(manager, audit.state, audit.findings)
    return [*(each.as_alternative("was not planned") for each in documented), weigh_generic(manager, audit.state)]
