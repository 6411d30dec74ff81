"""Brings the environment to a target with `uv sync`, held to just the packages that change."""

import re
import sys
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from safefix.ecosystems.python.machine import OWN_PYTHON
from safefix.ecosystems.python.registry.wheels import WheelSource
from safefix.ecosystems.python.tree.cost import build_notes, cost_of, size_of
from safefix.ecosystems.python.tree.environment import Distribution
from safefix.ecosystems.python.tree.footprint import footprint_of, shared_files
from safefix.ecosystems.python.tree.inspection import Inspector
from safefix.ecosystems.python.tree.outsiders import outsiders_ranges
from safefix.ecosystems.python.versions import allows, parse_range
from safefix.managers.program import INSTALL_SECONDS
from safefix.managers.uv.commands.parse import by_member, selection_flags
from safefix.managers.uv.context import UvContext
from safefix.managers.uv.install.wheel_sources import WheelSourceFinder
from safefix.managers.uv.lockfile.graph import as_uv
from safefix.managers.uv.tree.disk import by_key
from safefix.model.comparison import Weights
from safefix.model.errors import ApplyError, InputError
from safefix.model.estimate import Cost
from safefix.model.graph import Graph, Package
from safefix.model.plan import Target
from safefix.model.project import Files, Installed, Release, Scope
from safefix.model.report import Inspection
from safefix.model.units import listed
from safefix.system.disk import filesystem_of, stored_path
from safefix.system.files import remove
from safefix.system.transaction import Footprint, Transaction

_NAMES_IN_A_CALL = 300
"""Windows limits the length of a command."""


class UvInstaller:
    def __init__(self, context: UvContext, scratch: Path) -> None:
        self._context, self._scratch = context, scratch
        self._finder = WheelSourceFinder(context)
        self._used: dict[str, WheelSource] = {}

    def cost(self, target: Target, installed: Installed | None, budget: int) -> Cost:
        sources = self._finder.sources(target, installed, budget)
        replaced, config = self._replaced(target) if installed else [], self._context.config
        environment, links = self._context.environment, config.value("link-mode") != "copy"
        return cost_of(
            config.environment, environment, sources.values(), replaced, self._scratch, config.cache, links=links
        )

    def weigh(self, graph: Graph, keys: Collection[str], budget: int) -> Weights:
        sources, disk = self._finder.uncached(graph, keys, budget), filesystem_of(self._context.root)
        return Weights({key: size_of(source, disk) for key, source in sources.items()})

    def wrong_engine(self, target: Target) -> str | None:
        self._context.program.require()
        return None

    def footprints(self, target: Target, installed: Installed | None) -> list[Footprint]:
        context, environment = self._context, self._context.environment
        folder = context.config.environment
        if environment is None:
            if folder.exists() or not folder.is_relative_to(context.root):
                # A rollback would have to delete a folder that is not safefix's own.
                raise InputError(f"{folder}: is not an environment yet. Make it with 'uv venv', and run safefix again")
            return [Footprint(stored_path(context.root, folder))]
        if unsupported := environment.why_unsupported(as_uv(target.graph).lockfile.by_name):
            raise InputError(unsupported.removesuffix("."))
        # Otherwise uv would delete the environment and make another.
        if not environment.interpreter.exists():
            raise InputError(f"{environment.interpreter}: is missing. Delete the environment and make it again")
        wanted, python = as_uv(target.graph).lockfile.requires_python, environment.machine.python
        if not allows(parse_range(wanted), python):
            raise InputError(
                f"{folder}: has Python {python}, and the project needs {wanted}. Make the environment again"
            )
        sources = self._finder.sources(target, installed).values()
        return [footprint_of(context.root, environment, sources, self._replaced(target))]

    def install(self, target: Target, installed: Installed | None, files: Files, transaction: Transaction) -> None:
        self._used = self._finder.sources(target, installed)
        environment, replaced = self._context.environment, self._replaced(target)
        before = set(environment.distributions()) if environment else set()
        shared = shared_files(environment, replaced) if environment else set()
        written = {source.release.name for source in self._used.values()}
        syncs = list(self._syncs(target, files, {each.name for each in replaced}))
        if environment and syncs:
            self._check_is_kept(syncs[0])
        for broken in (each for each in replaced if each.record is None):
            # uv does not uninstall what has lost its list of files.
            remove(broken.info)
        # Removals come first: a package that leaves may share files with one that arrives.
        if leaving := sorted({each.name for each in replaced if each.record} - written):
            # `[tool.uv.pip]` can name another folder to uninstall from.
            self._run(["pip", "uninstall", "--no-config", *leaving])
        for words in syncs:
            self._run(words)
        transaction.put_back(stored_path(self._context.root, file) for file in shared if not file.exists())
        after = set(environment.distributions()) if (environment := self._context.environment) else set()
        if unplanned := sorted({each.name for each in before ^ after} - written - {each.name for each in replaced}):
            raise ApplyError(f"uv changed {listed(unplanned)}, which the plan does not")

    def inspect(self, graph: Graph, keys: Collection[str], *, fresh: bool, budget: int) -> Inspection:
        listings = {key: source.files for key, source in self._used.items() if fresh and source.files}
        is_named = not self._context.config.is_on("no-installer-metadata")
        environment, entries = self._context.environment, as_uv(graph).entries
        found = by_key(as_uv(graph), environment.distributions() if environment else [])
        inspector = Inspector(environment, found, listings, names_installer=is_named)
        return inspector.inspect({key: entries[key].name for key in keys if key in entries})

    def scripted(self, target: Target) -> list[Package]:
        """Wheels have no install scripts."""
        return []

    def run_scripts(self, target: Target, transaction: Transaction) -> None:
        return None

    def unavailable(self, packages: Collection[Package]) -> Mapping[Release, str]:
        """The resolver has tried each new archive already, and passed over those that are withheld."""
        return {}

    def install_notes(self, target: Target) -> list[str]:
        config, notes = self._context.config, build_notes(self._used.values())
        spoiled = sorted(each.release.name for each in self._used.values() if each.skips_cache)
        if spoiled and not config.is_on("no-cache"):
            notes.append(f"uv's cache holds damaged copies too. `uv cache clean {' '.join(spoiled)}` removes them.")
        if self._used and config.is_on("compile-bytecode"):
            notes.append("The new packages were not compiled to bytecode; Python does that when it first imports them.")
        if environment := self._context.environment:
            changed = {each.release.name for each in self._used.values()}
            notes += (
                f"{each}." for each in outsiders_ranges(environment, as_uv(target.graph).lockfile.by_name, changed)
            )
        return notes

    def _check_is_kept(self, sync: list[str]) -> None:
        """No snapshot covers a whole environment. Only its Python can tell, and that may not run before the install."""
        if re.search(r"(?m)^Would (?:replace|create) ", self._run([*sync, "--dry-run"])):
            raise ApplyError(
                f"uv would delete {self._context.config.environment} and make it again, as it does when its Python has "
                "changed or does not suit the project. Run 'uv sync', and then safefix again"
            )

    def _replaced(self, target: Target) -> list[Distribution]:
        environment, entries = self._context.environment, as_uv(target.graph).entries
        names = {entries[key].name for key in target.written & entries.keys()}
        names |= {key.partition("#")[0] for key in target.removed}
        return [each for each in environment.distributions() if each.name in names] if environment else []

    def _syncs(self, target: Target, files: Files, present: set[str]) -> Iterator[list[str]]:
        """One call for each member that needs a package, since uv applies an extra to all the members in a call."""
        graph, manifests, pending = as_uv(target.graph), self._context.manifests(files), dict(self._used)
        own = ["sync", "--frozen", "--inexact", "--no-compile-bytecode", *target.flags]
        for held in by_member(target.scope).values():
            # A group for a newer Python installs nothing here, and uv fails if it is asked for.
            parts = [
                p for p in held if not p.group or graph.select(Scope(frozenset({p.folder}))) & graph.entries.keys()
            ]
            selected = graph.select(Scope(frozenset(part.folder for part in parts), target.scope.omit))
            batches: dict[tuple[str, ...], list[str]] = {}
            for source in [pending.pop(key) for key in sorted(selected & pending.keys())]:
                mode = ("--no-build",) * source.is_wheel + ("--no-cache",) * source.skips_cache
                batches.setdefault(mode, []).append(source.release.name)
            # Wheels first: a build without isolation needs them.
            for mode, names in sorted(batches.items(), reverse=True):
                for start in range(0, len(names), _NAMES_IN_A_CALL):
                    batch = names[start : start + _NAMES_IN_A_CALL]
                    only = [f"--only-install-package={name}" for name in batch]
                    again = [f"--reinstall-package={name}" for name in batch if name in present]
                    yield [*own, *selection_flags(parts, manifests), *mode, *only, *again]

    def _run(self, words: list[str]) -> str:
        context = self._context
        variables = {"UV_PROJECT_ENVIRONMENT": str(context.config.environment)}
        variables |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self._scratch))
        return context.program.run(
            [*words, f"--python={self._python()}"], cwd=context.root, timeout=INSTALL_SECONDS, variables=variables
        )

    def _python(self) -> str:
        """The environment's own, or for a new one, the version that the plan was made for."""
        context = self._context
        if environment := context.environment:
            return str(environment.interpreter)
        fallback = sys.executable if context.machine.python == OWN_PYTHON else str(context.machine.python)
        return context.config.environ.get("UV_PYTHON") or fallback
