"""What pnpm adds to the inspection of packages: its links, and the store's list of each package's files."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from safefix.ecosystems.node.tree.contents import (
    Difference,
    FileFault,
    as_differences,
    compare_with_archive,
)
from safefix.ecosystems.node.tree.folders import slots
from safefix.ecosystems.node.tree.inspection import Inspector
from safefix.ecosystems.node.tree.paths import MODULES
from safefix.managers.pnpm.context import PnpmContext
from safefix.managers.pnpm.install.package_files import PackageFiles
from safefix.managers.pnpm.install.store import StoredFile
from safefix.managers.pnpm.kind import STAGED
from safefix.managers.pnpm.lockfile.graph import split_wire
from safefix.managers.pnpm.tree import disk
from safefix.model.graph import Graph, Package
from safefix.model.report import Damage, Inspection
from safefix.model.units import MB, listed


class PnpmInspector(Inspector):
    def __init__(self, context: PnpmContext, package_files: PackageFiles, graph: Graph, *, fresh: bool) -> None:
        patches = context.declared(context.read_files()).patches()
        super().__init__(context.project, package_files.archives, patches, fresh=fresh)
        self._context, self._package_files, self._graph = context, package_files, graph

    def inspect_keys(self, keys: Collection[str], budget: int) -> Inspection:
        def fetch(packages: list[Package]) -> None:
            files = self._package_files
            files.sizer.fetch([package for package in packages if files.store.contents(package) is None], budget)

        everything, places = (
            [self._graph.packages[key] for key in sorted(keys)],
            disk.places(self._context, self._graph),
        )
        found = self.inspect({p: places.get(p.key, ()) for p in everything if not p.is_local}, fetch)
        wires = (wire for wire in everything if split_wire(wire.key) and not disk.is_wired(self._context, wire.key))
        broken = (Damage(wire.key, wire.name, "the link is missing, or leads elsewhere") for wire in wires)
        return replace(found, damage=(*broken, *found.damage))

    def _is_managers_own(self, package: Package, folder: Path, path: str) -> bool:
        return path.startswith(f"{MODULES}/" if self._context.linker.is_hoisted else f"{MODULES}/.bin/")

    def _problem_beside(self, package: Package) -> str | None:
        if self._context.linker.is_hoisted:
            return None
        if names := disk.miswired(self._root, self._graph, package):
            return f"its link to {listed(names, 3)} is missing, or leads elsewhere"
        staged = (path for path in slots(self._root, f"{package.key}/{MODULES}") if STAGED.fullmatch(path))
        return next((f"{path.rpartition('/')[2]} is left from an install that never finished" for path in staged), None)

    def _differences(self, package: Package, folder: Path) -> list[Difference] | None:
        if archive := self._archives.on_hand(package):
            return compare_with_archive(archive, folder, str(package.release))
        if (contents := self._package_files.store.contents(package)) is None:
            return None
        return as_differences({path: self._fault(file, os.path.join(folder, path)) for path, file in contents.items()})

    def _fault(self, expected: StoredFile, file: str) -> FileFault | None:
        try:
            if os.path.getsize(file) == expected.size and expected.matches(file):
                return None
            with open(file, "rb") as stream:
                found = stream.read(MB)
            original = b""
            if self._package_files.store.status(expected):
                with open(self._package_files.store.place(expected), "rb") as stream:
                    original = stream.read(MB)
        except OSError:
            return FileFault.MISSING
        # pnpm rewrites a program's `#!` line that ends in CRLF.
        if original.startswith(b"#!") and found != original and found.startswith(original.replace(b"\r\n", b"\n", 1)):
            return None
        is_short = os.path.getsize(file) < expected.size or found.endswith(b"\0")
        return (
            FileFault.TRUNCATED
            if is_short and (not original or original.startswith(found.rstrip(b"\0")))
            else FileFault.ALTERED
        )
