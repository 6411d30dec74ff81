"""Carries the chooser's versions into a draft, from the workspaces down, and makes peers follow."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace

from safefix.ecosystems.node.project.manifest import Manifest, bundled_names, dependencies, text_of
from safefix.ecosystems.node.search.by_path.draft import DraftTree, TreeNode
from safefix.ecosystems.node.search.candidates import Limit, Need
from safefix.ecosystems.node.search.chooser import Chooser, weight
from safefix.ecosystems.node.search.locked import Pick
from safefix.ecosystems.node.search.search import Conflict, Move
from safefix.ecosystems.node.specs import parse_spec
from safefix.ecosystems.node.tree.paths import name_in, slot, split_slot
from safefix.ecosystems.node.versions import version_key
from safefix.model.errors import PlanError
from safefix.model.graph import Edge, EdgeKind
from safefix.model.plan import Obstacle, Reason
from safefix.model.project import Release


class Placer:
    def __init__(
        self,
        chooser: Chooser,
        draft: DraftTree,
        omit: frozenset[str],
        edited: frozenset[str],
        *,
        with_peers: bool,
        adds_peers: bool,
    ) -> None:
        """`edited` names the packages whose ranges differ from those that the old tree was locked for."""
        self._chooser, self._catalog, self.draft = chooser, chooser.candidates.catalog, draft
        self._omit, self._edited, self._with_peers = omit, edited, with_peers
        self._adds_peers = adds_peers
        self._queue: deque[tuple[str, bool]] = deque()
        self._visited: set[tuple[str, Pick]] = set()
        self._interesting: set[str] = set()
        self._placed: dict[str, list[Pick]] = {}
        self._steps_left = 20 * len(draft.nodes) + 10_000
        self.moves: list[Move] = []
        self.conflicts: list[Conflict] = []

    def continue_from(self, nodes: Iterable[TreeNode], moves: Iterable[Move]) -> None:
        """Takes an earlier pass's tree and moves. Other dependents reuse the new versions that it added."""
        self.moves += moves
        picks = {node.pick for node in nodes if node.pick.key is None and not node.is_sealed}
        for pick in sorted(picks, key=lambda pick: version_key(pick.release.version), reverse=True):
            self._placed.setdefault(pick.release.name, []).append(pick)

    def improve(self, starts: Iterable[str], interesting: set[str]) -> None:
        """Visits, below the starts, the old packages with those keys and all new ones."""
        self._interesting = interesting
        self._queue.extend((path, True) for path in starts if path in self.draft.nodes)
        self._drain()

    def mend(self, paths: Iterable[str]) -> bool:
        """Makes every edge of these packages hold again. Returns whether anything had to change."""
        steps = self._steps_left
        for path in paths:
            for edge, target in list(self.draft.targets(path)) if path in self.draft.nodes else ():
                if self._is_broken(path, edge, target) and path in self.draft.nodes:
                    if "peer" in edge.kind.groups and split_slot(path):
                        self._mend_peer(path, edge)
                    else:
                        self._visit_edge(path, edge, improving=False)
        self._drain()
        return steps != self._steps_left

    def _drain(self) -> None:
        while self._queue:
            path, improving = self._queue.popleft()
            node = self.draft.nodes.get(path)
            if node is None or node.is_sealed or (path, node.pick) in self._visited:
                continue
            self._visited.add((path, node.pick))
            if node.is_local and split_slot(path):
                self._queue.extend((edge.target, improving) for edge in node.edges if edge.target)
                continue
            for edge in node.edges:
                if self.draft.nodes.get(path) is node and self._is_worth_visiting(node, edge):
                    in_scope = improving and not edge.kind.groups & self._omit
                    self._visit_edge(path, edge, improving=node.is_new or in_scope)

    def _is_worth_visiting(self, node: TreeNode, edge: Edge) -> bool:
        if edge.kind is EdgeKind.PEER and node.is_new and not self._adds_peers:
            return False
        is_open = node.is_new or edge.target in self._interesting
        return is_open and (node.is_local or self._chooser.locked.drives(edge.kind, edge.name, edge.target))

    def _is_broken(self, path: str, edge: Edge, target: str | None) -> bool:
        node, found = self.draft.nodes.get(path), self.draft.nodes.get(target) if target is not None else None
        if node is None or node.is_sealed or (node.is_local and split_slot(path)):
            return False
        if "peer" in edge.kind.groups and not self._with_peers:
            return False
        if not node.is_new and edge.name not in self._edited:
            was = self.draft.old.nodes.get(edge.target or "\0")
            # What was already wrong or absent is not this plan's to change.
            if found is was or (
                not node.accepts(edge, was) if was else found is None or edge.kind is not EdgeKind.OPTIONAL_PEER
            ):
                return False
        return edge.kind is not EdgeKind.OPTIONAL_PEER if found is None else not node.accepts(edge, found)

    def _visit_edge(self, path: str, edge: Edge, *, improving: bool) -> None:
        node, target = self.draft.nodes[path], self.draft.visible(path, edge.name)
        found = self.draft.nodes[target] if target else None
        fits = found is not None and node.accepts(edge, found)
        if not fits and not self._is_broken(path, edge, target):
            return None
        if "peer" in edge.kind.groups and not fits and not node.is_local:
            return self._mend_peer(path, edge)
        if found and target and fits and (found.is_local or found.is_sealed or not improving):
            return self._queue.append((target, improving)) if improving else None
        need = node.need(edge)
        pick = self._pick(need, edge, found if fits else None, improving)
        if pick is None:
            return self._lacks(node, edge)
        if found and target and fits and pick.release == found.pick.release:
            return self._queue.append((target, improving))
        owner = (split_slot(path) or (path,))[0] if "peer" in edge.kind.groups else path
        return self._place(owner, edge.name, pick, need)

    def _pick(self, need: Need, edge: Edge, found: TreeNode | None, improving: bool) -> Pick | None:
        chooser, was = self._chooser, self.draft.old.nodes.get(edge.target or "\0")
        known = [
            each.pick
            for each in (found, was)
            if each and need.spec.accepts(each.pick.release.name, each.pick.release.version)
        ]
        current = max(known, key=lambda pick: version_key(pick.release.version), default=None)
        if current and not improving:
            return current
        choice = chooser.choose(need, current)
        if choice.pick is None or choice.pick == current:
            return choice.pick
        if current:
            cleared = chooser.open_advisories(current, need.context) - choice.open_advisories
            self.moves.append(Move(need, current.release, choice.pick, cleared))
        # Reuse a version that this plan adds anyway.
        for other in self._placed.get(need.spec.name, ()) if choice.pick.key is None else ():
            is_later = version_key(other.release.version) >= version_key(choice.pick.release.version)
            is_usable = is_later and need.spec.accepts(other.release.name, other.release.version)
            if is_usable and weight(chooser.open_advisories(other, need.context)) <= weight(choice.open_advisories):
                return other
        return choice.pick

    def _lacks(self, node: TreeNode, edge: Edge) -> None:
        if self._catalog.is_waiting or edge.kind is EdgeKind.OPTIONAL:
            return
        release = node.pick.release
        if node.pick.key is not None:
            raise PlanError(f"no available version of {edge.name} satisfies {edge.spec}, which {release.name} needs")
        advice = f"{release} clears it, but needs {edge.name}@{edge.spec}, which is not available here."
        reason = Reason.PATCHED if edge.name in self._chooser.candidates.frozen else Reason.HELD_BY_PARENT
        self.conflicts.append(Conflict(release, _asks_otherwise(edge), Obstacle(reason, advice)))

    def _node(self, pick: Pick, need: Need) -> TreeNode | None:
        """None while its manifest is being fetched."""
        if pick.key is not None:
            return replace(self.draft.old.nodes[pick.key], context=need.context, is_new=True)
        manifest = self._catalog.manifest(pick.release)
        if manifest is None:
            return None
        # npm itself fills in what a package's own shrinkwrap locks.
        return TreeNode(pick, () if manifest.get("_hasShrinkwrap") else _edges_of(manifest), need.context, is_new=True)

    def _place(self, dependent: str, name: str, pick: Pick, need: Need) -> None:
        if node := self._node(pick, need):
            self._put(self.draft.place_for(dependent, name, node), node)

    def _put(self, path: str, node: TreeNode) -> None:
        self._steps_left -= 1
        if self._steps_left < 0 or path.count("node_modules/") > 30:
            raise PlanError(f"no layout was found for {node.pick.release}")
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
        bundle = self._catalog.bundle(node.pick.release, manifest) if bundled_names(manifest) else None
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

    def _mend_peer(self, path: str, edge: Edge) -> None:
        """Moves whichever of the two can move: the peer into the range, or the package to one that admits the peer."""
        node, target = self.draft.nodes[path], self.draft.visible(path, edge.name)
        owner, need = (split_slot(path) or ("",))[0], node.need(edge)
        if target is None:
            pick = self._chooser.choose(need, None).pick if self._adds_peers or node.pick.key else None
            return self._place(owner, edge.name, pick, need) if pick else self._lacks(node, edge)
        peer = self.draft.nodes[target]
        if node.accepts(edge, peer):
            return None
        in_range = _is_in(need)
        admits_peer = _admits(edge.name, peer.pick.release)
        if (node.is_new and self._upgrade(target, in_range)) or (peer.is_new and self._upgrade(path, admits_peer)):
            return None
        is_owners_too = (
            any(own.name == edge.name for own in self.draft.nodes[owner].edges) if owner in self.draft.nodes else True
        )
        can_nest = owner and not is_owners_too and target != slot(owner, edge.name)
        if can_nest and (pick := self._pick(need, edge, None, improving=node.is_new)):
            return self._place(owner, edge.name, pick, need)
        if not self._catalog.is_waiting:
            culprit, limit = (peer, in_range) if peer.is_new and not node.is_new else (node, admits_peer)
            clash = f"{node.pick.release} needs {edge.name}@{edge.spec} as a peer"
            advice = f"{culprit.pick.release} clears it, but {clash}, and {peer.pick.release.version} would be there."
            advice += " Upgrade both together."
            self.conflicts.append(Conflict(culprit.pick.release, limit, Obstacle(Reason.PEER_CONFLICT, advice)))
        return None

    def _upgrade(self, path: str, is_suitable: Limit) -> bool:
        """In place, to the cleanest suitable version that all who depend on it accept."""
        node = self.draft.nodes[path]
        askers = [(self.draft.nodes[asker], edge) for asker, edge in self.draft.dependents(path)]
        needs = [asker.need(edge) for asker, edge in askers if "peer" not in edge.kind.groups or asker.is_local]
        if node.is_local or node.is_sealed or self._chooser.locked.is_fixed(node.pick):
            return False
        first = needs[0] if needs else Need(parse_spec(node.pick.release.name, "*"), node.context)
        releases = self._chooser.candidates.newer(first.spec, node.pick.release)
        if releases is None:
            return True
        suitable = [
            self._chooser.locked.pick_of(release)
            for release in releases
            if all(need.spec.accepts(release.name, release.version) for need in needs)
            and is_suitable(self._catalog.manifest(release) or {})
        ]
        pick = min(
            suitable,
            key=lambda p: (
                weight(self._chooser.locked.hits(p.release)),
                not self._chooser.candidates.is_preferred(p.release),
            ),
            default=None,
        )
        if pick and (upgraded := self._node(pick, first)):
            self._put(path, upgraded)
        return pick is not None


def _edges_of(manifest: Manifest) -> tuple[Edge, ...]:
    return tuple(Edge(name, spec, kind, None) for name, spec, kind in dependencies(manifest))


def _is_in(need: Need) -> Limit:
    return lambda manifest: need.spec.accepts(text_of(manifest, "name"), text_of(manifest, "version"))


def _asks(name: str, test: Callable[[str], bool]) -> Limit:
    return lambda manifest: all(test(spec) for own, spec, _ in dependencies(manifest) if own == name)


def _admits(name: str, peer: Release) -> Limit:
    return _asks(name, lambda spec: parse_spec(name, spec).accepts(peer.name, peer.version))


def _asks_otherwise(edge: Edge) -> Limit:
    return _asks(edge.name, lambda spec: spec != edge.spec)
