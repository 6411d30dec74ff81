"""The smallest change that clears the most: choose versions, lay them out, learn from the result, and repeat."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Generic, Protocol, TypeVar

from safefix.ecosystems.node.project.manifest import dependencies
from safefix.ecosystems.node.search.attempt import Attempt, Lessons
from safefix.ecosystems.node.search.candidates import Candidates
from safefix.ecosystems.node.search.catalog import AdvisoryHit
from safefix.ecosystems.node.search.chooser import Chooser
from safefix.ecosystems.node.search.families import Families
from safefix.ecosystems.node.search.locked import HELD_IN_PLACE, LockedTree, OpenAdvisories
from safefix.model.errors import RejectedError
from safefix.model.plan import Obstacle, Reason
from safefix.model.project import Release

Tree = TypeVar("Tree", covariant=True)
_MAX_ATTEMPTS = 200


class Layout(Protocol[Tree]):
    """How a kind of lockfile holds versions."""

    def arrange(self, chooser: Chooser) -> Attempt:
        """Depends on the chooser and its lessons alone."""

    def tidied(self, chooser: Chooser) -> Tree:
        """The tree of the last attempt, with any finishing that adds no version."""


@dataclass(frozen=True)
class Selection(Generic[Tree]):
    """The versions chosen, before any lockfile is written."""

    tree: Tree
    lessons: Lessons


def search(
    locked: LockedTree, layout: Layout[Tree], candidates: Candidates, suspects: frozenset[str] = frozenset()
) -> Selection[Tree]:
    """Raises RejectedError if it finds no consistent tree, so that the upgrade at fault can be left out."""
    chooser = Chooser(locked, candidates, Lessons(suspects))
    families, once_cleared = Families(chooser), set[AdvisoryHit]()
    for _ in range(_MAX_ATTEMPTS):
        attempt, lessons = layout.arrange(chooser), chooser.lessons
        hits = _hits_left(locked, attempt)
        once_cleared.update(*(move.clears for move in attempt.moves))
        if (found := _new_suspects(chooser, attempt.added)) or attempt.orphans - lessons.orphans:
            orphans = lessons.orphans | attempt.orphans
            lessons = replace(lessons, suspects=lessons.suspects | found, orphans=orphans, evicted={})
        elif attempt.lacks:
            lessons = candidates.catalog.settle(partial(_avoiding, chooser, attempt))
        elif reconciled := families.reconciled(attempt):
            lessons = reconciled
        elif left := _declined_in_vain(chooser, attempt, hits) - lessons.left:
            lessons = replace(lessons, left=lessons.left | left, evicted={})
        elif stuck := _cleared_in_vain(attempt, hits) - lessons.stuck:
            lessons = _leaving(lessons, stuck)
        elif in_vain := _evicted_in_vain(lessons, (hits & once_cleared) - lessons.stuck) - lessons.evicted_in_vain:
            lessons = replace(lessons, evicted_in_vain=lessons.evicted_in_vain | in_vain, evicted={})
        elif attempt.duplicates - lessons.shared:
            lessons = replace(lessons, shared=lessons.shared | attempt.duplicates)
        else:
            return Selection(layout.tidied(chooser), replace(lessons, suspects=chooser.suspects))
        if lessons == chooser.lessons:
            break
        chooser.learn(lessons)
    raise RejectedError("safefix finds no versions that suit each other")


def _avoiding(chooser: Chooser, attempt: Attempt) -> Lessons:
    """Bans each version that lacks a dependency, and all of its package that ask for the same."""
    lessons, candidates = chooser.lessons, chooser.candidates
    for release, edge in attempt.lacks:
        advice = f"{release} clears it, but needs {edge.name}@{edge.spec}, which is not available here."
        obstacle = Obstacle(Reason.PATCHED if edge.name in candidates.frozen else Reason.HELD_BY_PARENT, advice)
        alike = (
            each
            for each in candidates.catalog.releases(release.name)
            if edge[:3] in dependencies(candidates.catalog.manifest(each) or {})
        )
        lessons = lessons.with_obstacle(attempt, release, lessons.obstacles.get(edge.name, obstacle))
        lessons = replace(lessons, banned=lessons.banned.union([release], alike))
    return lessons


def _new_suspects(chooser: Chooser, added: Mapping[Release, Collection[str]]) -> frozenset[str]:
    """New versions can lead to advisories through packages that the old tree never had."""
    suspects = chooser.suspects.union(release.name for release in added if chooser.locked.hits(release))
    while found := {release.name for release, below in added.items() if not suspects.isdisjoint(below)} - suspects:
        suspects |= found
    return suspects - chooser.suspects


def _hits_left(locked: LockedTree, attempt: Attempt) -> set[AdvisoryHit]:
    """Of locked versions alone: what a move brings in must not be its own excuse.

    A bundled copy does not count, since only its bundler loads it.
    """
    published = (p for p in attempt.in_scope if not p.key or (p.key in locked.tainted and not locked.is_fixed(p)))
    kept = (pick.release for pick in published if pick.release in locked.versions_of(pick.release.name))
    return {hit for release in kept for hit in locked.hits(release)}


def _declined_in_vain(chooser: Chooser, attempt: Attempt, left: Collection[AdvisoryHit]) -> set[tuple[str, str]]:
    """The advisories for whose sake a fix was passed over, though they stay in place or outlast a move."""
    hits = chooser.locked.hits
    outlasting = (
        {hit[:2] for hit in hits(move.old)} & {hit[:2] for hit in hits(move.new.release)} for move in attempt.moves
    )
    return {hit[:2] for hit in left}.union(*outlasting).intersection(chain(*chooser.declined.values()))


def _cleared_in_vain(attempt: Attempt, left: Collection[AdvisoryHit]) -> frozenset[AdvisoryHit]:
    """What some move gets away from, while something else keeps that very version in scope."""
    cleared = {(hit.name, hit.id, hit.version) for move in attempt.moves for hit in move.clears}
    return frozenset(hit for hit in left if (hit.name, hit.id, hit.version) in cleared)


def _evicted_in_vain(lessons: Lessons, lost: Collection[AdvisoryHit]) -> frozenset[Release]:
    """An eviction can rule out the very fix that it was for. An earlier attempt cleared the `lost` advisories."""
    if not (ids := {HELD_IN_PLACE + hit.id for hit in lost if hit.name not in lessons.obstacles}):
        return frozenset()
    return frozenset(lessons.evicted.keys() - _evicted_for_others(lessons, ids).keys())


def _evicted_for_others(lessons: Lessons, ids: Collection[str]) -> dict[Release, OpenAdvisories]:
    own = {HELD_IN_PLACE, *ids}
    return {release: hits for release, hits in lessons.evicted.items() if any(hit.id not in own for hit in hits)}


def _leaving(lessons: Lessons, stuck: frozenset[AdvisoryHit]) -> Lessons:
    """Also takes back the evictions that may have been for these advisories alone."""
    evicted = _evicted_for_others(lessons, {HELD_IN_PLACE + hit.id for hit in stuck})
    left = lessons.left.union(hit[:2] for hit in stuck)
    return replace(lessons, stuck=lessons.stuck | stuck, left=left, evicted=evicted)
