"""`safefix undo`: recover from an interrupted fix, or else revert the last one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from safefix.commands.auditing import survey_project
from safefix.commands.concluding import conclude, judge_and_offer
from safefix.commands.job import Job
from safefix.commands.offer import Offer
from safefix.commands.opening import open_project
from safefix.commands.records.fields import digests_now, is_planned_edit
from safefix.commands.records.undo_record import UndoStep, load_undo_record, run_of_undo_record
from safefix.commands.reporting import ReportBuilder, reporting
from safefix.commands.tools import Tools
from safefix.managers.discovery import open_managers
from safefix.managers.roles import Manager
from safefix.model.audit import Audit
from safefix.model.errors import Exit, InputError
from safefix.model.graph import Graph
from safefix.model.project import Files, Scope
from safefix.model.project_state import ProjectState
from safefix.model.proposal import Intent, Proposal
from safefix.model.report import Report, Status
from safefix.model.resolution import Resolution
from safefix.model.rule import RuleSet
from safefix.model.verdict import refuse
from safefix.stages.judge.gates import judge
from safefix.stages.judge.machine import ChangedFiles
from safefix.stages.propose.proposal import propose
from safefix.stages.propose.request import in_utf8
from safefix.stages.survey import ProjectRoot
from safefix.system.files import digest
from safefix.system.journal import Phase, unfinished_phase
from safefix.system.scratch import scratch_folder
from safefix.system.state import UNDO_RECORD


def undo(job: Job) -> Report:
    with reporting("undo") as report, offering_undo(job, report) as offer:
        conclude(job, report, offer)
    return report.finish()


@contextmanager
def offering_undo(job: Job, report: ReportBuilder) -> Iterator[Offer | None]:
    """All that comes before the question. With a `run_id`, only that run's fix is reverted."""
    with open_project(job, report) as (root, was_recovered), scratch_folder() as scratch:
        offer, is_due = None, not job.run_id or run_of_undo_record(root.path) == job.run_id
        if was_recovered:
            report.add_applied(None)
        elif unfinished_phase(root.path) is Phase.CHANGING:
            report.end(Status.PLANNED, Exit.CLEAN)
        elif is_due and (steps := load_undo_record(root.path)):
            offer = _offer(job, root, report, steps, scratch)
        else:
            report.note("There is no fix to undo.")
        yield offer
        if offer and offer.is_applied:
            with suppress(OSError):
                (root.path / UNDO_RECORD).unlink()


def _offer(
    job: Job, root: ProjectRoot, report: ReportBuilder, steps: Sequence[UndoStep], scratch: Path
) -> Offer | None:
    reversals = []
    for step in steps:
        (manager,) = open_managers(root.projects, step.manager)
        if proposal := _reversal(manager, survey_project(job, root, manager, RuleSet(), report), step):
            reversals.append((manager, proposal))
    if not reversals:
        report.note("The last fix changed no file, so there is no older lockfile to go back to.")
        return None
    return judge_and_offer(job, report, [(Tools(manager, scratch), proposal) for manager, proposal in reversals])


def _reversal(manager: Manager, state: ProjectState, step: UndoStep) -> Proposal | None:
    files, installed = state.files, state.installed
    scope = installed.scope if installed else None
    if scope and step.old_scope != step.new_scope:
        added = (step.new_scope or scope).workspaces - (step.old_scope or Scope(frozenset())).workspaces
        scope = Scope(scope.workspaces - added, step.old_scope.omit if step.old_scope else scope.omit)
    as_fixed = (path for path in step.before if digest(files.get(path, b"")) == step.digests.get(path))
    created = tuple(path for path in step.created if path in files and digest(files[path]) == step.digests.get(path))
    edits = [
        *((path, files.get(path), step.before[path]) for path in as_fixed),
        *((p, None, files[p]) for p in created),
    ]
    if not all(is_planned_edit(manager, *edit) for edit in edits):
        raise InputError(f"{UNDO_RECORD}: changes more than a fix can have changed; remove it")
    restored: Files = {path: step.before.get(path, data) for path, data in files.items() if path not in created}
    if restored == files and scope == (installed and installed.scope):
        return None
    edited = [path for path, now in digests_now(manager, files, step.digests).items() if now != step.digests.get(path)]
    edited += (path for path in step.digests.keys() - files.keys() if not (state.project.root / path).is_file())
    refuse(judge(ChangedFiles(sorted(path for path in edited if not path.startswith(".")), "fixed")))
    refuse(judge(state))
    restored = in_utf8(restored) if scope else restored
    graph = _with_fitting(manager.reader.read_graph(restored), step.removed)
    resolution = Resolution(restored, graph, manager.commands.install_flags(step.flags, graph), removed=created)
    return propose(manager, Audit(state), Intent.UNDO, "undo", resolution, scope)


def _with_fitting(graph: Graph, removed: Sequence[str]) -> Graph:
    """Where a lockfile names no platforms, an absent optional package passes for another one's. These were here."""
    known = (graph.packages[key] for key in removed if key in graph.packages)
    fitting = {p.key: replace(p, fits_machine=True) for p in known if not p.fits_machine and not p.is_platform_specific}
    return replace(graph, packages={**graph.packages, **fitting}) if fitting else graph
