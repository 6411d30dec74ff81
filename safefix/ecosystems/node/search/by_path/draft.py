"""A `node_modules` layout being edited, and npm's rules for where a package may go."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass

from safefix.ecosystems.node.project.overrides import Override
from safefix.ecosystems.node.search.candidates import Need, need_of
from safefix.ecosystems.node.search.locked import Pick
from safefix.ecosystems.node.tree.paths import name_in, path_of, resolve, search_path, slot, split_slot
from safefix.ecosystems.node.versions import version_key
from safefix.model.graph import Edge, EdgeKind, Graph

MayDisplace = Callable[[str, list[str]], bool]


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

    def edge_to(self, name: str) -> Edge | None:
        for edge in self.edges:
            if edge.name == name:
                return edge
        return None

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
    def of(cls, graph: Graph, contexts: Mapping[str, Override], top: Override) -> "IndexedTree":
        nodes = {}
        askers: dict[str, list[str]] = {}
        children: dict[str, list[str]] = {}
        for key, package in graph.packages.items():
            path, is_sealed = path_of(key), bool(package.sealed_in)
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
        self._new_owners: set[str] = set()
        self.touched: set[str] = set()
        """The names of the packages that came or went. All other old edges lead where they did."""
        self.reserved: set[str] = set()
        """The paths of the peers that were set apart, which no other version may replace."""
        for path in without:
            self.remove(path)

    def remove(self, path: str) -> None:
        del self.nodes[path]
        self.touched.add(name_in(path))

    def visible(self, path: str, name: str) -> str | None:
        return resolve(self.nodes, path, name)

    def askers(self, name: str, below: str = "") -> Iterator[tuple[str, Edge]]:
        for path in dict.fromkeys((*self.old.askers.get(name, ()), *self._new_askers.get(name, ()))):
            is_below = not below or (path.startswith(below) and below in search_path(path))
            if is_below and (node := self.nodes.get(path)) and (edge := node.edge_to(name)):
                yield path, edge

    def dependents(self, path: str) -> list[tuple[str, Edge]]:
        name = (split_slot(path) or ("", ""))[1]
        return [(asker, edge) for asker, edge in self.askers(name) if self.visible(asker, name) == path]

    def put(self, path: str, node: TreeNode) -> None:
        if path in self.old.children or path in self._new_owners:
            self._remove_below(path, lambda child: child.is_sealed)
        self.nodes[path] = node
        self.touched.add(name_in(path))
        if node.is_sealed:
            self._new_owners.update(search_path(path)[1:])
        for edge in node.edges:
            self._new_askers.setdefault(edge.name, []).append(path)
            # npm rejects a peer that lies inside its dependent.
            if "peer" in edge.kind.groups and (inside := slot(path, edge.name)) in self.nodes and not node.is_sealed:
                self._remove_below(inside, lambda _: True)
                self.remove(inside)

    def _remove_below(self, path: str, is_to_go: Callable[[TreeNode], bool]) -> None:
        for child in [p for p, node in self.nodes.items() if p.startswith(f"{path}/") and is_to_go(node)]:
            self.remove(child)

    def home_of_peer(self, path: str, name: str) -> str:
        """The nearest folder above a package whose own `node_modules` may hold that package's peer."""
        return next((owner for owner in search_path(path)[1:] if self.may_hold(owner, name)), "")

    def may_hold(self, owner: str, name: str) -> bool:
        node = self.nodes.get(owner)
        edge = node and not node.is_local and node.edge_to(name)
        return node is not None and not (edge and "peer" in edge.kind.groups)

    def place_for(self, dependent: str, name: str, node: TreeNode, may_displace: MayDisplace) -> str:
        """The highest path at which the dependent finds the package, and no other dependency breaks.

        Failing that it is the dependent's own `node_modules`, whatever is there.
        """
        best = slot(dependent, name)
        for owner in search_path(dependent):
            path = slot(owner, name)
            if not self.may_hold(owner, name):
                continue
            if path in self.nodes:
                return path if self._may_replace(path, node, may_displace) else best
            if self._hoists and self._hides_nothing(owner, name, node) and self._peers_fit(path, node):
                best = path
        return best

    def _may_replace(self, path: str, node: TreeNode, may_displace: MayDisplace) -> bool:
        """Peer dependents do not count: they cannot get a nested copy, so they are upgraded instead."""
        old = self.nodes[path]
        if old.is_local or old.is_sealed or path in self.reserved or not _is_upgrade(old, node):
            return False
        askers = self.dependents(path)
        against = [(a, e) for a, e in askers if self.nodes[a].accepts(e, old) and not self.nodes[a].accepts(e, node)]
        if version_key(old.pick.release.version).line != version_key(node.pick.release.version).line:
            return not against and self._peers_fit(path, node)
        holders = [asker for asker, edge in against if "peer" not in edge.kind.groups or self.nodes[asker].is_local]
        return not holders or (any("peer" in edge.kind.groups for _, edge in askers) and may_displace(path, holders))

    def _hides_nothing(self, owner: str, name: str, node: TreeNode) -> bool:
        above = self.visible(owner, name)
        is_step_back = above is not None and not _is_upgrade(self.nodes[above], node)
        return not any(
            self.visible(asker, name) == above and (is_step_back or not self.nodes[asker].accepts(edge, node))
            for asker, edge in self.askers(name, below=owner)
        )

    def _peers_fit(self, path: str, node: TreeNode) -> bool:
        peers = ((edge, self.visible(path, edge.name)) for edge in node.edges if "peer" in edge.kind.groups)
        return all(found is None or node.accepts(edge, self.nodes[found]) for edge, found in peers)

    def reachable(self, starts: Iterable[str], skipped: Container[EdgeKind] = ()) -> dict[str, None]:
        """Nearest first."""
        nodes, order = self.nodes, [path for path in map(path_of, starts) if path in self.nodes]
        found = dict.fromkeys(order)
        for path in order:
            node = nodes[path]
            is_link = node.is_local and split_slot(path) is not None
            for name, _, kind, target in node.edges:
                if (node.is_new or name in self.touched) and not is_link:
                    target = resolve(nodes, path, name)
                if target not in found and target in nodes and kind not in skipped:
                    found[target] = None
                    order.append(target)
        return found


def _is_upgrade(old: TreeNode, new: TreeNode) -> bool:
    before, after = old.pick.release, new.pick.release
    return before.name == after.name and version_key(after.version) >= version_key(before.version)
