"""Brings a project to a target with one focused install, which runs no script and writes no lockfile."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from safefix.ecosystems.node.tree.folders import entries_of
from safefix.ecosystems.node.tree.installer import NodeInstaller
from safefix.ecosystems.node.tree.pricing import Prices
from safefix.ecosystems.node.tree.rehoisting import TreeBefore, whole_trees
from safefix.managers.berry.context import BerryContext
from safefix.managers.berry.install.archives import archives_for_yarn, open_store
from safefix.managers.berry.install.cost import berry_cost, unzipped_size
from safefix.managers.berry.install.damage import BerryInspector, damaged_zips
from safefix.managers.berry.install.scripts import BerryScripts
from safefix.managers.berry.resolve.scratch import ScratchYarn
from safefix.managers.berry.tree.cache import is_sound
from safefix.managers.berry.tree.state import INSTALL_STATE
from safefix.managers.yarn.kind import LOCKFILE, PNP_FILES, YARN_FOLDER
from safefix.model.errors import InputError, ManagerError, PlanError
from safefix.model.estimate import Cost
from safefix.model.graph import Graph, Origin, Package
from safefix.model.plan import Target
from safefix.model.project import ROOT, Files, Installed
from safefix.model.report import Inspection
from safefix.model.verdict import LayoutError
from safefix.system.disk import stored_path
from safefix.system.files import remove
from safefix.system.parallel import in_parallel
from safefix.system.transaction import Footprint, Transaction


class BerryInstaller(NodeInstaller[BerryContext]):
    def __init__(self, context: BerryContext, scratch: Path) -> None:
        super().__init__(context, scratch, open_store(context, scratch), BerryScripts(context, self._run_job))
        self._counts: dict[object, Counter[str] | None] = {}

    def _run_job(self, job: object, action: str) -> None:
        program = self._context.program
        if isinstance(launcher := program.for_installing(self._scratch, self._context.major), str):
            raise PlanError(launcher)
        program.run(launcher, ["safefix-job"], self._root, program.environ, job, action)

    def _needed(self, target: Target) -> frozenset[str]:
        return self._context.needed(target.graph, target.scope, to_fetch=True)

    def _uncached(self, target: Target, keys: Collection[str], damaged: Collection[str] = ()) -> list[Package]:
        """Yarn needs the zip of every package that it installs, whether or not that changes."""
        context, packages = self._context, [target.graph.packages[key] for key in sorted(keys)]
        entries = context.lockfile(context.files_of(target.graph)).entries

        def is_cached(key: str) -> bool:
            return any(key not in damaged or is_sound(file, entries[key]) for file in context.zips(entries[key]))

        return [package for package in packages if package.origin is Origin.REGISTRY and not is_cached(package.key)]

    def cost(self, target: Target, installed: Installed | None, budget: int) -> Cost:
        context, packages = self._context, target.graph.packages
        entries = context.lockfile(context.files_of(target.graph)).entries
        # With nothing installed here, the estimate is for a machine whose cache has what it has installed.
        fetched = self._uncached(target, self._needed(target) if installed else target.written)
        # Planning has downloaded what needs a checksum, installed or not.
        fetched += [p for key, p in packages.items() if self._store.downloaded(p)]
        written = [packages[key] for key in sorted(target.written) if not packages[key].is_local]
        cached = {each: size for each in written if (size := unzipped_size(context, entries[each.key]))}
        prices = Prices(self._sizer, {*fetched, *written} - cached.keys(), budget, cached)
        copies = self._count_copies(target) if budget and installed and not context.is_pnp else None
        return berry_cost(
            context, target, prices, copies, self._stale_zips(target), self._script_costs(target), self._scratch
        )

    def _count_copies(self, target: Target) -> Counter[str] | None:
        """It takes Yarn seconds, so it is left to the last estimate."""
        files = self._context.files_of(target.graph)
        if (subject := (files[LOCKFILE], target.wanted)) not in self._counts:
            try:
                self._counts[subject] = ScratchYarn(self._context, self._scratch).count_copies(files, _focus(target))
            except (InputError, ManagerError):
                self._counts[subject] = None
        return self._counts[subject]

    def _stale_zips(self, target: Target) -> list[Path]:
        """`yarn install --immutable-cache` fails on a zip that the lockfile has no use for."""
        context, own = self._context, self._context.own_cache
        old, new = (
            context.lockfile(files).entries for files in (context.files_at_start, context.files_of(target.graph))
        )
        gone = (entry for key, entry in old.items() if key not in new)
        return [file for entry in gone for file in context.zips(entry, own)] if own and self._is_own(own) else []

    def _is_own(self, folder: Path) -> bool:
        """Whether it lies where a rollback may change it."""
        return self._root / YARN_FOLDER in folder.parents and ".." not in folder.parts

    def _unplugged(self) -> Path:
        return self._context.yarnrc.path("pnpUnpluggedFolder", self._root / YARN_FOLDER / "unplugged")

    def wrong_engine(self, target: Target) -> str | None:
        if self._context.is_pnp and not self._is_own(self._unplugged()):
            raise LayoutError(f"safefix can install with a pnpUnpluggedFolder only if that lies in {YARN_FOLDER}.")
        launcher = self._context.program.for_installing(self._scratch, self._context.major)
        return launcher if isinstance(launcher, str) else None

    def footprints(self, target: Target, installed: Installed | None) -> list[Footprint]:
        context, root = self._context, self._root
        folders = [
            stored_path(root, each) for each in (self._unplugged(), context.own_cache) if each and self._is_own(each)
        ]
        copies = context.copies(target.graph) if context.is_pnp else {}
        zips = [stored_path(root, root / path) for key in target.written for path in copies.get(key, ())]
        linked = (
            [*entries_of(root, folders[0]), *(stored_path(root, each) for each in self._stale_zips(target))]
            if folders
            else []
        )
        linked += [path for path in zips if self._is_own(root / path)]
        own = Footprint(YARN_FOLDER, linked, [INSTALL_STATE], [YARN_FOLDER, *folders])
        # Yarn also clears away what the other linker has left.
        return [own, Footprint(ROOT, copied=PNP_FILES), *whole_trees(root, target.graph.starts)]

    def install(self, target: Target, installed: Installed | None, files: Files, transaction: Transaction) -> None:
        context, entries = self._context, self._context.lockfile(files).entries
        damaged = target.written & installed.packages.keys() if installed else frozenset()
        # Before Yarn starts, so that a failing registry or a wrong archive never meets a half-changed tree.
        fetched = self._uncached(target, self._needed(target), damaged)
        archives = archives_for_yarn(dict(zip(fetched, in_parallel(self._store.get, fetched), strict=True)))
        spoiled = (file for key in damaged for file in context.zips(entries[key]) if not is_sound(file, entries[key]))
        copies = context.copies(target.graph) if context.is_pnp else {}
        unpacked = (self._root / path for key in damaged for path in copies.get(key, ()) if not path.endswith(".zip"))
        # Yarn unpacks a package again only if the folder two levels above it is gone.
        unplugged = (
            self._unplugged() / each.relative_to(self._unplugged()).parts[0]
            for each in unpacked
            if self._unplugged() in each.parents
        )
        for path in (*spoiled, *unplugged, *self._stale_zips(target)):
            remove(path)
        before = TreeBefore(self._root, target)
        before.remove_changed()
        self._run_job({"install": _focus(target), "archives": archives}, "install")
        before.restore_the_rest(transaction)

    def inspect(self, graph: Graph, keys: Collection[str], *, fresh: bool, budget: int) -> Inspection:
        context = self._context
        inspector = BerryInspector(context, self._store, context.lockfile(context.files_of(graph)), fresh=fresh)
        if not context.is_pnp:
            return self._inspect_hoisted(inspector, graph, keys, budget, with_places=False)
        copies = context.copies(graph)
        zipped = {key for key in keys if key in copies and all(path.endswith(".zip") for path in copies[key])}
        unpacked = {
            graph.packages[key]: copies.get(key, [])
            for key in sorted(set(keys) - zipped)
            if not graph.packages[key].is_local
        }
        found = inspector.inspect(unpacked, lambda packages: self._sizer.fetch(packages, budget))
        return replace(found, damage=(*found.damage, *damaged_zips(context, graph, sorted(zipped))))


def _focus(target: Target) -> dict[str, object]:
    """For the plugin."""
    return {
        "workspaces": sorted(target.graph.workspaces_among(target.wanted)),
        "production": "dev" in target.scope.omit,
    }
