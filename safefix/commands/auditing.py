"""The start of most flows: read the rules, survey each lockfile, and audit it."""

from collections.abc import Sequence
from datetime import date

from safefix.commands.job import Job
from safefix.commands.reporting import ReportBuilder
from safefix.managers.roles import Manager
from safefix.model.audit import Audit
from safefix.model.errors import AuditError, InputError
from safefix.model.project import workspace_label
from safefix.model.project_state import ProjectState
from safefix.model.report import NotAudited
from safefix.model.rule import RuleSet
from safefix.settings.layers import PROJECT_FILES
from safefix.stages.audit.findings import audit, ignore_warnings, unmatched_cves
from safefix.stages.audit.sources import open_index
from safefix.stages.survey import ProjectRoot, survey


def read_project_rules(job: Job, root: ProjectRoot, report: ReportBuilder) -> RuleSet:
    with job.progress("Reading the project's rules"):
        rules = root.read_rules()
    report.add(rules=rules)
    return rules


def survey_project(
    job: Job, root: ProjectRoot, manager: Manager, rules: RuleSet, report: ReportBuilder
) -> ProjectState:
    with job.progress("Reading the lockfile and the installed packages"):
        state = survey(root, manager, rules)
    report.add_survey(state)
    return state


def audit_project(job: Job, manager: Manager, state: ProjectState) -> Audit:
    with job.progress("Auditing"):
        return audit(manager.reader, state, open_index(manager, state.settings))


def audit_each(job: Job, root: ProjectRoot, report: ReportBuilder) -> list[tuple[Manager, Audit]]:
    """If one lockfile cannot be audited, the report still gets the findings of the others before the run ends."""
    managers, rules, audits, failures = root.managers(), read_project_rules(job, root, report), [], []
    for manager in managers:
        try:
            state = survey_project(job, root, manager, rules, report)
            manager.reader.check_in_step(state.files, state.graph)
            audits.append(audit_project(job, manager, state))
        except (AuditError, InputError) as error:
            if len(managers) == 1:
                raise
            if manager.kind.is_secondary and manager.project.lockfile:
                report.pass_over(NotAudited(manager.project.lockfile, str(error)))
            else:
                failures.append(
                    type(error)(f"{manager.project.lockfile or manager.project.manager} was not audited: {error}")
                )

    def paired() -> list[tuple[Manager, Audit]]:
        return [(m, each) for each in audits for m in managers if m.project is each.state.project]

    if audits and job.baseline:
        from safefix.commands.baseline import compare

        audits = compare(job, report, paired())
    if audits:
        report_audits(report, audits, is_whole=not failures)
    if failures:
        report.note(*(how_to_fix_alone(job, each) for each in audits))
        raise type(max(failures, key=lambda error: isinstance(error, InputError)))("\n".join(map(str, failures)))
    return paired()


def how_to_fix_alone(job: Job, found: Audit) -> str:
    project = found.state.project
    if not found.findings:
        return f"{project.lockfile} has no advisories in scope."
    command = job.invocation.with_options("--manager", project.manager)
    return f"For the advisories of {project.lockfile} alone, run `{command}`."


def report_audits(report: ReportBuilder, audits: Sequence[Audit], *, is_whole: bool = True) -> None:
    report.add_audits(audits, is_whole=is_whole)
    report.warn(*(gap for each in audits for gap in each.gaps))
    # With findings, the layout is a refusal.
    trees = (each.state.installed for each in audits if not each.findings)
    report.warn(*(tree.unsupported for tree in trees if tree and tree.unsupported))
    report.warn(*(line for each in audits for line in unmatched_cves(each)))
    if is_whole:
        for ignore in audits[0].state.settings.ignores:
            warnings = ignore_warnings([ignore], audits, date.today())
            if ignore.source and ignore.source.file in PROJECT_FILES:
                report.warn(*warnings)
            else:
                report.unmatched |= {warning: warning for warning in warnings}
    report.note(*(note for each in audits for note in (*each.notes, *_kept_workspaces(each.state))))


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
