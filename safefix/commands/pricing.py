"""What a run's proposals cost, and the limits that this exceeds."""

from collections.abc import Sequence

from safefix.commands.job import Job
from safefix.commands.tools import Part, Tools
from safefix.model.estimate import Estimate, merge_estimates
from safefix.model.proposal import Proposal
from safefix.model.verdict import Refusal
from safefix.stages.estimate import estimate, hypothetical_estimate
from safefix.stages.judge.gates import judge
from safefix.stages.judge.limits import Budget
from safefix.stages.propose.target import targets_elsewhere


def price(job: Job, parts: Sequence[Part], *, may_download: bool = True) -> tuple[Estimate, list[Refusal]]:
    with job.progress("Measuring"):
        cost = estimate([(tools.installer, proposal) for tools, proposal in parts], may_download=may_download)
    return cost, judge(Budget(cost, parts[0][1].state.settings), invocation=job.invocation)


def judge_and_price(job: Job, parts: Sequence[Part]) -> tuple[Estimate, list[Refusal]]:
    refusals = judge(*(proposal for _, proposal in parts), invocation=job.invocation)
    cost, limits = price(job, parts, may_download=not refusals)
    return cost, [*refusals, *limits]


def price_elsewhere(job: Job, parts: Sequence[Part]) -> Estimate:
    """Where nothing is installed, for a machine that has the scope."""

    def of(tools: Tools, proposal: Proposal) -> Estimate:
        steps = targets_elsewhere(tools.manager.reader.select, proposal)
        return hypothetical_estimate(tools.installer, *steps, proposal.state)

    with job.progress("Measuring"):
        return merge_estimates(of(*part) for part in parts)
