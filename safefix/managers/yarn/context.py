"""One Yarn project with its settings and its machine: what the manager's parts share."""

import os
import re
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from safefix.ecosystems.node.machine import NodeMachine
from safefix.ecosystems.node.project.declared import NodeDeclarations
from safefix.ecosystems.node.project.manifest import (
    Manifest,
    manifest_path,
    parse_manifest,
    read_installed_manifest,
    text_of,
)
from safefix.ecosystems.node.tree.folders import hoisted_releases
from safefix.managers.yarn.cache import any_cached_copy
from safefix.managers.yarn.commands.program import YarnProgram
from safefix.managers.yarn.declarations import OTHER_PLACES, YarnDeclared
from safefix.managers.yarn.kind import LOCKFILE
from safefix.managers.yarn.lockfile.graph import build_graph, platform_in_name
from safefix.managers.yarn.lockfile.parse import LockEntry, YarnLockfile
from safefix.managers.yarn.settings import cache_folder, load_yarn_settings, unsupported_setting
from safefix.model.errors import InputError
from safefix.model.graph import Graph, Package
from safefix.model.project import ROOT, Files, KeyPath, Project, Release, Scope
from safefix.system.parallel import in_parallel
from safefix.system.text import decode, read_bytes

if TYPE_CHECKING:
    from safefix.ecosystems.node.registry.client import Registry


class YarnContext:
    def __init__(self, project: Project, environ: Mapping[str, str]) -> None:
        self.project, self.root = project, project.root
        self.program, self.settings = YarnProgram(environ), load_yarn_settings(project.root, environ)
        self.cache = cache_folder(self.settings)
        self.declarations = NodeDeclarations(self.declared, OTHER_PLACES)
        self._manifest = parse_manifest(self._read(manifest_path(ROOT)), manifest_path(ROOT))
        self.cannot_install = unsupported_setting(self.settings, self._manifest)
        self._lockfiles: dict[bytes, YarnLockfile] = {}
        self._declared: dict[tuple[bytes, ...], YarnDeclared] = {}
        self._sources: list[tuple[Graph, Files]] = []
        self._manifests: dict[Release, Manifest] = {}

    @property
    def is_modern(self) -> bool:
        """Yarn 2 and later, which share little but the lockfile's name with Yarn 1."""
        named = re.match(r"yarn@(\d+)", text_of(self._manifest, "packageManager"))
        text = decode(self._read(LOCKFILE)) if self.project.lockfile else ""
        if (named and int(named[1]) > 1) or re.search(r"(?m)^__metadata:", text):
            return True
        return "# yarn lockfile v1" not in text and (self.root / ".yarnrc.yml").is_file()

    @cached_property
    def machine(self) -> NodeMachine:
        return NodeMachine(self.program.environ, tools={"yarn": self.program.found_version})

    @cached_property
    def registry(self) -> "Registry":
        from safefix.ecosystems.node.registry.client import Registry

        return Registry(self.settings, lambda: self.program.ask("config", "get", "registry"))

    def read_files(self) -> Files:
        if self.project.lockfile is None:
            raise InputError(
                f"{self.root}: has no {LOCKFILE}, so there is nothing to audit or to plan from. "
                "Make one with 'yarn install', then run safefix again"
            )
        settings = (name for name in (".npmrc", ".yarnrc") if (self.root / name).is_file())
        names = (LOCKFILE, *(manifest_path(each.folder) for each in self.project.workspaces), *settings)
        files = {name: self._read(name) for name in names}
        while True:
            linked = map(manifest_path, YarnDeclared(files, self.project, {}).with_links(self.project.folders))
            if not (more := [name for name in linked if name not in files and os.path.isfile(self.root / name)]):
                return files
            files |= {name: self._read(name) for name in more}

    def _read(self, name: str) -> bytes:
        return read_bytes(self.root / name, name)

    def lockfile(self, files: Files) -> YarnLockfile:
        if files[LOCKFILE] not in self._lockfiles:
            self._lockfiles[files[LOCKFILE]] = YarnLockfile.parse(files[LOCKFILE])
        return self._lockfiles[files[LOCKFILE]]

    def declared(self, files: Files) -> YarnDeclared:
        contents = tuple(data for name, data in sorted(files.items()) if name != LOCKFILE)
        if contents not in self._declared:
            self._declared[contents] = YarnDeclared(files, self.project, self._parents_under_paths)
        return self._declared[contents]

    @cached_property
    def _files_at_start(self) -> Files:
        return self.read_files()

    @cached_property
    def _parents_under_paths(self) -> Mapping[KeyPath, set[str]]:
        files = self._files_at_start
        return YarnDeclared(files, self.project, {}).parents_under_paths(self.lockfile(files))

    def read_graph(self, files: Files) -> Graph:
        graph = build_graph(self.project, self.lockfile(files), self.declared(files), self._fit)
        self._sources.append((graph, files))
        return graph

    def files_of(self, graph: Graph) -> Files:
        """Those that it was read from. They name what Yarn fetches, which is more than it installs."""
        return next(files for known, files in self._sources if known is graph)

    def entry_for(self, package: Package) -> LockEntry | None:
        """From any lockfile read so far."""
        entries = (lockfile.by_release.get(package.release) for lockfile in list(self._lockfiles.values()))
        return next(filter(None, entries), None)

    def select(self, graph: Graph, scope: Scope) -> frozenset[str]:
        """Yarn 1 always installs the root."""
        starts = graph.starts_of(scope.workspaces | {ROOT})
        return frozenset(graph.walk(starts, lambda edge, to: to.fits_machine and not edge.kind.groups & scope.omit))

    @cached_property
    def _on_disk_at_start(self) -> dict[Release, str]:
        return {release: path for path, release in hoisted_releases(self.root, self.project.folders).items()}

    def local_manifest(self, entry: LockEntry) -> Manifest | None:
        """From the tree or the cache. The lockfile has no peers, platforms or engines."""
        path = self._on_disk_at_start.get(entry.release)
        folder = self.root / path if path else any_cached_copy(self.cache, entry)
        return read_installed_manifest(folder) if folder else None

    def manifests(self, entries: Collection[LockEntry]) -> dict[str, Manifest]:
        """By key, as far as they are known. The registry is asked only about a version that a plan brings in."""
        locked = self.lockfile(self._files_at_start).by_release
        for entry in (each for each in entries if each.release not in self._manifests):
            self._manifests[entry.release] = self.local_manifest(entry) or {}
        new = {e.release for e in entries if e.is_published and not (e.release in locked or self._manifests[e.release])}
        self._manifests |= zip(new, in_parallel(lambda release: self.registry.any_manifest(release), new), strict=True)
        return {str(entry.release): self._manifests[entry.release] for entry in entries}

    def _fit(self, entries: list[LockEntry]) -> set[Release]:
        absent = [entry for entry in entries if entry.release not in self._on_disk_at_start]
        manifests = self.manifests(absent)
        unfit = {each.release for each in absent if not self._fits(each.release, manifests[str(each.release)])}
        return {entry.release for entry in entries} - unfit

    def _fits(self, release: Release, manifest: Manifest) -> bool:
        """With no manifest to go by, Yarn had its reason for leaving the package out of an installed tree."""
        if not manifest and self._on_disk_at_start:
            return False
        manifest = manifest or platform_in_name(release.name)
        # Yarn 1 does not look at `libc`.
        fits_platform = self.machine.fits_platform({**manifest, "libc": None})
        return fits_platform and (self.settings.is_on("ignore-engines") or self.machine.fits_engines(manifest))
