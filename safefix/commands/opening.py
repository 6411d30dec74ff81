"""Opens a project for a command: takes the lock, and recovers from a fix that was killed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from safefix.commands.job import Job
from safefix.commands.repair import finish_recovery
from safefix.commands.reporting import ReportBuilder
from safefix.managers.kind import managed_names
from safefix.model.units import listed
from safefix.stages.survey import ProjectRoot
from safefix.system import interrupts
from safefix.system.journal import Phase, unfinished_phase
from safefix.system.lock import project_lock
from safefix.system.recovery import recover


class OpenProject(NamedTuple):
    root: ProjectRoot
    was_recovered: bool = False


@contextmanager
def open_project(job: Job, report: ReportBuilder) -> Iterator[OpenProject]:
    """A dry run takes no lock, and recovers nothing."""
    root = ProjectRoot.find(job.start, job.flags)
    report.add(root=root.path)
    if job.approve is None:
        if unfinished_phase(root.path) is Phase.CHANGING:
            report.warn(
                "A fix is running or was interrupted, so the tree may be half changed. `safefix undo` recovers it."
            )
        yield OpenProject(root)
        return
    with project_lock(root.path):
        yield _recovered(job, root.path, report) if unfinished_phase(root.path) else OpenProject(root)


def _recovered(job: Job, path: Path, report: ReportBuilder) -> OpenProject:
    with job.progress("Recovering from an interrupted fix"), interrupts.ignored():
        recovery = recover(path, managed_names())
    root = ProjectRoot.find(job.start, job.flags)
    if recovery is None:
        return OpenProject(root)
    edited = listed(list(recovery.edited))
    if not recovery.is_rolled_back:
        why = f"{edited} changed after it" if edited else "its snapshot is gone"
        report.note(f"An interrupted fix was not rolled back, since {why}.")
    else:
        report.note("An interrupted fix was rolled back.")
        if edited:
            report.warn(f"Left as it is, having been edited since the interrupted fix: {edited}.")
    if not recovery.is_tree_whole:
        report.note(*finish_recovery(job, root, recovery.journal))
    return OpenProject(root, was_recovered=True)
