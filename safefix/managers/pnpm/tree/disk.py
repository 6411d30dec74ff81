"""What is really in `node_modules`, read from the packages and their links: pnpm's records list more than is there."""

import os
from collections.abc import Container, Iterable, Iterator
from pathlib import Path

from safefix.ecosystems.node.project.manifest import table
from safefix.ecosystems.node.specs import split_name
from safefix.ecosystems.node.tree.folders import entries_of, hoisted_releases, release_at, slots
from safefix.ecosystems.node.tree.paths import MODULES
from safefix.ecosystems.node.versions import parse_version
from safefix.managers.pnpm.context import PnpmContext
from safefix.managers.pnpm.lockfile.graph import split_wire
from safefix.managers.pnpm.names import CURRENT_LOCKFILE, HOISTED, VIRTUAL_STORE
from safefix.managers.pnpm.settings.layouts import not_supported
from safefix.managers.pnpm.tree.links import entry_behind, link_target
from safefix.managers.pnpm.tree.other_trees import read_other_tree
from safefix.model.graph import Graph, Origin, Package
from safefix.model.project import ROOT, Installed, Release, Scope


def entries(root: Path) -> list[str]:
    return [path for path in entries_of(root, VIRTUAL_STORE) if path not in (HOISTED, CURRENT_LOCKFILE)]


def places(context: PnpmContext, graph: Graph) -> dict[str, list[str]]:
    """By key, the folders that hold a package's files."""
    if not context.linker.is_hoisted:
        return {key: [f"{key}/{MODULES}/{p.name}"] for key, p in graph.packages.items() if not p.is_local}
    # A package from a folder is locked without its version.
    unversioned = {
        package.name: key for key, package in graph.packages.items() if not (package.version or package.is_local)
    }
    found: dict[str, list[str]] = {}
    for path, release in hoisted_releases(context.root, graph.starts).items():
        key = str(release) if release.version else path
        found.setdefault(key if key in graph.packages else unversioned.get(release.name, key), []).append(path)
    return found


def _in_virtual_store(root: Path, graph: Graph) -> Iterator[tuple[str, Release]]:
    for key in entries(root):
        locked = graph.packages.get(key)
        own = f"{key}/{MODULES}/{locked.name}" if locked else _own_folder(root, key)
        found = release_at(root / own) if own else None
        if locked and found and _is_as_locked(found, locked):
            yield key, locked.release
        elif locked or own:
            name = locked.name if locked else str(own).rpartition(f"{MODULES}/")[2]
            yield key, Release(name, found.version if found else "")


def _own_folder(root: Path, key: str) -> str | None:
    return next((path for path in slots(root, f"{key}/{MODULES}") if link_target(root, path) is None), None)


def _is_as_locked(found: Release, locked: Package) -> bool:
    return locked.origin is Origin.OTHER or parse_version(found.version) == parse_version(locked.version)


def _hoisted(context: PnpmContext, graph: Graph) -> Iterator[tuple[str, Release]]:
    for key in places(context, graph):
        name, version = split_name(key) if f"{MODULES}/" not in key else (key.rpartition(f"{MODULES}/")[2], "")
        yield key, graph.packages[key].release if key in graph.packages else Release(name, version)


def misplaced(root: Path, graph: Graph, owners: Iterable[str]) -> dict[str, Release]:
    """By path, what these packages and workspaces would load for a dependency, where it is not in the virtual store."""
    found = {}
    for owner in (graph.packages[key] for key in owners if key in graph.packages):
        modules = graph.starts.get(owner.key) or f"{owner.key}/{MODULES}"
        for edge in owner.edges:
            path = f"{modules}/{edge.name}"
            is_published = edge.target is not None and not graph.packages[edge.target].is_local
            is_itself = edge.name == owner.name and not owner.is_local
            if is_published and not is_itself and not entry_behind(root, path) and (seen := release_at(root / path)):
                found[path] = seen
    return found


def read_installed(context: PnpmContext, graph: Graph) -> Installed | None:
    root, is_hoisted = context.root, context.linker.is_hoisted
    included = table(context.read_record(), "included")
    omit = frozenset(group for group in ("dev", "optional") if included.get(f"{group}Dependencies") is False)
    if context.cannot_install:
        return read_other_tree(context, graph, context.cannot_install, omit)
    packages = dict(_hoisted(context, graph) if is_hoisted else _in_virtual_store(root, graph))
    wires = {key for key in graph.packages if is_wired(context, key)}
    outside = {} if is_hoisted and packages else misplaced(root, graph, [*graph.starts, *packages])
    if outside and not packages:
        why = not_supported(f"A tree that pnpm did not lay out in {VIRTUAL_STORE} (it has {min(outside)})")
        return read_other_tree(context, graph, why, omit)
    if not packages and not wires:
        return None
    if is_hoisted:
        workspaces = _hoisted_workspaces(context, graph, omit, {release.name for release in packages.values()})
    else:
        workspaces = frozenset(folder for folder in graph.starts if _has_links(context, graph, folder, omit))
    scope = Scope(workspaces, omit)
    wanted = context.select(graph, scope)
    if is_hoisted:
        recorded = {split_name(snapshot)[0] for snapshot in table(context.record, "hoistedLocations")}
        strays = {key for key in packages.keys() - wanted if packages[key].name in recorded}
    else:
        strays = (packages.keys() - graph.packages.keys()) | _still_linked(root, graph, wanted, packages.keys())
    strays |= misplaced(root, graph, [*workspaces, *(wanted & packages.keys())]).keys() if outside else set()
    links = frozenset(wires | set(graph.starts_of(workspaces)))
    below_outside = tuple(f"{path}/" for path in outside)
    leftovers = () if is_hoisted else hoisted_releases(root, graph.starts).items()
    packages |= {path: release for path, release in leftovers if release.version and not path.startswith(below_outside)}
    return Installed(scope, packages | outside, links, frozenset(strays))


def is_wired(context: PnpmContext, key: str) -> bool:
    path, target = split_wire(key) or ("", "")
    if not path:
        return False
    if not os.path.lexists(context.root / path) and context.settings.is_on("dedupe-direct-deps"):
        path = f"{MODULES}/{path.rpartition(f'{MODULES}/')[2]}"
    if target.startswith("link:"):
        # The hoisted linker may put a workspace's link higher up.
        is_above = context.linker.is_hoisted and os.path.lexists(
            context.root / MODULES / path.rpartition(f"{MODULES}/")[2]
        )
        return is_above or link_target(context.root, path) is not None
    return entry_behind(context.root, path) == target


def _direct(graph: Graph, folder: str, omit: frozenset[str]) -> list[Package]:
    edges = (edge for edge in graph.packages[graph.starts[folder]].edges[1:] if not edge.kind.groups & omit)
    return [wire for edge in edges if (wire := graph.packages[str(edge.target)]).fits_machine]


def _has_links(context: PnpmContext, graph: Graph, folder: str, omit: frozenset[str]) -> bool:
    """pnpm installs the root under any filter, and a workspace that needs nothing is as installed as it can be."""
    wires = _direct(graph, folder, omit)
    if folder == ROOT or all(is_wired(context, wire.key) for wire in wires):
        return True
    is_linked = any(link_target(context.root, path) for path in slots(context.root, graph.starts[folder]))
    return is_linked or bool(misplaced(context.root, graph, [folder]))


def _hoisted_workspaces(context: PnpmContext, graph: Graph, omit: frozenset[str], names: set[str]) -> frozenset[str]:
    """A workspace is there if something that only it needs is, or failing such a thing, all that it needs."""
    if context.ignores_filters:
        return frozenset(graph.starts)
    needs = {
        folder: {graph.packages[key].name for key in keys if not graph.packages[key].is_local}
        for folder in graph.starts
        for keys in [context.select(graph, Scope(frozenset({folder}), omit))]
    }
    found = {ROOT} | {folder for folder, own in needs.items() if own <= names}
    explained = set[str]().union(*(needs[folder] for folder in found))
    for folder in sorted(needs.keys() - found, key=lambda each: len(needs[each] - names)):
        if (needs[folder] & names) - explained:
            found.add(folder)
            explained |= needs[folder]
    return frozenset(found)


def _still_linked(root: Path, graph: Graph, wanted: frozenset[str], present: Iterable[str]) -> set[str]:
    """Packages that the lockfile keeps for other workspaces, and that an older install left linked to these."""
    extras, found = set(present) - wanted, set[str]()
    pending = [key if key in graph.starts.values() else f"{key}/{MODULES}" for key in wanted if key not in graph.starts]
    while extras and pending:
        for path in slots(root, pending.pop()):
            if (key := entry_behind(root, path)) in extras:
                extras.remove(key)
                found.add(key)
                pending.append(f"{key}/{MODULES}")
    return found


def miswired(root: Path, graph: Graph, package: Package, optional: Container[str] = ()) -> list[str]:
    """The dependencies whose links beside an installed package are not as the graph says.

    An optional one may have no link, unless its key is in `optional`.
    """
    names = []
    for edge in package.edges:
        target = graph.packages.get(edge.target or "")
        if target and not target.is_local and target.fits_machine and edge.name != package.name:
            found = entry_behind(root, f"{package.key}/{MODULES}/{edge.name}")
            may_lack = "optional" in edge.kind.groups | target.only_for and target.key not in optional
            names += [] if found == target.key or (found is None and may_lack) else [edge.name]
    return names
