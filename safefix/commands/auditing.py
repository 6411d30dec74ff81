"""Audits a project's lockfiles, and puts what is found into the report."""

from collections.abc import Sequence
from datetime import date

from safefix.commands.documented import weigh_documented, weigh_generic
from safefix.commands.gates import exit_for
from safefix.commands.session import Session
from safefix.managers.roles import Manager
from safefix.model.errors import AuditError, InputError
from safefix.model.project import workspace_label
from safefix.model.project_state import ProjectState
from safefix.model.report import Alternative
from safefix.stages.audit import ignore_warnings
from safefix.stages.survey import Audited, run_audit


def audit_each(session: Session, managers: Sequence[Manager]) -> list[Audited]:
    """If one lockfile cannot be audited, the report still gets the findings of the others before the run ends."""
    audits, failures = [], []
    for manager in managers:
        try:
            state = session.survey(manager, session.rules)
            manager.reader.check_in_step(state.files, state.graph)
            with session.progress("Auditing"):
                audits.append(run_audit(manager, state))
        except (AuditError, InputError) as error:
            if len(managers) == 1:
                raise
            failures.append(type(error)(f"{manager.project.lockfile} was not audited: {error}"))
    if not failures:
        return _record(session, audits)
    if audits:
        _record(session, audits, is_whole=False)
        session.note(*(how_to_fix_alone(session, each) for each in audits))
    raise type(max(failures, key=lambda error: isinstance(error, InputError)))("\n".join(map(str, failures)))


def how_to_fix_alone(session: Session, audited: Audited) -> str:
    project = audited.state.project
    if not audited.audit.findings:
        return f"{project.lockfile} has no advisories in scope."
    command = session.job.invocation.with_options("--manager", project.manager)
    return f"For the advisories of {project.lockfile} alone, run `{command}`."


def audit_all(session: Session, states: Sequence[tuple[Manager, ProjectState]]) -> list[Audited]:
    with session.progress("Auditing"):
        return _record(session, [run_audit(manager, state) for manager, state in states])


def _record(session: Session, audits: list[Audited], *, is_whole: bool = True) -> list[Audited]:
    settings, results = session.site.settings, [each.audit for each in audits]
    findings = tuple(finding for result in results for finding in result.findings)
    session.update(
        audited=is_whole,
        findings=findings,
        out_of_scope=tuple(finding for result in results for finding in result.out_of_scope),
        ignored=tuple(each for result in results for each in result.ignored),
        alternatives=tuple(row for each in audits if is_whole for row in _unplanned_alternatives(each)),
        exit_code=exit_for(findings, (), settings),
    )
    session.warn(*(gap for each in audits for gap in each.gaps))
    session.unread += [sentence for each in audits for sentence in each.state.graph.unread]
    session.warn(
        *(
            tree.unsupported
            for each in audits
            if (tree := each.state.installed) and tree.unsupported and not each.audit.findings
        )
    )
    if is_whole:
        session.warn(*ignore_warnings(settings.ignores, results, date.today()))
    session.note(*(note for each in audits for note in (*each.index.notes, *_kept_workspaces(each.state))))
    return audits


def _unplanned_alternatives(audited: Audited) -> list[Alternative]:
    documented = weigh_documented(audited.manager, audited.state, audited.audit.findings)
    return [
        *(each.as_alternative("was not planned") for each in documented),
        weigh_generic(audited.manager, audited.state),
    ]


def _kept_workspaces(state: ProjectState) -> list[str]:
    graph, notes = state.graph, []
    parents = graph.reachable(state.scope) if state.excluded else {}
    for folder in sorted(state.excluded - state.scope.workspaces):
        if graph.starts.get(folder) in parents:
            needer = graph.trail(parents, graph.starts[folder])[0]
            named = next((w.folder for w in state.project.workspaces if w.name == needer), needer)
            notes.append(f"{folder} is excluded, but kept: {workspace_label(named)} depends on it.")
        elif folder in state.held.workspaces:
            notes.append(f"{folder} is excluded but installed. It stays, and its own packages are left alone.")
    return notes
