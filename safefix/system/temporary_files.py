"""Finds the temporary files that a killed package manager left in an installed tree."""

import os
import re
from pathlib import Path

from safefix.system.disk import is_link, long_path, walk
from safefix.system.journal import Journal

# npm sets a package or a command's link aside under its name and eight characters of a hash.
RETIRED = re.compile(r"\.(.+)-[A-Za-z0-9]{8}")
# pnpm writes a package or a file beside its final place, under the number of its process.
STAGED = re.compile(r".*_(?:tmp|pacquet-stage)_\d+(?:_\w+)?")
# uv and pnpm 12 write these beside any file, however deep in a package.
_BESIDE_A_FILE = re.compile(r"\.tmp[A-Za-z0-9]{6}")
_UNFINISHED = re.compile(
    rf"""{STAGED.pattern}
    | {_BESIDE_A_FILE.pattern}
    | .+\.(?:yaml|json)\.\d{{5,}}   # pnpm 10 and 11
    | \.pnpm-validation-probe-.+    # pnpm 11
    | \..+\.\d+\.tmp                # pnpm 12
    | \..+\.safefix-part""",
    re.VERBOSE,
)


def listings_without_temporary_files(root: Path, journal: Journal) -> dict[str, list[str]]:
    """What to keep in each listed folder, and in the folders below that the fix could change."""
    listed = [folder for folder in journal.listings if (root / folder).is_dir()]
    below = [
        f"{folder}/{child.name}"
        for folder in listed
        for child in list(os.scandir(long_path(root / folder)))
        if child.is_dir() and not is_link(child) and journal.covers(f"{folder}/{child.name}")
    ]
    emptied = {folder for folder in below if _is_emptied_pnpm_package(root / folder)}
    kept = {}
    for folder in (inner for top in below for inner in _folders_in(root, top)):
        names = os.listdir(long_path(root / folder))
        if any(map(_BESIDE_A_FILE.fullmatch, names)):
            kept[folder] = [name for name in names if not _BESIDE_A_FILE.fullmatch(name)]
    for folder in dict.fromkeys([*listed, *below]):
        names, before = os.listdir(long_path(root / folder)), set(journal.listings.get(folder, ()))
        going = {name for name in names if f"{folder}/{name}" in emptied or _is_temporary(folder, name, before)}
        if going:
            kept[folder] = [name for name in names if name not in going]
    return kept


def _folders_in(root: Path, top: str) -> list[str]:
    start = long_path(root / top)
    return [f"{top}/{folder.relative_to(start).as_posix()}" for folder, _ in walk(root / top) if folder != start]


def _is_temporary(folder: str, name: str, before: set[str]) -> bool:
    retired = RETIRED.fullmatch(name)
    is_retired = retired and (retired[1] in before or folder.endswith("/.bin"))
    return name not in before and bool(is_retired or _UNFINISHED.fullmatch(name))


def _is_emptied_pnpm_package(folder: Path) -> bool:
    """Its removal was cut short. With no file left, nothing else knows it for a package."""
    files = (parent / name for parent, names in walk(folder) for name in names)
    return folder.parent.name == ".pnpm" and "@" in folder.name and all(map(is_link, files))
