"""What installing a target downloads and occupies."""

import posixpath
from pathlib import Path

from safefix.ecosystems.node.registry.sizes import Sizer
from safefix.ecosystems.node.tree.paths import MODULES
from safefix.ecosystems.node.tree.pricing import Prices, ScriptCosts
from safefix.managers.npm.context import NpmContext
from safefix.managers.npm.tree import HIDDEN_LOCKFILE
from safefix.model.estimate import Cost, Demand, Size
from safefix.model.graph import Package
from safefix.model.plan import Target
from safefix.model.units import KB
from safefix.system.disk import filesystem_of, occupied_by

_CACHE_ENTRY_BYTES, _CACHE_ENTRY_INODES = 24 * KB, 6
_HIDDEN_ENTRY_BYTES = 500
_BIN_LINKS = 3


def cost_of(
    context: NpmContext, sizer: Sizer, target: Target, scripted: list[Package], budget: int, scratch: Path
) -> Cost:
    packages = [target.graph.packages[key] for key in sorted(target.written)]
    archived = [package for package in packages if not package.is_local and not package.bundled_in]
    prices = Prices(sizer, archived, budget)
    scripts = ScriptCosts.of(scripted, context.machine, context.settings.home, context.cache)
    sizes, downloads = list(filter(None, map(prices.size_of, archived))), prices.downloads
    tree = _tree_demand(context, target, sizes, scripts.tree_bytes)
    in_cache = sum(downloads) + _CACHE_ENTRY_BYTES * len(downloads)
    cache = Demand(context.cache, "cache", in_cache, in_cache, in_cache, _CACHE_ENTRY_INODES * len(downloads))
    demands = tree, cache, _temp_demand(context, scratch, downloads)
    return prices.cost(tree.net_bytes, demands, scripts, is_exact=all(size.exact for size in sizes))


def _tree_demand(context: NpmContext, target: Target, sizes: list[Size], by_scripts: int) -> Demand:
    """Old packages are freed only at the end, so all that is written counts towards the peak."""
    root, disk = context.root, filesystem_of(context.root / MODULES)
    replaced = occupied_by((root / key for key in target.written | target.removed), skip=MODULES).bytes
    parents = {parent for key in target.written for parent in _containers(key)}
    folders = sum(not (root / parent).exists() for parent in parents)
    record = occupied_by([root / HIDDEN_LOCKFILE]).bytes
    new_record = max(record, _HIDDEN_ENTRY_BYTES * len(target.wanted))
    extra = folders * disk.folder_bytes + by_scripts
    written, most = sum(size.disk_bytes for size in sizes) + extra, sum(size.upper_bytes for size in sizes) + extra
    # npm renames each old folder aside, which can grow the folder that holds it, and makes a `.bin` beside it.
    slack = 2 * new_record + (2 * len(parents) + len(target.written) // 20 + 4) * disk.block_bytes
    net = written - replaced + (0 if record else new_record)
    inodes = sum(size.inodes for size in sizes) + 2 * len(parents) + _BIN_LINKS * len(sizes) + 8
    return Demand(root / MODULES, "project", net, written + (0 if record else new_record), most + slack, inodes)


def _containers(key: str) -> list[str]:
    parent = posixpath.dirname(key)
    return [parent] if parent.endswith(MODULES) else [parent, posixpath.dirname(parent)]


def _temp_demand(context: NpmContext, scratch: Path, downloads: list[int]) -> Demand:
    """Archives pass through the scratch folder, a few at a time, on their way to the cache."""
    is_apart = filesystem_of(scratch).mount != filesystem_of(context.cache).mount
    in_flight = sum(sorted(downloads)[-16:]) if is_apart else 0
    return Demand(scratch, "temp", 0, in_flight, in_flight, 20)
