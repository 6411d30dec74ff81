"""Yarn's cache, which has each package unpacked, with its archive among the files."""

import os
import re
import shutil
from pathlib import Path

from safefix.ecosystems.node.project.manifest import text_of
from safefix.ecosystems.node.tree.paths import MODULES
from safefix.managers.yarn.lockfile.parse import LockEntry
from safefix.system.files import partial_name

ARCHIVE = ".yarn-tarball.tgz"


def cached_copy(cache: Path, entry: LockEntry, name: str) -> Path | None:
    """An alias has a copy of its own, under its `name`."""
    sha1 = text_of(entry.fields, "resolved").partition("#")[2]
    parts = [re.sub(r"[^@a-z0-9]+", "-", name).strip("-"), entry.release.version, sha1]
    slug = "-".join(filter(None, ["npm", *parts, "integrity" if "integrity" in entry.fields else ""]))
    folder = cache / slug / MODULES / name
    # Yarn writes this file last.
    return folder if os.path.isfile(folder / ".yarn-metadata.json") else None


def any_cached_copy(cache: Path, entry: LockEntry) -> Path | None:
    return next(filter(None, (cached_copy(cache, entry, name) for name in entry.names)), None)


def is_cached(cache: Path, entry: LockEntry) -> bool:
    return all(cached_copy(cache, entry, name) for name in entry.names)


def keep_archive(cache: Path, entry: LockEntry, archive: Path) -> None:
    """Yarn keeps only the archives that it has downloaded itself."""
    for folder in filter(None, (cached_copy(cache, entry, name) for name in entry.names)):
        if not (folder / ARCHIVE).exists():
            shutil.copyfile(archive, partial_name(folder / ARCHIVE))
            os.replace(partial_name(folder / ARCHIVE), folder / ARCHIVE)
