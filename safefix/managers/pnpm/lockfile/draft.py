"""A lockfile that names the chosen versions. pnpm keeps what a lockfile names, and works out the peers itself."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

from safefix.ecosystems.node.project.catalogs import catalog_of
from safefix.ecosystems.node.project.manifest import Manifest, integrity_of, table, text_of
from safefix.ecosystems.node.search.by_owner.walk import Link, OwnerTree
from safefix.ecosystems.node.search.catalog import Catalog
from safefix.ecosystems.node.search.locked import Pick
from safefix.ecosystems.node.specs import split_name
from safefix.managers.pnpm.declarations import PnpmDeclared
from safefix.managers.pnpm.lockfile.graph import Linker
from safefix.managers.pnpm.lockfile.parse import SECTIONS, Entry, PnpmLockfile, references
from safefix.managers.pnpm.names import package_id, snapshot_of, split_prefix
from safefix.model.graph import EdgeKind, Package
from safefix.model.project import Release

_COPIED = ("engines", "cpu", "os", "libc", "deprecated", "peerDependencies", "peerDependenciesMeta")


class DraftLockfile:
    def __init__(
        self, old: PnpmLockfile, linker: Linker, tree: OwnerTree, catalog: Catalog, prefix_for: Callable[[str], str]
    ) -> None:
        self._old, self._tree, self._catalog, self._prefix_for = old, tree, catalog, prefix_for
        self._snapshots_by_key = {key: snapshot for snapshot, key in linker.keys(old).items()}
        live = {pick.release for pick in tree.live}
        self._replaced = {release: pick for release, pick in tree.successors.items() if release not in live}
        self._new = PnpmLockfile.of(copy.deepcopy(dict(old.document)))

    def lockfile(self, before: PnpmDeclared, after: PnpmDeclared) -> PnpmLockfile:
        """`after` has the pins as they will be."""
        packages, snapshots = dict(self._new.packages), dict(self._new.snapshots)
        in_scope = {pick.release for pick in self._tree.live}
        for snapshot, entry in snapshots.items():
            if (release := self._old.release(snapshot)) in in_scope:
                self._rewire(entry, release, table(packages[package_id(snapshot)], "peerDependencies"))
        required = self._required()
        for pick, predecessor in self._tree.live.items():
            if pick.key is None:
                manifest = self._catalog.complete_manifest(pick.release) or self._catalog.manifest(pick.release) or {}
                packages[self._identifier(pick.release)] = _published(pick.release, manifest)
                snapshots[self._identifier(pick.release)] = self._snapshot(
                    pick.release, manifest, predecessor, pick.release in required
                )
        self._move_direct_dependencies(before, after)
        overrides = {selector: written.spec for selector, written in after.overrides.items()}
        sections: dict[str, Any] = {"importers": self._new.importers, "packages": packages, "snapshots": snapshots}
        sections |= {"overrides": {**table(self._old.document, "overrides"), **overrides}} if overrides else {}
        return pruned(PnpmLockfile.of({**self._new.document, **sections}))

    def _identifier(self, release: Release) -> str:
        prefix = self._prefix_for(release.name)
        return f"{release.name}@{prefix}:{release.version}" if prefix else str(release)

    def _reference(self, alias: str, pick: Pick) -> str:
        snapshot = self._snapshots_by_key[pick.key] if pick.key else self._identifier(pick.release)
        name, rest = split_name(snapshot)
        return rest if name == alias else snapshot

    def _peer_reference(self, alias: str, reference: str) -> str:
        snapshot = snapshot_of(alias, reference)
        successor = self._replaced.get(self._old.release(snapshot)) if snapshot else None
        return self._reference(alias, successor) if successor else reference

    def _rewire(self, entry: Entry, release: Release, peers: Mapping[str, Any]) -> None:
        links = self._tree.links.get(release, {})
        for section in (table(entry, name) for name in SECTIONS):
            for alias, reference in section.items():
                if alias in links:
                    section[alias] = self._reference(alias, links[alias].pick)
                elif alias in peers:
                    section[alias] = self._peer_reference(alias, reference)

    def _required(self) -> set[Release]:
        """The new versions that no optional dependency stands above."""
        snapshots = (self._snapshots_by_key[p.key] for p in self._tree.live if p.key in self._snapshots_by_key)
        pending: list[str | Release] = [*self._old.importers]
        pending += (self._old.release(each) for each in snapshots if not self._old.snapshots[each].get("optional"))
        found: set[Release] = set()
        while pending:
            links = self._tree.links.get(pending.pop(), {}).values()
            fresh = {link.pick.release for link in links if link.kind is not EdgeKind.OPTIONAL} - found
            found |= fresh
            pending += fresh
        return found

    def _snapshot(self, release: Release, manifest: Manifest, predecessor: Package | None, is_required: bool) -> Entry:
        found = [(a, self._reference(a, link.pick), link.kind) for a, link in self._tree.links[release].items()]
        was = self._old.snapshots.get(self._snapshots_by_key.get(predecessor.key, ""), {}) if predecessor else {}
        peers = table(manifest, "peerDependencies")
        found += [(a, self._peer_reference(a, reference), kind) for a, reference, kind in references(was) if a in peers]
        entry: Entry = {} if is_required else {"optional": True}
        for alias, reference, kind in found:
            entry.setdefault("optionalDependencies" if kind is EdgeKind.OPTIONAL else "dependencies", {})[alias] = (
                reference
            )
        return entry

    def _move_direct_dependencies(self, before: PnpmDeclared, after: PnpmDeclared) -> None:
        """A catalog has one version for all the workspaces that use it."""
        links: dict[object, Link] = {
            before.ranges[folder, alias]: link
            for folder in before.manifests
            for alias, link in self._tree.links.get(folder, {}).items()
            if (folder, alias) in before.ranges
        }
        for (folder, alias), written in before.ranges.items():
            importer = self._new.importers.get(folder, {})
            locked = next((table(importer[s], alias) for s in SECTIONS if alias in table(importer, s)), {})
            if not locked or written not in links:
                continue
            spec, catalog = after.ranges[folder, alias].spec, catalog_of(text_of(locked, "specifier"))
            rule = after.rules.follow(alias, spec)[1]
            locked["version"] = self._reference(alias, links[written].pick)
            if catalog:
                entry = table(table(table(self._new.document, "catalogs"), catalog), alias)
                release = links[written].pick.release
                # pnpm 12 writes a registry's prefix here, and pnpm 11 does not.
                has_prefix = split_prefix(text_of(entry, "version"))[0]
                version = split_name(self._identifier(release))[1] if has_prefix else release.version
                entry |= {"specifier": spec, "version": version}
            else:
                locked["specifier"] = rule.value if rule else spec


def is_usual_address(release: Release, address: str) -> bool:
    return address.replace("%2f", "/").endswith(
        f"/{release.name}/-/{release.name.rpartition('/')[2]}-{release.version}.tgz"
    )


def _published(release: Release, manifest: Manifest) -> Entry:
    """Later versions of pnpm take these from the lockfile, not from the registry."""
    address, integrity = text_of(table(manifest, "dist"), "tarball"), integrity_of(manifest)
    resolution = {"integrity": integrity} if integrity else {}
    resolution |= {} if integrity and (not address or is_usual_address(release, address)) else {"tarball": address}
    entry: Entry = {"resolution": resolution, **{key: manifest[key] for key in _COPIED if manifest.get(key)}}
    if bundled := manifest.get("bundleDependencies") or manifest.get("bundledDependencies"):
        entry["bundledDependencies"] = bundled
    return entry | ({"hasBin": True} if manifest.get("bin") else {})


def pruned(lockfile: PnpmLockfile) -> PnpmLockfile:
    """Without what no workspace needs: pnpm prefers any version that a lockfile has."""
    kept: dict[str, Entry] = {}
    pending = list(lockfile.importers.values())
    while pending:
        for alias, reference, _ in references(pending.pop()):
            if (snapshot := snapshot_of(alias, reference)) and snapshot not in kept:
                kept[snapshot] = lockfile.snapshots[snapshot]
                pending.append(kept[snapshot])
    packages = {identifier: lockfile.packages[identifier] for identifier in map(package_id, kept)}
    return PnpmLockfile.of({**lockfile.document, "packages": packages, "snapshots": kept})


def with_importers_of(new: PnpmLockfile, old: PnpmLockfile, folders: frozenset[str]) -> PnpmLockfile:
    """Takes back whatever a command did for some workspaces alone."""
    importers = {**new.importers, **{folder: old.importers[folder] for folder in folders if folder in old.importers}}
    everything = {"packages": {**old.packages, **new.packages}, "snapshots": {**old.snapshots, **new.snapshots}}
    others = {folder: entry for folder, entry in importers.items() if folder not in folders}
    needed = pruned(PnpmLockfile.of({"importers": others, **everything}))
    snapshots = {**new.snapshots, **old.snapshots, **needed.snapshots}
    return pruned(PnpmLockfile.of({**new.document, **everything, "importers": importers, "snapshots": snapshots}))
