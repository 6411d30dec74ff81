"""The `Reader` role for uv."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from safefix.ecosystems.python.project.pyproject import PYPROJECT, table
from safefix.ecosystems.python.tree.environment import SEEDS
from safefix.ecosystems.python.tree.outsiders import needed_by_outsiders, requested_by
from safefix.managers.ignore_lists import listed_ignores
from safefix.managers.uv.commands.parse import parse_command
from safefix.managers.uv.context import UvContext
from safefix.managers.uv.exports import out_of_step
from safefix.managers.uv.lockfile.graph import as_uv
from safefix.managers.uv.lockfile.lock_mismatches import check_in_step
from safefix.managers.uv.lockfile.parse import entry_lines
from safefix.managers.uv.tree import disk
from safefix.managers.uv.workspace import LOCKFILE
from safefix.model.graph import Edge, Graph, Package
from safefix.model.project import ROOT, Files, Installed, Scope, without_suffix
from safefix.model.rule import Source
from safefix.model.settings import Ignore
from safefix.system.text import read_bytes


class UvReader:
    def __init__(self, context: UvContext) -> None:
        self._context, self.project = context, context.project

    @property
    def tree(self) -> Path:
        return self._context.config.environment

    @property
    def cache(self) -> Path:
        return self._context.config.cache

    def read_files(self) -> Files:
        return self._context.read_files()

    def read_graph(self, files: Files) -> Graph:
        return self._context.read_graph(files)

    def check_in_step(self, files: Files, graph: Graph) -> None:
        check_in_step(self._context, files)

    def read_installed(self, graph: Graph) -> Installed | None:
        environment = self._context.environment
        if environment is None:
            return None
        distributions, entries = environment.distributions(), as_uv(graph).lockfile.by_name
        unsupported = environment.why_unsupported(entries)
        if not unsupported and all(each.name in SEEDS and each.name not in entries for each in distributions):
            return None
        usual = parse_command(("uv", "sync"), ROOT, self.project, self._context.own_manifests, None).scope.workspaces
        # Under a root that is no project a plain sync takes every member, which says nothing about any one of them.
        found = disk.read_installed(as_uv(graph), distributions, {f for f in usual if without_suffix(f) == ROOT})
        if unsupported and entries.keys().isdisjoint(each.name for each in distributions):
            found = replace(found, scope=Scope(self.project.folders))
        needed = needed_by_outsiders(environment, distributions, entries)
        kept = frozenset(key for key, release in found.packages.items() if release.name in needed)
        return replace(found, unsupported=unsupported, kept=kept)

    def unaudited(self, files: Files, graph: Graph, installed: Installed | None) -> list[str]:
        config, root = self._context.config, self.project.root
        active = (root / config.environ.get("VIRTUAL_ENV", config.environment)).resolve()
        notes = list(out_of_step(files, as_uv(graph).lockfile))
        if active != config.environment.resolve() and root.resolve() in active.parents:
            name = active.relative_to(root.resolve()).as_posix()
            notes += [f"The active environment, {name}, is neither audited nor fixed. Set UV_PROJECT_ENVIRONMENT to it"]
        return notes

    def select(self, graph: Graph, scope: Scope) -> frozenset[str]:
        return as_uv(graph).select(scope)

    def unmet(self, files: Files, graph: Graph) -> list[tuple[Package, Edge]]:
        """uv.lock holds no ranges but the members' own, and cannot be read if it names a package that it lacks."""
        return []

    def requested(self, files: Files, package: Package, edge: Edge) -> str | None:
        return requested_by(self._context.environment, package, edge.name)

    def paths_of(self, graph: Graph, keys: Iterable[str]) -> list[Path]:
        environment = self._context.environment
        if environment is None:
            return []
        found = disk.by_key(as_uv(graph), environment.distributions())
        return [path for key in keys if key in found for path in environment.files_of(found[key])]

    def locate(self, files: Files, keys: Collection[str]) -> Mapping[str, Source]:
        if not keys:
            return {}
        graph = self._context.read_graph(files)
        lines = entry_lines(files[LOCKFILE], graph.lockfile)
        return {key: Source(LOCKFILE, lines.get(graph.entries[key], 1) if key in graph.entries else 1) for key in keys}

    def ignores(self, files: Files) -> Iterable[Ignore]:
        config = self._context.config
        for layer in (each for each in config.layers if table(each.values, "audit")):
            name, under = config.label(layer.file), ("tool", "uv") if layer.file.name == PYPROJECT else ()
            for key in ("ignore", "ignore-until-fixed") if layer.file.suffix == ".toml" else ():
                listed = listed_ignores(name, read_bytes(layer.file, name), (*under, "audit", key))
                yield from (replace(each, until_fixed=key != "ignore") for each in listed)

    def patched(self) -> Mapping[str, Source]:
        """uv has no patches."""
        return {}
