"""One Yarn project with its settings and its machine: what the manager's parts share."""

from collections.abc import Collection, Mapping
from functools import cached_property

from safefix.ecosystems.node.machine import NodeMachine
from safefix.ecosystems.node.project.context import NodeContext
from safefix.ecosystems.node.project.manifest import (
    Manifest,
    manifest_path,
    parse_manifest,
    read_installed_manifest,
)
from safefix.ecosystems.node.tree.folders import hoisted_releases
from safefix.managers.yarn.cache import any_cached_copy
from safefix.managers.yarn.commands.program import YarnProgram
from safefix.managers.yarn.declarations import OTHER_PLACES, YarnDeclared
from safefix.managers.yarn.kind import LOCKFILE
from safefix.managers.yarn.lockfile.graph import build_graph, platform_in_name
from safefix.managers.yarn.lockfile.parse import LockEntry, YarnLockfile
from safefix.managers.yarn.settings import cache_folder, load_yarn_settings, unsupported_setting
from safefix.model.graph import Graph, Package
from safefix.model.project import ROOT, Files, KeyPath, Project, Release, Scope
from safefix.system.parallel import in_parallel


class YarnContext(NodeContext[YarnLockfile, YarnDeclared]):
    lockfile_name = LOCKFILE

    def __init__(self, project: Project, environ: Mapping[str, str]) -> None:
        super().__init__(project, load_yarn_settings(project.root, environ), YarnLockfile.parse, OTHER_PLACES)
        self.program, self.cache = YarnProgram(environ), cache_folder(self.settings)
        manifest = parse_manifest(self.read(manifest_path(ROOT)), manifest_path(ROOT))
        self.cannot_install = unsupported_setting(self.settings, manifest)
        self._manifests: dict[Release, Manifest] = {}

    @cached_property
    def machine(self) -> NodeMachine:
        return NodeMachine(self.program.environ, tools={"yarn": self.program.found_version})

    def _default_registry(self) -> str:
        return self.program.ask("config", "get", "registry")

    def _more_files(self, files: Files) -> list[str]:
        linked = YarnDeclared(files, self.project, {}).with_links(self.project.folders)
        return [".npmrc", ".yarnrc", *map(manifest_path, linked)]

    def _read_declared(self, files: Files) -> YarnDeclared:
        return YarnDeclared(files, self.project, self._parents_under_paths)

    @cached_property
    def _parents_under_paths(self) -> Mapping[KeyPath, set[str]]:
        files = self.files_at_start
        return YarnDeclared(files, self.project, {}).parents_under_paths(self.lockfile(files))

    def _build_graph(self, files: Files) -> Graph:
        return build_graph(self.project, self.lockfile(files), self.declared(files), self._fit)

    def entry_for(self, package: Package) -> LockEntry | None:
        """From any lockfile read so far."""
        entries = (self.lockfile(files).by_release.get(package.release) for _, files in list(self._sources))
        return next(filter(None, entries), None)

    def select(self, graph: Graph, scope: Scope) -> frozenset[str]:
        """Yarn 1 always installs the root."""
        return super().select(graph, Scope(scope.workspaces | {ROOT}, scope.omit))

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
        locked = self.lockfile(self.files_at_start).by_release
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
