"""What the archives of an install, and their scripts, cost. A manager adds what its tree and its cache take."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from safefix.ecosystems.node.machine import NodeMachine
from safefix.ecosystems.node.registry.archive_store import ArchiveStore, archive_id
from safefix.ecosystems.node.registry.client import Registry
from safefix.ecosystems.node.registry.script_downloads import script_costs
from safefix.ecosystems.node.registry.sizes import Sizer, why_unsized
from safefix.ecosystems.node.tree.occupancy import scaled
from safefix.model.comparison import Weights
from safefix.model.estimate import Cost, Demand, Filesystem, ScriptDownload, Size
from safefix.model.graph import Package
from safefix.system.disk import filesystem_of


class Prices:
    def __init__(
        self, sizer: Sizer, packages: Collection[Package], budget: int, cached: Mapping[Package, Size] = {}
    ) -> None:
        """`cached` packages are measured already, and need no archive."""
        self._sizer, self._packages = sizer, packages
        self._sizes = sizer.measure(packages, budget) | {archive_id(package): size for package, size in cached.items()}
        self.downloads = [size.download_bytes for size in self._sizes.values() if size and size.download_bytes]

    def size_of(self, package: Package) -> Size | None:
        return self._sizes.get(archive_id(package))

    def size_beside(self, package: Package, predecessor: Path | None, disk: Filesystem) -> Size | None:
        """Where the size is not exact, the folder of another version of the package refines it."""
        size = self.size_of(package)
        return (
            scaled(size, self._sizer.tar_bytes(package), package, predecessor, disk)
            if size and not size.exact
            else size
        )

    def cost(self, net_bytes: int, demands: Iterable[Demand], scripts: "ScriptCosts", *, is_exact: bool) -> Cost:
        unsized = (why_unsized(package) for package in self._packages if not self.size_of(package))
        unknown = tuple(dict.fromkeys([*unsized, *scripts.unknown]))
        exact = is_exact and not unknown and not scripts.known
        sizes = ((str(package.release), self.size_of(package)) for package in self._packages)
        archives = frozenset((name, size.download_bytes) for name, size in sizes if size)
        demands = (*demands, *scripts.demands)
        return Cost(sum(self.downloads), net_bytes, demands, exact, unknown, scripts.known, archives=archives)


def weigh(
    registry: Registry, machine: NodeMachine, root: Path, scratch: Path, packages: Collection[Package], budget: int
) -> Weights:
    """With no cache, so that the figures are the same wherever they are measured."""
    store = ArchiveStore(registry, root, scratch, lambda _: None)
    prices = Prices(Sizer(store, filesystem_of(root)), packages, budget)
    return Weights({package.key: prices.size_of(package) for package in packages}, script_costs(packages, machine)[0])


@dataclass(frozen=True)
class ScriptCosts:
    known: tuple[ScriptDownload, ...]
    unknown: list[str]
    demands: list[Demand]
    """Outside the project."""

    @classmethod
    def of(cls, scripted: Iterable[Package], machine: NodeMachine, home: Path, cache: Path) -> "ScriptCosts":
        """What does not go to the home folder is taken to go to the manager's `cache`."""
        known, unknown = script_costs(scripted, machine)
        outside = [(home / s.goes_to[2:] if s.goes_to.startswith("~/") else cache, s.outside_bytes) for s in known]
        return cls(known, unknown, [Demand(folder, "cache", size, size, size, 0) for folder, size in outside if size])

    @property
    def tree_bytes(self) -> int:
        return sum(script.tree_bytes for script in self.known)
