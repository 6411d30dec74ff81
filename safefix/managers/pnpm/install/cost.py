"""What installing a target downloads and occupies."""

import os
from itertools import compress
from pathlib import Path

from safefix.ecosystems.node.project.manifest import has_install_script, table
from safefix.ecosystems.node.registry.archive_store import archive_id
from safefix.ecosystems.node.specs import split_name
from safefix.ecosystems.node.tree.occupancy import Occupancy, files_under, scaled
from safefix.ecosystems.node.tree.paths import MODULES
from safefix.ecosystems.node.tree.pricing import Prices, ScriptCosts
from safefix.ecosystems.node.tree.scripts import needs_building
from safefix.managers.pnpm.context import PnpmContext
from safefix.managers.pnpm.install.footprint import footprints
from safefix.managers.pnpm.install.growth import Growth
from safefix.managers.pnpm.install.package_files import PackageFiles
from safefix.managers.pnpm.names import CURRENT_LOCKFILE, LOCKFILE, MODULES_RECORD
from safefix.managers.pnpm.tree import disk
from safefix.model.estimate import Cost, Demand
from safefix.model.graph import Origin, Package
from safefix.model.plan import Target
from safefix.model.project import Installed
from safefix.system.disk import filesystem_of, occupied_by
from safefix.system.parallel import in_parallel

_INDEX_BYTES_PER_FILE = 230
_STORE_FOLDERS = 256


class Pricer:
    def __init__(self, context: PnpmContext, package_files: PackageFiles, scratch: Path) -> None:
        self._context, self._root, self._package_files, self._scratch = context, context.root, package_files, scratch
        self._disk, self._store_disk = filesystem_of(context.root / MODULES), filesystem_of(context.store)
        self._kept: dict[frozenset[str], frozenset[int]] = {}

    def cost(self, target: Target, installed: Installed | None, permitted: list[Package], budget: int) -> Cost:
        context, files = self._context, self._package_files
        packages = [p for key in sorted(target.written) if not (p := target.graph.packages[key]).is_local]
        prices = Prices(files.sizer, [package for package in packages if not files.is_held(package)], budget)
        in_parallel(lambda p: files.learn(p, scan=budget > 0), {archive_id(p): p for p in packages}.values(), workers=2)
        growth, freed = self._growth(target, installed, packages, prices)
        scripted = list(compress(permitted, in_parallel(self._has_script, permitted)))
        scripts = ScriptCosts.of(scripted, context.machine, context.settings.home, context.settings.home)
        growth.add_unshared(scripts.tree_bytes, 0)
        if scripted:
            # Before a script runs, the files that the snapshot shares with the tree become copies.
            saved = {path for footprint in footprints(context, target) for path in footprint.linked}
            shielded = occupied_by(self._root / path for path in saved - target.written - target.removed)
            growth.unshared_bytes += shielded.bytes
            growth.inodes += shielded.files
        downloads = prices.downloads
        temp = Demand(self._scratch, "temp", 0, sum(downloads), sum(downloads), len(downloads) + 20)
        demands = *self._demands(target, growth, freed, len(downloads)), temp
        net = growth.tree_bytes - freed.bytes_without(growth.kept)
        return prices.cost(net, demands, scripts, is_exact=all(map(files.contents, packages)))

    def _has_script(self, package: Package) -> bool:
        """The lockfile does not say."""
        if (known := self._package_files.needs_building(package)) is not None or package.origin is not Origin.REGISTRY:
            return bool(known)
        return has_install_script(self._context.registry.any_manifest(package.release))

    def _growth(
        self, target: Target, installed: Installed | None, packages: list[Package], prices: Prices
    ) -> tuple[Growth, Occupancy]:
        context, present = self._context, installed.packages if installed else {}
        is_hoisted, skip = context.linker.is_hoisted, MODULES if context.linker.is_hoisted else None
        places = disk.places(context, target.graph) if is_hoisted else {key: [key] for key in present}
        leaving = (target.removed | target.written) & present.keys()
        kept = self._inodes(frozenset(path for key in present.keys() - leaving for path in places.get(key, ())), skip)
        method = context.settings.text("package-import-method")
        is_linked = self._disk.mount == self._store_disk.mount and self._disk.has_hard_links and method != "copy"
        growth, seen = Growth(self._disk, self._package_files.store, kept, is_linked), set[str]()
        predecessors = {present[key].name: key for key in (*present, *sorted(leaving)) if key in places}
        patched = {split_name(selector)[0] for selector in table(context.written_settings, "patchedDependencies")}
        for package in packages:
            key, old = archive_id(package), predecessors.get(package.name)
            own = self._root / (places[old][0] if is_hoisted else f"{old}/{MODULES}/{package.name}") if old else None
            # pnpm copies what a script or a patch may change.
            builds = self._package_files.needs_building(package)
            is_copied = package.name in patched or bool(own and needs_building(own) if builds is None else builds)
            if contents := self._package_files.contents(package):
                growth.add_listed(contents, is_copied=is_copied)
            elif size := prices.size_of(package):
                tar_bytes = self._package_files.sizer.tar_bytes(package)
                size = scaled(size, tar_bytes, package, own, self._disk, kept if old in leaving else frozenset())
                growth.add_estimated(size, is_copied=is_copied, is_first=key not in seen)
            if not is_hoisted:
                growth.add_entry(package, target.graph.packages)
                shims = occupied_by([own / MODULES] if own and (own / MODULES / ".bin").is_dir() else [])
                growth.add_unshared(min(shims.bytes, 16 * self._disk.block_bytes), shims.files)
            seen.add(key)
        freed = Occupancy.of(
            (self._root / path for key in leaving for path in places.get(key, ())), self._disk, skip=skip
        )
        return growth, freed

    def _inodes(self, folders: frozenset[str], skip: str | None) -> frozenset[int]:
        if folders not in self._kept:
            walks = (files_under(os.path.join(self._root, folder), skip=skip) for folder in folders)
            self._kept[folders] = frozenset(child.inode() for walk in walks for child in walk)
        return self._kept[folders]

    def _demands(self, target: Target, growth: Growth, freed: Occupancy, downloads: int) -> list[Demand]:
        """The store keeps the files of old versions, so removing them frees only what was not linked from it."""
        block = self._disk.block_bytes
        records = occupied_by(self._root / name for name in (LOCKFILE, CURRENT_LOCKFILE, MODULES_RECORD)).bytes
        # pnpm's records are rewritten beside themselves, and links and shims come with each package.
        slack = 3 * records + 4 * block * (len(target.written) + 8)
        doubt = growth.doubt_bytes // (8 if growth.is_linked else 1)
        own, inodes = growth.unshared_bytes, growth.inodes + 6 * len(target.written) + 16
        absent_folders = 0 if (self._context.store / "files" / "ff").exists() else _STORE_FOLDERS
        index = downloads * block + (growth.indexed_files * _INDEX_BYTES_PER_FILE if downloads else 0)
        stored = growth.store_bytes + index + min(absent_folders, growth.store_inodes) * self._store_disk.folder_bytes
        most = stored + growth.doubt_bytes + stored // 50 + (absent_folders + downloads) * block
        return [
            Demand(
                self._root / MODULES, "project", own - freed.own_bytes, own, own + own // 20 + doubt + slack, inodes
            ),
            Demand(
                self._context.store, "cache", stored, stored, most, growth.store_inodes + 2 * downloads + absent_folders
            ),
        ]
