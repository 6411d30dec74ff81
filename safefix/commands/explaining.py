"""Adds to a proposal what only a reader needs: its upgrades with their risks, and why the rest is left."""

from dataclasses import replace

from safefix.commands.tools import Tools
from safefix.model.proposal import Intent, Proposal
from safefix.stages.propose.reasons import explained
from safefix.stages.propose.request import make_request
from safefix.stages.propose.risks import with_risks
from safefix.stages.propose.upgrades import upgrades_of


def with_reasons(tools: Tools, proposal: Proposal) -> Proposal:
    if all(remaining.advice for remaining in proposal.plan.remaining):
        return proposal
    reader = tools.manager.reader
    request = make_request(reader, proposal.audit)
    return replace(
        proposal, plan=explained(proposal.plan, tools.planner, proposal.resolution, request, reader.patched())
    )


def with_upgrades(tools: Tools, proposal: Proposal, *, assess: bool = True) -> Proposal:
    """To `assess` their risks takes a request or two for each new version."""
    if proposal.plan.upgrades or proposal.intent in (Intent.UNDO, Intent.REPAIR):
        return proposal
    if (upgrades := upgrades_of(proposal)) and assess:
        request = make_request(tools.manager.reader, proposal.audit)
        upgrades = with_risks(upgrades, tools.planner, request, proposal.resolution.graph)
    return replace(proposal, plan=replace(proposal.plan, upgrades=upgrades))
