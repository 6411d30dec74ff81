"""Filesystems, and the space that folders take on them."""

import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from safefix.model.estimate import Filesystem

_IN_MEMORY = {"tmpfs", "ramfs"}
_FOLDERS_ARE_FREE = _IN_MEMORY | {"apfs", "btrfs", "xfs", "zfs", "ntfs"}
_NO_HARD_LINKS = {"vfat", "fat", "fat32", "exfat", "msdos", "vboxsf", "smbfs", "cifs", "prl_fs"}
_JUNCTION_TAG = 0xA0000003
_mount_of_device: dict[int, str] = {}


def long_path(path: str | os.PathLike[str]) -> Path:
    """The form in which Windows takes a path of more than 260 characters, as Node writes them."""
    if sys.platform != "win32" or os.fspath(path).startswith("\\\\?\\"):
        return Path(path)
    absolute = os.path.abspath(path)
    return Path("\\\\?\\" + (f"UNC{absolute[1:]}" if absolute.startswith("\\\\") else absolute))


def stored_path(root: Path, path: Path) -> str:
    """As records and reports have it: relative to the project, or absolute outside it, with forward slashes."""
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def nearest_existing(path: Path) -> Path:
    real = Path(os.path.realpath(path))
    return next(folder for folder in (real, *real.parents) if os.path.exists(folder))


def free_space(path: Path) -> tuple[int, int | None]:
    """Free bytes and inodes. Only POSIX systems limit inodes, and not on every filesystem."""
    if not hasattr(os, "statvfs"):
        return shutil.disk_usage(path).free, None
    status = os.statvfs(path)
    return status.f_bavail * status.f_frsize, status.f_favail if status.f_files else None


def filesystem_of(path: Path) -> Filesystem:
    folder = nearest_existing(path)
    mount = _mount_of_device.setdefault(
        folder.stat().st_dev, str(next(p for p in (folder, *folder.parents) if os.path.ismount(p) or p == p.parent))
    )
    kind = _kinds().get(mount, "")
    block = os.statvfs(folder).f_frsize if hasattr(os, "statvfs") else 4096
    # Network and shared filesystems report their transfer size here.
    block = block if 512 <= block <= 131072 else 4096
    return Filesystem(
        mount,
        shutil.disk_usage(folder).total,
        *free_space(folder),
        block_bytes=block,
        folder_bytes=0 if kind in _FOLDERS_ARE_FREE else block,
        links_cost_inodes=kind in _IN_MEMORY,
        has_hard_links=kind not in _NO_HARD_LINKS and not kind.startswith("fuse"),
    )


@cache
def _kinds() -> dict[str, str]:
    import psutil

    try:
        return {part.mountpoint: part.fstype.lower() for part in psutil.disk_partitions(all=True)}
    except OSError:
        return {}


@dataclass(frozen=True)
class Occupied:
    bytes: int = 0
    files: int = 0
    folders: int = 0


def occupied_by(paths: Iterable[Path], *, skip: str | None = None) -> Occupied:
    """Allocated bytes, as `du` counts them. `skip` names a child of each path to leave out."""
    size = files = folders = 0
    pending = [(str(long_path(path)), True) for path in paths]
    while pending:
        path, is_top = pending.pop()
        try:
            status = os.lstat(path)
            is_folder = stat.S_ISDIR(status.st_mode) and not is_link(path)
            names = os.listdir(path) if is_folder else []
        except OSError:
            continue
        size += allocated(status)
        folders += is_folder
        files += not is_folder
        pending += [(os.path.join(path, name), False) for name in names if not (is_top and name == skip)]
    return Occupied(size, files, folders)


def allocated(status: os.stat_result, block_bytes: int = 4096) -> int:
    """Windows does not count blocks."""
    blocks: int | None = getattr(status, "st_blocks", None)
    return -(-status.st_size // block_bytes) * block_bytes if blocks is None else blocks * 512


def is_link(path: str | os.PathLike[str]) -> bool:
    """A symbolic link or a Windows junction. `is_symlink` misses junctions, which is how npm links folders there."""
    try:
        status = os.lstat(long_path(path) if sys.platform == "win32" else path)
    except OSError:
        return False
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION_TAG


def walk(top: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with the names of its files and links. Unlike `os.walk`, it enters no junction."""
    for folder, folders, files in () if is_link(top) else os.walk(long_path(top)):
        links = [name for name in folders if is_link(os.path.join(folder, name))]
        folders[:] = [name for name in folders if name not in links]
        yield Path(folder), files + links
