"""Lays the chosen versions out in nested `node_modules` folders."""

from collections.abc import Collection
from dataclasses import dataclass

from safefix.ecosystems.node.project.overrides import Override, contexts_of
from safefix.ecosystems.node.search.by_path.draft import DraftTree, IndexedTree, TreeNode
from safefix.ecosystems.node.search.by_path.placement import Placer
from safefix.ecosystems.node.search.chooser import Chooser
from safefix.ecosystems.node.search.search import Attempt, Move
from safefix.ecosystems.node.tree.paths import path_of
from safefix.model.errors import PlanError
from safefix.model.graph import Graph
from safefix.model.project import Release, Scope

_MAX_MENDING_PASSES = 30

PathTree = dict[str, TreeNode]
"""The whole new tree, by path."""


@dataclass(frozen=True)
class PathProblem:
    graph: Graph
    overrides: Override
    scope: Scope
    shrinkwrapped: Collection[str] = ()
    """The paths of the packages that lock their own dependencies."""
    edited: frozenset[str] = frozenset()
    """The packages whose ranges differ from those that the old tree was locked for."""
    with_peers: bool = True
    adds_peers: bool = True
    hoists: bool = True


class ByPath:
    def __init__(self, problem: PathProblem) -> None:
        self._problem, graph = problem, problem.graph
        contexts = contexts_of(graph, problem.overrides)
        self._old = IndexedTree.of(graph, contexts, problem.overrides, problem.shrinkwrapped)
        self._starts = graph.starts_of(problem.scope.workspaces)
        self._needed = {path_of(key) for key in graph.reachable(Scope(frozenset(graph.starts)))}
        edges = (edge for package in graph.packages.values() for edge in package.edges) if problem.edited else ()
        self._edited_keys = [edge.target for edge in edges if edge.name in problem.edited and edge.target]

    def arrange(self, chooser: Chooser, shared: Collection[Release]) -> Attempt[PathTree]:
        problem, catalog = self._problem, chooser.candidates.catalog
        catalog.settle(lambda: chooser.prefetch(self._starts, problem.overrides, problem.scope.omit))
        placer, live = catalog.settle(lambda: self._lay_out(chooser))
        nodes = placer.draft.nodes
        added: dict[Release, set[str]] = {}
        for node in (nodes[path] for path in live if nodes[path].is_new):
            added.setdefault(node.pick.release, set()).update(edge.name for edge in node.edges)
        # What nothing needed before is left as it is.
        tree = {path: node for path, node in nodes.items() if path in live or not (node.is_new or path in self._needed)}
        in_scope = [nodes[path].pick for path in placer.draft.reachable(self._starts, problem.scope.omit)]
        return Attempt(tree, placer.moves, placer.conflicts, in_scope, added)

    def _lay_out(self, chooser: Chooser) -> tuple[Placer, set[str]]:
        """Two passes: the second leaves out what the first made unnecessary, which frees those paths."""
        first, live = self._pass(chooser, set(), None)
        dead = {path for path in self._needed - live if path in first.draft.nodes}
        is_crowded = any(node.is_new and path not in self._old.nodes for path, node in first.draft.nodes.items())
        if is_crowded and not first.conflicts and not chooser.candidates.catalog.is_waiting:
            second, second_live = self._pass(chooser, dead, ([first.draft.nodes[path] for path in live], first.moves))
            if not second.conflicts:
                return second, second_live
        return first, live

    def _pass(
        self, chooser: Chooser, without: set[str], earlier: tuple[list[TreeNode], list[Move]] | None
    ) -> tuple[Placer, set[str]]:
        problem, catalog = self._problem, chooser.candidates.catalog
        draft = DraftTree(self._old, without, hoists=problem.hoists)
        placer = Placer(
            chooser,
            draft,
            problem.scope.omit,
            problem.edited,
            with_peers=problem.with_peers,
            adds_peers=problem.adds_peers,
        )
        if earlier:
            placer.continue_from(*earlier)
        affected = chooser.locked.with_ancestors([*without, *self._edited_keys])
        placer.improve(map(path_of, self._starts), affected | chooser.locked.tainted)
        if catalog.is_waiting:
            return placer, set(self._needed)
        for _ in range(_MAX_MENDING_PASSES):
            live = draft.reachable(problem.graph.starts.values())
            if not placer.mend(live) or placer.conflicts or catalog.is_waiting:
                break
        else:
            raise PlanError("no layout satisfies every peer dependency")
        live = draft.reachable(problem.graph.starts.values())
        for path in live:
            if draft.nodes[path].is_new:
                # Queues the audit of this version.
                chooser.locked.hits(draft.nodes[path].pick.release)
        return placer, set(live)
