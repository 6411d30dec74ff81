"""One Bun project with its settings and its machine: what the manager's parts share."""

import posixpath
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from safefix.ecosystems.node.project.context import NodeContext
from safefix.ecosystems.node.project.manifest import manifest_path
from safefix.ecosystems.node.project.npmrc import credentials_for
from safefix.ecosystems.node.tree.folders import linked_releases
from safefix.ecosystems.node.tree.hoisted import Copies, by_key
from safefix.ecosystems.node.tree.paths import MODULES, modules_of, path_of, slot
from safefix.managers.bun.commands.program import BunProgram
from safefix.managers.bun.declarations import OTHER_PLACES, BunDeclared
from safefix.managers.bun.kind import BINARY_LOCKFILE, LOCKFILE
from safefix.managers.bun.lockfile.graph import build_graph
from safefix.managers.bun.lockfile.hoist import hoist, part_of
from safefix.managers.bun.lockfile.parse import BunLockfile
from safefix.managers.bun.settings import cache_folder, load_bun_settings
from safefix.model.errors import UnsupportedError
from safefix.model.graph import Edge, Graph, Package
from safefix.model.project import Files, Project, Scope

if TYPE_CHECKING:
    from safefix.ecosystems.node.registry.client import Registry
    from safefix.ecosystems.node.registry.locked_hosts import LockedHosts

STORE = f"{MODULES}/.bun"
"""Where the isolated linker puts packages."""


class BunContext(NodeContext[BunLockfile, BunDeclared]):
    lockfile_name = LOCKFILE

    def __init__(self, project: Project, environ: Mapping[str, str]) -> None:
        super().__init__(project, load_bun_settings(project.root, environ), BunLockfile.parse, OTHER_PLACES)
        self.program, self.cache = BunProgram(environ), cache_folder(self.settings)

    def read_files(self) -> Files:
        if self.project.lockfile == BINARY_LOCKFILE:
            raise UnsupportedError(
                f"{BINARY_LOCKFILE}: safefix reads only Bun's text lockfile. Convert it with "
                f"'bun install --save-text-lockfile --frozen-lockfile --lockfile-only', delete {BINARY_LOCKFILE}, "
                "and run safefix again"
            )
        return super().read_files()

    def _more_files(self, files: Files) -> list[str]:
        """Bun reads patches and local packages even to check a lockfile."""
        references = (entry.release.version for entry in self.lockfile(files).entries.values())
        folders = (posixpath.normpath(each.removeprefix("file:")) for each in references if each.startswith("file:"))
        patches = BunDeclared(files, self.project.folders, has_parents=False).patch_files.values()
        inside = (path for path in (*patches, *map(manifest_path, folders)) if self.is_inside(path))
        return ["bunfig.toml", ".npmrc", *inside]

    def _read_declared(self, files: Files) -> BunDeclared:
        return BunDeclared(files, self.project.folders, has_parents=self.lockfile(files).version > 1)

    def _build_graph(self, files: Files) -> Graph:
        """Bun locks a version for a bundled package, but installs whichever the archive has. So it is left out."""
        lockfile = self.lockfile(files)
        return build_graph(self.project, self.declared(files), lockfile.target, self.machine, lockfile.bundled)

    def _default_registry(self) -> str:
        return self.program.default_registry()

    @cached_property
    def registry(self) -> "Registry":
        registry = super().registry
        if token := self.settings.text("default-token"):
            self.settings.layers.append(credentials_for(registry.main, token))
        return registry

    @cached_property
    def hosts(self) -> "LockedHosts":
        from safefix.ecosystems.node.registry.locked_hosts import LockedHosts

        entries = self.lockfile(self.files_at_start).entries.values()
        return LockedHosts(self.registry, ((each.release, each.address) for each in entries if each.is_published))

    def select(self, graph: Graph, scope: Scope) -> frozenset[str]:
        """Where a dependent has its own version of a peer, Bun installs no other, whatever the lockfile has."""

        def is_followed(edge: Edge, to: Package) -> bool:
            is_spared = "peer" in edge.kind.groups and to.key in self._absent_at_start
            return to.fits_machine and not edge.kind.groups & scope.omit and not is_spared

        return frozenset(graph.walk(graph.starts_of(scope.workspaces), is_followed))

    @cached_property
    def _absent_at_start(self) -> set[str]:
        graph = self.read_graph(self.files_at_start)
        present = self.copies(graph)
        return {key for key, each in graph.packages.items() if present and not each.is_local} - present.keys()

    def places(self, graph: Graph, scope: Scope) -> Copies:
        """Where Bun puts each package of a hoisted tree."""
        if self.program.path and not self.program.is_at_least("1.4"):
            layout = hoist(graph, scope)
        else:
            rows = self.lockfile(self.files_of(graph)).rows
            whole = {place: rows[place].key for place in sorted(rows, key=len)}
            layout = part_of(whole, graph, scope, self.select(graph, scope))
        places, paths = Copies(), dict[tuple[str, ...], str]({(): ""})
        for place, key in layout.items():
            paths[place] = path_of(key) if key in graph.starts else slot(paths.get(place[:-1], ""), place[-1])
            places.setdefault(key, []).append(paths[place])
        return places

    @cached_property
    def is_isolated(self) -> bool:
        """What is on disk decides. With nothing there, a new project with workspaces gets the isolated linker."""
        if (self.root / STORE).is_dir() or any((self.root / MODULES).glob("[!.]*")):
            return (self.root / STORE).is_dir()
        is_new = bool(self.lockfile(self.files_at_start).document.get("configVersion"))
        default = "isolated" if is_new and len(self.project.workspaces) > 1 else "hoisted"
        return (self.settings.text("linker") or default) == "isolated"

    def copies(self, graph: Graph) -> Copies:
        """In the store, only what links lead to: Bun leaves old versions there."""
        if not self.is_isolated:
            return super().copies(graph)
        return by_key(graph, dict(linked_releases(self.root, map(modules_of, graph.starts), graph.starts)))
