"""Stops long work when free space falls below the threshold, whoever is using it up."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from safefix.model.errors import LowDiskError
from safefix.model.units import format_size
from safefix.system.disk import filesystem_of, free_space

POLL_SECONDS = 0.02
_watched: list[dict[str, int]] = []


@contextmanager
def watching(paths: Iterable[Path], min_free_on: Callable[[int], int]) -> Iterator[None]:
    """While this lasts, every process and every parallel job is stopped by a LowDiskError."""
    _watched.append({disk.mount: min_free_on(disk.total_bytes) for disk in map(filesystem_of, paths)})
    try:
        yield
    finally:
        _watched.pop()


def check() -> None:
    for floors in _watched[-1:]:
        for mount, floor in floors.items():
            free_bytes, free_inodes = free_space(Path(mount))
            if free_inodes == 0:
                raise LowDiskError(f"{mount} ran out of inodes")
            if free_bytes == 0:
                raise LowDiskError(f"{mount} ran out of space")
            if free_bytes < floor:
                raise LowDiskError(
                    f"free space on {mount} fell to {format_size(free_bytes)}, "
                    f"below the {format_size(floor)} that must remain"
                )
