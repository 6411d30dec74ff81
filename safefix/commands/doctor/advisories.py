"""Rows for what an audit found."""

from collections.abc import Iterator, Sequence
from datetime import date

from safefix.commands.doctor.remedies import safefix_command
from safefix.model.audit import Audit
from safefix.model.check import Check, Health, Topic
from safefix.model.finding import Finding
from safefix.model.project import workspace_label
from safefix.model.project_state import ProjectState
from safefix.model.report import NotAudited
from safefix.model.rule import RuleKind
from safefix.model.settings import Settings
from safefix.model.units import counted, listed
from safefix.report import wording
from safefix.stages.audit.findings import ignore_warnings


def audit_checks(state: ProjectState, audit: Audit) -> Iterator[Check]:
    project = state.project
    releases = {package.release for package in state.graph.packages.values() if not package.is_local}
    origin = state.settings.advisories or "the advisory service"
    message = f"The audit ran: {counted(len(releases), 'package')} of {project.lockfile}, against {origin}."
    yield Check(Topic.AUDIT, Health.OK, message)
    for sentence in state.graph.unread:
        yield Check(Topic.AUDIT, Health.UNKNOWN, f"Not audited: {sentence}.", f"Have {project.manager} lock it again.")
    if state.installed and state.installed.unsupported:
        yield Check(Topic.LOCKFILE, Health.NOTE, state.installed.unsupported)
    if state.installed is None:
        yield _advisories(state, project.lockfile or "", f"{project.lockfile} (nothing installed)", audit.findings)
    else:
        for folder in sorted(state.scope.workspaces):
            own = [finding for finding in audit.findings if folder in finding.workspaces]
            yield _advisories(state, folder, workspace_label(folder), own)
        if strays := [finding for finding in audit.findings if not finding.workspaces]:
            yield _advisories(state, "", "installed packages that no workspace asks for", strays)
    if audit.out_of_scope:
        message = f"Outside what is installed or in scope: {_summary(audit.out_of_scope)}."
        remedy = f"{safefix_command('audit --include-uninstalled', project.root)} fixes those in the lockfile alone."
        yield Check(Topic.OUT_OF_SCOPE, Health.NOTE, message, remedy)
    if audit.ignored:
        files = listed(list(dict.fromkeys(each.ignore.source.file for each in audit.ignored if each.ignore.source)))
        message = f"Ignored by the settings ({files}): {_summary([each.finding for each in audit.ignored])}."
        yield Check(Topic.IGNORES, Health.NOTE, message)


def _summary(findings: Sequence[Finding]) -> str:
    names = listed(list(dict.fromkeys(finding.package for finding in findings)), 3)
    return f"{wording.advisories(findings)} ({wording.severities(findings)}) in {names}"


def _advisories(state: ProjectState, subject: str, label: str, findings: Sequence[Finding]) -> Check:
    if not findings:
        return Check(Topic.ADVISORIES, Health.OK, f"No known advisory in {label}.", subject=subject)
    settings, root = state.settings, state.project.root
    # Only a plan can tell what is fixable, so under `fixable` every advisory may be.
    counts = settings.counts(findings)
    remedy = (
        f"The project says not to run the fix. {safefix_command('audit --dry-run', root)} shows what it would do."
        if state.rules.of_kind(RuleKind.FORBID_FIX)
        else f"Run {safefix_command('audit', root)}."
    )
    status = Health.WARNING if counts else Health.NOTE
    return Check(Topic.ADVISORIES, status, f"In {label}: {_summary(findings)}.", remedy, subject)


def not_audited_checks(rows: Sequence[NotAudited]) -> Iterator[Check]:
    """The files that share a reason share a row."""
    for reason, files in wording.by_reason(rows).items():
        yield Check(Topic.NOT_AUDITED, Health.NOTE, f"Not audited: {listed(files, 12)}: {reason}.", subject=files[0])


def updater_checks(state: ProjectState) -> Iterator[Check]:
    if updater := state.rules.updater_of(state.project.lockfile):
        unless = ", unless the manifest beside it changes too" if updater.spares_edited_manifest else ""
        message = f"A fix will not last: the project's updater restores {updater.lockfile}{unless}."
        remedy = f"{safefix_command('audit --format patch', state.project.root)} writes the change for upstream."
        yield Check(Topic.UPDATER, Health.NOTE, message, remedy, updater.lockfile, updater.source)


def ignore_checks(settings: Settings, audits: Sequence[Audit], *, is_complete: bool) -> Iterator[Check]:
    """Without every audit, an ignore cannot be called unused."""
    today = date.today()
    for ignore in settings.ignores:
        if is_complete or ignore.has_expired(today):
            for warning in ignore_warnings([ignore], audits, today):
                remedy = "Remove it, or give it a new date." if ignore.has_expired(today) else "Remove it."
                yield Check(Topic.IGNORES, Health.WARNING, warning, remedy, ignore.id)
