"""Carries the chooser's versions into a draft, from the workspaces down."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from safefix.ecosystems.node.project.manifest import Manifest, bundled_names, dependencies, text_of
from safefix.ecosystems.node.search.attempt import Lack, Move
from safefix.ecosystems.node.search.by_path.draft import DraftTree, TreeNode
from safefix.ecosystems.node.search.by_path.problem import PathProblem
from safefix.ecosystems.node.search.candidates import Need
from safefix.ecosystems.node.search.chooser import Chooser
from safefix.ecosystems.node.search.locked import Pick
from safefix.ecosystems.node.tree.paths import name_in, split_slot
from safefix.ecosystems.node.versions import version_key
from safefix.model.errors import PlanError, RejectedError
from safefix.model.graph import Edge, EdgeKind
from safefix.model.project import Release


class Placer:
    def __init__(self, chooser: Chooser, draft: DraftTree, problem: PathProblem) -> None:
        self._chooser, self._catalog, self.draft, self._problem = chooser, chooser.candidates.catalog, draft, problem
        self._queue: deque[tuple[str, bool]] = deque()
        self._peers: deque[tuple[str, TreeNode, Edge]] = deque()
        self._visited: set[tuple[str, Pick]] = set()
        self._kept_for_peers: set[tuple[str, Pick]] = set()
        self._interesting: set[str] = set()
        self._placed: dict[str, list[Pick]] = {}
        self._steps_left = 20 * len(draft.nodes) + 10_000
        self.moves: list[Move] = []
        self.orphans: set[str] = set()
        self.lacks: list[tuple[str, Lack]] = []
        """Each with the path of its dependent."""

    def continue_from(self, earlier: "Placer", live: Iterable[str]) -> None:
        """Takes an earlier pass's moves. Other dependents reuse the new versions that it added."""
        self.moves += earlier.moves
        nodes = (earlier.draft.nodes[path] for path in live)
        picks = {node.pick for node in nodes if node.pick.key is None and not node.is_sealed}
        for pick in sorted(picks, key=lambda pick: version_key(pick.release.version), reverse=True):
            self._placed.setdefault(pick.release.name, []).append(pick)

    def improve(self, starts: Iterable[str], interesting: set[str]) -> None:
        """Visits, below the starts, the old packages with those keys and all new ones."""
        self._interesting = interesting
        self._queue.extend((path, True) for path in starts if path in self.draft.nodes)
        self._drain()

    def mend(self, paths: Iterable[str]) -> bool:
        """Gives these packages the dependencies that they lack. Returns whether anything had to change."""
        steps = self._steps_left
        for path, edge, target in list(self.changed_edges(paths)):
            if self.is_broken(path, edge, target) and edge in self.draft.nodes[path].edges:
                is_in_scope = (path, self.draft.nodes[path].pick) in self._visited
                self._visit_edge(path, edge, improving=is_in_scope and not edge.kind.groups & self._problem.scope.omit)
        self._drain()
        return steps != self._steps_left

    def is_whole(self, paths: Iterable[str]) -> bool:
        return not any(self.is_broken(*each) for each in self.changed_edges(paths))

    def changed_edges(self, paths: Iterable[str]) -> Iterator[tuple[str, Edge, str | None]]:
        """Those that may lead elsewhere than they did, or ask for something else. Each with its two ends."""
        names = self.draft.touched.union(self._problem.edited, (name for _, name in self._problem.unmet))
        for path in paths:
            if not (node := self.draft.nodes[path]).is_sealed and not (node.is_local and split_slot(path)):
                for edge in node.edges:
                    if node.is_new or edge.name in names:
                        yield path, edge, self.draft.visible(path, edge.name)

    def is_broken(self, path: str, edge: Edge, target: str | None) -> bool:
        node, found = self.draft.nodes.get(path), self.draft.nodes.get(target) if target is not None else None
        if node is None or (self._is_peer(node, edge) and not self._problem.with_peers):
            return False
        if not (node.is_new or edge.name in self._problem.edited or (path, edge.name) in self._problem.unmet):
            was = self.draft.old.nodes.get(edge.target or "\0")
            # What was already wrong or absent is not this plan's to change.
            if found is was or (
                not node.accepts(edge, was) if was else found is None or edge.kind is not EdgeKind.OPTIONAL_PEER
            ):
                return False
        return edge.kind is not EdgeKind.OPTIONAL_PEER if found is None else not node.accepts(edge, found)

    def _is_peer(self, node: TreeNode, edge: Edge) -> bool:
        """A workspace's peer is installed for it like any dependency."""
        return "peer" in edge.kind.groups and not node.is_local

    def _drain(self) -> None:
        """Peers come last, when it is known whether another dependency has decided their version."""
        while self._queue or self._peers:
            if self._queue:
                self._visit(*self._queue.popleft())
            elif (entry := self._peers.popleft())[1] is self.draft.nodes.get(entry[0]):
                self._visit_peer(entry[0], entry[2])

    def _visit(self, path: str, improving: bool) -> None:
        node = self.draft.nodes.get(path)
        if node is None or node.is_sealed or (path, node.pick) in self._visited:
            return
        self._visited.add((path, node.pick))
        if node.is_local and split_slot(path):
            self._queue.extend((edge.target, improving) for edge in node.edges if edge.target)
            return
        for edge in node.edges:
            if self.draft.nodes.get(path) is node and (node.is_new or edge.target in self._interesting):
                in_scope = node.is_new or (improving and not edge.kind.groups & self._problem.scope.omit)
                if not self._is_peer(node, edge):
                    self._visit_edge(path, edge, improving=in_scope)
                elif in_scope:
                    self._peers.append((path, node, edge))

    def _visit_peer(self, path: str, edge: Edge) -> None:
        """A peer is moved from here only if nothing else in scope depends on it."""
        draft, target = self.draft, self.draft.visible(path, edge.name)
        if target is None:
            return self._visit_edge(path, edge, improving=True)
        found, owner = draft.nodes[target], (split_slot(target) or ("",))[0]
        is_decided = (target, found.pick) in self._visited and (target, found.pick) not in self._kept_for_peers
        if is_decided or found.pick.key not in self._interesting or found.is_sealed:
            return None
        if found.is_local:
            return self._queue.append((target, True))
        if (own := draft.nodes[owner].edge_to(edge.name) if owner in draft.nodes else None) and not self._is_peer(
            draft.nodes[owner], own
        ):
            return self._visit_edge(owner, own, improving=True)
        if found.pick.key in self._chooser.tainted and not self._chooser.locked.is_peer_only(
            edge.kind, edge.name, found.pick.key
        ):
            self.orphans.add(edge.name)
        need, fits = draft.nodes[path].need(edge), draft.nodes[path].accepts(edge, found)
        pick = self._pick(need, edge, found if fits else None, improving=True)
        is_later = pick and version_key(pick.release.version) > version_key(found.pick.release.version)
        if pick and is_later and (fits or self._problem.with_peers) and (node := self._node(pick, need)):
            return self.put(target, node)
        self._kept_for_peers.add((target, found.pick))
        return self._queue.append((target, True))

    def _visit_edge(self, path: str, edge: Edge, *, improving: bool) -> None:
        node, target = self.draft.nodes[path], self.draft.visible(path, edge.name)
        found, is_peer = self.draft.nodes[target] if target else None, self._is_peer(node, edge)
        fits = found is not None and node.accepts(edge, found)
        # The search settles a clash between peers.
        if not fits and ((is_peer and found) or not self.is_broken(path, edge, target)):
            return None
        if found and target and fits and (found.is_local or found.is_sealed or not improving):
            return self._queue.append((target, improving)) if improving else None
        need = node.need(edge)
        may_add = self._problem.adds_peers or not is_peer or node.pick.key is not None
        if (pick := self._pick(need, edge, found if fits else None, improving) if may_add else None) is None:
            return self._note_lack(path, edge)
        if found and target and fits and pick.release == found.pick.release:
            return self._queue.append((target, improving))
        if new := self._node(pick, need):
            dependent = self.draft.home_of_peer(path, edge.name) if is_peer else path
            self.put(self.draft.place_for(dependent, edge.name, new, self._may_displace), new)
        return None

    def _may_displace(self, path: str, dependents: list[str]) -> bool:
        """Whether these may be given copies of their own, so that the peers who share this one get the fix."""
        nodes, needed = self.draft.nodes, self._problem.graph.reachable(self._problem.scope)
        is_theirs_too = all(not nodes[each].is_local and (nodes[each].is_new or each in needed) for each in dependents)
        return is_theirs_too and not nodes[path].is_new and nodes[path].pick.key in self._chooser.tainted

    def node_for(self, need: Need, edge: Edge) -> TreeNode | None:
        pick = self._pick(need, edge, None, improving=True)
        return pick and self._node(pick, need)

    def _pick(self, need: Need, edge: Edge, found: TreeNode | None, improving: bool) -> Pick | None:
        chooser, was = self._chooser, self.draft.old.nodes.get(edge.target or "\0")
        known = [each.pick for each in (found, was) if each and need.spec.accepts(*each.pick.release)]
        current = max(known, key=lambda pick: version_key(pick.release.version), default=None)
        if current and not improving:
            return current
        choice = chooser.choose(need, current)
        if choice.pick is None or choice.pick == current:
            return choice.pick
        pick = self._shared(need, choice.pick) if choice.pick.key is None else choice.pick
        if current:
            cleared = chooser.open_advisories(current, need.context) - chooser.open_advisories(pick, need.context)
            self.moves.append(Move(current.release, pick, cleared))
        return pick

    def _shared(self, need: Need, chosen: Pick) -> Pick:
        """A version that this plan adds anyway, if it is as good."""
        others = self._placed.get(need.spec.name, ())
        return next((other for other in others if self._chooser.is_as_good(need, other, chosen)), chosen)

    def _note_lack(self, path: str, edge: Edge) -> None:
        if self._catalog.is_waiting or edge.kind is EdgeKind.OPTIONAL:
            return
        release = (node := self.draft.nodes[path]).pick.release
        if (path, edge.name) in self._problem.unmet and not node.is_new:
            return
        if node.pick.key is not None:
            kind = RejectedError if node.is_new else PlanError
            raise kind(f"no available version of {edge.name} satisfies {edge.spec}, which {release.name} needs")
        self.lacks.append((path, Lack(release, edge)))

    def _node(self, pick: Pick, need: Need) -> TreeNode | None:
        """None while its manifest is being fetched."""
        if pick.key is not None:
            return replace(self.draft.old.nodes[pick.key], context=need.context, is_new=True)
        manifest = self._catalog.manifest(pick.release)
        if manifest is None:
            return None
        # npm itself fills in what a package's own shrinkwrap locks.
        return TreeNode(pick, () if manifest.get("_hasShrinkwrap") else _edges_of(manifest), need.context, is_new=True)

    def put(self, path: str, node: TreeNode) -> None:
        self._steps_left -= 1
        if self._steps_left < 0 or path.count("node_modules/") > 30:
            raise RejectedError(f"safefix finds no place for {node.pick.release}")
        self.draft.put(path, node)
        self._placed.setdefault(node.pick.release.name, []).append(node.pick)
        for inner, sealed in self._sealed_in(node).items():
            self.draft.put(f"{path}/{inner}", sealed)
        self._queue.append((path, True))

    def _sealed_in(self, node: TreeNode) -> dict[str, TreeNode]:
        if key := node.pick.key:
            old = self.draft.old
            inside = [path for path in old.nodes if path.startswith(f"{key}/")] if key in old.children else []
            return {
                path[len(key) + 1 :]: replace(old.nodes[path], is_new=True)
                for path in inside
                if old.nodes[path].is_sealed
            }
        manifest = self._catalog.manifest(node.pick.release) or {}
        bundle = self._catalog.bundle(node.pick.release) if bundled_names(manifest) else None
        return {
            path: TreeNode(
                Pick(Release(text_of(inner, "name") or name_in(path), text_of(inner, "version"))),
                _edges_of(inner),
                node.context,
                is_sealed=True,
                is_new=True,
            )
            for path, inner in sorted((bundle or {}).items())
        }


def _edges_of(manifest: Manifest) -> tuple[Edge, ...]:
    return tuple(Edge(name, spec, kind, None) for name, spec, kind in dependencies(manifest))
