"""`safefix audit --recursive`, and the undo of such a run."""

import posixpath
import secrets
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from safefix.commands.audit import fix, offering_fix
from safefix.commands.batch import Batch
from safefix.commands.job import Job
from safefix.commands.member_options import MemberOptions
from safefix.commands.members import Member, find_members, holds_only_projects
from safefix.commands.records.recursive_record import PendingUndo, pending_undo, recording_run, remove_if_undone
from safefix.commands.undo import offering_undo, undo
from safefix.managers.discovery import find_projects
from safefix.managers.others import describe_other_project
from safefix.model.errors import Exit, InputError
from safefix.model.invocation import quoted
from safefix.model.project import ROOT
from safefix.model.report import NotAudited, Report, Status
from safefix.model.settings import Settings
from safefix.model.units import listed
from safefix.settings.layers import SETTINGS_FILE
from safefix.settings.loader import load_settings
from safefix.stages.inventory import Inventory, take_inventory


def fix_folder(job: Job, *, recursive: bool) -> Report:
    """Every project below the folder if that is asked for, or if the folder is none itself. Else the one around it."""
    if not (job.start.is_dir() and (recursive or holds_only_projects(job.start))):
        return fix(job)
    with job.progress("Looking for projects"):
        inventory = take_inventory(top := job.start.resolve())
    if not inventory.lockfiles and not any(row.is_project for row in inventory.others):
        report = fix(job)
        # Without a project there is no root, from which the flow would have looked.
        return report if report.root else replace(report, not_audited=tuple(sorted(inventory.others)))
    settings = load_settings(top, job.flags)
    members, rows = find_members(top, inventory, settings)
    whole = Report(Status.CLEAN, Exit.CLEAN, root=top, not_audited=tuple(sorted(rows)))
    if not members:
        error = describe_other_project(top) or "there is no project here that this run can audit"
        return replace(whole, status=Status.ERROR, exit_code=Exit.BAD_INPUT, error=error)
    if job.save_plan:
        folders = listed([member.folder for member in members])
        raise InputError(f"--save-plan holds the plan of one project. Name its folder, without --recursive: {folders}")
    return _fix_all(replace(job, run_id=secrets.token_hex(8)), whole, settings, members)


def _fix_all(job: Job, whole: Report, settings: Settings, members: list[Member]) -> Report:
    options = MemberOptions(job, settings, whole.not_audited)
    whole = replace(whole, warnings=(*options.unmatched(members), *_unused_settings(members, settings)))
    with ExitStack() as held:
        batch = Batch(job, whole, settings, held)
        for member in members:
            own = Inventory(tuple(member.lockfiles), (), ())
            report = batch.add(member.folder, options.job_for(member), partial(offering_fix, inventory=own))
            report.pass_over(*_failed(member, report.audited_files))
        if batch.ask(may_choose=True):
            with recording_run(job.start.resolve(), job.run_id, [member.folder for member in members]):
                batch.apply()
    return _never_clean(job, batch.report(), settings)


def _failed(member: Member, audited: set[str]) -> list[NotAudited]:
    passed = {folder for project in member.projects for folder in project.folders if audited}
    own = (
        name for name in member.lockfiles if name not in audited and not posixpath.dirname(name) and name not in passed
    )
    return [NotAudited(name, "the audit of that project failed") for name in own]


def _unused_settings(members: list[Member], settings: Settings) -> list[str]:
    ignores = (each for each in settings.ignores if each.source and each.source.file == SETTINGS_FILE)
    unused = sorted(
        settings.from_project.keys() - {"min-free", "max-download", "forbid-fix"} | {"ignore" for _ in ignores}
    )
    if not unused or any(member.folder == ROOT for member in members):
        return []
    return [f"Each project has its own settings, so these of the top folder are not used: {listed(unused, 8)}."]


def _never_clean(job: Job, report: Report, settings: Settings) -> Report:
    """The run was asked for every project, so one that it cannot read leaves the answer open."""
    unread = [row.file for row in report.not_audited if row.is_project]
    if not (unread := [file for file in unread if not (job.baseline and job.baseline.has_already(job.start, file))]):
        return report
    problem = f"{listed(unread)} could not be audited. To accept that, pass {quoted(['--exclude', unread[0]])}"
    if report.status is Status.CLEAN:
        return replace(report, status=Status.INCOMPLETE, exit_code=Exit.NOT_PLANNED, error=problem, audited=False)
    least = Exit.CLEAN if settings.fail_on == "never" else Exit.ADVISORIES
    return replace(report, exit_code=max(report.exit_code, least), warnings=(*report.warnings, f"{problem}."))


def undo_folder(job: Job) -> Report:
    """The last fix that was run from this folder, or else from the root of the project around it."""
    for top in _tops(job.start):
        if pending := pending_undo(top):
            return _undo_all(replace(job, run_id=pending.run_id), top, pending)
    if holds_only_projects(job.start) and take_inventory(job.start.resolve()).lockfiles:
        note = "Nothing is left of the last run from this folder. `safefix undo FOLDER` reverts one project's last fix."
        return Report(Status.CLEAN, Exit.CLEAN, "undo", notes=(note,))
    return undo(job)


def _tops(start: Path) -> list[Path]:
    with suppress(InputError):
        return [start.resolve(), find_projects(start)[0].root]
    return [start.resolve()]


def _undo_all(job: Job, top: Path, pending: PendingUndo) -> Report:
    whole = Report(Status.CLEAN, Exit.CLEAN, "undo", root=top)
    if pending.overtaken:
        folders = listed([f"{each}/" for each in pending.overtaken], 8)
        whole = replace(whole, notes=(f"Left alone, having been fixed again, undone or moved since: {folders}.",))
    with ExitStack() as held:
        batch = Batch(job, whole, load_settings(top, job.flags), held)
        for folder in pending.folders:
            batch.add(folder, replace(job, start=top / folder), offering_undo)
        if batch.ask():
            batch.apply()
    if job.approve:
        remove_if_undone(top)
    return batch.report()
