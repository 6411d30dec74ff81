"""Gives each owner the chosen versions, and makes peers follow."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from safefix.ecosystems.node.project.manifest import Manifest, table, text_of
from safefix.ecosystems.node.search.by_owner.walk import OwnerProblem, OwnerTree, Walk
from safefix.ecosystems.node.search.candidates import Limit
from safefix.ecosystems.node.search.catalog import Catalog
from safefix.ecosystems.node.search.chooser import Chooser
from safefix.ecosystems.node.search.search import Attempt, Conflict
from safefix.ecosystems.node.versions import parse_range, satisfies, version_key
from safefix.model.plan import Obstacle, Reason
from safefix.model.project import Release


@dataclass(frozen=True)
class _PeerClash:
    """A peer range that a move would break."""

    dependent: Release
    name: str
    wanted: str
    peer: Release
    follower: Release
    """The locked version that would have to move along."""
    is_dependent_new: bool

    def admits_peer(self, manifest: Manifest) -> bool:
        return _admits(text_of(table(manifest, "peerDependencies"), self.name), self.peer.version)

    def is_wanted(self, manifest: Manifest) -> bool:
        return _admits(self.wanted, text_of(manifest, "version"))

    def as_conflict(self) -> Conflict:
        """The limit holds on the new version's line alone: on another line, other dependents may be in play."""
        mover, limit = (self.dependent, self.admits_peer) if self.is_dependent_new else (self.peer, self.is_wanted)
        line = version_key(mover.version).line
        advice = (
            f"{mover} would clear it, but {self.dependent} needs {self.name}@{self.wanted} as a peer, "
            f"and {self.follower.name} cannot move along. Upgrade the two together."
        )
        return Conflict(
            mover,
            lambda manifest: version_key(text_of(manifest, "version")).line != line or limit(manifest),
            Obstacle(Reason.PEER_CONFLICT, advice),
        )


def _admits(wanted: str, version: str) -> bool:
    return parse_range(wanted) is None or satisfies(version, wanted, with_prereleases=True)


@dataclass(frozen=True)
class ByOwner:
    problem: OwnerProblem

    def arrange(self, chooser: Chooser, shared: Collection[Release]) -> Attempt[OwnerTree]:
        """First the other side of each clash is asked to move along. If it cannot, the move is a conflict."""
        coming = sorted(shared, key=lambda release: (version_key(release.version), release), reverse=True)
        demands: dict[Release, list[Limit]] = {}
        tried: set[_PeerClash] = set()
        while True:
            tree = chooser.candidates.catalog.settle(lambda: self._walk(chooser, demands, coming))
            clashes = list(dict.fromkeys(self._clashes(tree, chooser.candidates.catalog)))
            if not (untried := [clash for clash in clashes if clash not in tried]):
                break
            for clash in untried:
                limit = clash.is_wanted if clash.is_dependent_new else clash.admits_peer
                demands.setdefault(clash.follower, []).append(limit)
            tried.update(untried)
        new = [pick.release for pick in tree.live if pick.key is None]
        # The walk fixes what lies below a new version by itself, unless that was assumed to be clean.
        has_surprise = any(chooser.locked.hits(each) and each.name not in chooser.suspects for each in new)
        added = {each: [link.pick.release.name for link in tree.links[each].values()] for each in new if has_surprise}
        copies = Counter(release.name for release in new)
        duplicates = frozenset(release for release in new if copies[release.name] > 1)
        return Attempt(tree, tree.moves, [clash.as_conflict() for clash in clashes[:1]], tree.live, added, duplicates)

    def _walk(self, chooser: Chooser, demands: Mapping[Release, list[Limit]], coming: list[Release]) -> OwnerTree:
        tree = Walk(self.problem, chooser, demands, coming).run()
        for pick in tree.live:
            if pick.key is None:
                # Queues the audit of this version.
                chooser.locked.hits(pick.release)
        return tree

    def _clashes(self, tree: OwnerTree, catalog: Catalog) -> Iterator[_PeerClash]:
        locked, successors = self.problem.graph.packages, tree.successors
        for pick, old in tree.live.items():
            ranges = table(catalog.manifest(pick.release) or {}, "peerDependencies") if pick.key is None else {}
            for edge in locked[old.key].edges if old else ():
                if "peer" not in edge.kind.groups or edge.target is None or locked[edge.target].is_local:
                    continue
                was = locked[edge.target].release
                now = successors[was].release if was in successors else was
                wanted = edge.spec if pick.key else text_of(ranges, edge.name)
                is_overridden = self.problem.rules.follow_into(pick.release).follow(edge.name, wanted)[1] is not None
                if _admits(edge.spec, was.version) and not _admits(wanted, now.version) and not is_overridden:
                    follower = pick.release if pick.key else was
                    yield _PeerClash(pick.release, edge.name, wanted, now, follower, pick.key is None)
