"""What installed folders occupy, and what that tells of a version that is not downloaded yet."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from safefix.ecosystems.node.tree.paths import MODULES
from safefix.model.estimate import Filesystem, Size
from safefix.model.graph import Package
from safefix.system.disk import allocated, is_link

_TAR_BLOCK = 512


def files_under(folder: str, *, skip: str | None = None) -> Iterator[os.DirEntry[str]]:
    """Folders and links too. `skip` names a child of the top folder to leave out."""
    pending = [folder]
    while pending:
        top = pending.pop()
        try:
            children = [child for child in os.scandir(top) if top != folder or child.name != skip]
        except OSError:
            continue
        for child in children:
            yield child
            if child.is_dir(follow_symlinks=False) and not is_link(child):
                pending.append(child.path)


@dataclass
class Occupancy:
    """What some installed folders occupy."""

    own_bytes: int = 0
    """In folders, links and files that nothing else shares."""
    shared: dict[int, int] = field(default_factory=dict)
    """By inode, the bytes of the files that have other hard links."""
    tar_bytes: int = 0
    folders: int = 0

    @classmethod
    def of(cls, folders: Iterable[Path], disk: Filesystem, *, skip: str | None = None) -> "Occupancy":
        occupancy = cls()
        for folder in folders:
            occupancy.own_bytes += disk.folder_bytes if folder.is_dir() else 0
            for child in files_under(os.fspath(folder), skip=skip):
                status = os.lstat(child.path)
                size = allocated(status, disk.block_bytes)
                occupancy.folders += child.is_dir(follow_symlinks=False)
                if child.is_file(follow_symlinks=False):
                    occupancy.tar_bytes += _TAR_BLOCK + rounded_up(status.st_size, _TAR_BLOCK)
                if child.is_file(follow_symlinks=False) and status.st_nlink > 1:
                    occupancy.shared[status.st_ino] = size
                else:
                    occupancy.own_bytes += size
        return occupancy

    def bytes_without(self, inodes: frozenset[int]) -> int:
        return self.own_bytes + sum(size for inode, size in self.shared.items() if inode not in inodes)


def scaled(
    size: Size,
    tar_bytes: int | None,
    package: Package,
    predecessor: Path | None,
    disk: Filesystem,
    kept: frozenset[int] = frozenset(),
) -> Size:
    """An installed version tells how many bytes of disk this package takes for each byte of tar."""
    old = Occupancy.of([predecessor], disk, skip=MODULES) if predecessor and tar_bytes else Occupancy()
    if tar_bytes and not old.tar_bytes and package.is_platform_specific:
        # A few large binaries, which lose nothing to rounding.
        return replace(size, disk_bytes=tar_bytes + 4 * disk.block_bytes, folders=2)
    if not tar_bytes or not old.tar_bytes:
        return size
    expected = min(size.upper_bytes, old.bytes_without(kept) * tar_bytes // old.tar_bytes)
    return replace(size, disk_bytes=expected, folders=1 + old.folders * tar_bytes // old.tar_bytes)


def rounded_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit
