"""`safefix run`: a command that the user names, through the same gates."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from safefix.commands.auditing import audit_all
from safefix.commands.gates import conclude, price
from safefix.commands.proposal import Tools
from safefix.commands.session import Job, Session, conduct
from safefix.managers.roles import Manager
from safefix.model.command import Action, Command
from safefix.model.errors import AuditError, InputError, PlanError
from safefix.model.project_state import ProjectState
from safefix.model.report import Report
from safefix.model.units import counted, listed
from safefix.model.verdict import Refusal, RefusalCode, refuse
from safefix.stages.judge.limits import describe_cost, fails_only_on_its_bound, judge_limits
from safefix.stages.judge.rules import judge_ban, judge_breaks, judge_flags, judge_patches
from safefix.stages.judge.scope import Reach, judge_left_alone, judge_scope, reach_of
from safefix.stages.propose.sound import checked, judge_plan


def run(job: Job, argv: Sequence[str]) -> Report:
    return conduct(job, "run", lambda session: _run(session, argv))


def _run(session: Session, argv: Sequence[str]) -> None:
    manager, command = _parse(session, argv)
    if command.dry_run:
        session.job = replace(session.job, approve=None)
    if command.audit_level and "audit-level" not in session.job.flags:
        session.site = replace(session.site, settings=replace(session.site.settings, audit_level=command.audit_level))
    state = session.survey(manager, session.rules)
    if command.action not in (Action.INSTALL, Action.UPDATE):
        manager.reader.check_in_step(state.files, state.graph)
    reach = reach_of(state, command, manager.reader.select, command.named_workspaces)
    for_scope = judge_scope(state, command, reach)
    by_rules = [
        *judge_flags(state.rules, command),
        *(judge_ban(state.rules) if command.action is Action.FIX else ()),
    ]
    try:
        (audited,) = audit_all(session, [(manager, state)])
    except AuditError:
        session.update(refusals=(*for_scope, *by_rules))
        raise
    session.update(alternatives=())
    if for_scope:
        refuse([*_with_cost(session, manager, state, reach, for_scope), *by_rules])
    session.update(refusals=tuple(by_rules))
    session.make_room_to_plan([(manager, state)])
    _plan_and_conclude(session, Tools(manager, state, session.scratch, audited), command, reach, by_rules)


def _parse(session: Session, argv: Sequence[str]) -> tuple[Manager, Command]:
    site = session.site
    program = re.sub(r"\.(cmd|exe|ps1|bat)$", "", re.split(r"[\\/]", argv[0])[-1].lower())
    managers = site.managers()
    manager = next((each for each in managers if program in each.kind.programs), None)
    if manager is None:
        uses = " and ".join(each.project.manager for each in managers)
        raise InputError(f"safefix run takes a command of {uses}, which this project uses, not {argv[0]!r}")
    folder = Path(os.path.relpath(session.job.start.resolve(), site.root)).as_posix()
    typed = manager.commands.parse([program, *argv[1:]], folder, ambient=True)
    manager = manager.kind.open(manager.project, os.environ, typed) if typed.redirects else manager
    command = manager.commands.parse([program, *argv[1:]], folder, ambient=True)
    if command.action is Action.OTHER:
        raise InputError(
            f"`{command}` does not fix, install or update this project's packages, so there is nothing to gate"
        )
    if command.unknown:
        raise InputError(
            f"safefix cannot plan `{command}`: "
            f"it does not know what to do with {listed(list(command.unknown))}. Nothing was run"
        )
    return manager, command


def _with_cost(
    session: Session, manager: Manager, state: ProjectState, reach: Reach, refusals: list[Refusal]
) -> list[Refusal]:
    """Priced from the present lockfile and from the archives' sizes, without downloading what is refused."""
    if not reach.added:
        return refusals
    tools = Tools(manager, state, session.scratch)
    with session.progress("Measuring"):
        proposal = tools.propose("command", tools.unchanged, reach.scope)
        estimate = proposal.estimate(0)
    session.update(estimate=estimate)
    added = sum(change.old is None for change in proposal.plan.changes)
    cost = f"{counted(added, 'package')} in all: {describe_cost(estimate)}"
    priced = [each if each.code is RefusalCode.PRUNES_INSTALLED else replace(each, cost=cost) for each in refusals]
    limits = [] if fails_only_on_its_bound(estimate) else judge_limits(estimate, state.settings, session.job.invocation)
    return [*priced, *(replace(each, cost="", instead="safefix audit") for each in limits)]


def _plan_and_conclude(session: Session, tools: Tools, command: Command, reach: Reach, by_rules: list[Refusal]) -> None:
    state = tools.state
    resolve = partial(tools.planner.by_commands, [command])
    with session.progress("Planning"):
        try:
            resolution = (
                checked(tools, resolve, is_fix=not command.has_flag("--force"))
                if command.action is Action.FIX
                else resolve(tools.request)
            )
        except PlanError as error:
            # A command that the rules refuse is refused, whatever the manager makes of it.
            refuse(by_rules)
            hint = ". `safefix audit` plans the fix itself, and may get further" if command.action is Action.FIX else ""
            raise PlanError(f"{error}{hint}") from error
        scope = None if command.lockfile_only else reach.scope
        proposal = tools.propose("command", resolution, scope, ignore_scripts=command.ignore_scripts)
    plan = replace(proposal.plan, commands=(str(command),))
    # What a command's operands add or move is asked for, under whatever name it turns out to have.
    asked = [
        *command.packages,
        *(edit.name for edit in plan.edits if command.packages and command.action is Action.INSTALL),
    ]
    refusals = [
        *by_rules,
        *judge_breaks(plan, state.settings, session.job.invocation, asked),
        *judge_patches(plan, tools.patched),
        *judge_plan(tools, resolution, is_fix=False),
    ]
    if proposal.target:
        refusals += judge_left_alone(state, proposal.target, tools.manager.reader.select, command.named_workspaces)
    if held_back := sorted(reach.scope.omit - command.scope.omit):
        session.note(f"This tree has no {' or '.join(held_back)} dependencies, and the fix adds none.")
    if command.action is Action.CLEAN_INSTALL and state.installed:
        session.note("Only what differs from the lockfile is installed; `safefix verify` checks the rest.")
    estimate, limits = price(session, [proposal], may_download=not refusals)
    conclude(session, [replace(proposal, plan=plan)], estimate, [*refusals, *limits])
