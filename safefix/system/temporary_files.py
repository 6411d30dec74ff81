"""Finds the temporary files that a killed package manager left in an installed tree."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from safefix.system.disk import is_link, long_path
from safefix.system.journal import Journal

# npm sets a package or a command's link aside under its name and eight characters of a hash.
RETIRED = re.compile(r"\.(.+)-[A-Za-z0-9]{8}")
# What a file is called until it is written: by uv and pnpm 12, by older pnpm, and by safefix.
_UNFINISHED = re.compile(r"\.tmp[A-Za-z0-9]{6}|.+\.(?:yaml|json)\.\d{5,}|\..+\.safefix-part")


def listings_without_temporary_files(root: Path, journal: Journal) -> dict[str, list[str]]:
    """What to keep in each listed folder, and in the folders directly below that the fix could change."""
    listed = [folder for folder in journal.listings if (root / folder).is_dir()]
    below = [
        f"{folder}/{child.name}"
        for folder in listed
        for child in list(os.scandir(long_path(root / folder)))
        if child.is_dir() and not is_link(child) and journal.covers(f"{folder}/{child.name}")
    ]
    kept = {}
    for folder in dict.fromkeys([*listed, *below]):
        names, before = os.listdir(long_path(root / folder)), set(journal.listings.get(folder, ()))
        if temporary := {name for name in names if _is_temporary(folder, name, before)}:
            kept[folder] = [name for name in names if name not in temporary]
    return kept


def _is_temporary(folder: str, name: str, before: Collection[str]) -> bool:
    if name in before:
        return False
    if retired := RETIRED.fullmatch(name):
        return retired[1] in before or folder.endswith("/.bin")
    return bool(_UNFINISHED.fullmatch(name))
