"""The end of every flow that may change the project: estimate, judge, ask, apply."""

import os
from collections.abc import Sequence
from dataclasses import replace

from safefix.commands.explaining import with_reasons, with_upgrades
from safefix.commands.install import install
from safefix.commands.job import Job
from safefix.commands.offer import Offer
from safefix.commands.pricing import price, price_elsewhere
from safefix.commands.records.saved_plan import save_plan
from safefix.commands.reporting import ReportBuilder
from safefix.commands.suggesting import with_suggestion
from safefix.commands.suite import check_testable
from safefix.commands.testing import install_tested
from safefix.commands.tools import Part, Tools
from safefix.model.audit import Audit
from safefix.model.estimate import Estimate
from safefix.model.project import ROOT
from safefix.model.proposal import Intent, Proposal, merge_plans
from safefix.model.reach import Reach
from safefix.model.report import SuiteRuns
from safefix.model.resolution import Resolution
from safefix.model.units import listed
from safefix.model.verdict import Refusal, refuse
from safefix.stages.judge.gates import judge
from safefix.stages.judge.machine import Preflight
from safefix.stages.preflight import check_links, stuck_folders
from safefix.stages.propose.request import make_request


def judge_and_conclude(job: Job, report: ReportBuilder, parts: Sequence[Part], *reaches: Reach) -> bool:
    """Returns whether the plan was applied."""
    return conclude(job, report, judge_and_offer(job, report, parts, *reaches))


def judge_and_offer(job: Job, report: ReportBuilder, parts: Sequence[Part], *reaches: Reach) -> Offer:
    """`reaches` are those of the commands that the proposals stand for."""
    refusals = judge(*reaches, invocation=job.invocation)
    if parts[0][1].intent not in (Intent.UNDO, Intent.REPAIR) and parts[0][1].state.settings.avoid:
        parts = [(tools, with_upgrades(tools, proposal)) for tools, proposal in parts]
    refusals += judge(*(proposal for _, proposal in parts), invocation=job.invocation)
    cost, limits = price(job, parts, may_download=not refusals)
    return make_offer(job, report, parts, cost, [*refusals, *limits])


def make_offer(
    job: Job, report: ReportBuilder, parts: Sequence[Part], cost: Estimate, refusals: Sequence[Refusal]
) -> Offer:
    """Gives the report all that comes before the question, and ends the run if something refuses the plan."""
    offer = Offer(job, report, _described(job, report, parts, is_refused=bool(refusals)), cost)
    proposals = [proposal for _, proposal in offer.parts]
    is_elsewhere = job.approve is None and not any(p.state.installed or p.target for p in proposals)
    report.add(plan=offer.plan, estimate=price_elsewhere(job, parts) if is_elsewhere and offer.has_changes else cost)
    refuse(refusals)
    refuse(judge(*(_preflight(*part) for part in parts)))
    if offer.is_tested:
        report.warn(
            *(line for t, p in parts if not p.plan.is_empty for line in check_testable(job, t.manager, p.state))
        )
        report.add(tests=SuiteRuns(offer.settings.test or ""))
    if job.save_plan:
        save_plan(job.save_plan, proposals, offer.settings)
        report.note(f"The plan is saved; `safefix apply {job.save_plan}` applies it.")
    return offer


def conclude(job: Job, report: ReportBuilder, offer: Offer | None) -> bool:
    """Shows the plan, and applies it if the user agrees. Returns whether it was applied."""
    if offer is None or job.approve is None or not offer.has_changes:
        return False
    choice = offer if offer.intent is Intent.FIX and offer.plan.upgrades else None
    if job.approve(report.build(), choice) and offer.has_changes:
        carry_out(job, report, offer)
    return offer.is_applied


def carry_out(job: Job, report: ReportBuilder, offer: Offer) -> None:
    refuse(offer.refusals)
    if offer.is_tested:
        install_tested(job, report, offer)
    elif plans := install(job, report, offer.parts, offer.cost):
        report.add_applied(replace(merge_plans(plans), strategy=offer.plan.strategy))
    offer.is_applied = True


def _described(job: Job, report: ReportBuilder, parts: Sequence[Part], *, is_refused: bool) -> list[Part]:
    with job.progress("Looking at the new versions"):
        parts = [(tools, with_upgrades(tools, proposal, assess=not is_refused)) for tools, proposal in parts]
    with job.progress("Finding out why the rest is left"):
        parts = [(tools, with_reasons(tools, proposal)) for tools, proposal in parts]
    for tools, proposal in parts:
        report.warn(*lockfile_warnings(job, tools, proposal.audit, proposal.resolution))
    report.note(*(note for _, proposal in parts for note in proposal.resolution.notes))
    if is_refused:
        return parts
    report.note(*(note for _, proposal in parts for note in _updater_notes(proposal)))
    forced = (upgrade for _, proposal in parts for upgrade in proposal.plan.upgrades if upgrade.is_major_override)
    if parents := sorted({name for upgrade in forced for name in upgrade.through}):
        report.warn(f"A major override can break {listed(parents, 8)}. Tests notice only if they use that package.")
    parts, suggestion = with_suggestion(job, parts)
    report.add(suggestion=suggestion)
    return parts


def lockfile_warnings(job: Job, tools: Tools, audit: Audit, resolution: Resolution) -> list[str]:
    if audit.advisories is None:
        return []
    with job.progress("Checking the lockfile"):
        problem = tools.planner.frozen_install_problem(resolution, make_request(tools.manager.reader, audit))
    return [f"{problem}."] if problem else []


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
    updater = state.rules.updater_of(state.project.lockfile) if proposal.intent is not Intent.UNDO else None
    if updater is None or not updater.undoes([file.path for file in proposal.plan.files]):
        return []
    return [
        f"This fix will not last: the project's updater restores {updater.lockfile} ({updater.source}). "
        "`--format patch` writes the change, to send upstream."
    ]
