"""`safefix undo`: recover from an interrupted fix, or else revert the last one."""

from contextlib import suppress
from dataclasses import replace

from safefix.commands.gates import conclude, price
from safefix.commands.proposal import Proposal, Tools
from safefix.commands.records.fields import is_planned_edit
from safefix.commands.records.undo_record import UndoStep, load_undo_record
from safefix.commands.session import Job, Session, conduct
from safefix.managers.discovery import open_managers
from safefix.model.errors import Exit, InputError
from safefix.model.project import Scope
from safefix.model.report import Report, Status
from safefix.model.resolution import Resolution
from safefix.model.rule import RuleSet
from safefix.model.units import listed
from safefix.model.verdict import Refusal, RefusalCode, refuse
from safefix.system.files import digest
from safefix.system.journal import Phase, unfinished_phase
from safefix.system.state import UNDO_RECORD, drop_empty_state_folder


def undo(job: Job) -> Report:
    return conduct(job, "undo", _undo)


def _undo(session: Session) -> None:
    root = session.site.root
    if session.recovery:
        return session.update(status=Status.APPLIED, exit_code=Exit.CLEAN)
    if unfinished_phase(root) is Phase.CHANGING:
        return session.update(status=Status.PLANNED, exit_code=Exit.CLEAN)
    steps = load_undo_record(root)
    proposals = [proposal for step in steps if (proposal := _reversal(session, step))]
    if not proposals:
        why = (
            "The last fix changed no file, so there is no older lockfile to go back to."
            if steps
            else "There is no fix to undo."
        )
        session.note(why)
        return session.update(status=Status.CLEAN, exit_code=Exit.CLEAN)
    conclude(session, proposals, *price(session, proposals))
    if session.report.status is Status.APPLIED:
        with suppress(OSError):
            (root / UNDO_RECORD).unlink()
        drop_empty_state_folder(root)
    return None


def _reversal(session: Session, step: UndoStep) -> Proposal | None:
    (manager,) = open_managers(session.site.projects, step.manager)
    state = session.survey(manager, RuleSet())
    files, installed = state.files, state.installed
    scope = installed.scope if installed else None
    if scope and step.old_scope != step.new_scope:
        added = (step.new_scope or scope).workspaces - (step.old_scope or Scope(frozenset())).workspaces
        scope = Scope(scope.workspaces - added, step.old_scope.omit if step.old_scope else scope.omit)
    if not all(
        is_planned_edit(manager, path, files.get(path), data)
        for path, data in step.before.items()
        if digest(files.get(path, b"")) == step.digests.get(path)
    ):
        raise InputError(f"{UNDO_RECORD}: changes more than a fix can have changed; remove it")
    restored = {path: step.before.get(path, data) for path, data in files.items()}
    if restored == files and scope == (installed and installed.scope):
        return None
    edited = sorted(
        path
        for path in files.keys() | step.digests.keys()
        if (
            digest(files[path]) != step.digests.get(path)
            if path in files
            else not (manager.project.root / path).is_file()
        )
    )
    if edited := [path for path in edited if not path.startswith(".")]:
        message = f"{listed(edited)} changed after the last fix, and undoing that fix would lose the change."
        refuse([Refusal(RefusalCode.EDITED_SINCE, message, override="Use version control to go back.")])
    tools = Tools(manager, state, session.scratch)
    graph = manager.reader.read_graph(restored)
    proposal = tools.propose(
        "undo", Resolution(restored, graph, manager.commands.install_flags(step.flags, graph)), scope
    )
    return replace(proposal, plan=replace(proposal.plan, breaks=()))
