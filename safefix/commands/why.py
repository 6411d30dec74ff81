"""`safefix why`: who needs a package, and what a fix would do about its advisories."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial

from safefix.commands.auditing import audit_each
from safefix.commands.explaining import with_reasons
from safefix.commands.job import Job
from safefix.commands.opening import open_project
from safefix.commands.reporting import reporting
from safefix.commands.suggesting import with_suggestion
from safefix.commands.tools import Tools, planning_tools
from safefix.model.audit import Audit
from safefix.model.errors import InputError
from safefix.model.explanation import Copy, Explanation
from safefix.model.plan import Plan
from safefix.model.project import Release, Scope, normal_name
from safefix.model.project_state import ProjectState
from safefix.model.proposal import Intent, merge_plans
from safefix.stages.judge.gates import judge
from safefix.stages.propose.proposal import propose
from safefix.stages.propose.request import install_scope, make_request
from safefix.stages.propose.sound import sound_resolution


def why(job: Job, subject: str) -> Explanation:
    job, copies = replace(job, flags={**job.flags, "only": [subject]}), list[Copy]()
    with reporting("why") as report, open_project(job, report) as (root, _):
        managers, audits = zip(*audit_each(job, root, report), strict=True)
        findings = tuple(f for audit in audits for f in audit.findings if f.is_named([subject]))
        elsewhere = tuple(f for audit in audits for f in audit.out_of_scope if f.is_named([subject]))
        ignored = tuple(each for audit in audits for each in audit.ignored if each.finding.is_named([subject]))
        releases = {finding.release for finding in (*findings, *elsewhere, *(each.finding for each in ignored))}
        copies += (copy for audit in audits for copy in _copies(audit.state, subject, releases))
        if not copies:
            raise InputError(f"{subject}: neither a package of this project nor an advisory that affects one")
        report.add(findings=findings, out_of_scope=elsewhere, ignored=ignored)
        if findings:
            with planning_tools(job, managers, [audit.state for audit in audits]) as toolsets, job.progress("Planning"):
                report.add(plan=merge_plans(list(map(partial(_plan, job, subject), toolsets, audits))))
    return Explanation(subject, tuple(copies), report.finish())


def _plan(job: Job, subject: str, tools: Tools, audit: Audit) -> Plan:
    manager, state, resolution = tools.manager, audit.state, audit.state.unchanged
    if (request := make_request(manager.reader, audit)).findings:
        resolution = sound_resolution(manager.reader, tools.installer, state, request, tools.planner.minimal)
    scope = None if judge(state) else install_scope(manager, state)
    proposal = propose(manager, audit, Intent.FIX, "minimal", resolution, scope)
    remaining = tuple(each for each in proposal.plan.remaining if each.finding.is_named([subject]))
    proposal = with_reasons(tools, replace(proposal, plan=replace(proposal.plan, remaining=remaining)))
    return with_suggestion(job, [(tools, proposal)])[0][0][1].plan


def _copies(state: ProjectState, name: str, releases: Collection[Release]) -> Iterator[Copy]:
    graph, on_disk = state.graph, state.on_disk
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
