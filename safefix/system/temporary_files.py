"""Finds the temporary files that a killed package manager left in an installed tree."""

import os
import re
from collections.abc import Callable, Collection
from pathlib import Path

from safefix.system.disk import is_link, long_path, walk
from safefix.system.journal import Journal

IsTemporary = Callable[[Path, Collection[str]], bool]
"""Takes a path in a tree, and the names that were in its folder before the fix."""
# Programs in Rust write these beside any file, however deep in a package.
_BESIDE_A_FILE = re.compile(r"\.tmp[A-Za-z0-9]{6}")


def listings_without_temporary_files(root: Path, journal: Journal, is_temporary: IsTemporary) -> dict[str, list[str]]:
    """What to keep in each listed folder, and in the folders below that the fix could change."""
    listed = [folder for folder in journal.listings if (root / folder).is_dir()]
    below = [
        f"{folder}/{child.name}"
        for folder in listed
        for child in list(os.scandir(long_path(root / folder)))
        if child.is_dir() and not is_link(child) and journal.covers(f"{folder}/{child.name}")
    ]
    kept = {}
    for folder in (inner for top in below for inner in _folders_in(root, top)):
        names = os.listdir(long_path(root / folder))
        if any(map(_BESIDE_A_FILE.fullmatch, names)):
            kept[folder] = [name for name in names if not _BESIDE_A_FILE.fullmatch(name)]
    for folder in dict.fromkeys([*listed, *below]):
        names, before = os.listdir(long_path(root / folder)), set(journal.listings.get(folder, ()))
        going = {
            name for name in set(names) - before if _BESIDE_A_FILE.fullmatch(name) or name.endswith(".safefix-part")
        }
        going |= {name for name in names if is_temporary(root / folder / name, before)}
        if going:
            kept[folder] = [name for name in names if name not in going]
    return kept


def _folders_in(root: Path, top: str) -> list[str]:
    start = long_path(root / top)
    return [f"{top}/{folder.relative_to(start).as_posix()}" for folder, _ in walk(root / top) if folder != start]
