"""Brings `node_modules` to a target with one offline `yarn install`."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from safefix.ecosystems.node.project.manifest import manifest_path
from safefix.ecosystems.node.registry.archive_store import ArchiveStore
from safefix.ecosystems.node.tree.inspection import Inspector
from safefix.ecosystems.node.tree.installer import NodeInstaller
from safefix.ecosystems.node.tree.pricing import Prices
from safefix.ecosystems.node.tree.rehoisting import TreeBefore, whole_trees
from safefix.managers.yarn.cache import ARCHIVE, any_cached_copy, is_cached, keep_archive
from safefix.managers.yarn.commands.parse import omit_flags
from safefix.managers.yarn.context import YarnContext
from safefix.managers.yarn.install.cost import yarn_cost
from safefix.managers.yarn.install.scripts import YarnScripts
from safefix.managers.yarn.install.stand_ins import entries_to_fetch, stand_in_lockfile, stand_in_manifest
from safefix.managers.yarn.kind import LOCKFILE
from safefix.managers.yarn.lockfile.graph import package_of
from safefix.managers.yarn.lockfile.parse import LockEntry
from safefix.managers.yarn.record import correct_record, outdate_record, read_record
from safefix.model.errors import ManagerError
from safefix.model.estimate import Cost
from safefix.model.graph import Graph, Package
from safefix.model.plan import Target
from safefix.model.project import ROOT, Files, Installed
from safefix.model.report import Inspection
from safefix.model.verdict import LayoutError
from safefix.system.parallel import in_parallel
from safefix.system.transaction import Footprint, Transaction

# Variables outrank `--no-default-rc`, and these would make Yarn write elsewhere or lay the tree out differently.
_PLAIN = {"YARN_YARN_OFFLINE_MIRROR": "false", "YARN_PLUGNPLAY_OVERRIDE": "0"}


class _YarnInspector(Inspector):
    def _is_managers_own(self, package: Package, folder: Path, path: str) -> bool:
        """With a .yarnclean, Yarn deletes files from packages as it installs."""
        is_cleaned = not (folder / path).exists() and (self._root / ".yarnclean").is_file()
        return is_cleaned or super()._is_managers_own(package, folder, path)


class YarnInstaller(NodeInstaller[YarnContext]):
    def __init__(self, context: YarnContext, scratch: Path) -> None:
        store = ArchiveStore(context.registry, context.root, scratch, self._cached_archive)
        super().__init__(context, scratch, store, YarnScripts(context))

    def _cached_archive(self, package: Package) -> Path | None:
        entry = self._context.entry_for(package)
        folder = any_cached_copy(self._context.cache, entry) if entry else None
        return folder / ARCHIVE if folder and (folder / ARCHIVE).is_file() else None

    def _uncached(self, fetched: Mapping[str, LockEntry]) -> list[LockEntry]:
        entries = dict.fromkeys(fetched.values())
        return [each for each in entries if each.is_published and not is_cached(self._context.cache, each)]

    def cost(self, target: Target, installed: Installed | None, budget: int) -> Cost:
        context, packages = self._context, target.graph.packages
        written = [packages[key] for key in sorted(target.written) if not packages[key].is_local]
        fetched = list(
            map(package_of, self._uncached(entries_to_fetch(context, context.files_of(target.graph), target)))
        )
        if installed is None and any(not packages[key].is_local for key in target.wanted - target.written):
            # The estimate is for another machine, whose cache is taken to have what it has installed.
            fetched = [package for package in fetched if package.key in target.written]
        prices = Prices(self._sizer, [*written, *fetched], budget)
        return yarn_cost(context, prices, target, fetched, self._script_costs(target), self._scratch)

    def wrong_engine(self, target: Target) -> None:
        """Planning has kept to the engines of new versions, and the old ones are installed already."""
        if self._context.cannot_install:
            raise LayoutError(self._context.cannot_install)
        self._context.program.require()

    def footprints(self, target: Target, installed: Installed | None) -> list[Footprint]:
        folders = target.graph.workspaces_among(target.wanted)
        borrowed = [manifest_path(ROOT)] if folders != target.graph.starts.keys() else []
        return [replace(each, borrowed=borrowed) for each in whole_trees(self._root, folders)]

    def install(self, target: Target, installed: Installed | None, files: Files, transaction: Transaction) -> None:
        context, root = self._context, self._root
        lockfile, fetched = context.lockfile(files), entries_to_fetch(context, files, target)
        uncached = self._uncached(fetched)
        # Before Yarn starts, so that a failing registry or a wrong archive never meets a half-changed tree.
        archives = dict(zip(uncached, in_parallel(lambda e: self._store.get(package_of(e)), uncached), strict=True))
        before, record = TreeBefore(root, target), read_record(root)
        before.remove_changed()
        outdate_record(root)
        stand_ins = {
            LOCKFILE: stand_in_lockfile(lockfile, fetched, archives),
            **stand_in_manifest(context, files, target),
        }
        transaction.write(stand_ins)
        self._run_yarn(target)
        transaction.write({path: files[path] for path in stand_ins})
        for entry, archive in archives.items():
            keep_archive(context.cache, entry, archive)
        before.restore_the_rest(transaction)
        correct_record(root, record, lockfile, runs_scripts=target.run_scripts)

    def _run_yarn(self, target: Target) -> None:
        context = self._context
        words = ["install", "--frozen-lockfile", "--offline", "--ignore-scripts", "--no-default-rc"]
        words += ["--cache-folder", str(context.cache.parent), "--production=false", *omit_flags(target.scope)]
        words += ["--no-bin-links"] if context.settings.is_on("no-bin-links") else []
        words += ["--ignore-platform"] if context.settings.is_on("ignore-platform") else []
        try:
            context.program.run(words, self._root, _PLAIN, "install")
        except ManagerError as error:
            if "offline" not in str(error) and "in our cache" not in str(error):
                raise
            raise ManagerError(
                f"{error}. Only Yarn fetches what is not from a registry: run `yarn install --force` first"
            ) from error

    def inspect(self, graph: Graph, keys: Collection[str], *, fresh: bool, budget: int) -> Inspection:
        inspector = _YarnInspector(self._context.project, self._store, (), fresh=fresh)
        return self._inspect_hoisted(inspector, graph, keys, budget, with_places=not fresh)

    def install_notes(self, target: Target) -> list[str]:
        notes = self._scripts.notes(target)
        if self._context.settings.is_on("yarn-offline-mirror") and target.written:
            notes.append("The offline mirror does not have the new versions yet. `yarn install --force` adds them.")
        return notes
