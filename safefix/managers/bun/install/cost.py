"""What installing a target downloads and occupies."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from safefix.ecosystems.node.tree.paths import MODULES
from safefix.ecosystems.node.tree.pricing import Prices, ScriptCosts
from safefix.managers.bun.context import BunContext
from safefix.model.estimate import Cost, Demand, Size
from safefix.model.graph import Package
from safefix.model.plan import Target
from safefix.system.disk import filesystem_of, occupied_by

# In the store, a package lies in two more folders, beside a link for each dependency.
_STORE_FOLDERS = 2


def bun_cost(
    context: BunContext,
    target: Target,
    prices: Prices,
    fetched: list[Package],
    cached: Mapping[str, Path],
    scripts: ScriptCosts,
    scratch: Path,
) -> Cost:
    """`fetched` packages are added to the cache, and `prices` has those. The tree grows as `du` would count it."""
    root, graph, disk = context.root, target.graph, filesystem_of(context.root / MODULES)
    old = context.read_graph(context.files_at_start)
    on_disk, around = context.copies(old), _STORE_FOLDERS * disk.folder_bytes if context.is_isolated else 0
    is_linked = disk.has_hard_links and disk.mount == filesystem_of(context.cache).mount
    before, after = (
        Counter({key: len(at) for key, at in context.places(each, target.scope).items()}) for each in (old, graph)
    )

    def occupied(folder: Path) -> Size:
        used = occupied_by([folder], skip=MODULES)
        return Size(0, used.bytes, used.bytes, used.files + used.folders, True, used.folders)

    def of_copies(size: Size, count: int) -> int:
        """Linked copies share their files."""
        further = size.folders * disk.folder_bytes if is_linked else size.disk_bytes
        return size.disk_bytes + around + (count - 1) * (further + around) if count > 0 else 0

    by_name = {old.packages[key].name: root / at[0] for key, at in on_disk.items() if at and key in old.packages}

    def priced(package: Package) -> Size | None:
        return prices.size_beside(package, by_name.get(package.name), disk)

    net = written = most = inodes = 0
    for key in target.wanted | target.removed:
        had = len(on_disk.get(key, ()))
        moved = 0 if context.is_isolated else after[key] - before[key]
        has = (
            0 if key in target.removed else max(1, after[key] if moved else 1) if key in target.written else had + moved
        )
        was = occupied(root / on_disk[key][0]) if had and (moved or key in target.written | target.removed) else None
        size = was if key not in target.written else occupied(cached[key]) if key in cached else None
        size = size or (priced(graph.packages[key]) if key in target.written else None)
        net += (of_copies(size, has) if size else 0) - (of_copies(was, had) if was else 0)
        if size and (new := has if key in target.written else max(0, moved)):
            own = size.folders * disk.folder_bytes + around
            written += new * (own if is_linked else size.disk_bytes + around)
            most += new * (2 * own + disk.block_bytes if is_linked else size.upper_bytes + around)
            inodes += new * (size.inodes + 8)
    tree = Demand(
        root / MODULES, "project", written if is_linked else net, written, most + 64 * disk.block_bytes, inodes
    )
    sizes, downloads = list(filter(None, map(priced, fetched))), sum(prices.downloads)
    likely, upper, entries = (
        sum(getattr(size, key) for size in sizes) for key in ("disk_bytes", "upper_bytes", "inodes")
    )
    cache = Demand(context.cache, "cache", likely, likely, upper, entries)
    temp = replace(cache, folder=scratch, role="temp", net_bytes=0, peak_bytes=downloads, upper_bytes=downloads)
    demands = tree.plus(scripts.tree_bytes), cache, temp
    return prices.cost(net + scripts.tree_bytes, demands, scripts, is_exact=all(size.exact for size in sizes))
