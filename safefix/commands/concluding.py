"""The end of every flow that may change the project: estimate, judge, ask, apply."""

import os
from collections.abc import Sequence
from dataclasses import replace

from safefix.commands.install import install
from safefix.commands.job import Job
from safefix.commands.records.saved_plan import save_plan
from safefix.commands.reporting import ReportBuilder
from safefix.commands.tools import Part, Tools
from safefix.model.audit import Audit
from safefix.model.estimate import Estimate, merge_estimates
from safefix.model.project import ROOT
from safefix.model.proposal import Proposal, merge_plans
from safefix.model.reach import Reach
from safefix.model.resolution import Resolution
from safefix.model.verdict import Refusal, refuse
from safefix.stages.estimate import estimate, hypothetical_estimate
from safefix.stages.judge.gates import judge
from safefix.stages.judge.limits import Budget
from safefix.stages.judge.machine import Preflight
from safefix.stages.preflight import check_links, stuck_folders
from safefix.stages.propose.reasons import explained
from safefix.stages.propose.request import make_request
from safefix.stages.propose.target import targets_elsewhere


def price(job: Job, parts: Sequence[Part], *, may_download: bool = True) -> tuple[Estimate, list[Refusal]]:
    with job.progress("Measuring"):
        cost = estimate([(tools.installer, proposal) for tools, proposal in parts], may_download=may_download)
    return cost, judge(Budget(cost, parts[0][1].state.settings), invocation=job.invocation)


def judge_and_conclude(job: Job, report: ReportBuilder, parts: Sequence[Part], *reaches: Reach) -> bool:
    """`reaches` are those of the commands that the proposals stand for."""
    refusals = judge(*reaches, *(proposal for _, proposal in parts), invocation=job.invocation)
    cost, limits = price(job, parts, may_download=not refusals)
    return conclude(job, report, parts, cost, [*refusals, *limits])


def conclude(
    job: Job, report: ReportBuilder, parts: Sequence[Part], cost: Estimate, refusals: Sequence[Refusal]
) -> bool:
    """Shows the plan, and applies it if nothing refuses it and the user agrees. Returns whether it was applied."""
    with job.progress("Finding out why the rest is left"):
        parts = [(tools, with_reasons(tools, proposal)) for tools, proposal in parts]
    for tools, proposal in parts:
        report.warn(*lockfile_warnings(job, tools, proposal.audit, proposal.resolution))
    proposals = [proposal for _, proposal in parts]
    plan = merge_plans([proposal.plan for proposal in proposals])
    report.note(*(note for proposal in proposals for note in proposal.resolution.notes))
    report.note(*(note for proposal in proposals if not refusals for note in _updater_notes(proposal)))
    if job.approve is None and not plan.is_empty and not any(p.state.installed or p.target for p in proposals):
        with job.progress("Measuring"):
            cost = merge_estimates(_estimate_elsewhere(*part) for part in parts)
    report.add(plan=plan, estimate=cost)
    refuse(refusals)
    refuse(judge(*(_preflight(*part) for part in parts)))
    if job.save_plan:
        save_plan(job.save_plan, proposals, proposals[0].state.settings)
        report.note(f"The plan is saved; `safefix apply {job.save_plan}` applies it.")
    if plan.is_empty or job.approve is None or not job.approve(report.build()):
        return False
    report.add_applied(replace(merge_plans(install(job, report, parts, cost)), strategy=plan.strategy))
    return True


def with_reasons(tools: Tools, proposal: Proposal) -> Proposal:
    if all(remaining.advice for remaining in proposal.plan.remaining):
        return proposal
    reader = tools.manager.reader
    request = make_request(reader, proposal.audit)
    return replace(
        proposal, plan=explained(proposal.plan, tools.planner, proposal.resolution, request, reader.patched())
    )


def lockfile_warnings(job: Job, tools: Tools, audit: Audit, resolution: Resolution) -> list[str]:
    if audit.advisories is None:
        return []
    with job.progress("Checking the lockfile"):
        problem = tools.planner.frozen_install_problem(resolution, make_request(tools.manager.reader, audit))
    return [f"{problem}."] if problem else []


def _estimate_elsewhere(tools: Tools, proposal: Proposal) -> Estimate:
    steps = targets_elsewhere(tools.manager.reader.select, proposal)
    return hypothetical_estimate(tools.installer, *steps, proposal.state.settings)


def _preflight(tools: Tools, proposal: Proposal) -> Preflight:
    state, target, root = proposal.state, proposal.target, proposal.state.project.root
    wrong_engine = tools.installer.wrong_engine(target) if target else None
    footprints = tools.installer.footprints(target, state.installed) if target else []
    check_links(root, footprints)
    files = [change.path for change in proposal.plan.files]
    # A dry run on a read-only checkout is no mistake, and a real one has its own error.
    is_writable = all(os.access(root / path, os.W_OK) for path in (ROOT, *files))
    return Preflight(state.project.manager, wrong_engine, stuck_folders(root, files, footprints) if is_writable else [])


def _updater_notes(proposal: Proposal) -> list[str]:
    state = proposal.state
    updater = state.rules.updater_of(state.project.lockfile)
    if updater is None or not updater.undoes([file.path for file in proposal.plan.files]):
        return []
    return [
        f"This fix will not last: the project's updater restores {updater.lockfile} ({updater.source}). "
        "`--format patch` writes the change, to send upstream."
    ]
