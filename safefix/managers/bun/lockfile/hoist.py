"""Where Bun puts each package, in bun.lock and in a hoisted tree: first come at the top, the rest nested.

From 1.4, Bun also keeps a package beside the version of a peer that it needs. So Bun, where it is at hand,
lays a plan's lockfile out again.
"""

from collections.abc import Collection, Iterator

from safefix.ecosystems.node.specs import parse_spec
from safefix.ecosystems.node.tree.popular_first import Nesting
from safefix.model.graph import Edge, EdgeKind, Graph, Origin, Package
from safefix.model.project import ROOT, Scope

_ORDER = {EdgeKind.DEV: 0, EdgeKind.OPTIONAL: 1, EdgeKind.PROD: 2, EdgeKind.PEER: 3, EdgeKind.OPTIONAL_PEER: 3}
# Two versions that need each other can be nested without end.
_DEEPEST = 30


def hoist(graph: Graph, scope: Scope | None, bundled: Collection[tuple[str, str]] = ()) -> dict[Nesting, str]:
    """Each place's key. With no scope it is the lockfile's layout. With one, what Bun installs before 1.4."""
    packages, folders = graph.packages, scope.workspaces if scope else graph.starts.keys()

    def needs(package: Package) -> list[tuple[Edge, Package]]:
        edges = sorted(package.edges, key=lambda edge: (_ORDER[edge.kind], edge.name))
        found = [(edge, _behind_link(graph, edge.target)) for edge in edges if edge.target]
        return [(e, to) for e, to in found if not scope or (to.fits_machine and not e.kind.groups & scope.omit)]

    members = sorted((packages[folder] for folder in folders if folder != ROOT), key=lambda each: each.name)
    top = [(Edge(each.name, "", EdgeKind.PROD, each.key), each) for each in members]
    top += needs(packages[ROOT]) if ROOT in folders else []
    placed, roots_own = dict[Nesting, str](), {(edge.name,) for edge, _ in top}
    # With each owner, the depth above which its dependencies may not rise: that of a bundled package.
    queue: list[tuple[Nesting, str, int]] = [((), ROOT, 0)]
    for owner, key, floor in queue:
        for edge, target in needs(packages[key]) if owner else top:
            is_bundled = (key, edge.name) in bundled
            highest = len(owner) if is_bundled or (target.address or "").startswith("file:") else floor
            if (depth := _depth(graph, placed, roots_own, owner, edge, target, highest)) is not None:
                placed[place := (*owner[:depth], edge.name)] = target.key
                if len(place) < _DEEPEST and target.key != ROOT:
                    queue.append((place, target.key, len(owner) if is_bundled else floor))
    return placed


def part_of(layout: dict[Nesting, str], graph: Graph, scope: Scope, keys: Collection[str]) -> dict[Nesting, str]:
    """What Bun installs from 1.4: the places in the lockfile's layout that the scope's packages, `keys`, load."""
    kept: dict[Nesting, None] = dict.fromkeys(
        at for at, key in layout.items() if key in scope.workspaces and len(at) == 1
    )
    owners = [*([()] if ROOT in scope.workspaces else []), *kept]
    for owner in owners:
        for edge in graph.packages[layout.get(owner, ROOT)].edges:
            found = next(filter(layout.__contains__, lookups(owner, edge.name)), None)
            if found and found not in kept and layout[found] in keys and not edge.kind.groups & scope.omit:
                kept[found] = None
                owners.append(found)
    return {at: key for at, key in layout.items() if at in kept}


def lookups(owner: Nesting, name: str) -> Iterator[Nesting]:
    """The places in which a package looks for a dependency, nearest first."""
    return ((*owner[:depth], name) for depth in range(len(owner), -1, -1))


def _behind_link(graph: Graph, key: str) -> Package:
    package = graph.packages[key]
    return graph.packages[str(package.edges[0].target)] if package.origin is Origin.LINK else package


def _depth(
    graph: Graph,
    placed: dict[Nesting, str],
    roots_own: Collection[Nesting],
    owner: Nesting,
    edge: Edge,
    target: Package,
    highest: int,
) -> int | None:
    """None where a copy that is there will do. For a peer, that is any in its range, or the root's own."""
    for depth in range(len(owner), highest - 1, -1):
        if (there := placed.get(place := (*owner[:depth], edge.name))) is not None:
            spec, found = parse_spec(edge.name, edge.spec), graph.packages[there]
            fits = place in roots_own or (
                spec.range is not None and not found.is_local and spec.accepts(*found.release)
            )
            is_met = there == target.key or depth == len(owner) or ("peer" in edge.kind.groups and fits)
            return None if is_met else len(owner)
    return highest
