"""Yarn's caches, which have a zip for each package."""

import hashlib
import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from safefix.ecosystems.node.specs import split_name
from safefix.managers.berry.lockfile.parse import LockEntry


def slug_of(entry: LockEntry) -> str:
    """The start of a zip's name. Its end is the cache key, or in a project's own cache the start of the checksum."""
    name, reference = split_name(entry.resolution)
    ident = hashlib.sha512(name.removeprefix("@").replace("/", "").encode()).hexdigest()
    locator = hashlib.sha512((ident + reference).encode()).hexdigest()
    protocol = entry.protocol if ":" in reference else "exotic"
    version = f"-{entry.release.version}" if protocol == "npm" else ""
    return f"{name.replace('/', '-')}-{protocol}{version}-{locator[:10]}"


def zips_of(entry: LockEntry, cache_key: str, caches: Sequence[Path]) -> Iterator[Path]:
    names = [f"{slug_of(entry)}-{end}.zip" for end in (entry.checksum[:10], cache_key) if re.fullmatch(r"\w+", end)]
    return (cache / name for cache in caches for name in names if os.path.isfile(cache / name))


def is_sound(file: Path, entry: LockEntry) -> bool:
    """A package for one platform has no checksum."""
    with file.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha512").hexdigest()
    return digest == entry.checksum if entry.checksum else zipfile.is_zipfile(file)
