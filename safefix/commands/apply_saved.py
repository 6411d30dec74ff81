"""`safefix apply`: a saved plan, through the gates again."""

from dataclasses import replace
from pathlib import Path

from safefix.commands.auditing import audit_all
from safefix.commands.documented import split_documented
from safefix.commands.gates import conclude, price
from safefix.commands.proposal import Proposal, Tools
from safefix.commands.records.fields import is_planned_edit
from safefix.commands.records.saved_plan import SavedPart, load_plan, tree_digest
from safefix.commands.session import Job, Session, conduct
from safefix.commands.strategies import judged
from safefix.managers.discovery import open_managers
from safefix.managers.roles import Manager
from safefix.model.command import Action, Command
from safefix.model.errors import InputError
from safefix.model.project_state import ProjectState
from safefix.model.report import Report
from safefix.model.resolution import Resolution
from safefix.model.units import listed
from safefix.model.verdict import Refusal, RefusalCode, refuse
from safefix.stages.judge.rules import judge_ban, judge_flags
from safefix.stages.judge.scope import judge_scope, reach_of
from safefix.stages.propose.sound import judge_plan
from safefix.system.files import digest


def apply_saved(job: Job, file: Path) -> Report:
    saved = load_plan(file)
    job = replace(job, flags={**saved.permissions, **job.flags})
    return conduct(job, "apply", lambda session: _apply(session, file, saved.parts))


def _apply(session: Session, file: Path, parts: tuple[SavedPart, ...]) -> None:
    managers = [open_managers(session.site.projects, part.manager)[0] for part in parts]
    states = [(manager, session.survey(manager, session.rules)) for manager in managers]
    for part, (manager, state) in zip(parts, states, strict=True):
        refuse(_judge_staleness(part, manager, state))
    audits = audit_all(session, states)
    session.update(alternatives=())
    session.make_room_to_plan(states)
    toolsets = [Tools(each.manager, each.state, session.scratch, each) for each in audits]
    proposals = [_revive(session, file, tools, part) for tools, part in zip(toolsets, parts, strict=True)]
    refusals = [refusal for proposal in proposals for refusal in proposal.refusals]
    estimate, limits = price(session, proposals, may_download=not refusals)
    conclude(session, proposals, estimate, [*refusals, *limits])


def _judge_staleness(part: SavedPart, manager: Manager, state: ProjectState) -> list[Refusal]:
    now = {name: digest(data) for name, data in state.files.items()}
    changed = sorted(name for name in now.keys() | part.inputs.keys() if now.get(name) != part.inputs.get(name))
    changed += [manager.reader.tree.name] if tree_digest(state.installed) != part.tree else []
    message = f"The plan is stale: {listed(changed)} changed after it was saved."
    return [Refusal(RefusalCode.STALE_PLAN, message, instead="safefix audit")] if changed else []


def _revive(session: Session, file: Path, tools: Tools, part: SavedPart) -> Proposal:
    """Everything that is shown is worked out again from the files, so an edited plan cannot hide what it does."""
    manager, state = tools.manager, tools.state
    files = {**state.files, **part.files}
    if foreign := [
        name for name, data in part.files.items() if not is_planned_edit(manager, name, state.files.get(name), data)
    ]:
        raise InputError(f"{file}: changes more of {listed(foreign)} than a plan may")
    graph = manager.reader.read_graph(files)
    manager.reader.check_in_step(files, graph)
    resolution = Resolution(files, graph, manager.commands.install_flags(part.flags, graph))
    proposal = judged(
        tools.propose(part.strategy, resolution, part.scope, ignore_scripts=not part.run_scripts),
        session.job.invocation,
    )
    refusals = [*proposal.refusals, *(() if proposal.plan.is_empty else judge_ban(state.rules))]
    refusals += judge_plan(tools, resolution)
    for line in part.commands:
        folder, argv = split_documented(line)
        refusals += judge_flags(state.rules, manager.commands.parse(argv, folder, ambient=False)) if argv else ()
    if part.scope:
        command = Command(("safefix", "apply", str(file)), Action.CLEAN_INSTALL, part.scope)
        refusals += judge_scope(state, command, reach_of(state, command, manager.reader.select))
    return replace(proposal, plan=replace(proposal.plan, commands=part.commands), refusals=tuple(refusals))
