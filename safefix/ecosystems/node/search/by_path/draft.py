"""A `node_modules` layout being edited, and npm's rules for where a package may go."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from safefix.ecosystems.node.project.overrides import Override
from safefix.ecosystems.node.search.candidates import Need, need_of
from safefix.ecosystems.node.search.locked import Pick
from safefix.ecosystems.node.tree.paths import path_of, resolve, search_path, slot, split_slot
from safefix.ecosystems.node.versions import version_key
from safefix.model.graph import Edge, Graph


@dataclass(frozen=True, slots=True)
class TreeNode:
    pick: Pick
    edges: tuple[Edge, ...]
    """Their targets are those of the old graph, or None in a new version."""
    context: Override
    is_local: bool = False
    is_sealed: bool = False
    """Bundled, or locked by its parent's own shrinkwrap."""
    is_new: bool = False
    """Not at this path before."""

    def need(self, edge: Edge) -> Need:
        return need_of(self.context, edge.name, edge.spec)

    def accepts(self, edge: Edge, other: "TreeNode") -> bool:
        return other.is_local or self.need(edge).spec.accepts(other.pick.release.name, other.pick.release.version)


@dataclass(frozen=True)
class IndexedTree:
    """The old tree, indexed once for all drafts."""

    nodes: Mapping[str, TreeNode]
    askers: Mapping[str, list[str]]
    """For each name, the paths that depend on it."""
    children: Mapping[str, list[str]]

    @classmethod
    def of(
        cls, graph: Graph, contexts: Mapping[str, Override], top: Override, shrinkwrapped: Iterable[str]
    ) -> "IndexedTree":
        nodes, sealed = {}, tuple(f"{path}/" for path in shrinkwrapped)
        askers: dict[str, list[str]] = {}
        children: dict[str, list[str]] = {}
        for key, package in graph.packages.items():
            path, is_sealed = path_of(key), bool(package.bundled_in) or key.startswith(sealed)
            nodes[path] = TreeNode(
                Pick(package.release, key), package.edges, contexts.get(key, top), package.is_local, is_sealed
            )
            for edge in package.edges:
                askers.setdefault(edge.name, []).append(path)
            if is_sealed and (parts := split_slot(path)):
                children.setdefault(parts[0], []).append(path)
        return cls(nodes, askers, children)


class DraftTree:
    def __init__(self, layout: IndexedTree, without: Iterable[str], *, hoists: bool) -> None:
        self.old, self.nodes, self._hoists = layout, dict(layout.nodes), hoists
        self._new_askers: dict[str, list[str]] = {}
        for path in without:
            del self.nodes[path]

    def visible(self, path: str, name: str) -> str | None:
        return resolve(self.nodes, path, name)

    def askers(self, name: str) -> Iterator[tuple[str, Edge]]:
        for path in dict.fromkeys((*self.old.askers.get(name, ()), *self._new_askers.get(name, ()))):
            node = self.nodes.get(path)
            yield from ((path, edge) for edge in (node.edges if node else ()) if edge.name == name)

    def dependents(self, path: str) -> list[tuple[str, Edge]]:
        name = (split_slot(path) or ("", ""))[1]
        return [(asker, edge) for asker, edge in self.askers(name) if self.visible(asker, name) == path]

    def put(self, path: str, node: TreeNode) -> None:
        self._drop_sealed_children(path)
        self.nodes[path] = node
        for edge in node.edges:
            self._new_askers.setdefault(edge.name, []).append(path)

    def _drop_sealed_children(self, path: str) -> None:
        was = self.nodes.get(path)
        inside = (
            [p for p in self.nodes if p.startswith(f"{path}/")]
            if was and (was.is_new or path in self.old.children)
            else []
        )
        for child in inside:
            if self.nodes[child].is_sealed:
                del self.nodes[child]

    def place_for(self, dependent: str, name: str, node: TreeNode) -> str:
        """The highest path at which the dependent finds the package, and no other dependency breaks.

        Failing that it is the dependent's own `node_modules`, whatever is there.
        """
        best = slot(dependent, name)
        for owner in search_path(dependent):
            path = slot(owner, name)
            if owner not in self.nodes:
                continue
            if path in self.nodes:
                return path if self._may_replace(path, node) else best
            if self._hoists and self._hides_nothing(owner, name, node) and self._peers_fit(path, node):
                best = path
        return best

    def _may_replace(self, path: str, node: TreeNode) -> bool:
        """Peer dependents do not count: they cannot get a nested copy, so they are upgraded instead."""
        old = self.nodes[path]
        if old.is_local or old.is_sealed or not _is_upgrade(old, node):
            return False
        askers = [(self.nodes[asker], edge) for asker, edge in self.dependents(path)]
        others_agree = all(
            a.accepts(e, node) or not a.accepts(e, old) for a, e in askers if "peer" not in e.kind.groups
        )
        is_wanted_as_it_is = any(a.accepts(e, old) and not a.accepts(e, node) for a, e in askers)
        is_other_line = version_key(old.pick.release.version).line != version_key(node.pick.release.version).line
        return others_agree and not (is_other_line and (is_wanted_as_it_is or not self._peers_fit(path, node)))

    def _hides_nothing(self, owner: str, name: str, node: TreeNode) -> bool:
        above = self.visible(owner, name)
        for asker, edge in self.askers(name):
            if self.visible(asker, name) == above and owner in search_path(asker):
                is_step_back = above is not None and not _is_upgrade(self.nodes[above], node)
                if is_step_back or not self.nodes[asker].accepts(edge, node):
                    return False
        return True

    def _peers_fit(self, path: str, node: TreeNode) -> bool:
        peers = ((edge, self.visible(path, edge.name)) for edge in node.edges if "peer" in edge.kind.groups)
        return all(found is None or node.accepts(edge, self.nodes[found]) for edge, found in peers)

    def targets(self, path: str) -> Iterator[tuple[Edge, str | None]]:
        node = self.nodes[path]
        is_link = node.is_local and split_slot(path) is not None
        for edge in node.edges:
            yield edge, edge.target if is_link else self.visible(path, edge.name)

    def reachable(self, starts: Iterable[str], omit: frozenset[str] = frozenset()) -> dict[str, str | None]:
        """Each path, after the one that it was first reached from."""
        parents: dict[str, str | None] = {path: None for path in map(path_of, starts) if path in self.nodes}
        order = list(parents)
        for path in order:
            for edge, target in self.targets(path):
                if target is not None and target not in parents and not (omit and edge.kind.groups & omit):
                    parents[target] = path
                    order.append(target)
        return parents


def _is_upgrade(old: TreeNode, new: TreeNode) -> bool:
    before, after = old.pick.release, new.pick.release
    return before.name == after.name and version_key(after.version) >= version_key(before.version)
