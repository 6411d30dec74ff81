"""Finds lower versions to try in place of the upgrades that failed the tests."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from safefix.commands.replanning import replan
from safefix.commands.tools import Part
from safefix.model.bounds import Bounds
from safefix.model.change import UpgradeKind, line_of, version_numbers
from safefix.model.errors import PlanError
from safefix.model.project import Release
from safefix.model.upgrade import Upgrade


def below(failed: Collection[Upgrade], kept: Collection[Upgrade], *, with_majors: bool = True) -> Bounds:
    """Without `with_majors`, a dependency whose major step failed keeps to its range."""
    given_up = [each for each in failed if each.kind is UpgradeKind.MAJOR and not with_majors]
    return Bounds(
        withdrawn=frozenset((each.name, UpgradeKind.MAJOR) for upgrade in given_up for each in upgrade.breaks),
        ceilings=frozenset(ceiling for each in failed if each not in given_up for ceiling in _ceilings(each)),
        spared=frozenset(release for each in kept for release in each.releases),
    )


def _ceilings(failed: Upgrade) -> Iterator[Release]:
    """The start of the major that failed, or for a smaller step, of the minor or the patch."""
    for step in failed.leads:
        old, new = version_numbers(step.old), version_numbers(step.new)
        start = (
            line_of(step.new) if line_of(step.new) != line_of(step.old) else new[: 2 if new[:2] != old[:2] else None]
        )
        yield Release(step.name, ".".join(map(str, start)) or "0")


def lower_upgrades(
    parts: Sequence[Part], failed: Collection[Upgrade], made: Collection[Upgrade], bounds: Bounds
) -> list[Upgrade]:
    """Those of a plan within the bounds that clear something which a failed upgrade would have, and is still left."""
    wanted = {finding.identity for each in failed for finding in each.clears}
    done = {(finding.identity, finding.version) for each in made for finding in each.clears}
    found: list[Upgrade] = []
    for tools, proposal in parts:
        if any(each.manager == proposal.state.project.manager for each in failed):
            with suppress(PlanError):
                found += replan(tools, proposal, bounds).plan.upgrades
    return [
        each
        for each in found
        if each not in failed and any(f.identity in wanted and (f.identity, f.version) not in done for f in each.clears)
    ]
