"""`safefix run`: a command that the user names, through the same gates."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from safefix.commands.auditing import audit_project, read_project_rules, report_audits, survey_project
from safefix.commands.concluding import judge_and_conclude
from safefix.commands.job import Job
from safefix.commands.opening import open_project
from safefix.commands.pricing import price
from safefix.commands.reporting import ReportBuilder, reporting
from safefix.commands.tools import Tools, planning_tools
from safefix.managers.roles import Manager
from safefix.model.audit import Audit
from safefix.model.command import Action, Command
from safefix.model.errors import InputError, PlanError
from safefix.model.proposal import Intent, Proposal
from safefix.model.reach import Reach, reach_of
from safefix.model.report import Report
from safefix.model.units import counted, listed
from safefix.model.verdict import Refusal, RefusalCode, refuse
from safefix.stages.judge.gates import SCOPE_CODES, judge
from safefix.stages.judge.limits import describe_cost
from safefix.stages.propose.proposal import propose
from safefix.stages.propose.request import make_request
from safefix.stages.propose.sound import sound_resolution
from safefix.stages.survey import ProjectRoot
from safefix.system.scratch import scratch_folder
from safefix.system.shell_wrappers import program_name


def run(job: Job, argv: Sequence[str]) -> Report:
    with reporting("run") as report, open_project(job, report) as (root, _):
        manager, command = _parse(job, root, argv)
        if command.audit_level and "audit-level" not in job.flags:
            root = replace(root, settings=replace(root.settings, audit_level=command.audit_level))
        state = survey_project(job, root, manager, read_project_rules(job, root, report), report)
        if command.action not in (Action.INSTALL, Action.UPDATE):
            manager.reader.check_in_step(state.files, state.graph)
        reach = reach_of(state, command, manager.reader.select, command.named_workspaces)
        # They are reported even if a later stage fails.
        report.add(refusals=(refusals := tuple(judge(reach))))
        report_audits(report, [audit := audit_project(job, manager, state)])
        if not command.lockfile_only:
            refuse(judge(state))
        if any(refusal.code in SCOPE_CODES for refusal in refusals):
            refuse(_with_cost(job, report, manager, reach, refusals) if reach.added else refusals)
        job = replace(job, approve=None) if command.dry_run else job
        with planning_tools(job, [manager], [state]) as (tools,):
            with job.progress("Planning"):
                proposal = _propose(tools, audit, reach, refusals)
            report.note(*_notes(reach))
            judge_and_conclude(job, report, [(tools, proposal)], reach)
    return report.finish()


def _parse(job: Job, root: ProjectRoot, argv: Sequence[str]) -> tuple[Manager, Command]:
    program = program_name(argv[0])
    managers = root.managers()
    manager = next((each for each in managers if program in each.kind.programs), None)
    if manager is None:
        uses = " and ".join(each.project.manager for each in managers)
        raise InputError(f"safefix run takes a command of {uses}, which this project uses, not {argv[0]!r}")
    folder = Path(os.path.relpath(job.start.resolve(), root.path)).as_posix()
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
    job: Job, report: ReportBuilder, manager: Manager, reach: Reach, refusals: Sequence[Refusal]
) -> list[Refusal]:
    """Priced from the present lockfile and from the archives' sizes, without downloading what is refused."""
    with scratch_folder() as scratch:
        proposal = propose(manager, Audit(reach.state), Intent.COMMAND, "command", reach.state.unchanged, reach.scope)
        estimate, limits = price(job, [(Tools(manager, scratch), proposal)], may_download=False)
    report.add(estimate=estimate)
    added = sum(change.old is None for change in proposal.plan.changes)
    cost = f"{counted(added, 'package')} in all: {describe_cost(estimate)}"
    for_scope = [each for each in refusals if each.code in SCOPE_CODES]
    return [
        *(each if each.code is RefusalCode.PRUNES_INSTALLED else replace(each, cost=cost) for each in for_scope),
        *(replace(each, cost="", instead="safefix audit") for each in limits if not estimate.fails_only_on_its_bound),
        *(each for each in refusals if each not in for_scope),
    ]


def _propose(tools: Tools, audit: Audit, reach: Reach, refusals: Sequence[Refusal]) -> Proposal:
    manager, command = tools.manager, reach.command
    request, resolve = make_request(manager.reader, audit), partial(tools.planner.by_commands, [command])
    try:
        if command.action is Action.FIX:
            is_fix = not command.has_flag("--force")
            resolution = sound_resolution(manager.reader, tools.installer, audit.state, request, resolve, is_fix=is_fix)
        else:
            resolution = resolve(request)
    except PlanError as error:
        # A command that the rules refuse is refused, whatever the manager makes of it.
        refuse(refusals)
        hint = ". `safefix audit` plans the fix itself, and may get further" if command.action is Action.FIX else ""
        raise PlanError(f"{error}{hint}") from error
    scope = None if command.lockfile_only else reach.scope
    proposal = propose(manager, audit, Intent.COMMAND, "command", resolution, scope, commands=[command])
    return replace(proposal, plan=replace(proposal.plan, commands=(str(command),)))


def _notes(reach: Reach) -> Iterator[str]:
    if held_back := sorted(reach.scope.omit - reach.command.scope.omit):
        yield f"This tree has no {' or '.join(held_back)} dependencies, and the fix adds none."
    if reach.command.action is Action.CLEAN_INSTALL and reach.state.installed:
        yield "Only what differs from the lockfile is installed; `safefix verify` checks the rest."
