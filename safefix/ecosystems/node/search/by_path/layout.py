"""Lays the chosen versions out in nested `node_modules` folders."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from safefix.ecosystems.node.project.overrides import contexts_of
from safefix.ecosystems.node.search.attempt import Attempt, PeerLink
from safefix.ecosystems.node.search.by_path.draft import DraftTree, IndexedTree, TreeNode
from safefix.ecosystems.node.search.by_path.optional_peers import beyond_repair, newly_unneeded
from safefix.ecosystems.node.search.by_path.peers import set_apart
from safefix.ecosystems.node.search.by_path.placement import Placer
from safefix.ecosystems.node.search.by_path.problem import PathProblem
from safefix.ecosystems.node.search.chooser import Chooser
from safefix.ecosystems.node.tree.paths import name_in, path_of
from safefix.model.errors import RejectedError
from safefix.model.graph import EdgeKind
from safefix.model.project import Release, Scope

_MAX_MENDING_PASSES = 30

PathTree = dict[str, TreeNode]
"""The whole new tree, by path."""


class ByPath:
    def __init__(self, problem: PathProblem) -> None:
        self._problem, graph = problem, problem.graph
        self._old = IndexedTree.of(graph, contexts_of(graph, problem.overrides), problem.overrides)
        self._starts = graph.starts_of(problem.scope.workspaces)
        self._omitted = [kind for kind in EdgeKind if kind.groups & problem.scope.omit]
        self._needed = {path_of(key) for key in graph.reachable(Scope(frozenset(graph.starts)))}
        edges = (edge for package in graph.packages.values() for edge in package.edges) if problem.edited else ()
        self._last: tuple[Placer, Mapping[str, None]]
        self._edited_keys = [edge.target for edge in edges if edge.name in problem.edited and edge.target]

    def arrange(self, chooser: Chooser) -> Attempt:
        chooser.prefetch(self._starts, self._problem.overrides, self._problem.scope.omit)
        graph, settle = self._problem.graph, chooser.candidates.catalog.settle
        placer, live = settle(lambda: self._pass(chooser, set(), None))
        may_prune = self._problem.prunes_optional_peers and not chooser.tainted.isdisjoint(graph.only_optional_peers)
        if pruned := may_prune and beyond_repair(placer.draft, graph, self._in_scope(placer, live), chooser):
            placer, live = settle(lambda: self._pass(chooser, pruned, None))
        self._last = placer, live
        nodes, added = placer.draft.nodes, dict[Release, set[str]]()
        for node in (nodes[path] for path in live if nodes[path].is_new):
            added.setdefault(node.pick.release, set()).update(node.need(edge).spec.name for edge in node.edges)
        in_scope = [nodes[path].pick for path in self._in_scope(placer, live)]
        lacks = [lack for path, lack in placer.lacks if path in live and nodes[path].pick.release == lack.dependent]
        orphans = frozenset(placer.orphans.intersection(map(name_in, live)) if placer.orphans else ())
        return Attempt(placer.moves, list(self._peers(placer, live)), in_scope, added, lacks, orphans)

    def _in_scope(self, placer: Placer, live: Mapping[str, None]) -> Mapping[str, None]:
        is_all = not self._omitted and len(self._starts) == len(self._problem.graph.starts)
        return live if is_all else placer.draft.reachable(self._starts, self._omitted)

    def tidied(self, chooser: Chooser) -> PathTree:
        """A second pass leaves out what the first made unnecessary, which frees those paths."""
        first, live = self._last
        nodes, releases = first.draft.nodes, {first.draft.nodes[path].pick.release for path in live}
        if any(nodes[path].is_new and path not in self._old.nodes for path in live):
            unused = self._needed - live.keys()
            dead = {path for path in unused if path in nodes or path in self._problem.graph.only_optional_peers}
            with suppress(RejectedError):
                second, kept = chooser.candidates.catalog.settle(lambda: self._pass(chooser, dead, self._last))
                if second.is_whole(kept) and all(second.draft.nodes[path].pick.release in releases for path in kept):
                    nodes, live = second.draft.nodes, kept
        # What nothing needed before is left as it is.
        return {path: node for path, node in nodes.items() if path in live or not (node.is_new or path in self._needed)}

    def _pass(
        self, chooser: Chooser, without: set[str], earlier: tuple[Placer, Mapping[str, None]] | None
    ) -> tuple[Placer, Mapping[str, None]]:
        problem, catalog = self._problem, chooser.candidates.catalog
        draft = DraftTree(self._old, without, hoists=problem.hoists)
        placer = Placer(chooser, draft, problem)
        if earlier:
            placer.continue_from(*earlier)
        affected = chooser.locked.with_ancestors([*without, *self._edited_keys])
        placer.improve(map(path_of, self._starts), affected | chooser.tainted)
        for _ in range(_MAX_MENDING_PASSES):
            live = {} if catalog.is_waiting else draft.reachable(problem.graph.starts.values())
            if not (placer.mend(live) or set_apart(placer, chooser, live)):
                break
        else:
            raise RejectedError("safefix finds no layout that meets every dependency")
        count = len(draft.nodes)
        for path in newly_unneeded(draft, problem.graph, live) if live else ():
            draft.remove(path)
        if len(draft.nodes) != count:
            # What is gone must not come back as some other package's optional peer.
            for path in draft.reachable(problem.graph.starts.values()).keys() - live.keys():
                draft.remove(path)
            live = draft.reachable(problem.graph.starts.values())
        for path in live:
            if draft.nodes[path].is_new:
                # Queues the audit of this version.
                chooser.locked.hits(draft.nodes[path].pick.release)
        return placer, live

    def _peers(self, placer: Placer, live: Mapping[str, None]) -> Iterator[PeerLink]:
        nodes = placer.draft.nodes
        for path, edge, target in placer.changed_edges(live):
            node, peer = nodes[path], nodes.get(target or "\0")
            if "peer" in edge.kind.groups and peer and not (node.is_local or peer.is_local):
                new = frozenset(each.pick.release for each in (node, peer) if each.is_new)
                is_binding = self._problem.with_peers and placer.is_broken(path, edge, target)
                if new:
                    yield PeerLink(
                        node.pick.release, edge.name, edge.spec, node.context, peer.pick.release, new, is_binding
                    )
