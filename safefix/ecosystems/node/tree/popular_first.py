"""How many copies of each package a tree has where the most popular version is hoisted, as in Yarn.

It follows Yarn 1, apart from `nohoist`. Later versions come close to it.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from safefix.ecosystems.node.project.manifest import Manifest, table
from safefix.ecosystems.node.versions import satisfies
from safefix.model.graph import Edge, Graph
from safefix.model.project import ROOT, Scope

Nesting = tuple[str, ...]
"""The names of the nested folders, from the top."""
# Two versions that need each other can be nested without end.
_DEEPEST = 12


def count_copies(graph: Graph, workspaces: Collection[str], manifests: Mapping[str, Manifest]) -> Counter[str]:
    """`manifests` are by key. Omitted groups and other platforms' packages take part, as they do in Yarn."""
    reached = graph.reachable(Scope(frozenset(workspaces)))
    peers = {key: table(manifests.get(key, {}), "peerDependencies") for key in reached}
    needs = {key: _with_peers(graph, reached, key, peers[key]) for key in reached}
    top: dict[Nesting, str] = {(edge.name,): str(edge.target) for edge in needs.get(ROOT, ())}
    top |= {(graph.packages[folder].name,): folder for folder in workspaces if folder != ROOT}
    # Of a name with several versions, the one with the most dependents lies at the top.
    uses = Counter((edge.name, str(edge.target)) for edges in needs.values() for edge in edges)
    versions = Counter(name for name, _ in uses)
    for (name, key), count in sorted(uses.items(), key=lambda item: (-item[1], item[0])):
        if versions[name] > 1 and count > 1:
            top.setdefault((name,), key)
    tree, level = _Hoisted(top, dict(top)), list(top)
    while level:
        edges = [(edge, owner) for owner in level if len(owner) < _DEEPEST for edge in needs[tree.placed[owner]]]
        edges.sort(key=lambda pair: (bool(peers[str(pair[0].target)]), f"{pair[0].name}@{pair[0].spec}"))
        places = (tree.add(owner, edge.name, str(edge.target), peers[str(edge.target)]) for edge, owner in edges)
        level = list(filter(None, places))
    return Counter(tree.placed.values())


def _with_peers(graph: Graph, parents: Mapping[str, str | None], key: str, peers: Mapping[str, str]) -> list[Edge]:
    """A peer counts as a dependency, in the version of the nearest dependent that has one."""
    edges = {edge.name: edge for edge in graph.packages[key].edges}
    above = parents[key] if peers else None
    while above:
        for edge in (each for each in graph.packages[above].edges if each.name in peers and each.target):
            if satisfies(graph.packages[str(edge.target)].version, str(peers[edge.name]), with_prereleases=True):
                edges.setdefault(edge.name, edge)
        above = parents[above] or (ROOT if above != graph.starts[ROOT] and ROOT in parents else None)
    return [edge for edge in edges.values() if edge.target and not graph.packages[edge.target].is_local]


@dataclass
class _Hoisted:
    placed: dict[Nesting, str]
    claimed: dict[Nesting, str]
    """The places that a package looks through on its way up, where no other version may go."""

    def add(self, owner: Nesting, name: str, key: str, peers: Collection[str]) -> Nesting | None:
        """Returns where the new copy lies, or None if one above will do."""
        places = [(*owner[:depth], name) for depth in range(len(owner) + 1)]
        self.claimed.setdefault(places[-1], key)
        for depth in reversed(range(len(owner))):
            if self.placed.get(places[depth]) == key:
                self._claim(places[depth:], key)
                return None
            if self.placed.get(places[depth], key) != key or self.claimed.get(places[depth], key) != key:
                break
        depth = len(owner)
        # It rises no higher than its peers.
        while depth and not any((*owner[:depth], peer) in self.placed for peer in peers):
            above = places[depth - 1]
            if above in self.placed or (above in self.claimed and (depth > 1 or self.claimed[above] != key)):
                break
            depth -= 1
        self._claim(places[depth:], key)
        self.placed[places[depth]] = key
        return places[depth]

    def _claim(self, places: list[Nesting], key: str) -> None:
        for place in places:
            self.claimed.setdefault(place, key)
