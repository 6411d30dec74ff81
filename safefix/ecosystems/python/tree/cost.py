"""What installing a target downloads and occupies."""

import posixpath
from collections.abc import Collection, Iterable
from pathlib import Path

from safefix.ecosystems.python.registry.wheels import WheelSource
from safefix.ecosystems.python.tree.environment import Distribution, Environment
from safefix.model.estimate import Cost, Demand, Filesystem, Size
from safefix.model.units import KB, listed
from safefix.system.disk import filesystem_of, occupied_by

_EMPTY_ENVIRONMENT_BYTES, _EMPTY_ENVIRONMENT_INODES = 76 * KB, 30
_CACHE_ENTRY_BLOCKS, _CACHE_ENTRY_INODES = 4, 6
_ROOM_FOR_SCRIPTS = 8
# For a wheel whose directory cannot be read: its unpacked size over its own, as it usually is and at the most.
_USUAL_EXPANSION, _LARGEST_EXPANSION, _USUAL_FILE_BYTES = 4, 20, 4 * KB


def cost_of(
    folder: Path,
    environment: Environment | None,
    sources: Collection[WheelSource],
    replaced: Iterable[Distribution],
    scratch: Path,
    cache: Path,
    *,
    links: bool,
) -> Cost:
    """`folder` is the environment's. With `links`, the installer links files from its `cache` where it can."""
    disk, cache_disk = filesystem_of(folder), filesystem_of(cache)
    sizes = [(each, size) for each in sources if (size := size_of(each, disk))]
    is_linked = disk.mount == cache_disk.mount and disk.has_hard_links and links
    fresh = 0 if environment else _EMPTY_ENVIRONMENT_BYTES
    written = sum(size.disk_bytes for _, size in sizes) + fresh
    net = written - (sum(_occupied(environment, each) for each in replaced) if environment else 0)
    # Where files are links into the cache, the environment itself takes only folders and a few records.
    own = [_linked(size, disk) if is_linked and not each.skips_cache else size for each, size in sizes]
    peak, slack = sum(size.disk_bytes for size in own) + fresh, (_ROOM_FOR_SCRIPTS * len(sizes) + 4) * disk.block_bytes
    inodes = sum(size.inodes + _ROOM_FOR_SCRIPTS for size in own) + (_EMPTY_ENVIRONMENT_INODES if fresh else 0)
    upper = sum(size.upper_bytes for size in own) + fresh + slack
    demands = (
        Demand(folder, "project", peak if is_linked else net, peak, upper, inodes),
        _unpacking(cache, "cache", [each for each in sources if not each.is_cached and not each.skips_cache]),
        _unpacking(scratch, "temp", [each for each in sources if each.skips_cache]),
    )
    unknown = tuple(line for each in sources if (line := _why_unknown(each)))
    return Cost(
        sum(each.download_bytes or 0 for each in sources),
        net,
        demands,
        exact=not unknown and all(size.exact for _, size in sizes),
        unknown=unknown,
        builds=tuple(each.release.name for each in sources if each.runs_code),
        archives=frozenset((str(each.release), each.download_bytes or 0) for each in sources),
    )


def build_notes(sources: Iterable[WheelSource]) -> list[str]:
    built = sorted(each.release.name for each in sources if each.runs_code)
    note = f"Build code ran for {listed(built)}. What it leaves outside the environment is never rolled back."
    return [note] if built else []


def _why_unknown(source: WheelSource) -> str:
    name = source.release if source.release.version else source.release.name
    if not source.is_wheel:
        return f"{name}: it is built from source"
    return f"{name}: the index does not tell its size" if source.download_bytes is None else ""


def size_of(source: WheelSource, disk: Filesystem) -> Size | None:
    download, block = source.download_bytes or 0, disk.block_bytes
    if source.files is None:
        files = _USUAL_EXPANSION * download // _USUAL_FILE_BYTES + 8
        usual, most = (factor * download + 8 * block for factor in (_USUAL_EXPANSION, _LARGEST_EXPANSION))
        return Size(download, usual, most, files, exact=False) if download else None
    folders = {parent for path in source.files for parent in _parents(path)}
    # An installer adds INSTALLER, and usually a script where there are entry points.
    added = 1 + any(path.endswith(".dist-info/entry_points.txt") for path in source.files)
    blocks = sum(-(-size // block) for size in source.files.values()) + added
    size = blocks * block + len(folders) * disk.folder_bytes
    # A folder with many entries takes more than one block.
    return Size(download, size, size + 64 * len(source.files), len(source.files) + len(folders) + 2, True, len(folders))


def _parents(path: str) -> Iterable[str]:
    while (path := posixpath.dirname(path)).strip("/"):
        yield path


def _linked(size: Size, disk: Filesystem) -> Size:
    """RECORD is copied, at about 120 bytes a file."""
    own = size.folders * disk.folder_bytes + 2 * disk.block_bytes + 120 * size.inodes
    inodes = size.inodes if disk.links_cost_inodes or not size.exact else size.folders + 4
    return Size(size.download_bytes, own, 2 * own + (0 if size.exact else size.upper_bytes // 10), inodes, size.exact)


def _unpacking(folder: Path, role: str, sources: list[WheelSource]) -> Demand:
    """uv unpacks as it downloads, and keeps no archive."""
    disk = filesystem_of(folder)
    sizes = [size for each in sources if (size := size_of(each, disk))]
    records = _CACHE_ENTRY_BLOCKS * disk.block_bytes * len(sizes)
    peak, upper = (
        sum(size.disk_bytes for size in sizes) + records,
        sum(size.upper_bytes for size in sizes) + 4 * records,
    )
    inodes = sum(size.inodes + _CACHE_ENTRY_INODES for size in sizes)
    return Demand(folder, role, peak if role == "cache" else 0, peak, upper, inodes)


def _occupied(environment: Environment, distribution: Distribution) -> int:
    """Its files, what Python compiled from them, and the folders that go with them."""
    files = environment.files_of(distribution)
    parents = {parent for file in files for parent in file.parents if environment.site in parent.parents}
    compiled = occupied_by(parent / "__pycache__" for parent in parents).bytes
    folders = sum(parent.is_dir() for parent in parents) * filesystem_of(environment.folder).folder_bytes
    return occupied_by(file for file in files if file.parent.name != "__pycache__").bytes + compiled + folders
