"""`safefix apply`: a saved plan, through the gates again."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from safefix.commands.auditing import audit_project, read_project_rules, report_audits, survey_project
from safefix.commands.concluding import judge_and_conclude
from safefix.commands.documented import split_documented
from safefix.commands.job import Job
from safefix.commands.opening import open_project
from safefix.commands.records.fields import digests_now, is_planned_edit
from safefix.commands.records.saved_plan import SavedPart, load_plan, tree_digest
from safefix.commands.reporting import reporting
from safefix.commands.tools import planning_tools
from safefix.managers.discovery import open_managers
from safefix.managers.roles import Manager
from safefix.model.audit import Audit
from safefix.model.command import Action, Command
from safefix.model.errors import InputError
from safefix.model.project_state import ProjectState
from safefix.model.proposal import Intent, Proposal
from safefix.model.reach import reach_of
from safefix.model.report import Report
from safefix.model.resolution import Resolution
from safefix.model.units import listed
from safefix.model.verdict import refuse
from safefix.stages.judge.gates import judge
from safefix.stages.judge.machine import ChangedFiles
from safefix.stages.propose.proposal import propose


def apply_saved(job: Job, file: Path) -> Report:
    saved = load_plan(file)
    job = replace(job, flags={**saved.permissions, **job.flags})
    with reporting("apply") as report, open_project(job, report) as (root, _):
        managers = [open_managers(root.projects, part.manager)[0] for part in saved.parts]
        rules = read_project_rules(job, root, report)
        states = [survey_project(job, root, manager, rules, report) for manager in managers]
        refuse(judge(*map(_changed_since_saved, saved.parts, managers, states)))
        report_audits(report, audits := list(map(partial(audit_project, job), managers, states)))
        refuse(judge(*(state for state, part in zip(states, saved.parts, strict=True) if part.scope)))
        reaches = [
            reach_of(
                state, Command(("safefix", "apply", str(file)), Action.CLEAN_INSTALL, part.scope), each.reader.select
            )
            for each, state, part in zip(managers, states, saved.parts, strict=True)
            if part.scope
        ]
        with planning_tools(job, managers, states) as toolsets:
            proposals = map(partial(_revived, file), managers, audits, saved.parts)
            judge_and_conclude(job, report, list(zip(toolsets, proposals, strict=True)), *reaches)
    return report.finish()


def _changed_since_saved(part: SavedPart, manager: Manager, state: ProjectState) -> ChangedFiles:
    now = digests_now(manager, state.files, part.inputs)
    changed = sorted(name for name in now.keys() | part.inputs.keys() if now.get(name) != part.inputs.get(name))
    changed += [manager.reader.tree.name] if tree_digest(state.installed) != part.tree else []
    return ChangedFiles(changed, "saved")


def _revived(file: Path, manager: Manager, audit: Audit, part: SavedPart) -> Proposal:
    """Everything that is shown is worked out again from the files, so an edited plan cannot hide what it does."""
    old, files = audit.state.files, {**audit.state.files, **part.files}
    if foreign := [
        name for name, data in part.files.items() if not is_planned_edit(manager, name, old.get(name), data)
    ]:
        raise InputError(f"{file}: changes more of {listed(foreign)} than a plan may")
    graph = manager.reader.read_graph(files)
    manager.reader.check_in_step(files, graph)
    resolution = Resolution(files, graph, manager.commands.install_flags(part.flags, graph))
    lines = map(split_documented, part.commands)
    commands = [manager.commands.parse(argv, folder, ambient=False) for folder, argv in lines if argv]
    proposal = propose(manager, audit, Intent.SAVED_PLAN, part.strategy, resolution, part.scope, commands=commands)
    target = proposal.target and replace(proposal.target, run_scripts=proposal.target.run_scripts and part.run_scripts)
    return replace(proposal, plan=replace(proposal.plan, commands=part.commands), target=target)
