"""One attempt of the search as a layout reports it, and what the search learns from it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from safefix.ecosystems.node.project.overrides import Override
from safefix.ecosystems.node.search.catalog import AdvisoryHit
from safefix.ecosystems.node.search.locked import OpenAdvisories, Pick
from safefix.model.graph import Edge
from safefix.model.plan import Obstacle
from safefix.model.project import Release


class Move(NamedTuple):
    old: Release
    new: Pick
    clears: OpenAdvisories
    """Empty where a range required the move."""


class Lack(NamedTuple):
    """A dependency of a new version that no available version meets."""

    dependent: Release
    edge: Edge


class PeerLink(NamedTuple):
    """A package and the peer that it would get, where at least one of the two is new in its place."""

    dependent: Release
    name: str
    spec: str
    context: Override
    peer: Release
    new: frozenset[Release]
    is_binding: bool
    """Whether the manager insists on the range. If not, only a peer that was met has to stay so."""


@dataclass(frozen=True)
class Attempt:
    """The chooser's versions, laid out."""

    moves: Sequence[Move]
    peers: Sequence[PeerLink]
    in_scope: Collection[Pick]
    added: Mapping[Release, Collection[str]]
    """The new versions, each with the names of its dependencies."""
    lacks: Sequence[Lack] = ()
    orphans: frozenset[str] = frozenset()
    duplicates: frozenset[Release] = frozenset()
    """New versions of one package, whose dependents might share one in the next attempt."""

    def cleared_through(self, release: Release) -> OpenAdvisories:
        """What the moves clear that bring this version in."""
        above = {release}
        while found := {r for r, below in self.added.items() if any(a.name in below for a in above)} - above:
            if any(move.clears and move.new.release in above for move in self.moves):
                break
            above |= found
        return frozenset().union(*(move.clears for move in self.moves if move.new.release in above))


@dataclass(frozen=True)
class Lessons:
    """What the attempts so far have shown."""

    suspects: frozenset[str] = frozenset()
    """Names that lead to advisories, though the locked tree does not show it."""
    orphans: frozenset[str] = frozenset()
    """Names of the packages that only peers keep in the tree, once others have moved."""
    evicted: Mapping[Release, OpenAdvisories] = field(default_factory=dict)
    """Versions that are too old for a peer's fix. Each counts as having the advisories that it holds in place."""
    evicted_in_vain: frozenset[Release] = frozenset()
    """Versions whose eviction cleared nothing, so that the next remedy is due."""
    held_back: frozenset[Release] = frozenset()
    """Versions that their peers cannot follow. They are taken only where a range leaves no other."""
    apart: frozenset[tuple[Release, Release]] = frozenset()
    """Packages, each with a peer that it cannot share with the rest of the tree."""
    banned: frozenset[Release] = frozenset()
    obstacles: Mapping[str, Obstacle] = field(default_factory=dict)
    """By name, why a package's versions are held back or banned, or its advisories left."""
    stuck: frozenset[AdvisoryHit] = frozenset()
    """Advisories of locked versions that stay in any case, so that nothing need move for them."""
    left: frozenset[tuple[str, str]] = frozenset()
    """Advisories that stay in any case, so that a fix loses nothing by bringing them in."""
    shared: frozenset[Release] = frozenset()
    """The duplicates of earlier attempts."""

    def with_obstacle(self, attempt: Attempt, release: Release, obstacle: Obstacle) -> "Lessons":
        """Also takes back the evictions, which may have been for that release."""
        names = (release.name, *(hit.name for hit in attempt.cleared_through(release)))
        obstacles = {**self.obstacles, **dict.fromkeys(names, obstacle)}
        return replace(self, obstacles=obstacles, suspects=self.suspects | {release.name}, evicted={})
