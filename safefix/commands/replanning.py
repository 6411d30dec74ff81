"""Plans a fix again without some of its upgrades."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from safefix.commands.explaining import with_upgrades
from safefix.commands.tools import Part, Tools
from safefix.model.bounds import Bounds
from safefix.model.change import UpgradeKind
from safefix.model.command import Command
from safefix.model.plan import Obstacle, Reason
from safefix.model.proposal import Intent, Proposal
from safefix.model.risk import Risk, RiskKind
from safefix.model.units import listed
from safefix.model.upgrade import Upgrade
from safefix.stages.propose.proposal import propose
from safefix.stages.propose.reasons import with_reasons_for_dropping
from safefix.stages.propose.request import make_request
from safefix.stages.propose.sound import sound_resolution

# `--avoid` first bans the risky versions, then holds back what leads to them, and at last keeps what has no risk.
_ROUNDS_OF_BANS, _ROUNDS = 2, 5


def shared_flags(commands: Sequence[Command]) -> tuple[str, ...]:
    return tuple(sorted(frozenset.intersection(*(each.flags for each in commands)))) if commands else ()


def replan(tools: Tools, first: Proposal, bounds: Bounds, *, draft: bool = False) -> Proposal:
    """By the minimal strategy, whichever made the first plan: no other can be told which versions to take."""
    manager, audit, scope = tools.manager, first.audit, first.target.scope if first.target else None
    request = make_request(manager.reader, audit)
    request = replace(request, bounds=bounds, documented_flags=shared_flags(first.commands), draft=draft)
    resolution = audit.state.unchanged
    if request.findings and bounds.wanted != frozenset():
        resolution = sound_resolution(manager.reader, tools.installer, audit.state, request, tools.planner.minimal)
    else:
        scope = None
    proposal = propose(manager, audit, Intent.FIX, "minimal", resolution, scope, commands=first.commands)
    return with_upgrades(tools, proposal, assess=not draft or bool(audit.state.settings.avoid))


def part_of(parts: Sequence[Part], kept: Collection[Upgrade], refused: Collection[Upgrade] = ()) -> list[Part]:
    """Each manager's plan for the kept upgrades alone."""

    def of(tools: Tools, proposal: Proposal) -> Proposal:
        own, others = ([u for u in each if u.manager == proposal.state.project.manager] for each in (kept, refused))
        is_whole = set(own) == set(proposal.plan.upgrades)
        return proposal if is_whole else replan(tools, proposal, Bounds.part(own, others))

    return [(tools, of(tools, proposal)) for tools, proposal in parts]


def blaming(parts: Sequence[Part], first: Sequence[Part], dropped: Mapping[Upgrade, Obstacle]) -> list[Part]:
    """`parts` with a reason for each advisory that they leave and the `first` plans did not."""
    return [
        (tools, replace(now, plan=with_reasons_for_dropping(now.plan, was.plan, dropped)))
        for (tools, now), (_, was) in zip(parts, first, strict=True)
    ]


def risks_among(upgrade: Upgrade, kinds: Collection[RiskKind]) -> list[Risk]:
    return [risk for risk in upgrade.risks if risk.kind in kinds]


def avoiding_risks(tools: Tools, first: Proposal, *, draft: bool = False) -> Proposal:
    """Without the risks that `--avoid` names."""
    if not (kinds := first.state.settings.avoid):
        return first
    proposal, bounds, dropped, rounds = with_upgrades(tools, first), Bounds(), dict[Upgrade, Obstacle](), 0
    while risky := {each: risks for each in proposal.plan.upgrades if (risks := risks_among(each, kinds))}:
        dropped = {each: _obstacle(each, risks) for each, risks in risky.items()} | dropped
        if rounds < _ROUNDS_OF_BANS:
            bounds = replace(bounds, banned=bounds.banned.union(r.release for own in risky.values() for r in own))
        elif rounds < _ROUNDS:
            # A major step gives way to the fixes in range, and those to the fixes below them.
            majors = {(each.name, UpgradeKind.MAJOR) for upgrade in risky for each in upgrade.breaks}
            smaller = (each for each in risky if each.kind is not UpgradeKind.MAJOR)
            bounds = replace(bounds, withdrawn=bounds.withdrawn | majors).without(smaller)
        else:
            # Dropping one upgrade can give another a new risk. If that goes on, nothing is kept.
            kept = [each for each in proposal.plan.upgrades if each not in risky and rounds <= _ROUNDS + 1]
            bounds = replace(Bounds.part(kept), banned=bounds.banned)
        proposal, rounds = replan(tools, first, bounds, draft=draft), rounds + 1
    return blaming([(tools, proposal)], [(tools, first)], dropped)[0][1] if dropped else proposal


def _obstacle(upgrade: Upgrade, risks: Sequence[Risk]) -> Obstacle:
    named = listed([f"{risk.kind} in {risk.release}" for risk in risks], 2)
    return Obstacle(Reason.AVOIDED, f"--avoid leaves out the upgrade of {upgrade.name}, for the risk {named}.")
