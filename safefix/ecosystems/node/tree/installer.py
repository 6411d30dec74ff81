"""The part of the `Installer` role that follows from a `NodeContext`, an archive store and a script policy."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Generic

from safefix.ecosystems.node.project.manifest import has_install_script
from safefix.ecosystems.node.project.reader import Context
from safefix.ecosystems.node.registry.archive_store import ArchiveStore
from safefix.ecosystems.node.registry.sizes import Sizer
from safefix.ecosystems.node.tree.folders import list_tree
from safefix.ecosystems.node.tree.hoisted import copies_in, misplaced, own_checkouts
from safefix.ecosystems.node.tree.inspection import Inspector
from safefix.ecosystems.node.tree.paths import MODULES
from safefix.ecosystems.node.tree.pricing import ScriptCosts, weigh
from safefix.ecosystems.node.tree.scripts import ScriptPolicy
from safefix.model.comparison import Weights
from safefix.model.errors import NetworkError
from safefix.model.graph import Graph, Origin, Package
from safefix.model.plan import Target
from safefix.model.project import Release
from safefix.model.report import Inspection
from safefix.system.disk import filesystem_of
from safefix.system.parallel import in_parallel
from safefix.system.transaction import Transaction


class NodeInstaller(Generic[Context]):
    def __init__(self, context: Context, scratch: Path, store: ArchiveStore, scripts: ScriptPolicy) -> None:
        self._context, self._root, self._scratch = context, context.root, scratch
        self._store, self._scripts = store, scripts
        self._sizer = Sizer(store, filesystem_of(context.root / MODULES))
        self._has_script: dict[Release, bool] = {}

    def unavailable(self, packages: Collection[Package]) -> Mapping[Release, str]:
        return self._sizer.unavailable(packages)

    def weigh(self, graph: Graph, keys: Collection[str], budget: int) -> Weights:
        context, packages = self._context, [graph.packages[key] for key in keys]
        return weigh(context.registry, context.machine, self._root, self._scratch, packages, budget)

    def scripted(self, target: Target) -> list[Package]:
        return self._scripts.due(target)

    def run_scripts(self, target: Target, transaction: Transaction) -> None:
        self._scripts.run(target)

    def install_notes(self, target: Target) -> list[str]:
        return self._scripts.notes(target)

    def _script_costs(self, target: Target) -> ScriptCosts:
        """These lockfiles do not say which packages have a script, so the registry is asked."""
        context, permitted = self._context, self._scripts.permitted(target)
        unasked = [p.release for p in permitted if p.origin is Origin.REGISTRY and p.release not in self._has_script]
        self._has_script |= zip(unasked, in_parallel(self._ask_for_script, unasked), strict=True)
        scripted = (package for package in permitted if self._has_script.get(package.release))
        return ScriptCosts.of(scripted, context.machine, context.settings.home, context.cache)

    def _ask_for_script(self, release: Release) -> bool:
        try:
            return has_install_script(self._context.registry.any_manifest(release))
        except NetworkError:
            # An undo or a repair from the cache needs no registry.
            return False

    def _inspect_hoisted(
        self, inspector: Inspector, graph: Graph, keys: Collection[str], budget: int, *, with_places: bool
    ) -> Inspection:
        """`with_places`, a package also has to be the copy that its dependents load."""
        listing = list_tree(self._root, graph.starts)
        copies, linked = copies_in(self._root, graph, listing), own_checkouts(self._root, graph).values()
        packages = (graph.packages[key] for key in sorted(keys) if key not in linked)
        places = {package: copies.get(package.key, []) for package in packages if not package.is_local}
        found = inspector.inspect(places, partial(self._sizer.fetch, budget=budget))
        return replace(found, damage=(*found.damage, *(misplaced(graph, keys, listing, copies) if with_places else ())))
