"""`safefix audit`: survey, audit, propose, estimate, judge, apply, verify."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, product

from safefix.commands.auditing import audit_each, how_to_fix_alone
from safefix.commands.concluding import conclude, lockfile_warnings, make_offer
from safefix.commands.documented import unplanned_alternatives
from safefix.commands.job import Job
from safefix.commands.offer import Offer
from safefix.commands.opening import open_project
from safefix.commands.partial import with_part_that_fits
from safefix.commands.passing_over import naming_the_rest
from safefix.commands.pricing import price
from safefix.commands.reporting import ReportBuilder, reporting
from safefix.commands.strategies import RankedPlans, empty_plan, rank_plans
from safefix.commands.suite import check_testable
from safefix.commands.tools import Part, Tools, planning_tools
from safefix.managers.roles import Manager
from safefix.model.audit import Audit
from safefix.model.errors import PlanError
from safefix.model.estimate import Estimate
from safefix.model.report import Report
from safefix.model.verdict import Refusal, refuse
from safefix.stages.inventory import Inventory
from safefix.stages.judge.gates import judge
from safefix.stages.propose.selection import skipped_in_vain, unmatched_words
from safefix.system.scratch import scratch_folder


def fix(job: Job) -> Report:
    with reporting("audit") as report, offering_fix(job, report) as offer:
        conclude(job, report, offer)
    return report.finish()


@contextmanager
def offering_fix(job: Job, report: ReportBuilder, inventory: Inventory | None = None) -> Iterator[Offer | None]:
    """All that comes before the question. The project stays open while the block lasts."""
    with open_project(job, report) as (root, _):
        with naming_the_rest(job, root, report, inventory):
            audited = audit_each(job, root, report)
        managers, audits = zip(*audited, strict=True)
        report.add(alternatives=tuple(row for each in audited for row in unplanned_alternatives(*each)))
        report.unmatched |= unmatched_words([(manager.declarations, audit) for manager, audit in audited])
        report.warn(*skipped_in_vain(audits))
        findings = [finding for audit in audits for finding in audit.findings]
        if findings and job.only_compares and not any(finding.is_new for finding in findings):
            report.note("Nothing is new, so no fix was planned. A run without --baseline plans one.")
            yield None
        elif findings or job.save_plan:
            refuse(judge(*(audit.state for audit in audits if audit.findings)))
            report.warn(
                *(line for m, audit in audited if audit.findings for line in check_testable(job, m, audit.state))
            )
            with planning_tools(job, managers, [audit.state for audit in audits]) as toolsets:
                yield _plan(job, report, toolsets, audits)
        else:
            report.warn(*(line for each in audited for line in _warnings_of_clean_lockfile(job, *each)))
            report.add(plan=empty_plan(root.settings), estimate=Estimate())
            yield None


def _warnings_of_clean_lockfile(job: Job, manager: Manager, audit: Audit) -> list[str]:
    if not manager.reader.unmet(audit.state.files, audit.state.graph):
        return []
    with scratch_folder() as scratch:
        return lockfile_warnings(job, Tools(manager, scratch), audit, audit.state.unchanged)


def _plan(job: Job, report: ReportBuilder, toolsets: Sequence[Tools], audits: Sequence[Audit]) -> Offer:
    rankings = []
    for tools, audit in zip(toolsets, audits, strict=True):
        try:
            with job.progress("Planning"):
                rankings.append(rank_plans(tools, audit))
        except PlanError:
            report.note(*(how_to_fix_alone(job, other) for other in audits if other is not audit))
            raise
    parts, cost, refusals, limits = _best_that_fits(job, toolsets, rankings)
    rows = (
        ranking.alternatives(tools.manager, chosen) for ranking, (tools, chosen) in zip(rankings, parts, strict=True)
    )
    report.add(alternatives=tuple(chain.from_iterable(rows)))
    report.note(*(note for ranking in rankings for note in ranking.notes))
    if limits and not refusals:
        limits = with_part_that_fits(job, toolsets, audits, limits)
    return make_offer(job, report, parts, cost, [*refusals, *limits])


def _best_that_fits(
    job: Job, toolsets: Sequence[Tools], rankings: Sequence[RankedPlans]
) -> tuple[list[Part], Estimate, list[Refusal], list[Refusal]]:
    """With its cost, its refusals and the limits that it exceeds. If none fits, the best of all."""
    priced = []
    for proposals in product(*(ranking.ranked for ranking in rankings)):
        parts, refusals = list(zip(toolsets, proposals, strict=True)), judge(*proposals, invocation=job.invocation)
        cost, limits = price(job, parts, may_download=not refusals)
        if not limits:
            return parts, cost, refusals, limits
        priced.append((parts, cost, refusals, limits))
    return priced[0]
