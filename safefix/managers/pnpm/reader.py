"""The `Reader` role for pnpm."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from safefix.ecosystems.node.project.manifest import installed_range, table
from safefix.ecosystems.node.project.patches import find_patches
from safefix.ecosystems.node.project.unmet import unmet_edges
from safefix.ecosystems.node.tree.paths import MODULES
from safefix.managers.ignore_lists import listed_ignores
from safefix.managers.pnpm.context import PnpmContext
from safefix.managers.pnpm.lockfile.blocks import snapshot_lines
from safefix.managers.pnpm.lockfile.lock_mismatches import mismatches, workspace_mismatches
from safefix.managers.pnpm.lockfile.parse import REWRITE
from safefix.managers.pnpm.names import LOCKFILE, WORKSPACE_FILE
from safefix.managers.pnpm.tree import disk
from safefix.model.errors import InputError
from safefix.model.graph import Edge, Graph, Package
from safefix.model.project import Files, Installed, Scope
from safefix.model.rule import Source
from safefix.model.settings import Ignore
from safefix.model.units import listed
from safefix.system.text import decode


class PnpmReader:
    def __init__(self, context: PnpmContext) -> None:
        self._context, self.project = context, context.project

    @property
    def tree(self) -> Path:
        return self.project.root / MODULES

    @property
    def cache(self) -> Path:
        return self._context.store

    def read_files(self) -> Files:
        return self._context.read_files()

    def read_graph(self, files: Files) -> Graph:
        return self._context.read_graph(files)

    def check_in_step(self, files: Files, graph: Graph) -> None:
        context = self._context
        lockfile, declared = context.lockfile(files), context.declared(files)
        absent = {folder for name, folder in context.lockfiles.items() if name not in files}
        # Such a lockfile is only audited, and its overrides may stand in files that safefix does not read.
        for_audit = workspace_mismatches(lockfile, declared, sorted(self.project.folders - absent))
        for problem in for_audit if context.cannot_plan else mismatches(lockfile, declared):
            raise InputError(f"{LOCKFILE} is out of step with {problem}. {REWRITE}")

    def read_installed(self, graph: Graph) -> Installed | None:
        return disk.read_installed(self._context, graph)

    def unmet(self, files: Files, graph: Graph) -> list[tuple[Package, Edge]]:
        """An edge without a target is a link to a folder that is no workspace."""
        return list(unmet_edges(graph, self._context.declared(files).rules, lambda *_: True))

    def select(self, graph: Graph, scope: Scope) -> frozenset[str]:
        return self._context.select(graph, scope)

    def requested(self, files: Files, package: Package, edge: Edge) -> str | None:
        return edge.spec or installed_range(self._context.folder_of(package), package.release, edge.name)

    def paths_of(self, graph: Graph, keys: Iterable[str]) -> list[Path]:
        places = disk.places(self._context, graph)
        return [self.project.root / path for key in keys for path in places.get(key, ())]

    def locate(self, files: Files, keys: Collection[str]) -> Mapping[str, Source]:
        if not keys:
            return {}
        lockfile = self._context.lockfile(files)
        lines = {name: snapshot_lines(decode(files[name])) for name in self._context.lockfiles if name in files}
        found = {}
        for snapshot, key in self._context.linker.keys(lockfile).items():
            name, written = lockfile.files.get(snapshot, (LOCKFILE, snapshot))
            found[key] = Source(name, lines[name].get(written, 1))
        return {key: found.get(key) or Source(next(iter(lines)), 1) for key in keys}

    def unaudited(self, files: Files, graph: Graph, installed: Installed | None) -> list[str]:
        lockfile = self._context.lockfile(files)
        present = set(installed.packages.values()) if installed else None
        bundlers = (
            lockfile.release(identifier)
            for identifier, entry in lockfile.packages.items()
            if entry.get("bundledDependencies") and (present is not None or "cpu" not in entry)
        )
        names = sorted({each.name for each in bundlers if present is None or each in present})
        return [f"Packages bundled in {listed(names)} are not in pnpm's lockfile, and are not audited"] if names else []

    def ignores(self, files: Files) -> Iterable[Ignore]:
        declared = self._context.declared(files)
        # `audit.ignore` is the later name of `auditConfig.ignoreGhsas`, and wins over it.
        ghsas = ("audit", "ignore") if "ignore" in table(declared.settings, "audit") else ("auditConfig", "ignoreGhsas")
        for place in (ghsas, ("auditConfig", "ignoreCves")):
            if place[0] in declared.workspace and WORKSPACE_FILE in files:
                yield from listed_ignores(WORKSPACE_FILE, files[WORKSPACE_FILE], place)
            elif place[0] in declared.settings:
                yield from listed_ignores("package.json", files["package.json"], ("pnpm", *place))

    def patched(self) -> Mapping[str, Source]:
        by_tool = find_patches(self.project.root, self.project.folders)
        return {patch.name: patch.source for patch in (*by_tool, *self._context.declared(self.read_files()).patches())}
