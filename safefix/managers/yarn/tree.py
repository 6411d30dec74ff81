"""What is really in `node_modules`."""

import re
from collections.abc import Collection
from pathlib import Path

from safefix.ecosystems.node.project.manifest import Manifest, strings, table
from safefix.ecosystems.node.specs import split_name
from safefix.ecosystems.node.tree.folders import (
    TreeListing,
    linked_releases,
    list_tree,
    release_at,
    store_behind,
    unbundled_releases,
)
from safefix.ecosystems.node.tree.paths import modules_of, name_in, slot, split_slot
from safefix.managers.yarn.context import YarnContext
from safefix.managers.yarn.record import read_record
from safefix.model.graph import Graph
from safefix.model.project import ROOT, Installed, Release, Scope
from safefix.system.disk import is_link


def copies_of(root: Path, graph: Graph) -> dict[str, list[str]]:
    return copies_in(root, graph, list_tree(root, graph.starts))


def copies_in(root: Path, graph: Graph, listing: TreeListing) -> dict[str, list[str]]:
    """By key, the folders that hold a package. One whose manifest is unreadable is known by its path."""
    unbundled, found = unbundled_releases(root, listing), dict[str, list[str]]()
    for path, release in unbundled.items():
        version = re.sub(r"^[=v]+|\+.*", "", release.version)
        keys = (f"{name}@{version}" for name in (release.name, name_in(path)))
        own = str(release) if version else path
        found.setdefault(next((key for key in keys if key in graph.packages), own), []).append(path)
    # Yarn may put a locked version where an archive has its own copy.
    for path in sorted(listing.packages.keys() - unbundled.keys()):
        if (key := str(release_at(root / path))) in graph.packages:
            found.setdefault(key, [path])
    return found


def own_checkouts(root: Path, graph: Graph) -> dict[str, str]:
    """By path, the key of each dependency in whose place `yarn link` has put a folder of the user's."""
    edges = (edge for folder in sorted(graph.starts, reverse=True) for edge in graph.packages[folder].edges)
    published = {slot("", e.name): e.target for e in edges if e.target and not graph.packages[e.target].is_local}
    return {path: key for path, key in published.items() if path not in graph.packages and is_link(root / path)}


def read_yarn_tree(context: YarnContext, graph: Graph) -> Installed | None:
    root, record, everyone = context.root, read_record(context.root), frozenset(graph.starts)
    listing = list_tree(root, everyone)
    links = listing.links
    if store := store_behind(root, links):
        found = dict(linked_releases(root, map(modules_of, everyone), everyone))
        unsupported = f"The packages are linked from {store}, and safefix cannot fix that layout with Yarn."
        return Installed(Scope(everyone), found, unsupported=unsupported)
    keys = (*copies_in(root, graph, listing), *own_checkouts(root, graph).values())
    packages = {key: _release_of(key, graph) for key in keys}
    if not packages and not links & set(graph.starts.values()):
        return None
    # A workspace has no link at the top where a published version of it lies there.
    patterns = strings(record.get("topLevelPatterns"))
    recorded = {key for key in graph.starts.values() if str(graph.packages[key].release) in patterns}
    workspaces = graph.workspaces_among(links | recorded) | {ROOT}
    scope = Scope(workspaces, _omitted(context, graph, workspaces, packages.keys(), record))
    wanted = context.select(graph, scope)
    known = {split_name(each)[0] for each in table(record, "lockfileEntries")}
    known |= {package.name for package in graph.packages.values()}
    strays = frozenset(
        key for key in packages.keys() - wanted if packages[key].name in known or not packages[key].version
    )
    return Installed(scope, packages, frozenset(graph.starts_of(workspaces)), strays, context.cannot_install)


def _release_of(key: str, graph: Graph) -> Release:
    if key in graph.packages:
        return graph.packages[key].release
    return Release(name_in(key), "") if split_slot(key) else Release(*split_name(key))


def _omitted(
    context: YarnContext, graph: Graph, workspaces: frozenset[str], present: Collection[str], record: Manifest
) -> frozenset[str]:
    """A group is omitted if none of its packages is there. Yarn records only `--production`."""
    omit = frozenset({"dev"} if "production" in strings(record.get("flags")) else ())
    for group in ("optional",) if record else ("dev", "optional"):
        own = context.select(graph, Scope(workspaces, omit)) - context.select(graph, Scope(workspaces, omit | {group}))
        published = {key for key in own if not graph.packages[key].is_local}
        omit |= {group} if published and published.isdisjoint(present) else set()
    return omit | {"optional"} if context.settings.is_on("ignore-optional") else omit
