"""Lockfile entries for a planned tree."""

from bisect import insort
from collections.abc import Mapping

from safefix.ecosystems.node.project.extensions import APPLIED
from safefix.ecosystems.node.project.manifest import (
    SECTIONS,
    Manifest,
    bundled_names,
    has_install_script,
    integrity_of,
    programs,
    strings,
    table,
    text_of,
)
from safefix.ecosystems.node.search.by_path.draft import TreeNode
from safefix.ecosystems.node.search.catalog import Catalog
from safefix.ecosystems.node.tree.paths import name_in, split_slot
from safefix.managers.npm.lockfile.parse import FLAGS, Entries, Entry, collated
from safefix.model.graph import Graph, Origin
from safefix.model.project import Release

_TOO_FEW_TO_TELL = 50
_COPIED = (
    *("dependencies", "optionalDependencies", "peerDependencies", "peerDependenciesMeta", "acceptDependencies"),
    *("engines", "os", "cpu", "libc", "funding", "license", "deprecated", APPLIED),
)


def entry_from(manifest: Manifest) -> Entry:
    """What npm records of a published manifest, apart from the archive and the flags."""
    entry: Entry = {key: manifest[key] for key in _COPIED if manifest.get(key)}
    if isinstance(entry.get("license"), dict):
        entry["license"] = entry["license"].get("type", entry["license"])
    if isinstance(entry.get("funding"), str):
        entry["funding"] = {"url": entry["funding"]}
    required = {
        n: spec for n, spec in table(entry, "dependencies").items() if n not in table(entry, "optionalDependencies")
    }
    derived = {
        "dependencies": required,
        "bin": programs(manifest),
        "bundleDependencies": bundled_names(manifest),
        "hasInstallScript": has_install_script(manifest),
        "hasShrinkwrap": bool(manifest.get("_hasShrinkwrap")),
    }
    return {key: value for key, value in (entry | derived).items() if value}


def completed(catalog: Catalog, entries: Entries, graph: Graph) -> Entries:
    """Version 1 entries with what that format leaves out. npm would fetch every package's whole history for this."""

    def complete(path: str, entry: Entry) -> Entry:
        package = graph.packages.get(path)
        is_published = package is not None and package.origin is Origin.REGISTRY and not package.bundled_in
        manifest = catalog.complete_manifest(package.release) if package and is_published else None
        return (
            {key: value for key, value in entry.items() if key != "dependencies"} | entry_from(manifest)
            if manifest
            else entry
        )

    return catalog.settle(lambda: {path: complete(path, entry) for path, entry in entries.items()})


def entries_for(catalog: Catalog, nodes: Mapping[str, TreeNode], old: Entries) -> dict[str, Entry]:
    licenses = {name_in(path): entry["license"] for path, entry in old.items() if "license" in entry}
    # Older versions of npm record none but the workspaces' own.
    has_licenses = len(old) < _TOO_FEW_TO_TELL or any("license" in old[path] for path in old if split_slot(path))

    def entry(path: str, node: TreeNode) -> Entry:
        if not node.is_new:
            return old.get(path, {})
        release = node.pick.release
        if node.pick.key is not None:
            own = {key: value for key, value in old[node.pick.key].items() if key not in (*FLAGS, "name")}
        elif node.is_sealed:
            own = {"version": release.version, "inBundle": True} | entry_from(_bundled_manifest(catalog, nodes, path))
        else:
            manifest = catalog.manifest(release) or {}
            # The complete manifest costs a request, and adds only `license` and `libc`.
            if has_licenses or "linux" in strings(manifest.get("os")):
                manifest = catalog.complete_manifest(release) or {}
            own = _published_entry(release, manifest)
            own = own if has_licenses else {key: value for key, value in own.items() if key != "license"}
            # From a registry that serves only abbreviated metadata, the last known licence is better than none.
            own = ({"license": licenses[release.name]} if release.name in licenses else {}) | own
        return own if release.name == name_in(path) else {"name": release.name} | own

    # A new path is put in among the old, whose order may be another npm's.
    paths = [path for path in old if path in nodes]
    for path in sorted(nodes.keys() - old.keys()):
        insort(paths, path, key=collated)
    return catalog.settle(lambda: {path: entry(path, nodes[path]) for path in paths})


def _published_entry(release: Release, manifest: Manifest) -> Entry:
    archive = {"resolved": text_of(table(manifest, "dist"), "tarball"), "integrity": integrity_of(manifest)}
    return {"version": release.version} | {key: value for key, value in archive.items() if value} | entry_from(manifest)


def _bundled_manifest(catalog: Catalog, nodes: Mapping[str, TreeNode], path: str) -> Manifest:
    owner = path
    while nodes[owner].is_sealed and (parts := split_slot(owner)):
        owner = parts[0]
    return (catalog.bundle(nodes[owner].pick.release) or {}).get(path[len(owner) + 1 :], {})


def with_flags(entries: Entries, flags: Mapping[str, frozenset[str]]) -> dict[str, Entry]:
    """npm takes a lockfile's flags on trust when it has nothing to resolve."""

    def flagged(entry: Entry, own: frozenset[str] | None) -> Entry:
        if own is None or entry.get("link") or own == entry.keys() & FLAGS:
            return entry
        return {key: value for key, value in entry.items() if key not in FLAGS} | dict.fromkeys(sorted(own), True)

    return {path: flagged(entry, flags.get(path)) for path, entry in entries.items()}


def with_needs_of(manifest: Manifest, entry: Entry) -> Entry:
    """A workspace's entry, which holds a copy of what its manifest asks for."""
    needs = {key: table(manifest, key) for key in SECTIONS}
    return {key: value for key, value in (entry | needs).items() if value or key not in needs}
