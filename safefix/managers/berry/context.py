"""One project with its settings and its machine: what the manager's parts share."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

from safefix.ecosystems.node.project.context import NodeContext
from safefix.ecosystems.node.project.manifest import Manifest, strings, table, text_of
from safefix.ecosystems.node.tree.hoisted import Copies, by_key
from safefix.managers.berry.commands.program import BerryProgram
from safefix.managers.berry.declarations import OTHER_PLACES, BerryDeclared
from safefix.managers.berry.lockfile.graph import build_graph
from safefix.managers.berry.lockfile.parse import BerryLockfile, LockEntry
from safefix.managers.berry.settings import YARNRC, BerrySettings
from safefix.managers.berry.tree.cache import zips_of
from safefix.managers.berry.tree.state import InstallState, read_modules_state, read_pnp_state
from safefix.managers.yarn.kind import LOCKFILE
from safefix.model.graph import Graph
from safefix.model.project import ROOT, Files, Project, Release, Scope

if TYPE_CHECKING:
    from safefix.ecosystems.node.registry.client import Registry


class BerryContext(NodeContext[BerryLockfile, BerryDeclared]):
    lockfile_name = LOCKFILE

    def __init__(self, project: Project, environ: Mapping[str, str]) -> None:
        self.yarnrc = BerrySettings(project.root, environ)
        super().__init__(project, self.yarnrc.npmrc, BerryLockfile.parse, OTHER_PLACES)
        self.cache, self.program = self.yarnrc.global_cache, BerryProgram(self.yarnrc)
        self.is_pnp = (self.yarnrc.get("nodeLinker") or "pnp") == "pnp"
        self.extensions = table({"own": self.yarnrc.get("packageExtensions")}, "own")
        self._owners: dict[str, list[str]] = {}

    def _more_files(self, files: Files) -> list[str]:
        patches = (path for _, paths in BerryDeclared(files, self.project.folders).patches() for path in paths)
        return (
            [YARNRC, *filter(self.is_inside, patches)]
            if YARNRC in files or not (self.root / YARNRC).is_file()
            else [YARNRC]
        )

    def _read_declared(self, files: Files) -> BerryDeclared:
        return BerryDeclared(files, self.project.folders)

    def _build_graph(self, files: Files) -> Graph:
        declared, lockfile = self.declared(files), self.lockfile(files)
        return build_graph(self.project, declared, lockfile, self.extensions, self._fits, self._owners_of)

    def _fits(self, manifest: Manifest) -> bool:
        supported = table({"own": self.yarnrc.get("supportedArchitectures")}, "own") if manifest else {}
        choices = [
            [(key, None if each == "current" else each) for each in strings(supported[key])] for key in supported
        ]
        machines = (replace(self.machine, pretended=dict(each)) for each in product(*filter(None, choices)))
        return (
            any(machine.fits_platform(manifest) for machine in machines)
            if supported
            else self.machine.fits_platform(manifest)
        )

    def _owners_of(self, descriptor: str, release: Release) -> list[str]:
        """An installed workspace, if the package is installed or new. If not, the absent ones."""
        if descriptor not in self._owners:
            state, was_locked = self._state_at_start, descriptor in self.lockfile(self.files_at_start).by_descriptor
            absent = sorted(self.project.folders - state.workspaces)
            is_absent = was_locked and state.workspaces and release not in state.releases.values()
            self._owners[descriptor] = absent if is_absent else sorted(state.workspaces - {ROOT})[:1] or [ROOT]
        return self._owners[descriptor]

    def _default_registry(self) -> str:
        return self.program.default_registry()

    @cached_property
    def registry(self) -> "Registry":
        registry = super().registry
        self.settings.layers += list(self.yarnrc.credentials(registry))
        return registry

    def read_state(self) -> InstallState:
        return read_pnp_state(self.project) if self.is_pnp else read_modules_state(self.project)

    @cached_property
    def _state_at_start(self) -> InstallState:
        return self.read_state()

    def copies(self, graph: Graph) -> Copies:
        if not self.is_pnp:
            return super().copies(graph)
        found = by_key(graph, self.read_state().releases).items()
        return {key: paths for key, paths in found if key not in graph.packages or graph.packages[key].fits_machine}

    def select(self, graph: Graph, scope: Scope) -> frozenset[str]:
        return self.needed(graph, scope, to_fetch=self.is_pnp)

    def needed(self, graph: Graph, scope: Scope, *, to_fetch: bool) -> frozenset[str]:
        """Yarn fetches even what another platform's package depends on, though it puts none of that in `node_modules`.

        A dependency that is also a peer is only a default, for where the dependent provides none.
        """
        entries = self.lockfile(self.files_of(graph)).entries
        visits = [(key, frozenset[str]()) for key in graph.starts_of(scope.workspaces)]
        seen = set(visits)
        for key, provided in visits:
            edges = [e for e in graph.packages[key].edges if e.target and not e.kind.groups & scope.omit]
            offered = {*provided, graph.packages[key].name, *(edge.name for edge in edges)}
            for target in (str(edge.target) for edge in edges if edge.name not in provided):
                peers = table(entries[target].fields, "peerDependencies") if target in entries else {}
                visit = target, frozenset(offered & peers.keys())
                if visit not in seen and (to_fetch or graph.packages[target].fits_machine):
                    seen.add(visit)
                    visits.append(visit)
        return frozenset(key for key, _ in visits if graph.packages[key].fits_machine)

    @property
    def major(self) -> int:
        """Of the Yarn that wrote the lockfile."""
        version = self.lockfile(self.files_at_start).version
        return 4 if version >= 7 else 3 if version >= 5 else 2

    @cached_property
    def own_cache(self) -> Path | None:
        """The project's, which it may commit. Before version 8 of the lockfile, that is the default."""
        is_global = self.yarnrc.is_on("enableGlobalCache", self.lockfile(self.files_at_start).version >= 8)
        return None if is_global else self.yarnrc.path("cacheFolder", self.root / ".yarn/cache")

    def zips(self, entry: LockEntry, *caches: Path) -> Iterator[Path]:
        """In these caches, or else in the project's and the global one."""
        cache_key = text_of(self.lockfile(self.files_at_start).metadata, "cacheKey")
        return zips_of(entry, cache_key, caches or [each for each in (self.own_cache, self.cache) if each])
