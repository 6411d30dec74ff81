"""The smallest change that clears the most: choose versions, learn from the result, and repeat."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from safefix.ecosystems.node.project.manifest import Manifest, table, text_of
from safefix.ecosystems.node.search.by_owner.walk import OwnerProblem, OwnerTree, Walk
from safefix.ecosystems.node.search.candidates import Candidates, Limit
from safefix.ecosystems.node.search.chooser import Chooser
from safefix.ecosystems.node.versions import parse_range, satisfies, version_key
from safefix.model.errors import PlanError
from safefix.model.plan import Obstacle, Reason
from safefix.model.project import Release

_MAX_LESSONS = 200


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


def _admits(wanted: str, version: str) -> bool:
    return parse_range(wanted) is None or satisfies(version, wanted, with_prereleases=True)


class PnpmSearch:
    def __init__(self, problem: OwnerProblem, candidates: Candidates, tolerated: frozenset[tuple[str, str]]) -> None:
        self._problem, self._catalog = problem, candidates.catalog
        self._chooser = Chooser(problem.ranges.filled(problem.scope), candidates, tolerated)
        self._demands: dict[Release, list[Limit]] = {}
        self._coming: list[Release] = []
        self._tried: set[_PeerClash] = set()
        self.obstacles: dict[str, Obstacle] = {}

    def solve(self) -> OwnerTree:
        for _ in range(_MAX_LESSONS):
            tree = self._catalog.settle(self._walk)
            lessons = (self._mend_peers, self._suspect_more, self._veto_useless, self._share_versions)
            if not any(learn(tree) for learn in lessons):
                return tree
            self._chooser.start_round(forget=True)
        raise PlanError("the search for a consistent set of versions did not come to an end")

    def _walk(self) -> OwnerTree:
        self._chooser.start_round()
        tree = Walk(self._problem, self._chooser, self._demands, self._coming).run()
        for pick in tree.live:
            if pick.key is None:
                self._chooser.hits(pick.release)
        return tree

    def _conflicts(self, tree: OwnerTree) -> Iterator[_PeerClash]:
        locked, successors = self._problem.graph.packages, tree.successors
        for pick, old in tree.live.items():
            ranges = table(self._catalog.manifest(pick.release) or {}, "peerDependencies") if pick.key is None else {}
            for edge in locked[old.key].edges if old else ():
                if "peer" not in edge.kind.groups or edge.target is None or locked[edge.target].is_local:
                    continue
                was = locked[edge.target].release
                now = successors[was].release if was in successors else was
                wanted = edge.spec if pick.key else text_of(ranges, edge.name)
                is_overridden = self._problem.rules.follow_into(pick.release).follow(edge.name, wanted)[1] is not None
                if _admits(edge.spec, was.version) and not _admits(wanted, now.version) and not is_overridden:
                    follower = pick.release if pick.key else was
                    yield _PeerClash(pick.release, edge.name, wanted, now, follower, pick.key is None)

    def _mend_peers(self, tree: OwnerTree) -> bool:
        """First the other side of each conflict is asked to move along. If it cannot, the move is given up."""
        conflicts = list(dict.fromkeys(self._conflicts(tree)))
        untried = [conflict for conflict in conflicts if conflict not in self._tried]
        for conflict in untried:
            limit = conflict.is_wanted if conflict.is_dependent_new else conflict.admits_peer
            self._demands.setdefault(conflict.follower, []).append(limit)
        self._tried.update(untried)
        if conflicts and not untried:
            self._give_up(conflicts[0], tree)
        return bool(conflicts)

    def _give_up(self, conflict: _PeerClash, tree: OwnerTree) -> None:
        mover = conflict.dependent if conflict.is_dependent_new else conflict.peer
        limit, line = (
            conflict.admits_peer if conflict.is_dependent_new else conflict.is_wanted,
            version_key(mover.version).line,
        )
        self._chooser.candidates.limits.setdefault(mover.name, []).append(
            lambda manifest: version_key(text_of(manifest, "version")).line != line or limit(manifest)
        )
        advice = (
            f"{mover} would clear it, but {conflict.dependent} needs {conflict.name}@{conflict.wanted} as a peer, "
            f"and {conflict.follower.name} cannot move along. Upgrade the two together."
        )
        cleared = (hit.name for move in tree.moves if move.new.release == mover for hit in move.clears)
        for name in (mover.name, *cleared):
            self.obstacles.setdefault(name, Obstacle(Reason.PEER_CONFLICT, advice))
        self._demands.clear()
        self._tried.clear()

    def _suspect_more(self, tree: OwnerTree) -> bool:
        """New versions can lead to advisories through packages that the old tree never had."""
        suspects, known = self._chooser.suspects, len(self._chooser.suspects)
        new = [pick.release for pick in tree.live if pick.key is None]
        found = {release.name for release in new if self._chooser.hits(release)} - suspects
        while found:
            suspects |= found
            below = ((release, link.pick.release) for release in new for link in tree.links[release].values())
            found = {parent.name for parent, child in below if child.name in suspects} - suspects
        return len(suspects) > known

    def _share_versions(self, tree: OwnerTree) -> bool:
        new = [pick.release for pick in tree.live if pick.key is None]
        copies = Counter(release.name for release in new)
        fresh = {release for release in new if copies[release.name] > 1}.difference(self._coming)
        self._coming = sorted([*self._coming, *fresh], key=lambda release: version_key(release.version), reverse=True)
        return bool(fresh)

    def _veto_useless(self, tree: OwnerTree) -> bool:
        """A move is useless if every vulnerable version that it leaves is kept in scope by something else."""
        published = (pick for pick in tree.live if pick.key is None or pick.key in self._chooser.tainted)
        packages = self._problem.graph.packages
        left = {
            hit
            for pick in published
            if pick.key is None or not packages[pick.key].is_local
            for hit in self._chooser.hits(pick.release)
        }
        useless = {(move.need, move.old) for move in tree.moves if move.clears and move.clears <= left}
        fresh = useless - self._chooser.vetoed
        self._chooser.vetoed |= fresh
        return bool(fresh)
