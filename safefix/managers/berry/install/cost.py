"""What installing a target downloads and occupies."""

import zipfile
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from safefix.ecosystems.node.registry.archive import size_on_disk
from safefix.ecosystems.node.tree.popular_first import count_copies
from safefix.ecosystems.node.tree.pricing import Prices, ScriptCosts
from safefix.ecosystems.node.tree.rehoisting import tree_demand
from safefix.managers.berry.context import BerryContext
from safefix.managers.berry.lockfile.parse import LockEntry
from safefix.managers.berry.resolve.scratch import SCRATCH_CACHE
from safefix.managers.berry.tree.state import PNP
from safefix.model.estimate import Cost, Demand, Size
from safefix.model.plan import Target
from safefix.model.units import KB
from safefix.system.disk import filesystem_of, occupied_by

# A zip compresses each file by itself, and so less than an archive does.
_ZIP_TO_ARCHIVE = 1.25


def unzipped_size(context: BerryContext, entry: LockEntry) -> Size | None:
    """None if no cache has the package."""
    if (file := next(context.zips(entry), None)) is None or not zipfile.is_zipfile(file):
        return None
    with zipfile.ZipFile(file) as members:
        sizes = {
            each.filename.removeprefix(f"node_modules/{entry.release.name}/"): each.file_size
            for each in members.infolist()
            if not each.is_dir()
        }
    return size_on_disk(sizes, filesystem_of(context.root))


def berry_cost(
    context: BerryContext,
    target: Target,
    prices: Prices,
    copies: Counter[str] | None,
    stale: Collection[Path],
    scripts: ScriptCosts,
    scratch: Path,
) -> Cost:
    """`stale` zips leave the project's own cache, whose growth counts with that of the tree.

    `copies` are those that Yarn will make in `node_modules`, if it has been asked.
    """
    lockfile, graph, own = context.lockfile(context.files_of(target.graph)), target.graph, context.own_cache

    def zip_bytes(entry: LockEntry) -> int:
        if made := next(context.zips(entry, context.cache, scratch / SCRATCH_CACHE), None):
            return occupied_by([made]).bytes
        size = prices.size_of(graph.packages[str(entry.release)])
        is_stored = str(lockfile.metadata.get("cacheKey")).endswith("c0")
        return (size.disk_bytes if is_stored else round(size.download_bytes * _ZIP_TO_ARCHIVE) + 4 * KB) if size else 0

    def added_to(cache: Path, role: str) -> Demand:
        # A patched package has two zips.
        entries = [
            e for key in sized for e in (lockfile.entries[key], lockfile.patches.get(graph.packages[key].release)) if e
        ]
        sizes = [zip_bytes(entry) for entry in entries if not any(context.zips(entry, cache))]
        return Demand(cache, role, sum(sizes), sum(sizes), sum(sizes) * 5 // 4, len(sizes))

    sized = [
        key
        for key in context.needed(graph, target.scope, to_fetch=True)
        if key in lockfile.entries and prices.size_of(graph.packages[key])
    ]
    tree = (
        _unplugged_demand(context, target, prices)
        if context.is_pnp
        else _modules_demand(context, target, prices, copies)
    )
    demands = [
        tree.plus(scripts.tree_bytes),
        added_to(context.cache, "cache"),
        Demand(scratch, "temp", 0, sum(prices.downloads), sum(prices.downloads), len(sized)),
    ]
    if own:
        added = added_to(own, "project")
        demands.append(replace(added, net_bytes=added.net_bytes - occupied_by(stale).bytes))
    net = sum(demand.net_bytes for demand in demands if demand.role == "project")
    written = (prices.size_of(graph.packages[key]) for key in target.written)
    cost = prices.cost(net, demands, scripts, is_exact=all(size.exact for size in written if size))
    return replace(cost, download_bytes=cost.download_bytes + context.program.downloaded_bytes)


def _modules_demand(context: BerryContext, target: Target, prices: Prices, copies: Counter[str] | None) -> Demand:
    old, folders = context.read_graph(context.files_at_start), target.graph.workspaces_among(target.wanted)
    on_disk = context.copies(old)
    if copies is not None:
        published = (key for key in on_disk if key in copies)
        return tree_demand(
            context.root, target, prices, on_disk, (Counter({k: len(on_disk[k]) for k in published}), copies)
        )
    lockfiles = (context.lockfile(context.files_of(graph)) for graph in (old, target.graph))
    manifests = {key: entry.fields for lockfile in lockfiles for key, entry in lockfile.entries.items()}
    counts = count_copies(old, folders, manifests), count_copies(target.graph, folders, manifests)
    return tree_demand(context.root, target, prices, on_disk, counts)


def _unplugged_demand(context: BerryContext, target: Target, prices: Prices) -> Demand:
    """Under Plug'n'Play, Yarn unpacks a platform's binaries, and a package whose last version it had unpacked."""
    root, old = context.root, context.read_graph(context.files_at_start)
    folders = {
        key: [root / at for at in paths if not at.endswith(".zip")] for key, paths in context.copies(old).items()
    }
    names = {old.packages[key].name for key in folders if folders[key] and key in old.packages}
    written = (target.graph.packages[key] for key in target.written)
    sizes = [size for p in written if (p.is_platform_specific or p.name in names) and (size := prices.size_of(p))]
    gone = occupied_by(folder for key in target.written | target.removed for folder in folders.get(key, ())).bytes
    added, most = sum(size.disk_bytes for size in sizes), sum(size.upper_bytes for size in sizes)
    most += 2 * occupied_by([root / PNP]).bytes + 64 * KB
    return Demand(root, "project", added - gone, added, most, sum(size.inodes for size in sizes) + 16)
