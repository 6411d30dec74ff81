"""The lockfile as a graph.

Each workspace starts at its `node_modules`. From there hang the workspace itself, and a *wire* for each link that
pnpm makes in that folder, so that a link that is missing or out of date is something to install like any other.
"""

import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from safefix.ecosystems.node.project.manifest import Manifest, table, text_of
from safefix.ecosystems.node.specs import split_name
from safefix.ecosystems.node.tree.paths import modules_of
from safefix.ecosystems.node.versions import parse_version
from safefix.managers.pnpm.declarations import PnpmDeclared
from safefix.managers.pnpm.lockfile.parse import PnpmLockfile, references
from safefix.managers.pnpm.names import VIRTUAL_STORE, entry_name, package_id, snapshot_of, split_prefix
from safefix.model.graph import Edge, EdgeKind, Graph, Origin, Package
from safefix.model.project import ROOT, Project, Release, Scope

_ARROW = " -> "


@dataclass(frozen=True)
class Linker:
    is_hoisted: bool
    max_name_length: int

    def keys(self, lockfile: PnpmLockfile) -> dict[str, str]:
        """Each snapshot's key: its folder in the virtual store, or `name@version` where packages are hoisted."""
        if self.is_hoisted and not lockfile.files:
            return {snapshot: str(lockfile.release(snapshot)) for snapshot in lockfile.snapshots}
        return {
            snapshot: self._folder(*lockfile.files.get(snapshot, ("", snapshot))) for snapshot in lockfile.snapshots
        }

    def _folder(self, file: str, snapshot: str) -> str:
        above = posixpath.dirname(file).removesuffix(VIRTUAL_STORE)
        return posixpath.join(above, VIRTUAL_STORE, entry_name(snapshot, self.max_name_length))


def split_wire(key: str) -> tuple[str, str] | None:
    """A wire's path, and the key of its package or its `link:`."""
    path, arrow, target = key.partition(_ARROW)
    return (path, target) if arrow else None


def build_graph(
    project: Project, lockfile: PnpmLockfile, declared: PnpmDeclared, linker: Linker, fits: Callable[[Manifest], bool]
) -> Graph:
    keys = linker.keys(lockfile)
    starts = {workspace.folder: modules_of(workspace.folder) for workspace in project.workspaces}

    def target(alias: str, reference: str, folder: str) -> str | None:
        snapshot = snapshot_of(alias, reference)
        if snapshot is not None:
            return keys[snapshot]
        return starts.get(posixpath.normpath(posixpath.join(folder, reference.removeprefix("link:"))))

    packages: dict[str, Package] = {}
    for snapshot, key in keys.items():
        package = _package(lockfile, snapshot, key, tuple(_edges(lockfile, snapshot, target)), fits)
        if twin := packages.get(key):
            package = replace(twin, edges=tuple(dict.fromkeys(twin.edges + package.edges)))
        packages[key] = package
    for workspace in project.workspaces:
        folder, edges, wires = workspace.folder, [], []
        for alias, reference, kind in references(lockfile.importers.get(folder, {})):
            written, found = declared.ranges.get((folder, alias)), target(alias, reference, folder)
            edges.append(Edge(alias, written.spec if written else "", kind, found))
            is_link = reference.startswith("link:")
            if is_link or not linker.is_hoisted:
                wire = f"{starts[folder]}/{alias}{_ARROW}{reference if is_link else found}"
                is_made = is_link or packages[str(found)].fits_machine
                packages[wire] = Package(wire, alias, "", Origin.LINK, fits_machine=is_made)
                wires.append(Edge(alias, "", kind, wire))
        version = text_of(declared.manifests[folder], "version")
        packages[folder] = Package(folder, workspace.name, version, Origin.WORKSPACE, tuple(edges))
        own = (Edge(workspace.name, "", EdgeKind.PROD, folder), *wires)
        packages[starts[folder]] = Package(starts[folder], workspace.name, version, Origin.LINK, own)
    return Graph(packages, starts, keys_hold_versions=True, is_by_owner=linker.is_hoisted)


def _edges(lockfile: PnpmLockfile, snapshot: str, target: Callable[[str, str, str], str | None]) -> Iterator[Edge]:
    peers = table(lockfile.packages[package_id(snapshot)], "peerDependencies")
    for alias, reference, kind in references(lockfile.snapshots[snapshot]):
        if isinstance(peers.get(alias), str):
            as_peer = EdgeKind.OPTIONAL_PEER if kind is EdgeKind.OPTIONAL else EdgeKind.PEER
            yield Edge(alias, peers[alias], as_peer, target(alias, reference, ROOT))
        else:
            yield Edge(alias, "", kind, target(alias, reference, ROOT))


def _package(
    lockfile: PnpmLockfile, snapshot: str, key: str, edges: tuple[Edge, ...], fits: Callable[[Manifest], bool]
) -> Package:
    identifier, release = package_id(snapshot), lockfile.release(snapshot)
    entry, source = lockfile.packages[identifier], split_name(identifier)[1]
    resolution, is_optional = table(entry, "resolution"), lockfile.snapshots[snapshot].get("optional") is True
    prefix, version = split_prefix(source)
    is_published = parse_version(version) is not None
    return Package(
        key,
        release.name,
        release.version,
        Origin.REGISTRY if is_published else Origin.OTHER,
        edges,
        address=text_of(resolution, "tarball") or (None if is_published and not prefix else source),
        integrity=text_of(resolution, "integrity") or None,
        fits_machine=not is_optional or fits(entry),
        is_platform_specific=any(key in entry for key in ("os", "cpu", "libc")),
        only_for=frozenset({"optional"} if is_optional else ()),
    )


def installed_set(graph: Graph, scope: Scope, major: int, is_there: Callable[[str], bool]) -> frozenset[str]:
    """Before 12, pnpm goes on below an optional package that it skips, and installs what is not optional itself.

    pnpm 10 may then also skip an optional package that a fit one needs, depending on its order. `is_there` decides.
    """
    packages, starts = graph.packages, graph.starts_of(scope.workspaces)
    found = _below(graph, starts, scope, lambda package: package.fits_machine)
    if major >= 12:
        return frozenset(found)
    skipped = [each.key for key in found for each in _needs(graph, key, scope) if not each.fits_machine]
    shadowed = _below(graph, skipped, scope, lambda _: True) - set(skipped)
    optional = {key for key in shadowed if packages[key].only_for}
    missed = {key for key in optional & found if not is_there(key)} if major < 11 else set()
    return frozenset((found | (shadowed - optional)) - missed)


def _needs(graph: Graph, key: str, scope: Scope) -> Iterator[Package]:
    """A workspace only links to the ones that it depends on: their own dependencies come if they are in the scope."""
    package = graph.packages[key]
    for edge in package.edges:
        if edge.target is not None and not (scope.omit and edge.kind.groups & scope.omit - {"peer"}):
            target = graph.packages[edge.target]
            if not (package.origin is Origin.WORKSPACE and target.is_local):
                yield target


def _below(graph: Graph, starts: list[str], scope: Scope, admits: Callable[[Package], bool]) -> set[str]:
    found, pending = set(starts), list(starts)
    while pending:
        fresh = {each.key for each in _needs(graph, pending.pop(), scope) if each.key not in found and admits(each)}
        found |= fresh
        pending += fresh
    return found


def with_every_variant(graph: Graph) -> Graph:
    """A workspace's range holds a package under every set of peers, though it depends on one of them."""
    variants: dict[Release, list[str]] = {}
    for key, package in graph.packages.items():
        if not package.is_local:
            variants.setdefault(package.release, []).append(key)
    packages = dict(graph.packages)
    for folder in graph.starts:
        own = (edge for edge in packages[folder].edges if edge.target)
        others = [e._replace(target=key) for e in own for key in variants.get(packages[str(e.target)].release, ())]
        packages[folder] = replace(packages[folder], edges=tuple(dict.fromkeys([*packages[folder].edges, *others])))
    return Graph(packages, graph.starts)
