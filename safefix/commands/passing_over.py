"""Gives a report the lockfiles and requirements files that its run does not audit."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from safefix.commands.job import Job
from safefix.commands.reporting import ReportBuilder
from safefix.model.invocation import quoted
from safefix.stages.inventory import Inventory, passed_over, take_inventory
from safefix.stages.survey import ProjectRoot


@contextmanager
def naming_the_rest(job: Job, root: ProjectRoot, report: ReportBuilder, inventory: Inventory | None) -> Iterator[None]:
    """Around the audit, and even if that fails. The error then speaks for the project's own lockfiles."""
    with job.progress("Looking for other projects"):
        inventory = inventory or take_inventory(root.path)
    tried = {project.lockfile for project in root.projects if project.lockfile}
    try:
        yield
        tried = set()
    finally:
        report.pass_over(*passed_over(inventory, root.projects, tried | report.audited_files, _command(root.path)))


def _command(root: Path) -> str:
    # On Windows, no relative path leads to another drive.
    with suppress(OSError, ValueError):
        root = Path(os.path.relpath(root))
    return quoted(["safefix", "audit", *[root.as_posix()] * (root != Path()), "--recursive"])
