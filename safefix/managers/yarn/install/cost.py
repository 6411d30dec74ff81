"""What installing a target downloads and occupies."""

import os
from dataclasses import replace
from pathlib import Path

from safefix.ecosystems.node.tree.popular_first import count_copies
from safefix.ecosystems.node.tree.pricing import Prices, ScriptCosts
from safefix.ecosystems.node.tree.rehoisting import tree_demand
from safefix.managers.yarn.cache import any_cached_copy
from safefix.managers.yarn.context import YarnContext
from safefix.managers.yarn.lockfile.parse import LockEntry
from safefix.managers.yarn.record import RECORD
from safefix.model.estimate import Cost, Demand
from safefix.model.graph import Package
from safefix.model.plan import Target
from safefix.model.units import KB

_CACHE_ENTRY_BYTES, _CACHE_ENTRY_INODES = 24 * KB, 8
_RECORD_ENTRY_BYTES = 250


def yarn_cost(
    context: YarnContext, prices: Prices, target: Target, fetched: list[Package], scripts: ScriptCosts, scratch: Path
) -> Cost:
    """`fetched` are the packages that Yarn will add to its cache."""
    sizes = [size for package in fetched if (size := prices.size_of(package))]
    extra = sum(prices.downloads) + _CACHE_ENTRY_BYTES * len(sizes)
    likely, most = (extra + sum(getattr(size, key) for size in sizes) for key in ("disk_bytes", "upper_bytes"))
    cache = Demand(context.cache, "cache", likely, likely, most, sum(s.inodes + _CACHE_ENTRY_INODES for s in sizes))
    temp = Demand(scratch, "temp", 0, sum(prices.downloads), sum(prices.downloads), len(prices.downloads))
    tree = _tree_demand(context, prices, target, scripts.tree_bytes)
    written = (prices.size_of(target.graph.packages[key]) for key in target.written)
    return prices.cost(tree.net_bytes, (tree, cache, temp), scripts, is_exact=all(s.exact for s in written if s))


def _tree_demand(context: YarnContext, prices: Prices, target: Target, by_scripts: int) -> Demand:
    root, graph, files = context.root, target.graph, context.read_files()
    old, entries = context.read_graph(files), {str(each.release): each for each in context.lockfile(files).entries}
    on_disk, folders = context.copies(old), graph.workspaces_among(target.wanted)
    lockfiles = context.lockfile(files), context.lockfile(context.files_of(graph))
    manifests = context.manifests([entry for lockfile in lockfiles for entry in lockfile.entries])

    def rewritten(key: str) -> int:
        return sum(key in entries and not _is_current(context.cache, entries[key], root / at) for at in on_disk[key])

    counts = count_copies(old, folders, manifests), count_copies(graph, folders, manifests)
    tree = tree_demand(root, target, prices, on_disk, counts, rewritten).plus(by_scripts)
    record = _RECORD_ENTRY_BYTES * len(target.wanted)
    net = tree.net_bytes + (0 if (root / RECORD).exists() else record)
    return replace(tree, net_bytes=net, upper_bytes=tree.upper_bytes + 2 * record)


def _is_current(cache: Path, entry: LockEntry, folder: Path) -> bool:
    """Yarn copies each file again whose time differs from that in its cache."""
    cached = any_cached_copy(cache, entry)
    try:
        return cached is not None and len({int(os.path.getmtime(at / "package.json")) for at in (cached, folder)}) == 1
    except OSError:
        return False
