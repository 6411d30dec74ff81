"""One project with its settings and its machine, for a manager whose lockfile is laid out by owner."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Generic, TypeVar

from safefix.ecosystems.node.machine import NodeMachine
from safefix.ecosystems.node.project.declared import Declared, NodeDeclarations
from safefix.ecosystems.node.project.manifest import manifest_path
from safefix.ecosystems.node.project.npmrc import Npmrc
from safefix.ecosystems.node.tree.hoisted import Copies, copies_of
from safefix.model.errors import InputError
from safefix.model.finding import AdvisorySource
from safefix.model.graph import Graph
from safefix.model.project import Files, KeyPath, Project, Scope
from safefix.system.text import read_bytes

if TYPE_CHECKING:
    from safefix.ecosystems.node.registry.client import Registry

Lockfile = TypeVar("Lockfile", covariant=True)
OwnDeclared = TypeVar("OwnDeclared", bound=Declared, covariant=True)


class NodeContext(ABC, Generic[Lockfile, OwnDeclared]):
    """What a manager's roles share. Each state of a file is parsed once."""

    lockfile_name: str
    cache: Path

    def __init__(
        self,
        project: Project,
        settings: Npmrc,
        parse: Callable[[bytes], Lockfile],
        other_places: Mapping[str, Sequence[KeyPath]],
    ) -> None:
        self.project, self.root, self.settings, self._parse = project, project.root, settings, cache(parse)
        self.declarations = NodeDeclarations(self.declared, other_places)
        self._declared: dict[tuple[bytes, ...], OwnDeclared] = {}
        self._sources: list[tuple[Graph, Files]] = []

    @abstractmethod
    def _more_files(self, files: Files) -> Iterable[str]:
        """Those besides the lockfile and the workspaces' manifests that a plan depends on, if they exist."""

    @abstractmethod
    def _read_declared(self, files: Files) -> OwnDeclared: ...

    @abstractmethod
    def _build_graph(self, files: Files) -> Graph: ...

    @abstractmethod
    def _default_registry(self) -> str:
        """Asks the manager."""

    @cached_property
    def machine(self) -> NodeMachine:
        return NodeMachine(self.settings.environ)

    @cached_property
    def registry(self) -> "Registry":
        from safefix.ecosystems.node.registry.client import Registry

        return Registry(self.settings, self._default_registry)

    def advisory_service(self, _settings: object) -> AdvisorySource:
        from safefix.ecosystems.node.registry.advisories import BulkEndpoint

        return BulkEndpoint(self.registry)

    def read(self, name: str) -> bytes:
        return read_bytes(self.root / name, name)

    def is_inside(self, path: str) -> bool:
        """Whether a path that the project's files name stays in its folder, as written and through links."""
        is_plain = ".." not in PureWindowsPath(path).parts and not PureWindowsPath(path).anchor
        return is_plain and (self.root / path).resolve().is_relative_to(self.root.resolve())

    def read_files(self) -> Files:
        if self.project.lockfile is None:
            raise InputError(
                f"{self.root}: has no {self.lockfile_name}, so there is nothing to audit or to plan from. "
                f"Make one with '{self.project.manager} install', then run safefix again"
            )
        names = [self.lockfile_name, *(manifest_path(each.folder) for each in self.project.workspaces)]
        files: dict[str, bytes] = {}
        while names:
            files |= {name: self.read(name) for name in names}
            names = [name for name in self._more_files(files) if name not in files and (self.root / name).is_file()]
        return files

    @cached_property
    def files_at_start(self) -> Files:
        return self.read_files()

    def lockfile(self, files: Files) -> Lockfile:
        return self._parse(files[self.lockfile_name])

    def declared(self, files: Files) -> OwnDeclared:
        contents = tuple(data for name, data in sorted(files.items()) if name != self.lockfile_name)
        if contents not in self._declared:
            self._declared[contents] = self._read_declared(files)
        return self._declared[contents]

    def read_graph(self, files: Files) -> Graph:
        self._sources.append((graph := self._build_graph(files), files))
        return graph

    def files_of(self, graph: Graph) -> Files:
        """Those that it was read from. An undo marks packages in a copy of a graph, which has the same `starts`."""
        return next(files for known, files in self._sources if known.starts is graph.starts)

    def select(self, graph: Graph, scope: Scope) -> frozenset[str]:
        starts = graph.starts_of(scope.workspaces)
        return frozenset(graph.walk(starts, lambda edge, to: to.fits_machine and not edge.kind.groups & scope.omit))

    def copies(self, graph: Graph) -> Copies:
        return copies_of(self.root, graph)
