"""Brings `node_modules` to a target with one frozen `bun install`, from a cache that has been filled."""

import os
from collections.abc import Collection
from functools import partial
from pathlib import Path

from safefix.ecosystems.node.registry.archive_store import ArchiveStore
from safefix.ecosystems.node.tree.contents import Difference, compare_with_folder
from safefix.ecosystems.node.tree.folders import slots
from safefix.ecosystems.node.tree.inspection import Inspector
from safefix.ecosystems.node.tree.installer import NodeInstaller
from safefix.ecosystems.node.tree.paths import MODULES, path_of, slot
from safefix.ecosystems.node.tree.pricing import Prices
from safefix.ecosystems.node.tree.rehoisting import TreeBefore, whole_trees
from safefix.managers.bun.commands.parse import scope_flags
from safefix.managers.bun.context import STORE, BunContext
from safefix.managers.bun.install.cache import add_to_cache, cached_copies
from safefix.managers.bun.install.cost import bun_cost
from safefix.managers.bun.install.scripts import BunScripts
from safefix.model.estimate import Cost
from safefix.model.graph import Graph, Origin, Package
from safefix.model.plan import Target
from safefix.model.project import ROOT, Files, Installed
from safefix.model.report import Inspection
from safefix.system.files import remove
from safefix.system.parallel import in_parallel
from safefix.system.transaction import Footprint, Transaction


class _BunInspector(Inspector):
    cached: dict[str, Path]

    def _differences(self, package: Package, folder: Path) -> list[Difference] | None:
        """What came from the cache is compared with the cache, and not downloaded for the purpose."""
        if self._fresh and package.key in self.cached and not self._archives.on_hand(package):
            return compare_with_folder(self.cached[package.key], folder)
        return super()._differences(package, folder)


class BunInstaller(NodeInstaller[BunContext]):
    def __init__(self, context: BunContext, scratch: Path) -> None:
        store = ArchiveStore(context.registry, context.root, scratch, lambda _: None)
        super().__init__(context, scratch, store, BunScripts(context))

    def _sources(self, target: Target, installed: Installed | None) -> tuple[list[Package], dict[str, Path]]:
        """Of all that Bun will link anew, what it has to fetch, and what its cache has."""
        packages, keys = target.graph.packages, set(target.written)
        if installed and not self._context.is_isolated:
            on_disk, places = self._context.copies(target.graph), self._context.places(target.graph, target.scope)
            # What is nested in a package goes with it.
            going = tuple(f"{path}/" for key in keys for path in places.get(key, ()))
            keys |= {
                key for key in places for at in places[key] if at not in on_disk.get(key, ()) or at.startswith(going)
            }
        linked = [packages[key] for key in sorted(keys) if packages[key].origin is Origin.REGISTRY]
        # A damaged file is a hard link, so it is damaged in the cache too.
        damaged = target.written & installed.packages.keys() if installed else set()
        cached = cached_copies(self._context, [package for package in linked if package.key not in damaged])
        return [package for package in linked if package.key not in cached], cached

    def cost(self, target: Target, installed: Installed | None, budget: int) -> Cost:
        fetched, cached = self._sources(target, installed)
        others = [each for key in target.written if (each := target.graph.packages[key]).origin is Origin.OTHER]
        prices = Prices(self._sizer, [*fetched, *others], budget)
        return bun_cost(self._context, target, prices, fetched, cached, self._script_costs(target), self._scratch)

    def wrong_engine(self, target: Target) -> str | None:
        program, version = self._context.program, self._context.lockfile(self._context.files_of(target.graph)).version
        program.require()
        is_too_old = version > 1 and not program.is_at_least("1.4")
        return (
            f"this version of bun.lock needs Bun 1.4 or later, and this is {program.version}." if is_too_old else None
        )

    def footprints(self, target: Target, installed: Installed | None) -> list[Footprint]:
        return whole_trees(self._root, target.graph.workspaces_among(target.wanted) | {ROOT}, [STORE])

    def install(self, target: Target, installed: Installed | None, files: Files, transaction: Transaction) -> None:
        context, (fetched, _) = self._context, self._sources(target, installed)
        # Before Bun starts, so that a failing registry or a wrong archive never meets a half-changed tree.
        if archives := dict(zip(fetched, in_parallel(self._store.get, fetched), strict=True)):
            for damaged in cached_copies(context, fetched).values():
                remove(damaged)
            add_to_cache(context, archives, self._scratch)
        words = ["install", "--frozen-lockfile", "--ignore-scripts", "--no-progress", f"--cache-dir={context.cache}"]
        words += [*scope_flags(context.project, target.scope)]
        words += (
            [f"--linker={'isolated' if context.is_isolated else 'hoisted'}"]
            if context.program.is_at_least("1.2.19")
            else []
        )
        if context.is_isolated:
            self._remove_from_store(target)
            context.program.run(words, self._root)
        else:
            before, places = TreeBefore(self._root, target), self._context.places(target.graph, target.scope)
            before.remove_changed()
            # Bun prunes nothing, and a copy that it has no more use for could hide the right one.
            for path in (path for key in places for path in before.copies.get(key, ()) if path not in places[key]):
                remove(self._root / path)
            context.program.run(words, self._root)
            before.restore_the_rest(transaction)
        self._remove_dead_links(target)

    def _remove_from_store(self, target: Target) -> None:
        copies = self._context.copies(target.graph)
        for path in (path for key in target.written | target.removed for path in copies.get(key, ())):
            if path.startswith(f"{STORE}/"):
                remove(self._root / STORE / path.split("/")[2])

    def _remove_dead_links(self, target: Target) -> None:
        homes = [f"{STORE}/{MODULES}", *(slot(path_of(folder), "") for folder in target.scope.workspaces)]
        for path in (path for home in homes for folder in (home, f"{home}/.bin") for path in slots(self._root, folder)):
            if not os.path.exists(self._root / path):
                remove(self._root / path)

    def inspect(self, graph: Graph, keys: Collection[str], *, fresh: bool, budget: int) -> Inspection:
        context, packages = (
            self._context,
            [graph.packages[key] for key in sorted(keys) if not graph.packages[key].is_local],
        )
        inspector = _BunInspector(
            context.project, self._store, context.declared(context.files_at_start).patches(), fresh=fresh
        )
        inspector.cached = cached_copies(context, packages) if fresh else {}
        if not context.is_isolated:
            return self._inspect_hoisted(inspector, graph, keys, budget, with_places=not fresh)
        copies = context.copies(graph)
        return inspector.inspect(
            {each: copies.get(each.key, []) for each in packages}, partial(self._sizer.fetch, budget=budget)
        )
