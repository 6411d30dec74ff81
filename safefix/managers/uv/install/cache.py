"""uv's cache of unpacked wheels, which safefix only reads."""

from functools import cached_property
from pathlib import Path

from safefix.ecosystems.python.registry.wheels import Archive
from safefix.ecosystems.python.tree.contents import faulty_files
from safefix.ecosystems.python.tree.environment import Distribution
from safefix.managers.uv.lockfile.parse import Entry


class WheelCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @cached_property
    def _indexes(self) -> list[Path]:
        """Each version of uv reads one layout, and the newest is the likeliest."""
        layouts = [each for each in self._folder.glob("wheels-v*") if each.name[8:].isdecimal()]
        newest = max(layouts, key=lambda each: int(each.name[8:]), default=None)
        return [*newest.glob("*"), *newest.glob("index/*"), *newest.glob("url/*")] if newest else []

    def find(self, entry: Entry, wheel: Archive) -> Path | None:
        """The unpacked wheel. Beside each lies a record that holds its address and the name of its folder."""
        for pointer in (each for index in self._indexes for each in (index / entry.name).glob("*.http")):
            try:
                record = pointer.read_bytes() if pointer.name.startswith(f"{entry.version}-") else b""
                if (wheel.digest or wheel.address).encode() not in record:
                    continue
                link = pointer.with_suffix("")
                # On Windows the link is a file that holds the path.
                folder = link.resolve() if link.is_dir() else self._folder / link.read_text(encoding="utf-8").strip()
            except (OSError, ValueError):
                continue
            if folder.is_dir():
                return folder
        return None


def unpacked_files(folder: Path) -> dict[str, int]:
    return {file.relative_to(folder).as_posix(): file.stat().st_size for file in folder.rglob("*") if file.is_file()}


def is_spoiled(folder: Path, *, by_hash: bool) -> bool:
    """Installed files are hard links to these, so whatever changed one in place has changed the other."""
    info = next(folder.glob("*.dist-info"), None)
    record = Distribution("", "", info).record if info else None
    return record is None or bool(faulty_files(record, folder.joinpath, by_hash=by_hash))
