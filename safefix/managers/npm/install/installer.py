"""Brings `node_modules` to a target with one scoped `npm install`."""

import copy
import json
import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from safefix.ecosystems.node.project.engines import dev_engines, strict_engines
from safefix.ecosystems.node.project.manifest import Manifest, manifest_path, read_installed_manifest
from safefix.ecosystems.node.registry.archive import Integrity
from safefix.ecosystems.node.registry.archive_store import ArchiveStore, archive_id
from safefix.ecosystems.node.registry.sizes import Sizer
from safefix.ecosystems.node.tree.folders import TreeListing, list_tree
from safefix.ecosystems.node.tree.paths import MODULES, split_slot
from safefix.ecosystems.node.tree.pricing import weigh
from safefix.managers.npm.commands.parse import scope_flags
from safefix.managers.npm.context import NpmContext
from safefix.managers.npm.install.cache import ContentCache
from safefix.managers.npm.install.cost import cost_of
from safefix.managers.npm.install.damage import NpmInspector, leftovers_of_installs
from safefix.managers.npm.install.footprint import at_risk, bin_files, footprints
from safefix.managers.npm.install.scripts import NpmScripts
from safefix.managers.npm.install.unpack import empty_package, unpack_target
from safefix.managers.npm.lockfile.graph import overlooked_trees
from safefix.managers.npm.lockfile.parse import legacy_entries
from safefix.managers.npm.resolve.scratch import network_flags
from safefix.managers.npm.tree import HIDDEN_LOCKFILE, hidden_entries, local_folders
from safefix.managers.program import INSTALL_SECONDS
from safefix.model.comparison import Weights
from safefix.model.errors import ApplyError
from safefix.model.estimate import Cost
from safefix.model.graph import Graph, Origin, Package
from safefix.model.plan import Target
from safefix.model.project import ROOT, Files, Installed, Release
from safefix.model.report import Inspection
from safefix.model.verdict import LayoutError
from safefix.system.disk import filesystem_of, is_link
from safefix.system.files import remove
from safefix.system.parallel import in_parallel
from safefix.system.transaction import Footprint, Transaction


class NpmInstaller:
    def __init__(self, context: NpmContext, scratch: Path) -> None:
        self._context, self._root, self._scratch = context, context.root, scratch
        self._cache = ContentCache(context.cache)
        self._store = ArchiveStore(context.registry, context.root, scratch, self._cache.find)
        self._sizer = Sizer(self._store, filesystem_of(context.root / MODULES))
        self._scripts = NpmScripts(context, scratch)

    def cost(self, target: Target, installed: Installed | None, budget: int) -> Cost:
        return cost_of(self._context, self._sizer, target, self._scripts.due(target), budget, self._scratch)

    def weigh(self, graph: Graph, keys: Collection[str], budget: int) -> Weights:
        context, packages = self._context, [graph.packages[key] for key in keys]
        return weigh(context.registry, context.machine, self._root, self._scratch, packages, budget)

    def wrong_engine(self, target: Target) -> str | None:
        context = self._context
        if "--install-strategy=linked" in target.flags or context.settings.text("install-strategy") == "linked":
            message = "install-strategy=linked is not supported: safefix can audit such a project, but not install it."
            raise LayoutError(message)
        context.require_npm(context.read_files())
        if "--force" in target.flags or context.settings.is_on("force"):
            return None
        problems = list(dev_engines(context.machine, read_installed_manifest(self._root) or {}, "npm"))
        if "--engine-strict" in target.flags or context.settings.is_on("engine-strict"):
            problems += strict_engines(context.machine, self._engine_holders(target), "engine-strict")
        return next(iter(problems), None)

    def _engine_holders(self, target: Target) -> dict[str, Manifest]:
        """npm checks every package of the lockfile that is neither optional nor omitted, installed or not."""
        entries = self._context.lockfile(self._context.read_files()).entries
        holders: dict[str, Manifest] = {}
        for key, package in target.graph.packages.items():
            if package.origin is Origin.WORKSPACE:
                manifest = read_installed_manifest(self._root / key) or {}
                holders[manifest_path(key)] = {} if key == ROOT and "devEngines" in manifest else manifest
            elif not package.only_for & {"optional", *target.scope.omit} and key not in target.written:
                holders[str(package.release)] = entries.get(key, {})
        return holders

    def unavailable(self, packages: Collection[Package]) -> Mapping[Release, str]:
        return self._sizer.unavailable(packages)

    def footprints(self, target: Target, installed: Installed | None) -> list[Footprint]:
        return footprints(self._root, target, self._list(target))

    def install(self, target: Target, installed: Installed | None, files: Files, transaction: Transaction) -> None:
        before = self._list(target)
        unplanned = at_risk(self._root, target, before)
        written = [target.graph.packages[key] for key in sorted(target.written)]
        archives = [p for p in written if p.origin is Origin.REGISTRY and not p.bundled_in]
        in_parallel(self._fetch, {archive_id(package): package for package in archives}.values())
        self._clear_the_way(target, installed)
        if any(is_link(self._root / each) for each in before.containers):
            unpack_target(self._root, target, self._store)
        elif target.scope.workspaces:
            name, addressed = self._context.lockfile_name, self._with_addresses(files, archives)
            transaction.write({name: addressed} if addressed else {})
            self._run_npm(target)
            transaction.write({name: files[name]} if addressed else {})
            peers = target.written & target.graph.only_optional_peers
            if pruned := frozenset(key for key in peers if not (self._root / key).exists()):
                unpack_target(self._root, replace(target, written=pruned), self._store)
        self._undo_side_effects(target, before, unplanned, transaction)

    def inspect(self, graph: Graph, keys: Collection[str], *, fresh: bool, budget: int) -> Inspection:
        places = {graph.packages[key]: [key] for key in sorted(keys) if split_slot(key)}
        inspector = NpmInspector(self._context.project, self._store, graph, fresh=fresh)
        found = inspector.inspect(places, partial(self._sizer.fetch, budget=budget))
        return found if fresh else replace(found, damage=(*found.damage, *leftovers_of_installs(self._root, graph)))

    def scripted(self, target: Target) -> list[Package]:
        return self._scripts.due(target)

    def run_scripts(self, target: Target, transaction: Transaction) -> None:
        transaction.shield_from_scripts()
        self._scripts.run(target)

    def install_notes(self, target: Target) -> list[str]:
        return self._scripts.notes(target)

    def _list(self, target: Target) -> TreeListing:
        return list_tree(self._root, local_folders(target.graph))

    def _fetch(self, package: Package) -> None:
        """Before npm starts, so that a failing registry or a wrong archive never meets a half-changed tree."""
        archive, integrity = self._store.get(package), Integrity.parse(package.integrity)
        if integrity and archive == self._store.downloaded(package):
            self._cache.add(archive, integrity)

    def _clear_the_way(self, target: Target, installed: Installed | None) -> None:
        """npm trusts its hidden lockfile, so it would skip a package that is damaged or was swapped."""
        recorded = hidden_entries(self._root) or {}
        stale = [
            key
            for key in target.written
            if os.path.lexists(self._root / key)
            and recorded.get(key, {}).get("version", target.graph.packages[key].version)
            == target.graph.packages[key].version
        ]
        for key in stale:
            empty_package(self._root / key)
        for leftover in target.removed - (installed.packages.keys() | installed.links if installed else set()):
            remove(self._root / leftover)
        if stale or any(key in recorded and not (self._root / key).exists() for key in target.written):
            remove(self._root / HIDDEN_LOCKFILE)

    def _with_addresses(self, files: Files, archives: list[Package]) -> bytes | None:
        """A lockfile for the install alone. Without an address, npm would not look in its cache for the archive."""
        unaddressed = [package for package in archives if not package.address]
        if not unaddressed:
            return None
        lockfile = self._context.lockfile(files)
        document = copy.deepcopy(dict(lockfile.document))
        entries = document["packages"] if lockfile.version > 1 else dict(legacy_entries(document, lockfile.label))
        for package in unaddressed:
            entries[package.key]["resolved"] = self._store.address(package)
        return json.dumps(document).encode()

    def _run_npm(self, target: Target) -> None:
        context = self._context
        words = ["install", *scope_flags(context.project, target.scope, context.settings), *target.flags]
        words += [
            "--save=false",
            "--package-lock-only=false",
            *context.without_project_code,
            "--audit=false",
            "--prefer-offline",
        ]
        warnings = context.program.run(
            [*words, *network_flags(context)], cwd=self._root, scratch=self._scratch, timeout=INSTALL_SECONDS
        )
        if "ENOSPC" in warnings:
            raise ApplyError("npm ran out of space while unpacking")

    def _undo_side_effects(
        self, target: Target, before: TreeListing, unplanned: set[str], transaction: Transaction
    ) -> None:
        """Leaves exactly the planned change: npm also prunes, reinstalls and adds on its own account."""
        after, overlooked = self._list(target), overlooked_trees(target.graph)
        was, now = before.packages.keys() | before.links, after.packages.keys() | after.links
        for path in sorted(now - was - target.wanted | (now & target.removed), reverse=True):
            package = target.graph.packages.get(path)
            # A lockfile does not always know what an archive bundles, or which optional packages suit this machine.
            is_explained = package is None or package.bundled_in or (not package.fits_machine and path not in was)
            if path in target.removed or not (is_explained or path.startswith(overlooked)):
                self._remove_package(path)
        for folder in sorted(set(after.containers) - set(before.containers)):
            # Where npm disagrees with the lockfile, it nests copies in packages that no rollback would look at.
            is_known = any(key.startswith(f"{folder}/") for key in target.graph.packages)
            is_in_archive = any(folder.startswith(f"{key}/") for key in target.written)
            if folder.removesuffix(f"/{MODULES}") in before.packages and not (is_known or is_in_archive):
                remove(self._root / folder)
        for path in sorted(unplanned):
            if path in before.links or path not in now:
                transaction.put_back([path])
            elif after.packages.get(path) != before.packages[path]:
                transaction.put_back_contents(path, but=MODULES)
            else:
                continue
            shims = bin_files(path, read_installed_manifest(self._root / path) or {})
            transaction.put_back(shim for shim in shims if not os.path.lexists(self._root / shim))

    def _remove_package(self, path: str) -> None:
        for shim in bin_files(path, read_installed_manifest(self._root / path) or {}) if split_slot(path) else ():
            file = self._root / shim
            if not is_link(file) or file.resolve().is_relative_to((self._root / path).resolve()):
                remove(file)
        remove(self._root / path)
