"""Brings the environment to a target: safefix downloads the archives, and pip or uv installs just those."""

import shutil
import tempfile
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from safefix.ecosystems.python.registry.index import WITHHOLDING, IndexFile
from safefix.ecosystems.python.registry.wheels import WheelSource, list_zip
from safefix.ecosystems.python.tree.cost import build_notes, cost_of, size_of
from safefix.ecosystems.python.tree.environment import Distribution, Environment
from safefix.ecosystems.python.tree.footprint import footprint_of, shared_files
from safefix.ecosystems.python.tree.inspection import Inspector
from safefix.ecosystems.python.tree.outsiders import unmet_requirements
from safefix.ecosystems.python.versions import version_key
from safefix.managers.pip.archives import Archives, as_archive, best_file, sha256_of
from safefix.managers.pip.context import PipContext
from safefix.managers.pip.graph import as_pip
from safefix.managers.pip.install.program import PipProgram
from safefix.managers.pip.reader import by_key
from safefix.model.comparison import Weights
from safefix.model.errors import ApplyError, InputError
from safefix.model.estimate import Cost, Demand
from safefix.model.graph import Graph, Package
from safefix.model.plan import Target
from safefix.model.project import Files, Installed, Release
from safefix.model.report import Inspection
from safefix.model.units import listed
from safefix.system.disk import filesystem_of, stored_path
from safefix.system.files import remove
from safefix.system.parallel import in_parallel
from safefix.system.transaction import Footprint, Transaction


class PipInstaller:
    def __init__(self, context: PipContext, scratch: Path) -> None:
        self._context, self._scratch, self._archives = context, scratch, Archives(context.indexes.client, scratch)
        self._used: dict[str, WheelSource] = {}

    def _file(self, package: Package, graph: Graph | None = None) -> IndexFile | None:
        version, line = version_key(package.version), as_pip(graph).line_of(package.key) if graph else None
        files = self._context.indexes.page(package.name, version).files.get(version, ())
        return best_file(files, self._context.machine, line.hashes if line else ())

    def _sources(self, graph: Graph, keys: Collection[str]) -> dict[str, WheelSource]:
        """A wheel that the index serves only whole is measured once it is on hand."""

        def source(package: Package) -> WheelSource:
            if (file := self._file(package, graph)) is None:
                return WheelSource(package.release, True, None)
            at_hand, is_remote = self._archives.on_hand(file), as_archive(file).is_remote
            size = 0 if not is_remote else at_hand.stat().st_size if at_hand else file.size
            if not file.name.endswith(".whl"):
                return WheelSource(package.release, False, size, skips_cache=True, runs_code=True)
            if at_hand:
                return WheelSource(package.release, True, size, list_zip(at_hand), skips_cache=True)
            listing = self._context.indexes.wheels.read(as_archive(file), 0)
            return WheelSource(package.release, True, listing.archive_bytes, listing.files, skips_cache=True)

        packages = [graph.packages[key] for key in sorted(keys) if not graph.packages[key].is_local]
        return dict(zip((package.key for package in packages), in_parallel(source, packages), strict=True))

    def cost(self, target: Target, installed: Installed | None, budget: int) -> Cost:
        context, graph, sources = self._context, target.graph, self._sources(target.graph, target.written)
        unread = sorted(
            (each.download_bytes or budget, key)
            for key, each in sources.items()
            if each.is_wheel and each.files is None
        )
        for size, key in unread if budget else ():
            if (file := self._file(graph.packages[key], graph)) and sum(
                self._archives.downloaded.values()
            ) + size <= budget:
                self._archives.get(graph.packages[key].release, file)
        sources, replaced = self._sources(graph, target.written), self._replaced(target) if installed else []
        cost = cost_of(
            context.folder,
            context.held.environment,
            sources.values(),
            replaced,
            self._scratch,
            self._scratch,
            links=False,
        )
        # Planning may have had to download other versions, to read what they need.
        own = {file.name for key in sources if (file := self._file(graph.packages[key], graph))}
        download = cost.download_bytes + sum(
            size for name, size in self._archives.downloaded.items() if name not in own
        )
        archives = Demand(self._scratch, "temp", 0, cost.download_bytes, cost.download_bytes, len(sources))
        return replace(
            cost, download_bytes=download, demands=(*(each for each in cost.demands if each.role != "cache"), archives)
        )

    def weigh(self, graph: Graph, keys: Collection[str], budget: int) -> Weights:
        disk = filesystem_of(self._context.root)
        return Weights({key: size_of(source, disk) for key, source in self._sources(graph, keys).items()})

    def unavailable(self, packages: Collection[Package]) -> Mapping[Release, str]:
        def status(package: Package) -> int:
            file = self._file(package)
            return self._context.indexes.wheels.status_of(as_archive(file)) if file else 0

        statuses = zip(packages, in_parallel(status, packages), strict=True)
        return {package.release: f"the index answers HTTP {code}" for package, code in statuses if code in WITHHOLDING}

    @property
    def _environment(self) -> Environment:
        if (environment := self._context.held.environment) is None:
            raise InputError(
                f"{self._context.root}: has no virtual environment, and safefix never installs into a system's Python. "
                "Make one with 'python -m venv .venv'"
            )
        return environment

    def wrong_engine(self, target: Target) -> None:
        PipProgram(self._environment, self._context.environ, self._scratch)

    def _replaced(self, target: Target) -> list[Distribution]:
        names = {key.rpartition("@")[0] for key in target.written | target.removed}
        environment = self._context.held.environment
        return [each for each in environment.distributions() if each.name in names] if environment else []

    def footprints(self, target: Target, installed: Installed | None) -> list[Footprint]:
        sources = self._sources(target.graph, target.written).values()
        return [footprint_of(self._context.root, self._environment, sources, self._replaced(target))]

    def install(self, target: Target, installed: Installed | None, files: Files, transaction: Transaction) -> None:
        context, environment, replaced = self._context, self._environment, self._replaced(target)
        self._used = self._sources(target.graph, target.written)
        # Before pip starts, so that a failing index or a wrong archive never meets a half-changed environment.
        folder, packages = Path(tempfile.mkdtemp(dir=self._scratch)), [target.graph.packages[key] for key in self._used]
        pins = in_parallel(lambda package: self._fetch(package, target.graph, folder), packages)
        program, was_unmet = PipProgram(environment, context.environ, self._scratch), unmet_requirements(environment)
        shared = shared_files(environment, replaced)
        for broken in (each for each in replaced if each.record is None):
            # Neither installer removes what has lost its list of files.
            remove(broken.info)
        # Removals come first: a package that leaves may share files with one that arrives.
        if leaving := sorted({each.name for each in replaced if each.record} - {each.name for each in packages}):
            program.uninstall(leaving)
        if pins:
            (folder / "pins.txt").write_text("".join(pins), encoding="utf-8")
            is_built = any(source.runs_code for source in self._used.values())
            program.install(folder / "pins.txt", folder, context.indexes.addresses if is_built else ())
        transaction.put_back(stored_path(context.root, file) for file in shared if not file.exists())
        if unmet := [clause for pair, clause in unmet_requirements(environment).items() if pair not in was_unmet]:
            raise ApplyError(f"verification failed: {listed(unmet, 3)}")

    def _fetch(self, package: Package, graph: Graph, folder: Path) -> str:
        """Puts the archive into the folder, and returns the line that asks for it."""
        if (file := self._file(package, graph)) is None:
            raise ApplyError(f"the index has no file of {package.release} for this machine with a hash that is pinned")
        archive, line = self._archives.get(package.release, file), as_pip(graph).line_of(package.key)
        digest = f"sha256:{sha256_of(archive)}"
        if line and any(each.startswith("sha256:") for each in line.hashes) and digest not in line.hashes:
            raise ApplyError(f"the archive of {package.release} has none of the hashes in {line.file}")
        try:
            (folder / archive.name).hardlink_to(archive)
        except OSError:
            shutil.copyfile(archive, folder / archive.name)
        return f"{package.name}=={package.version} --hash={digest}\n"

    def inspect(self, graph: Graph, keys: Collection[str], *, fresh: bool, budget: int) -> Inspection:
        environment = self._context.held.environment
        listings = {key: source.files for key, source in self._used.items() if fresh and source.files}
        found = by_key(graph, environment.distributions() if environment else [])
        names = {key: graph.packages[key].name for key in keys if not graph.packages[key].is_local}
        return Inspector(environment, found, listings, names_installer=True).inspect(names)

    def scripted(self, target: Target) -> list[Package]:
        """Wheels have no install scripts."""
        return []

    def run_scripts(self, target: Target, transaction: Transaction) -> None:
        return None

    def install_notes(self, target: Target) -> list[str]:
        return build_notes(self._used.values())
