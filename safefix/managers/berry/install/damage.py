"""Compares what is installed with Yarn's zips, and the zips with the lockfile."""

import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from safefix.ecosystems.node.registry.archive_store import ArchiveStore
from safefix.ecosystems.node.tree.contents import Difference, compare_with_zip
from safefix.ecosystems.node.tree.inspection import Inspector
from safefix.managers.berry.context import BerryContext
from safefix.managers.berry.lockfile.parse import BerryLockfile
from safefix.managers.berry.tree.cache import is_sound
from safefix.model.graph import Graph, Package
from safefix.model.report import Damage


class BerryInspector(Inspector):
    def __init__(self, context: BerryContext, store: ArchiveStore, lockfile: BerryLockfile, *, fresh: bool) -> None:
        super().__init__(context.project, store, (), fresh=fresh)
        self._context, self._lockfile = context, lockfile

    def zip_of(self, package: Package) -> Path | None:
        """With any patch in it."""
        entry = self._lockfile.patches.get(package.release) or self._lockfile.entries[package.key]
        return next((file for file in self._context.zips(entry) if self._fresh or is_sound(file, entry)), None)

    def _needs_archive(self, package: Package) -> bool:
        return package.release not in self._lockfile.patches and self.zip_of(package) is None

    def _differences(self, package: Package, folder: Path) -> list[Difference] | None:
        if (file := self.zip_of(package)) and zipfile.is_zipfile(file):
            return compare_with_zip(file, f"node_modules/{package.name}/", folder)
        return None if package.release in self._lockfile.patches else super()._differences(package, folder)


def damaged_zips(context: BerryContext, graph: Graph, keys: Iterable[str]) -> Iterator[Damage]:
    """Under Plug'n'Play, those that packages are loaded from."""
    lockfile, copies = context.lockfile(context.files_of(graph)), context.copies(graph)
    for package in (graph.packages[key] for key in keys):
        entry = lockfile.patches.get(package.release) or lockfile.entries[package.key]
        if not all(is_sound(context.root / path, entry) for path in copies[package.key]):
            yield Damage(package.key, package.name, "its zip does not match the lockfile's checksum")
