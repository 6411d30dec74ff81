"""The smallest change that clears the most: choose versions, lay them out, learn from the result, and repeat."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, NamedTuple, Protocol, TypeVar

from safefix.ecosystems.node.search.candidates import Candidates, Limit, Need
from safefix.ecosystems.node.search.chooser import Chooser
from safefix.ecosystems.node.search.locked import LockedTree, OpenAdvisories, Pick
from safefix.model.errors import PlanError
from safefix.model.plan import Obstacle
from safefix.model.project import Release

Tree = TypeVar("Tree", covariant=True)
_MAX_ATTEMPTS = 200


class Move(NamedTuple):
    need: Need
    old: Release
    new: Pick
    clears: OpenAdvisories
    """Empty where a range required the move."""


class Conflict(NamedTuple):
    """A new version that cannot stay, and the limit that keeps it and its like from being chosen again."""

    release: Release
    limit: Limit
    obstacle: Obstacle


@dataclass(frozen=True)
class Attempt(Generic[Tree]):
    """The chooser's versions, laid out."""

    tree: Tree
    moves: Sequence[Move]
    conflicts: Sequence[Conflict]
    in_scope: Collection[Pick]
    added: Mapping[Release, Collection[str]]
    """The new versions to look for advisories in, each with the names of its dependencies."""
    duplicates: frozenset[Release] = frozenset()
    """New versions of one package, whose dependents might share one in the next attempt."""


class Layout(Protocol[Tree]):
    """How a kind of lockfile holds versions."""

    def arrange(self, chooser: Chooser, shared: Collection[Release]) -> Attempt[Tree]:
        """Depends on its arguments alone. `shared` are the duplicates of earlier attempts."""


@dataclass(frozen=True)
class Lessons:
    """What the attempts so far have shown."""

    suspects: frozenset[str] = frozenset()
    """Names that lead to advisories, though the locked tree does not show it."""
    limits: Mapping[str, tuple[Limit, ...]] = field(default_factory=dict)
    obstacles: Mapping[str, Obstacle] = field(default_factory=dict)
    vetoed: frozenset[tuple[Need, Release]] = frozenset()
    shared: frozenset[Release] = frozenset()


@dataclass(frozen=True)
class Selection(Generic[Tree]):
    """The versions chosen, before any lockfile is written."""

    tree: Tree
    lessons: Lessons


def search(
    locked: LockedTree, layout: Layout[Tree], candidates: Candidates, suspects: frozenset[str] = frozenset()
) -> Selection[Tree]:
    lessons = Lessons(suspects)
    for _ in range(_MAX_ATTEMPTS):
        chooser = Chooser(locked, replace(candidates, limits=lessons.limits), lessons.suspects, lessons.vetoed)
        attempt = layout.arrange(chooser, lessons.shared)
        if attempt.conflicts:
            lessons = _avoiding_conflicts(lessons, attempt)
        elif found := _new_suspects(chooser, attempt.added):
            lessons = replace(lessons, suspects=lessons.suspects | found)
        elif useless := _useless_moves(locked, attempt) - lessons.vetoed:
            lessons = replace(lessons, vetoed=lessons.vetoed | useless)
        elif attempt.duplicates - lessons.shared:
            lessons = replace(lessons, shared=lessons.shared | attempt.duplicates)
        else:
            return Selection(attempt.tree, lessons)
    raise PlanError("the search for a consistent set of versions did not come to an end")


def _avoiding_conflicts(lessons: Lessons, attempt: Attempt[object]) -> Lessons:
    limits, obstacles = dict(lessons.limits), dict(lessons.obstacles)
    for release, limit, obstacle in {conflict.release: conflict for conflict in attempt.conflicts}.values():
        limits[release.name] = (*limits.get(release.name, ()), limit)
        cleared = (hit.name for move in attempt.moves if move.new.release.name == release.name for hit in move.clears)
        obstacles = dict.fromkeys((release.name, *cleared), obstacle) | obstacles
    return replace(lessons, suspects=lessons.suspects.union(limits), limits=limits, obstacles=obstacles)


def _new_suspects(chooser: Chooser, added: Mapping[Release, Collection[str]]) -> frozenset[str]:
    """New versions can lead to advisories through packages that the old tree never had."""
    suspects = chooser.suspects.union(release.name for release in added if chooser.locked.hits(release))
    while found := {release.name for release, below in added.items() if not suspects.isdisjoint(below)} - suspects:
        suspects |= found
    return suspects - chooser.suspects


def _useless_moves(locked: LockedTree, attempt: Attempt[object]) -> set[tuple[Need, Release]]:
    """A move is useless if every vulnerable version that it leaves is kept in scope by something else."""
    packages = locked.graph.packages
    published = (p for p in attempt.in_scope if not p.key or (p.key in locked.tainted and not packages[p.key].is_local))
    left = {hit for pick in published for hit in locked.hits(pick.release)}
    moves = (move for move in attempt.moves if move.old in locked.versions_of(move.old.name))
    return {(move.need, move.old) for move in moves if move.clears and move.clears <= left}
