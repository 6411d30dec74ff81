"""Small filesystems to fill. Mounting needs Linux and root."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


class CannotMountError(Exception):
    pass


@contextmanager
def small_disk(folder: Path, megabytes: int = 60, inodes: int = 9000) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    command = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m,nr_inodes={inodes}", "tmpfs", str(folder)]
    if sys.platform != "linux" or os.geteuid() or subprocess.run(command, capture_output=True).returncode:
        raise CannotMountError("mounting a small filesystem needs Linux and root")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", str(folder)], check=True)


def fill(disk: Path, *, leave: int = 0) -> None:
    """Takes the free bytes, as another program might."""
    assert disk.is_mount()
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while (status := os.statvfs(disk)).f_bavail * status.f_frsize > leave:
            filler.write(bytes(min(1 << 20, status.f_bavail * status.f_frsize - leave)))


def use_up_inodes(disk: Path) -> None:
    assert disk.is_mount()
    with suppress(OSError):
        for number in range(os.statvfs(disk).f_files):
            (disk / f"filler-{number}").touch()
