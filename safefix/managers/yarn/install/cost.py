"""What installing a target downloads and occupies."""

import os
from pathlib import Path

from safefix.ecosystems.node.tree.paths import MODULES
from safefix.ecosystems.node.tree.pricing import Prices, ScriptCosts
from safefix.managers.yarn.cache import any_cached_copy
from safefix.managers.yarn.context import YarnContext
from safefix.managers.yarn.install.hoist import count_copies
from safefix.managers.yarn.lockfile.parse import LockEntry
from safefix.managers.yarn.record import RECORD
from safefix.managers.yarn.tree import copies_of
from safefix.model.estimate import Cost, Demand
from safefix.model.graph import Package
from safefix.model.plan import Target
from safefix.model.units import KB
from safefix.system.disk import filesystem_of, occupied_by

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
    """Old packages are freed only at the end, so all that is written counts towards the peak."""
    root, graph, files = context.root, target.graph, context.read_files()
    old, entries = context.read_graph(files), {str(each.release): each for each in context.lockfile(files).entries}
    on_disk, block = copies_of(root, old), filesystem_of(root / MODULES).block_bytes
    folders = graph.workspaces_among(target.wanted)
    lockfiles = context.lockfile(files), context.lockfile(context.files_of(graph))
    manifests = context.manifests([entry for lockfile in lockfiles for entry in lockfile.entries])
    before, after = (count_copies(each, folders, manifests) for each in (old, graph))
    gone = (root / path for key in target.written | target.removed for path in on_disk.get(key, ()))
    net, peak, most, inodes = by_scripts - occupied_by(gone, skip=MODULES).bytes, by_scripts, by_scripts, 16
    for key in (key for key in target.wanted if not graph.packages[key].is_local):
        if key in target.written and (size := prices.size_of(graph.packages[key])):
            copies = max(1, after[key])
            net, peak = net + copies * size.disk_bytes, peak + copies * size.disk_bytes
            most, inodes = most + copies * (size.upper_bytes + 2 * block), inodes + copies * (size.inodes + 4)
        elif key in on_disk and key in entries:
            more = after[key] - before[key]
            rewritten = sum(not _is_current(context.cache, entries[key], root / path) for path in on_disk[key])
            used = occupied_by([root / on_disk[key][0]], skip=MODULES) if more or rewritten else None
            if used:
                copies = rewritten + max(0, more)
                net, peak, most = net + more * used.bytes, peak + copies * used.bytes, most + copies * used.bytes
                inodes += copies * (used.files + used.folders)
    record = _RECORD_ENTRY_BYTES * len(target.wanted)
    net += 0 if (root / RECORD).exists() else record
    # A package that only moves to another folder is written again, and which ones do is not known.
    return Demand(root / MODULES, "project", net, peak, most + most // 4 + 2 * record + 16 * block, inodes)


def _is_current(cache: Path, entry: LockEntry, folder: Path) -> bool:
    """Yarn copies each file again whose time differs from that in its cache."""
    cached = any_cached_copy(cache, entry)
    try:
        return cached is not None and len({int(os.path.getmtime(at / "package.json")) for at in (cached, folder)}) == 1
    except OSError:
        return False
