"""What is really in `node_modules`, read from the packages and not from npm's record of them."""

from collections.abc import Iterator
from pathlib import Path

from safefix.ecosystems.node.project.manifest import dependencies, read_installed_manifest, text_of
from safefix.ecosystems.node.tree.folders import linked_releases, list_tree, store_behind
from safefix.ecosystems.node.tree.paths import MODULES, modules_of, name_in, path_of, resolve, search_path
from safefix.ecosystems.node.versions import parse_version
from safefix.managers.npm.lockfile.parse import Entries, NpmLockfile, is_outside
from safefix.model.errors import InputError
from safefix.model.graph import EdgeKind, Graph, Origin
from safefix.model.project import ROOT, Installed, Release, Scope
from safefix.model.reach import Select
from safefix.system.text import read_bytes

HIDDEN_LOCKFILE = f"{MODULES}/.package-lock.json"


def local_folders(graph: Graph) -> list[str]:
    """The project's own folders, and those between them and the root, in whose `node_modules` Node looks too."""
    own = (path_of(key) for key, p in graph.packages.items() if p.origin is Origin.WORKSPACE and not is_outside(key))
    return list(dict.fromkeys(folder for path in own for folder in search_path(path)))


def hidden_entries(root: Path) -> Entries | None:
    """npm's own record of the tree, which is what it compares a lockfile with."""
    try:
        return NpmLockfile.parse(read_bytes(root / HIDDEN_LOCKFILE), HIDDEN_LOCKFILE).entries
    except InputError:
        return None


def read_installed(root: Path, graph: Graph, select: Select) -> Installed | None:
    listing = list_tree(root, local_folders(graph))
    if store := store_behind(root, listing.links):
        unsupported = f"The packages are linked from {store}, and safefix cannot fix that layout with npm."
        own = local_folders(graph)
        found = dict(linked_releases(root, map(modules_of, own), own))
        return Installed(Scope(frozenset(graph.starts)), found, unsupported=unsupported)
    links = frozenset(path for path in listing.links if path in graph.packages and graph.packages[path].is_local)
    packages = dict(_releases(root, graph, [*listing.packages, *(listing.links - links)]))
    if not packages and not links:
        return None
    present = packages.keys() | links
    members = graph.workspaces_among(links)
    workspaces = members if members and _lacks_root(graph, members, present, select) else members | {ROOT}
    scope = Scope(workspaces, _omitted(root, graph, workspaces, present, select))
    wanted = select(graph, scope)
    strays = _strays(root, graph, wanted, set(packages)) if packages.keys() - wanted else frozenset()
    return Installed(scope, packages, links, strays)


def _strays(root: Path, graph: Graph, wanted: frozenset[str], present: set[str]) -> frozenset[str]:
    edges = ((key, edge) for key in wanted for edge in graph.packages[key].edges if edge.target in present)
    # These shadow the copy that the lockfile has for a dependent.
    nearest = (resolve(present, path_of(key), edge.name) for key, edge in edges)
    strays = {found for found in nearest if found and found not in graph.packages}
    pending = [*strays, *(key for key in wanted if key in present)]
    while pending:
        key = pending.pop()
        for name, _, kind in dependencies(read_installed_manifest(root / key) or {}):
            found = resolve(present, key, name) if kind is EdgeKind.PROD else None
            if found and found not in wanted and found not in strays:
                strays.add(found)
                pending.append(found)
    return frozenset(strays)


def _releases(root: Path, graph: Graph, paths: list[str]) -> Iterator[tuple[str, Release]]:
    """A package that the lockfile expects and whose manifest is unreadable has no version."""
    for path in sorted(paths):
        manifest, locked = read_installed_manifest(root / path), graph.packages.get(path)
        if manifest is None:
            if locked:
                yield path, Release(locked.name, "")
            continue
        name, version = text_of(manifest, "name") or name_in(path), text_of(manifest, "version")
        # Registries tidy versions such as `v1.0.0`, and version 1 lockfiles have none for git packages.
        is_locked = locked is not None and (
            (not locked.version and not locked.is_local)
            or version == locked.version
            or (parse_version(version) or version) == parse_version(locked.version)
        )
        is_same = (
            locked is not None
            and is_locked
            and (name == locked.name or locked.origin is Origin.OTHER or locked.name == name_in(path))
        )
        yield path, locked.release if locked and is_same else Release(name, version)


def _lacks_root(graph: Graph, members: frozenset[str], present: set[str], select: Select) -> bool:
    """The root is absent if it has dependencies that no installed workspace explains, and none of them is there."""
    explained = select(graph, Scope(members))
    own = [graph.packages[e.target] for e in graph.packages[ROOT].edges if e.target and e.target not in explained]
    own = [package for package in own if package.fits_machine and package.key not in graph.starts.values()] or [
        package for package in own if package.is_local
    ]
    if any(package.key in present for package in own):
        return False
    if any(not package.only_for for package in own):
        return True
    # With development tools alone, an absent root and a production install look the same but for the members' own.
    return any("dev" in p.only_for for p in own) and any(
        "dev" in graph.packages[k].only_for for k in explained & present
    )


def _omitted(root: Path, graph: Graph, workspaces: frozenset[str], present: set[str], select: Select) -> frozenset[str]:
    """A group is omitted if the scope has packages of it, and none was ever installed."""
    omit: set[str] = set()
    for group in ("dev", "optional", "peer"):
        wanted = select(graph, Scope(workspaces, frozenset(omit)))
        members = {
            key
            for key in wanted
            if group in graph.packages[key].only_for and graph.packages[key].origin is not Origin.WORKSPACE
        }
        if members and not members & present and not members & (hidden_entries(root) or {}).keys():
            omit.add(group)
    return frozenset(omit)
