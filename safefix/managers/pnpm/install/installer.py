"""Brings `node_modules` to a target with one filtered `pnpm install`."""

import os
import shlex
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from safefix.ecosystems.node.project.manifest import strings
from safefix.ecosystems.node.registry.archive_store import archive_id
from safefix.ecosystems.node.tree.paths import MODULES
from safefix.ecosystems.node.tree.pricing import weigh
from safefix.managers.pnpm.commands.parse import scope_flags
from safefix.managers.pnpm.context import PnpmContext
from safefix.managers.pnpm.install import install_repairs
from safefix.managers.pnpm.install.cost import Pricer
from safefix.managers.pnpm.install.damage import PnpmInspector
from safefix.managers.pnpm.install.engines import engine_problems
from safefix.managers.pnpm.install.footprint import footprints, relinked
from safefix.managers.pnpm.install.handover import hand_over
from safefix.managers.pnpm.install.package_files import PackageFiles
from safefix.managers.pnpm.install.scripts import PnpmScripts
from safefix.managers.pnpm.lockfile.graph import split_wire
from safefix.managers.pnpm.names import DEFAULT_NAME_LENGTH, LINKED_SKILLS, LOCKFILE, MODULES_RECORD
from safefix.managers.pnpm.resolve.scratch import CHECKSUM, without_checksum
from safefix.managers.pnpm.settings.layouts import refuse_layout
from safefix.managers.pnpm.tree import disk, links
from safefix.managers.program import INSTALL_SECONDS
from safefix.model.comparison import Weights
from safefix.model.errors import ApplyError, PlanError
from safefix.model.estimate import Cost
from safefix.model.graph import Graph, Origin, Package
from safefix.model.plan import Target
from safefix.model.project import Files, Installed, Release, Scope
from safefix.model.report import Inspection
from safefix.model.units import listed
from safefix.system.files import remove
from safefix.system.parallel import in_parallel
from safefix.system.text import decode
from safefix.system.transaction import Footprint, Transaction

_FOREVER_MINUTES = 10**9


class PnpmInstaller:
    def __init__(self, context: PnpmContext, scratch: Path) -> None:
        self._context, self._root, self._scratch = context, context.root, scratch
        self._package_files, self._scripts = PackageFiles(context, scratch), PnpmScripts(context)
        self._pricer = Pricer(context, self._package_files, scratch)

    def cost(self, target: Target, installed: Installed | None, budget: int) -> Cost:
        refuse_layout(self._context.cannot_install if budget else "")
        if installed and budget:
            self._check_takes_the_tree()
        return self._pricer.cost(target, installed, self._scripts.permitted(target), budget)

    def _check_takes_the_tree(self) -> None:
        """pnpm would delete a tree that was made with another store or other hoisting, and install it anew."""
        context = self._context
        context.program.require()
        settings, differing = context.settings, []
        if (context.store.name == "v10") != (context.program.major == 10):
            differing.append(f"the store of another version of pnpm than {context.program.version}")
        for key, noted in (("hoist-pattern", "hoistPattern"), ("public-hoist-pattern", "publicHoistPattern")):
            wanted = ["*"] if key.startswith("public") and settings.is_on("shamefully-hoist") else settings.values(key)
            if wanted and context.record and wanted != strings(context.record.get(noted)):
                differing.append(f"another {key} than the settings now give")
        usual = settings.number("virtual-store-dir-max-length") or DEFAULT_NAME_LENGTH
        if usual != context.linker.max_name_length:
            differing.append("another virtual-store-dir-max-length than the settings now give")
        if differing:
            raise PlanError(
                f"{MODULES_RECORD}: this tree was installed with {differing[0]}, so pnpm would delete it and "
                "install it anew. Do that yourself, with the filter that you use, and then run safefix again"
            )

    def weigh(self, graph: Graph, keys: Collection[str], budget: int) -> Weights:
        context, packages = self._context, [graph.packages[key] for key in keys]
        return weigh(context.registry, context.machine, self._root, self._scratch, packages, budget)

    def wrong_engine(self, target: Target) -> str | None:
        context = self._context
        refuse_layout(context.cannot_install)
        context.program.require()
        return next(engine_problems(context, target), None)

    def footprints(self, target: Target, installed: Installed | None) -> list[Footprint]:
        return footprints(self._context, target)

    def install(self, target: Target, installed: Installed | None, files: Files, transaction: Transaction) -> None:
        context, root = self._context, self._root
        self._fetch(target)
        planned = decode(files[LOCKFILE]).replace("\r\n", "\n")
        moving = set() if context.linker.is_hoisted else relinked(root, target)
        keys = context.linker.keys(context.lockfile(files))
        snapshots = [snapshot for snapshot, key in keys.items() if key in moving]
        staying = target.wanted - target.written - moving
        steady = [] if context.linker.is_hoisted else [s for s, key in keys.items() if key in staying]
        hoisted, extras = install_repairs.hoisted_links(root), self._extras(target, installed)
        unlinked = self._clear_the_way(target)
        if target.scope.workspaces:
            install_repairs.record_groups(root, target.scope)
            install_repairs.record_as_installed(root, planned, steady)
            install_repairs.forget(root, planned, snapshots)
            self._run_unhooked(lambda: self._run_pnpm(target), transaction)
            install_repairs.record_as_installed(root, planned, snapshots)
        for key in sorted(moving):
            # pnpm unpacks such a package again, which would lose what a script has built in it.
            transaction.put_back_contents(f"{key}/{MODULES}/{target.graph.packages[key].name}", but=MODULES)
        if not context.linker.is_hoisted:
            install_repairs.mend_hoisting(root, hoisted, target, unlinked)
        self._remove(target, target.removed)
        transaction.put_back(path for path in extras if not os.path.lexists(root / path))
        self._check_the_filter_held(target, installed)

    def inspect(self, graph: Graph, keys: Collection[str], *, fresh: bool, budget: int) -> Inspection:
        return PnpmInspector(self._context, self._package_files, graph, fresh=fresh).inspect_keys(keys, budget)

    def scripted(self, target: Target) -> list[Package]:
        return self._scripts.due(target)

    def run_scripts(self, target: Target, transaction: Transaction) -> None:
        transaction.shield_from_scripts()
        self._run_unhooked(lambda: self._scripts.run(target), transaction)

    def unavailable(self, packages: Collection[Package]) -> Mapping[Release, str]:
        return self._package_files.sizer.unavailable(packages)

    def install_notes(self, target: Target) -> list[str]:
        notes = [*self._context.program.notes(), *self._scripts.notes(target)]
        if not self._context.linker.is_hoisted and any(not split_wire(key) for key in target.removed):
            notes.append("pnpm's store, which other projects share, keeps the old versions until `pnpm store prune`.")
        if any(not (self._root / link).exists() for link in strings(self._context.record.get(LINKED_SKILLS))):
            command = shlex.join(
                ["pnpm", "install", "--frozen-lockfile", *scope_flags(self._context.project, target.scope)]
            )
            notes.append(f"Links to agent skills still lead to the old versions; `{command}` renews them.")
        return notes

    def _fetch(self, target: Target) -> None:
        """Before pnpm installs, so that a failing registry or a wrong archive never meets a half-changed tree."""
        written = (target.graph.packages[key] for key in sorted(target.written))
        published = {archive_id(p): p for p in written if p.origin is Origin.REGISTRY and p.integrity}
        absent = [package for package in published.values() if not self._package_files.is_held(package)]
        archives = in_parallel(self._package_files.archives.get, absent)
        for package in absent:
            self._package_files.store.discard_damaged(package)
        hand_over(self._context, dict(zip(absent, archives, strict=True)), self._scratch)

    def _extras(self, target: Target, installed: Installed | None) -> list[str]:
        """What is installed beside the lockfile's packages, and stays."""
        keys = installed.packages.keys() - target.wanted - target.removed if installed else set()
        if not self._context.linker.is_hoisted:
            return sorted(keys)
        places = disk.places(self._context, target.graph) if keys else {}
        return [path for key in sorted(keys) for path in places.get(key, ())]

    def _clear_the_way(self, target: Target) -> set[str]:
        """Returns the paths of the links that go for good."""
        going, coming = (
            {wire[0] for key in keys if (wire := split_wire(key))} for keys in (target.removed, target.written)
        )
        for path in going | coming:
            if links.link_target(self._root, path) is not None:
                install_repairs.remove_link(self._root, path)
        if not self._context.linker.is_hoisted:
            # Of a copy outside the virtual store, the key is its path.
            for path in target.removed.difference(target.graph.packages, disk.entries(self._root)):
                if not split_wire(path) and path not in target.graph.starts.values():
                    install_repairs.remove_link(self._root, path)
        self._remove(target, target.written, keep_nested=True)
        for state in (self._root / MODULES).glob(".pnpm-workspace-state*"):
            remove(state)
        return going - coming

    def _remove(self, target: Target, keys: Collection[str], *, keep_nested: bool = False) -> None:
        if not self._context.linker.is_hoisted:
            for key in set(keys).intersection(disk.entries(self._root)):
                remove(self._root / key)
            return
        places = disk.places(self._context, target.graph)
        for path in (path for key in keys for path in places.get(key, ())):
            if keep_nested and (self._root / path / MODULES).is_dir():
                for child in (self._root / path).iterdir():
                    if child.name != MODULES:
                        remove(child)
            else:
                install_repairs.remove_link(self._root, path)

    def _run_unhooked(self, run: Callable[[], None], transaction: Transaction) -> None:
        """Puts the planned lockfile back afterwards: pnpm may write it again, in its own style."""
        file = self._root / LOCKFILE
        planned = file.read_bytes()
        if CHECKSUM.encode() in planned:
            transaction.write({LOCKFILE: without_checksum(planned)})
        with install_repairs.skills_unrecorded(self._root):
            run()
        if file.read_bytes() != planned:
            transaction.write({LOCKFILE: planned})

    def _run_pnpm(self, target: Target) -> None:
        context = self._context
        scope = Scope(target.graph.workspaces_among(target.wanted), target.scope.omit)
        settings = {
            **context.tree_settings(scope),
            "lockfile-only": False,
            "verify-store-integrity": True,
            # Packages are verified as they were published, and only then built.
            "side-effects-cache": False,
            "strict-dep-builds": False,
            # safefix removes what the plan shows, and pnpm is to remove nothing else.
            "modules-cache-max-age": _FOREVER_MINUTES,
        }
        words = [
            "install",
            "--frozen-lockfile",
            "--ignore-scripts",
            "--prefer-offline",
            *scope_flags(context.project, scope),
        ]
        words += ["--no-prod"] if "dev" not in scope.omit and context.settings.is_on("production") else []
        context.run(words, settings, cwd=self._root, timeout=INSTALL_SECONDS)

    def _check_the_filter_held(self, target: Target, before: Installed | None) -> None:
        after = disk.read_installed(self._context, target.graph)
        graph, select = target.graph, self._context.select
        foreign = select(graph, Scope(frozenset(graph.starts))) - select(graph, target.scope)
        added = (after.packages.keys() if after else set()) - (before.packages.keys() if before else set())
        if unplanned := sorted(added & foreign):
            raise ApplyError(f"pnpm did not keep to its filter, and installed {listed(unplanned, 3)}")
        if not self._context.linker.is_hoisted and (stale := sorted(relinked(self._root, target))):
            raise ApplyError(f"pnpm left the dependencies of {listed(stale, 3)} as they were")
