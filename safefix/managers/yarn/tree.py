"""What is really in `node_modules`, and Yarn's own record of it."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from safefix.ecosystems.node.project.manifest import Manifest, strings, table
from safefix.ecosystems.node.specs import split_name
from safefix.ecosystems.node.tree.folders import (
    TreeListing,
    hoisted_releases,
    linked_releases,
    list_tree,
    release_at,
    store_behind,
)
from safefix.ecosystems.node.tree.paths import MODULES, name_in, path_of, slot, split_slot
from safefix.managers.yarn.context import YarnContext
from safefix.model.errors import InputError
from safefix.model.graph import Graph
from safefix.model.project import ROOT, Installed, Release, Scope
from safefix.system.formats.json_file import parse_json_object
from safefix.system.text import read_bytes

RECORD = f"{MODULES}/.yarn-integrity"


def read_record(root: Path) -> dict[str, Any]:
    try:
        return parse_json_object(read_bytes(root / RECORD), RECORD)
    except InputError:
        return {}


def list_yarn_tree(root: Path, graph: Graph) -> TreeListing:
    return list_tree(root, map(path_of, graph.starts))


def copies_of(root: Path, graph: Graph) -> dict[str, list[str]]:
    """By key, the folders that hold a package. One whose manifest is unreadable is known by its path."""
    listing, found = list_yarn_tree(root, graph), dict[str, list[str]]()
    unbundled = hoisted_releases(root, graph.starts)
    for path, release in unbundled.items():
        version = re.sub(r"^[=v]+|\+.*", "", release.version)
        keys = (f"{name}@{version}" for name in (release.name, name_in(path)))
        own = str(release) if version else path
        found.setdefault(next((key for key in keys if key in graph.packages), own), []).append(path)
    # Yarn may put a locked version where an archive has its own copy.
    for path in sorted(listing.packages.keys() - unbundled.keys()):
        if (key := str(release_at(root / path))) in graph.packages:
            found.setdefault(key, [path])
    # `yarn link` puts the user's own checkout in a dependency's place.
    for edge in (edge for folder in graph.starts for edge in graph.packages[folder].edges):
        if edge.target and not graph.packages[edge.target].is_local and slot("", edge.name) in listing.links:
            found.setdefault(edge.target, [slot("", edge.name)])
    return found


def read_yarn_tree(context: YarnContext, graph: Graph) -> Installed | None:
    root, record, everyone = context.root, read_record(context.root), frozenset(graph.starts)
    links = list_yarn_tree(root, graph).links
    if store := store_behind(root, links):
        found = dict(linked_releases(root, (slot(path_of(folder), "")[:-1] for folder in everyone), everyone))
        unsupported = f"The packages are linked from {store}, and safefix cannot fix that layout with Yarn."
        return Installed(Scope(everyone), found, unsupported=unsupported)
    packages = {key: _release_of(key, graph) for key in copies_of(root, graph)}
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
    context: YarnContext, graph: Graph, workspaces: frozenset[str], present: Iterable[str], record: Manifest
) -> frozenset[str]:
    if record:
        flags = strings(record.get("flags"))
        return frozenset(
            group for group, flag in (("dev", "production"), ("optional", "ignoreOptional")) if flag in flags
        )
    production = Scope(workspaces, frozenset({"dev"}))
    tools = context.select(graph, Scope(workspaces)) - context.select(graph, production)
    return production.omit if tools and tools.isdisjoint(present) else frozenset()
