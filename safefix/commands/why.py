"""`safefix why`: who needs a package, and what a fix would do about its advisories."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from safefix.commands.auditing import audit_each
from safefix.commands.gates import exit_for
from safefix.commands.proposal import Tools, merge_plans
from safefix.commands.session import Job, Session, conduct
from safefix.model.errors import Exit, InputError
from safefix.model.explanation import Copy, Explanation
from safefix.model.finding import Finding
from safefix.model.plan import Plan
from safefix.model.project import Release, Scope, normal_name
from safefix.model.project_state import ProjectState
from safefix.model.report import Status
from safefix.stages.judge.scope import judge_layout
from safefix.stages.propose.plan import is_selected
from safefix.stages.propose.sound import checked


def why(job: Job, subject: str) -> Explanation:
    copies: list[Copy] = []
    job = replace(job, flags={**job.flags, "only": [subject]})
    report = conduct(job, "why", lambda session: _why(session, subject, copies))
    return Explanation(subject, tuple(copies), report)


def _why(session: Session, subject: str, copies: list[Copy]) -> None:
    def is_meant(finding: Finding) -> bool:
        return is_selected(finding, [subject])

    audits, whole = audit_each(session, session.site.managers()), session.report
    states = [(each.manager, each.state) for each in audits]
    findings, elsewhere = tuple(filter(is_meant, whole.findings)), tuple(filter(is_meant, whole.out_of_scope))
    ignored = tuple(each for each in whole.ignored if is_meant(each.finding))
    releases = {finding.release for finding in (*findings, *elsewhere, *(each.finding for each in ignored))}
    copies += (copy for _, state in states for copy in _copies(state, subject, releases))
    if not copies:
        raise InputError(f"{subject}: neither a package of this project nor an advisory that affects one")
    session.update(findings=findings, out_of_scope=elsewhere, ignored=ignored, alternatives=())
    session.update(status=Status.CLEAN, exit_code=Exit.CLEAN)
    if findings:
        session.make_room_to_plan(states)
        with session.progress("Planning"):
            plan = merge_plans(
                [_plan(Tools(each.manager, each.state, session.scratch, each), subject) for each in audits]
            )
        session.update(
            plan=plan, status=Status.PLANNED, exit_code=exit_for(findings, plan.fixed, session.site.settings)
        )


def _plan(tools: Tools, subject: str) -> Plan:
    resolution = checked(tools, tools.planner.minimal) if tools.request.findings else tools.unchanged
    proposal = tools.propose("minimal", resolution, None if judge_layout(tools.state) else tools.install_scope)
    remaining = tuple(each for each in proposal.plan.remaining if is_selected(each.finding, [subject]))
    return replace(proposal, plan=replace(proposal.plan, remaining=remaining)).explained().plan


def _copies(state: ProjectState, name: str, releases: Collection[Release]) -> Iterator[Copy]:
    graph, on_disk = state.graph, state.installed.packages if state.installed else {}
    in_scope, anywhere = graph.reachable(state.scope), graph.reachable(Scope(frozenset(graph.starts)))
    dependents = graph.dependents(anywhere)
    locked = ((key, package.release) for key, package in graph.packages.items() if not package.is_local)
    for key, release in sorted({*locked, *on_disk.items()}):
        if release.name in (name, normal_name(name)) or release in releases:
            askers = sorted(
                {package.key for package, _ in dependents.get(key, ())}, key=lambda each: (each not in in_scope, each)
            )
            trails = ((*graph.trail(in_scope if each in in_scope else anywhere, each), release.name) for each in askers)
            yield Copy(*release, key, key in in_scope, on_disk.get(key) == release, tuple(dict.fromkeys(trails)))
