"""The smallest change that clears the most: choose versions, lay them out, learn from the result, and repeat."""

from collections.abc import Iterable
from dataclasses import dataclass

from safefix.ecosystems.node.project.overrides import Override, contexts_of
from safefix.ecosystems.node.search.by_path.draft import DraftTree, IndexedTree, TreeNode
from safefix.ecosystems.node.search.by_path.placement import Conflict, Move, Placer
from safefix.ecosystems.node.search.candidates import Candidates
from safefix.ecosystems.node.search.chooser import Chooser, Pick
from safefix.ecosystems.node.tree.paths import path_of
from safefix.managers.npm.lockfile.parse import Entries
from safefix.model.errors import PlanError
from safefix.model.graph import Graph
from safefix.model.plan import Obstacle
from safefix.model.project import Scope

_MAX_LESSONS = 100
_MAX_MENDING_PASSES = 30


@dataclass(frozen=True)
class Problem:
    graph: Graph
    entries: Entries
    overrides: Override
    scope: Scope
    tolerated: frozenset[tuple[str, str]]
    edited: frozenset[str] = frozenset()
    with_peers: bool = True
    adds_peers: bool = True
    """Version 1 cannot record why a peer is there, so `npm ls` would call a new one extraneous."""
    hoists: bool = True


@dataclass(frozen=True)
class Solution:
    nodes: dict[str, TreeNode]
    """The whole new tree."""
    moved: list[str]
    """Names of the packages that moved for an advisory's sake."""
    obstacles: dict[str, Obstacle]


class NpmSearch:
    def __init__(self, problem: Problem, candidates: Candidates) -> None:
        self._problem, self._graph, self._catalog = problem, problem.graph, candidates.catalog
        self._chooser = Chooser(problem.graph, candidates, problem.tolerated)
        shrinkwrapped = [path for path, entry in problem.entries.items() if entry.get("hasShrinkwrap")]
        contexts = contexts_of(problem.graph, problem.overrides)
        self._layout = IndexedTree.of(problem.graph, contexts, problem.overrides, shrinkwrapped)
        self._starts = problem.graph.starts_of(problem.scope.workspaces)
        self._needed = {path_of(key) for key in problem.graph.reachable(Scope(frozenset(problem.graph.starts)))}
        self._obstacles: dict[str, Obstacle] = {}

    def solve(self) -> Solution:
        problem = self._problem
        for _ in range(_MAX_LESSONS):
            self._catalog.settle(lambda: self._chooser.prefetch(self._starts, problem.overrides, problem.scope.omit))
            placer, live = self._catalog.settle(self._lay_out)
            if not self._learn(placer, live):
                nodes = {
                    path: node
                    for path, node in placer.draft.nodes.items()
                    if path in live or not (node.is_new or path in self._needed)
                }
                return Solution(nodes, sorted({move.new.name for move in placer.moves}), self._obstacles)
            self._chooser.start_round(forget=True)
        raise PlanError("the search for a consistent set of versions did not come to an end")

    def _lay_out(self) -> tuple[Placer, set[str]]:
        """Two passes: the second leaves out what the first made unnecessary, which frees those paths."""
        self._chooser.start_round()
        placer, live = self._pass(set(), ())
        dead = {path for path in self._needed - live if path in placer.draft.nodes}
        is_crowded = any(node.is_new and path not in self._layout.nodes for path, node in placer.draft.nodes.items())
        if is_crowded and not placer.conflicts and not self._catalog.is_waiting:
            picks = (placer.draft.nodes[path] for path in live)
            tidy, tidy_live = self._pass(dead, {n.pick for n in picks if n.pick.key is None and not n.is_sealed})
            if not tidy.conflicts:
                tidy.moves += placer.moves
                return tidy, tidy_live
        return placer, live

    def _pass(self, without: set[str], expected: Iterable[Pick]) -> tuple[Placer, set[str]]:
        problem = self._problem
        draft = DraftTree(self._layout, without, hoists=problem.hoists)
        placer = Placer(
            self._chooser,
            draft,
            problem.scope.omit,
            problem.edited,
            with_peers=problem.with_peers,
            adds_peers=problem.adds_peers,
        )
        placer.expect(expected)
        edited = (
            [
                key
                for key, package in self._graph.packages.items()
                if any(e.name in problem.edited for e in package.edges)
            ]
            if problem.edited
            else []
        )
        targets = [
            e.target for key in edited for e in self._graph.packages[key].edges if e.name in problem.edited and e.target
        ]
        placer.improve(
            map(path_of, self._starts), self._chooser.tainted | self._chooser.with_ancestors([*without, *targets])
        )
        if self._catalog.is_waiting:
            return placer, set(self._needed)
        for _ in range(_MAX_MENDING_PASSES):
            live = draft.reachable(self._graph.starts.values())
            if not placer.mend(live) or placer.conflicts or self._catalog.is_waiting:
                break
        else:
            raise PlanError("no layout satisfies every peer dependency")
        live = draft.reachable(self._graph.starts.values())
        for path in live:
            if draft.nodes[path].is_new:
                self._chooser.hits(draft.nodes[path].pick.release)
        return placer, set(live)

    def _learn(self, placer: Placer, live: set[str]) -> bool:
        """Returns whether the search must run again."""
        if placer.conflicts:
            for conflict in {conflict.release: conflict for conflict in placer.conflicts}.values():
                self._avoid(conflict, placer.moves)
            return True
        return self._suspect_more(placer.draft, live) or self._veto_useless(placer)

    def _avoid(self, conflict: Conflict, moves: list[Move]) -> None:
        name = conflict.release.name
        self._chooser.candidates.limits.setdefault(name, []).append(conflict.limit)
        self._chooser.suspects.add(name)
        self._obstacles.setdefault(name, conflict.obstacle)
        for hit in (hit for move in moves if move.new.name == name for hit in move.clears):
            self._obstacles.setdefault(hit.name, conflict.obstacle)

    def _suspect_more(self, draft: DraftTree, live: set[str]) -> bool:
        """New versions can lead to advisories through packages that the old tree never had."""
        suspects = self._chooser.suspects
        new = {path: draft.nodes[path] for path in live if draft.nodes[path].is_new}
        found = {node.pick.release.name for node in new.values() if self._chooser.hits(node.pick.release)} - suspects
        learnt = set(found)
        while True:
            suspects |= found
            found = {n.pick.release.name for n in new.values() if any(e.name in suspects for e in n.edges)} - suspects
            if not found:
                self._catalog.implicated |= learnt
                return bool(learnt)
            learnt |= found

    def _veto_useless(self, placer: Placer) -> bool:
        """A move is useless if every vulnerable version that it leaves is kept in the tree by something else."""
        in_scope = placer.draft.reachable(self._starts, self._problem.scope.omit)
        nodes = (placer.draft.nodes[path] for path in in_scope)
        left = {
            hit
            for node in nodes
            if not node.is_local and (node.is_new or node.pick.key in self._chooser.tainted)
            for hit in self._chooser.hits(node.pick.release)
        }
        old = {node.pick.release for node in self._layout.nodes.values()}
        useless = {(move.need, move.old) for move in placer.moves if move.old in old and move.clears <= left}
        fresh = useless - self._chooser.vetoed
        self._chooser.vetoed |= fresh
        return bool(fresh)
