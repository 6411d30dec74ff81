"""Finds the entries that one version of npm drops from a lockfile and another needs."""

from collections.abc import Iterable

from safefix.ecosystems.node.tree.paths import resolve
from safefix.managers.npm.lockfile.parse import Entries
from safefix.model.graph import Edge, EdgeKind, Graph, Package
from safefix.model.project import ROOT


def dropped_optionals(before: Graph, after: Graph, kept: Entries) -> list[str]:
    """Entries for other platforms, which older versions of npm drop."""
    targets = [
        was.target
        for key, package in after.packages.items()
        if key in before.packages and before.packages[key].release == package.release
        for was in before.packages[key].edges
        if was.target and was.kind is EdgeKind.OPTIONAL
        if any(now.name == was.name and now.spec == was.spec and now.target is None for now in package.edges)
    ]
    return _with_dependencies(before, targets, kept)


def dropped_peers(before: Graph, unmet: Iterable[tuple[Package, Edge]], kept: Entries) -> list[str]:
    """Optional peers that hid a copy out of range. npm 11 prunes them, and npm 10's `npm ci` fails without them."""
    paths = before.packages.keys() | kept.keys()
    nearest = (resolve(paths, package.key, edge.name) for package, edge in unmet if edge.kind is EdgeKind.OPTIONAL_PEER)
    return _with_dependencies(before, [path for path in nearest if path and path not in kept], kept)


def _with_dependencies(graph: Graph, paths: list[str], kept: Entries) -> list[str]:
    reached = graph.walk(paths, lambda _, target: target.key not in kept)
    return [path for path in reached if path not in kept and path != ROOT]
