"""Brings `node_modules` to a target with one offline `yarn install`."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from safefix.ecosystems.node.project.manifest import manifest_path
from safefix.ecosystems.node.registry.archive_store import ArchiveStore
from safefix.ecosystems.node.registry.sizes import Sizer
from safefix.ecosystems.node.tree.folders import TreeListing, entries_of, list_tree
from safefix.ecosystems.node.tree.paths import MODULES, modules_of, path_of, split_slot
from safefix.ecosystems.node.tree.pricing import Prices, ScriptCosts, weigh
from safefix.managers.yarn.cache import ARCHIVE, any_cached_copy, is_cached, keep_archive
from safefix.managers.yarn.commands.parse import omit_flags
from safefix.managers.yarn.context import YarnContext
from safefix.managers.yarn.install.cost import yarn_cost
from safefix.managers.yarn.install.damage import YarnInspector, misplaced
from safefix.managers.yarn.install.scripts import YarnScripts
from safefix.managers.yarn.install.stand_ins import entries_to_fetch, stand_in_lockfile, stand_in_manifest
from safefix.managers.yarn.kind import LOCKFILE
from safefix.managers.yarn.lockfile.graph import package_of
from safefix.managers.yarn.lockfile.parse import LockEntry
from safefix.managers.yarn.record import correct_record, outdate_record, read_record
from safefix.managers.yarn.tree import copies_in, copies_of, own_checkouts
from safefix.model.comparison import Weights
from safefix.model.errors import ManagerError
from safefix.model.estimate import Cost
from safefix.model.graph import Graph, Package
from safefix.model.plan import Target
from safefix.model.project import ROOT, Files, Installed, Release
from safefix.model.report import Inspection
from safefix.model.verdict import LayoutError
from safefix.system.disk import filesystem_of
from safefix.system.files import remove
from safefix.system.parallel import in_parallel
from safefix.system.transaction import Footprint, Transaction

# Variables outrank `--no-default-rc`, and these would make Yarn write elsewhere or lay the tree out differently.
_PLAIN = {"YARN_YARN_OFFLINE_MIRROR": "false", "YARN_PLUGNPLAY_OVERRIDE": "0"}


class YarnInstaller:
    def __init__(self, context: YarnContext, scratch: Path) -> None:
        self._context, self._root, self._scratch = context, context.root, scratch
        self._store = ArchiveStore(context.registry, context.root, scratch, self._cached_archive)
        self._sizer = Sizer(self._store, filesystem_of(context.root / MODULES))
        self._scripts = YarnScripts(context)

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
        scripts = ScriptCosts.of(self._scripts.due(target), context.machine, context.settings.home, context.cache)
        prices = Prices(self._sizer, [*written, *fetched], budget)
        return yarn_cost(context, prices, target, fetched, scripts, self._scratch)

    def unavailable(self, packages: Collection[Package]) -> Mapping[Release, str]:
        return self._sizer.unavailable(packages)

    def weigh(self, graph: Graph, keys: Collection[str], budget: int) -> Weights:
        context, packages = self._context, [graph.packages[key] for key in keys]
        return weigh(context.registry, context.machine, self._root, self._scratch, packages, budget)

    def wrong_engine(self, target: Target) -> None:
        """Planning has kept to the engines of new versions, and the old ones are installed already."""
        if self._context.cannot_install:
            raise LayoutError(self._context.cannot_install)
        self._context.program.require()

    def footprints(self, target: Target, installed: Installed | None) -> list[Footprint]:
        """Yarn hoists anew at each install, so any package may move. It leaves hidden folders alone."""
        folders = target.graph.workspaces_among(target.wanted)
        is_narrowed = folders != target.graph.starts.keys()
        found = []
        for home in map(modules_of, sorted(folders)):
            children = entries_of(self._root, home)
            hidden = [path for path in children if path.startswith(f"{home}/.")]
            copied = [path for path in hidden if path == f"{home}/.bin" or not (self._root / path).is_dir()]
            linked = [path for path in children if path not in hidden]
            found.append(Footprint(home, linked, copied, [home], [manifest_path(ROOT)] if is_narrowed else []))
        return found

    def install(self, target: Target, installed: Installed | None, files: Files, transaction: Transaction) -> None:
        context, root = self._context, self._root
        lockfile, fetched = context.lockfile(files), entries_to_fetch(context, files, target)
        uncached = self._uncached(fetched)
        # Before Yarn starts, so that a failing registry or a wrong archive never meets a half-changed tree.
        archives = dict(zip(uncached, in_parallel(lambda e: self._store.get(package_of(e)), uncached), strict=True))
        listing, record = list_tree(root, target.graph.starts), read_record(root)
        before, checkouts = copies_in(root, target.graph, listing), own_checkouts(root, target.graph)
        changed = target.written | target.removed
        # Yarn compares files by their size and time alone.
        for path in (path for key in changed for path in before.get(key, ())):
            remove(root / path)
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
        kept = {key: paths for key, paths in before.items() if key not in changed}
        self._undo_side_effects(target, kept, listing, transaction)
        transaction.put_back(checkouts)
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

    def _undo_side_effects(
        self, target: Target, kept: Mapping[str, list[str]], before: TreeListing, transaction: Transaction
    ) -> None:
        """Yarn reverts patches, deletes built files and prunes extras, in packages that the plan does not change."""
        after = copies_of(self._root, target.graph)
        for key, paths in kept.items():
            for path in after.get(key, ()):
                transaction.put_back_contents(path, but=MODULES, saved_as=path if path in paths else paths[0])
        extras = (path for key, paths in kept.items() if key not in after for path in paths)
        folders = set(map(path_of, target.graph.starts))
        own = (path for path in (*before.links, *before.hidden) if (split_slot(path) or ("",))[0] in folders)
        transaction.put_back(path for path in sorted({*extras, *own}) if not os.path.lexists(self._root / path))

    def inspect(self, graph: Graph, keys: Collection[str], *, fresh: bool, budget: int) -> Inspection:
        listing = list_tree(self._root, graph.starts)
        copies, linked = copies_in(self._root, graph, listing), own_checkouts(self._root, graph).values()
        packages = (graph.packages[key] for key in sorted(keys) if key not in linked)
        places = {package: copies.get(package.key, []) for package in packages if not package.is_local}
        inspector = YarnInspector(self._context.project, self._store, (), fresh=fresh)
        found = inspector.inspect(places, partial(self._sizer.fetch, budget=budget))
        return found if fresh else replace(found, damage=(*found.damage, *misplaced(graph, keys, listing, copies)))

    def scripted(self, target: Target) -> list[Package]:
        return self._scripts.due(target)

    def run_scripts(self, target: Target, transaction: Transaction) -> None:
        self._scripts.run(target)

    def install_notes(self, target: Target) -> list[str]:
        notes = self._scripts.notes(target)
        if self._context.settings.is_on("yarn-offline-mirror") and target.written:
            notes.append("The offline mirror does not have the new versions yet. `yarn install --force` adds them.")
        return notes
