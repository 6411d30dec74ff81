"""The `Reader` role for pip."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from safefix.ecosystems.python.tree.environment import SEEDS, Distribution
from safefix.ecosystems.python.tree.outsiders import needed_by_outsiders, requested_by
from safefix.ecosystems.python.versions import allows, version_key
from safefix.managers.pip.context import PipContext
from safefix.managers.pip.graph import as_pip
from safefix.model.errors import InputError
from safefix.model.graph import Edge, Graph, Package
from safefix.model.project import Files, Installed, Release, Scope
from safefix.model.rule import Source
from safefix.model.settings import Ignore
from safefix.model.units import listed
from safefix.system.disk import stored_path
from safefix.system.scratch import temp_root


def by_key(graph: Graph, distributions: Iterable[Distribution]) -> dict[str, Distribution]:
    """A pin can be spelled otherwise than its package's version, as `3.2` is for `3.2.0+cpu`."""
    lines = {key: line for own in as_pip(graph).pins.values() for key, line in own.items()}
    by_name: dict[str, list[str]] = {}
    for key, line in lines.items():
        by_name.setdefault(line.name, []).append(key)

    def key_of(found: Distribution) -> str:
        keys = (
            key
            for key in by_name.get(found.name, ())
            if allows(lines[key].requirement.specifier, version_key(found.version))
        )
        return next(keys, f"{found.name}@{found.version}")

    return {key_of(each): each for each in distributions}


class PipReader:
    def __init__(self, context: PipContext) -> None:
        self._context, self.project = context, context.project

    @property
    def tree(self) -> Path:
        """Which one it is depends on the files. If they cannot be read, reading them reports that."""
        try:
            return self._context.folder
        except InputError:
            return self.project.root / ".venv"

    @property
    def cache(self) -> Path:
        """safefix downloads into its scratch folder, and uses no cache of pip's."""
        return temp_root()

    def read_files(self) -> Files:
        return self._context.read_files()

    def read_graph(self, files: Files) -> Graph:
        return self._context.read_graph(files)

    def read_installed(self, graph: Graph) -> Installed | None:
        held, at_start = self._context.held, self._context.at_start
        if held.environment is None:
            return None
        environment, distributions = held.environment, held.environment.distributions()
        if not held.files and distributions == list(held.by_name.values()):
            return None
        found, scope = by_key(graph, distributions), Scope(frozenset(held.files))
        packages = {
            key: graph.packages[key].release if key in graph.packages else Release(e.name, e.version)
            for key, e in found.items()
        }
        wanted = {graph.packages[key].name: key for key in self.select(graph, scope)}
        strays = frozenset(key for key, each in found.items() if wanted.get(each.name, key) != key)
        pinned = {
            line.name
            for path in held.files
            for line in at_start.parsed[path].lines
            if line.pin and not line.was_installed
        }
        needed = needed_by_outsiders(environment, distributions, wanted) | (
            {each.name for each in distributions} - pinned
        )
        kept = frozenset(key for key, each in found.items() if each.name in needed)
        return Installed(scope, packages, scope.workspaces, strays, environment.why_unsupported(wanted), kept)

    def check_in_step(self, files: Files, graph: Graph) -> None:
        """A compiled file is what pip installs, whatever its source has come to say."""

    def unmet(self, files: Files, graph: Graph) -> list[tuple[Package, Edge]]:
        """The files hold no package's ranges. The install checks those, from the disk."""
        return []

    def requested(self, files: Files, package: Package, edge: Edge) -> str | None:
        return requested_by(self._context.held.environment, package, edge.name)

    def select(self, graph: Graph, scope: Scope) -> frozenset[str]:
        return as_pip(graph).select(scope)

    def paths_of(self, graph: Graph, keys: Iterable[str]) -> list[Path]:
        environment = self._context.held.environment
        found = by_key(graph, environment.distributions()) if environment else {}
        return [path for key in keys if environment and key in found for path in environment.files_of(found[key])]

    def locate(self, files: Files, keys: Collection[str]) -> Mapping[str, Source]:
        graph = self._context.read_graph(files)
        lines = {key: graph.line_of(key) for key in keys}
        return {key: Source(line.file, line.start + 1) for key, line in lines.items() if line}

    def unaudited(self, files: Files, graph: Graph, installed: Installed | None) -> list[str]:
        held, requirements, notes = self._context.held, as_pip(graph).requirements, []
        if held.environment and not held.files and held.by_name.keys() - set(SEEDS):
            name = stored_path(self.project.root, held.environment.folder)
            notes.append(
                f"No requirements file is installed in {name}, so that environment is neither audited nor fixed"
            )
        if held.passed_over:
            notes.append(
                f"The active environment, {held.passed_over}, has other versions than the pins. It is taken to be "
                "another project's, and is neither audited nor fixed"
            )
        by_hand = [
            path
            for path in requirements.subtrees
            if as_pip(graph).pins[path] and not requirements.parsed[path].is_complete
        ]
        if by_hand and not held.files:
            notes.append(
                f"With no environment, only what {listed(by_hand)} lists is audited, and not what that depends on"
            )
        return notes

    def patched(self) -> Mapping[str, Source]:
        return {}

    def ignores(self, files: Files) -> Iterable[Ignore]:
        return ()
