"""From proposals to the end of a run: estimate, judge, ask, apply."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from safefix.commands.install import install
from safefix.commands.proposal import Proposal, merge_plans
from safefix.commands.records.saved_plan import save_plan
from safefix.commands.session import Session
from safefix.model.errors import Exit
from safefix.model.estimate import Estimate, merge_estimates
from safefix.model.finding import Finding
from safefix.model.project import ROOT
from safefix.model.report import Status
from safefix.model.settings import Settings
from safefix.model.verdict import Refusal, RefusalCode, refuse
from safefix.stages.estimate import MEASURING_BUDGET
from safefix.stages.judge.limits import fails_only_on_its_bound, judge_limits
from safefix.stages.preflight import check_links, judge_removable


def price(
    session: Session, proposals: Sequence[Proposal], *, may_download: bool = True
) -> tuple[Estimate, list[Refusal]]:
    """One budget for all managers. Each step downloads more, and is taken only if it can change the verdict."""
    settings = session.site.settings

    def within(budget: int) -> Estimate:
        return merge_estimates(proposal.estimate(budget // len(proposals)) for proposal in proposals)

    with session.progress("Measuring"):
        estimate = within(0)
        if (
            may_download
            and estimate.total_download_bytes <= settings.max_download
            and any(proposal.target for proposal in proposals)
        ):
            # Never zero, so that cached archives are read.
            estimate = within(max(len(proposals), min(MEASURING_BUDGET, settings.max_download)))
            if fails_only_on_its_bound(estimate) and estimate.total_download_bytes <= settings.max_download:
                estimate = within(settings.max_download)
    return estimate, judge_limits(estimate, settings, session.job.invocation)


def conclude(session: Session, proposals: Sequence[Proposal], estimate: Estimate, refusals: Sequence[Refusal]) -> None:
    """Shows the plan, and applies it if nothing refuses it and the user agrees."""
    with session.progress("Finding out why the rest is left"):
        proposals = [proposal.explained() for proposal in proposals]
    with session.progress("Checking the lockfile"):
        session.warn(*(line for each in proposals for line in each.tools.lockfile_warnings(each.resolution)))
    plan, job, settings = merge_plans([proposal.plan for proposal in proposals]), session.job, session.site.settings
    session.note(*(note for proposal in proposals for note in proposal.resolution.notes))
    for proposal in () if refusals else proposals:
        session.note(*_updater_notes(proposal))
    if (
        job.approve is None
        and not plan.is_empty
        and not any(each.tools.state.installed or each.target for each in proposals)
    ):
        with session.progress("Measuring"):
            estimate = merge_estimates(proposal.estimate_elsewhere() for proposal in proposals)
    findings = session.report.findings
    status = Status.CLEAN if plan.is_empty and not findings else Status.PLANNED
    session.update(plan=plan, estimate=estimate, status=status, exit_code=exit_for(findings, plan.fixed, settings))
    refuse(refusals)
    for proposal in proposals:
        _preflight(session.site.root, proposal)
    if job.save_plan:
        save_plan(job.save_plan, proposals, settings)
        session.note(f"The plan is saved; `safefix apply {job.save_plan}` applies it.")
    if plan.is_empty or job.approve is None or not job.approve(session.report):
        return
    applied = merge_plans(install(session, proposals))
    left = [remaining.finding for remaining in applied.remaining]
    session.update(
        plan=replace(applied, strategy=plan.strategy), status=Status.APPLIED, exit_code=exit_for(left, (), settings)
    )


def _preflight(root: Path, proposal: Proposal) -> None:
    if proposal.target and (problem := proposal.tools.installer.wrong_engine(proposal.target)):
        message = f"{proposal.tools.manager.project.manager} would not install here: {problem}"
        refuse([Refusal(RefusalCode.WRONG_ENGINE, message, override="Switch to that, and run safefix again.")])
    footprints, files = proposal.footprints(), [change.path for change in proposal.plan.files]
    check_links(root, footprints)
    # A dry run on a read-only checkout is no mistake, and a real one has its own error.
    if all(os.access(root / path, os.W_OK) for path in (ROOT, *files)):
        refuse(judge_removable(root, files, footprints))


def _updater_notes(proposal: Proposal) -> list[str]:
    state = proposal.tools.state
    updater = state.rules.updater_of(state.project.lockfile)
    if updater is None or not updater.undoes([file.path for file in proposal.plan.files]):
        return []
    return [
        f"This fix will not last: the project's updater restores {updater.lockfile} ({updater.source}). "
        "`--format patch` writes the change, to send upstream."
    ]


def exit_for(findings: Sequence[Finding], fixable: Sequence[Finding], settings: Settings) -> Exit:
    counted = {"any": findings, "fixable": fixable, "never": ()}[settings.fail_on]
    fails = any(finding.advisory.severity.rank >= settings.audit_level.rank for finding in counted)
    return Exit.ADVISORIES if fails else Exit.CLEAN
