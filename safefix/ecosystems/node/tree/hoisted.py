"""Reads a hoisted `node_modules` against a lockfile that does not say where copies lie."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path

from safefix.ecosystems.node.specs import split_name
from safefix.ecosystems.node.tree.folders import (
    TreeListing,
    linked_releases,
    list_tree,
    release_at,
    store_behind,
    unbundled_releases,
)
from safefix.ecosystems.node.tree.paths import modules_of, name_in, path_of, resolve, slot, split_slot
from safefix.model.graph import Graph, Origin
from safefix.model.project import ROOT, Installed, Release, Scope
from safefix.model.report import Damage
from safefix.system.disk import is_link

Copies = dict[str, list[str]]
"""By key, the folders that hold a package."""


def copies_of(root: Path, graph: Graph) -> Copies:
    return copies_in(root, graph, list_tree(root, graph.starts))


def copies_in(root: Path, graph: Graph, listing: TreeListing) -> Copies:
    unbundled = unbundled_releases(root, listing)
    found = by_key(graph, unbundled)
    # A manager may put a locked version where an archive has its own copy.
    for path in sorted(listing.packages.keys() - unbundled.keys()):
        if (key := str(release_at(root / path))) in graph.packages:
            found.setdefault(key, [path])
    return found


def by_key(graph: Graph, releases: Mapping[str, Release]) -> Copies:
    """`releases` are by path. One whose manifest is unreadable is known by its path."""
    # Git and file dependencies that are locked with no version, or under a key that is not their release.
    others = {p.name: key for key, p in graph.packages.items() if p.origin is Origin.OTHER and key != str(p.release)}
    found: Copies = {}
    for path, release in releases.items():
        version, names = re.sub(r"^[=v]+|\+.*", "", release.version), (release.name, name_in(path))
        keys = (*(f"{name}@{version}" for name in names), *(others[name] for name in names if name in others))
        own = str(release) if version else path
        found.setdefault(next((key for key in keys if key in graph.packages), own), []).append(path)
    return found


def own_checkouts(root: Path, graph: Graph) -> dict[str, str]:
    """By path, the key of each dependency in whose place a `link` command has put a folder of the user's."""
    edges = (edge for folder in sorted(graph.starts, reverse=True) for edge in graph.packages[folder].edges)
    published = {slot("", e.name): e.target for e in edges if e.target and not graph.packages[e.target].is_local}
    return {path: key for path, key in published.items() if path not in graph.packages and is_link(root / path)}


def foreign_tree(root: Path, graph: Graph, links: Iterable[str], manager: str) -> Installed | None:
    """What is installed, if it is linked from a store that this manager's installer does not know."""
    if not (store := store_behind(root, links)):
        return None
    found = dict(linked_releases(root, map(modules_of, graph.starts), graph.starts))
    unsupported = f"The packages are linked from {store}, and safefix cannot fix that layout with {manager}."
    return Installed(Scope(frozenset(graph.starts)), found, unsupported=unsupported)


def absent_groups(
    select: Callable[[Graph, Scope], frozenset[str]],
    graph: Graph,
    scope: Scope,
    present: Collection[str],
    groups: Iterable[str],
) -> Scope:
    """The scope, less each of these groups of which no package is there."""
    for group in groups:
        without = Scope(scope.workspaces, scope.omit | {group})
        own = {key for key in select(graph, scope) - select(graph, without) if not graph.packages[key].is_local}
        scope = without if own and own.isdisjoint(present) else scope
    return scope


def has_root(
    select: Callable[[Graph, Scope], frozenset[str]], graph: Graph, members: frozenset[str], present: Collection[str]
) -> bool:
    """It is absent if it has dependencies that no installed workspace explains, and none of them is there."""
    scope = absent_groups(select, graph, Scope(members), present, ["dev"])
    edges = (edge for edge in graph.packages[ROOT].edges if edge.kind.groups <= {"dev"} - scope.omit)
    own = {e.target for e in edges if e.target and not graph.packages[e.target].is_local} - select(graph, scope)
    return not members or not own or not own.isdisjoint(present)


def as_installed(
    graph: Graph, scope: Scope, wanted: Collection[str], present: Iterable[str], once_locked: Iterable[str] = ()
) -> Installed:
    """A package that is not wanted is a stray if its name is locked, or was. Any other is the user's extra."""
    packages = {key: _release_of(key, graph) for key in present}
    known = {*once_locked, *(package.name for package in graph.packages.values())}
    strays = (key for key, each in packages.items() if key not in wanted and (each.name in known or not each.version))
    return Installed(scope, packages, frozenset(graph.starts_of(scope.workspaces)), frozenset(strays))


def _release_of(key: str, graph: Graph) -> Release:
    if key in graph.packages:
        return graph.packages[key].release
    return Release(name_in(key), "") if split_slot(key) else Release(*split_name(key))


def misplaced(graph: Graph, keys: Collection[str], listing: TreeListing, copies: Copies) -> Iterator[Damage]:
    """Those of `keys` that are installed, but not where a dependent looks for them. A peer may be another copy."""
    at, present = {path: key for key in copies for path in copies[key]}, listing.packages.keys() | listing.links
    for key in sorted(keys):
        edges = [e for e in graph.packages[key].edges if e.target in keys and "peer" not in e.kind.groups]
        for owner in [path_of(key)] if key in graph.starts else copies.get(key, ()):
            for edge in (each for each in edges if each.target in copies):
                found = resolve(present, owner, edge.name)
                if found is None or at.get(found, edge.target) != edge.target:
                    problem = f"is not what {graph.packages[key].name} loads as {edge.name}"
                    yield Damage(str(edge.target), graph.packages[str(edge.target)].name, problem)
