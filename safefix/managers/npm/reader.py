"""The `Reader` role for npm."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from safefix.ecosystems.node.project.manifest import dependencies, installed_range, manifest_path, section_of, text_of
from safefix.ecosystems.node.project.patches import declared_patches, find_patches
from safefix.ecosystems.node.specs import parse_spec
from safefix.ecosystems.node.tree.paths import MODULES, name_in, path_of
from safefix.managers.npm import tree
from safefix.managers.npm.context import NpmContext
from safefix.managers.npm.lockfile.lines import entry_lines
from safefix.managers.npm.lockfile.parse import is_outside
from safefix.model.errors import InputError
from safefix.model.graph import Edge, EdgeKind, Graph, Package
from safefix.model.project import ROOT, Files, Installed, Scope
from safefix.model.rule import Source
from safefix.model.settings import Ignore
from safefix.system.formats import cite

_BRING_IN_STEP = "Run 'npm install --package-lock-only' to bring it in step"


class NpmReader:
    def __init__(self, context: NpmContext) -> None:
        self._context, self.project = context, context.project

    @property
    def tree(self) -> Path:
        return self.project.root / MODULES

    @property
    def cache(self) -> Path:
        return self._context.cache

    def read_files(self) -> Files:
        return self._context.read_files()

    def read_graph(self, files: Files) -> Graph:
        return self._context.read_graph(files)

    def check_in_step(self, files: Files, graph: Graph) -> None:
        overrides = self._context.declared(files).rules
        entries = self._context.lockfile(files).entries
        out_of_step = f"{self.project.lockfile} is out of step with"
        for folder, start in graph.starts.items():
            file = manifest_path(folder)
            if start not in graph.packages or (
                folder != ROOT and graph.packages[start].edges[:1] and graph.packages[start].edges[0].target != folder
            ):
                raise InputError(f"{out_of_step} {file}: it does not have that workspace. {_BRING_IN_STEP}")
            # Where the lockfile was made for this very range, a mismatch is npm's own doing, and npm mends it.
            locked_for = {name: spec for name, spec, _ in dependencies(entries.get(path_of(folder), {}), with_dev=True)}
            for edge in (edge for edge in graph.packages[folder].edges if locked_for.get(edge.name) != edge.spec):
                rule = overrides.follow(edge.name, edge.spec)[1]
                if problem := _unmet(graph, edge, [edge.spec, rule.value] if rule else [edge.spec]):
                    source = cite(files, file, (section_of(edge.kind), edge.name))
                    raise InputError(f"{out_of_step} {source}: {edge.name}@{edge.spec} {problem}. {_BRING_IN_STEP}")

    def unmet(self, files: Files, graph: Graph) -> list[tuple[Package, Edge]]:
        return self._context.unmet(files, graph)

    def read_installed(self, graph: Graph) -> Installed | None:
        return tree.read_installed(self.project.root, graph, self.select)

    def select(self, graph: Graph, scope: Scope) -> frozenset[str]:
        return self._context.select(graph, scope)

    def requested(self, files: Files, package: Package, edge: Edge) -> str | None:
        """Version 1 records an override's version in place of the range."""
        if self._context.lockfile(files).version > 1:
            return edge.spec
        return installed_range(self.project.root / package.key, package.release, edge.name)

    def paths_of(self, graph: Graph, keys: Iterable[str]) -> list[Path]:
        return [self.project.root / key for key in keys]

    def locate(self, files: Files, keys: Collection[str]) -> Mapping[str, Source]:
        name = self._context.lockfile_name
        lines = entry_lines(files[name], self._context.lockfile(files)) if keys else {}
        return {key: Source(name, lines.get(key, 1)) for key in keys}

    def unaudited(self, files: Files, graph: Graph, installed: Installed | None) -> list[str]:
        folders = (path_of(key) for key, package in graph.packages.items() if package.is_local and is_outside(key))
        return [
            f"{folder} lies outside the project, and its own packages are not audited. Run safefix there too"
            for folder in sorted(set(folders))
            if (self.project.root / folder / MODULES).is_dir()
        ]

    def ignores(self, files: Files) -> Iterable[Ignore]:
        """npm has no such list."""
        return ()

    def patched(self) -> Mapping[str, Source]:
        root, name = self.project.root, self._context.lockfile_name
        patches = [*find_patches(root, self.project.folders), *declared_patches(root)]
        # What .npm-extension makes of a new version is unknown, since safefix does not run it.
        entries = self._context.lockfile(self.read_files()).entries
        reshaped = (text_of(e, "name") or name_in(path) for path, e in entries.items() if "npmExtensionApplied" in e)
        return dict.fromkeys(reshaped, Source(name, 1)) | {patch.name: patch.source for patch in patches}


def _unmet(graph: Graph, edge: Edge, specs: list[str]) -> str | None:
    target = graph.packages.get(edge.target or "")
    if edge.kind in (EdgeKind.PEER, EdgeKind.OPTIONAL_PEER) or (target is None and edge.kind is EdgeKind.OPTIONAL):
        return None
    if target is None:
        return "is not locked"
    accepted = target.is_local or any(
        parse_spec(edge.name, spec).accepts(target.name, target.version) for spec in specs
    )
    return None if accepted else f"is locked at {target.version}"
