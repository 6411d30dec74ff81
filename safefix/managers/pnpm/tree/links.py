"""The packages and links in a `node_modules`, and where the links lead."""

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from safefix.ecosystems.node.project.manifest import read_installed_manifest, text_of
from safefix.managers.pnpm.names import MODULES, VIRTUAL_STORE
from safefix.model.project import Release

_IN_STORE = re.compile(rf"({re.escape(VIRTUAL_STORE)}/[^/]+)/{MODULES}/(?:@[^/]+/)?[^/]+")


def listed(root: Path, folder: str) -> list[str]:
    try:
        return sorted(f"{folder}/{name}" for name in os.listdir(os.path.join(root, folder)))
    except OSError:
        return []


def slots(root: Path, modules: str) -> Iterator[str]:
    """The paths of the packages and links in one `node_modules`."""
    for path in listed(root, modules):
        name = path.rpartition("/")[2]
        if not name.startswith("."):
            yield from listed(root, path) if name.startswith("@") else [path]


def link_target(root: Path, path: str) -> str | None:
    """Where a link or a junction points, with forward slashes."""
    with suppress(OSError, ValueError):
        return os.readlink(os.path.join(root, path)).replace("\\", "/")
    return None


def entry_behind(root: Path, path: str) -> str | None:
    """The folder of this project's virtual store that a link leads into."""
    if (written := link_target(root, path)) is None:
        return None
    match = _IN_STORE.fullmatch(posixpath.normpath(posixpath.join(posixpath.dirname(path), written)))
    if match is None:
        # A junction is absolute, and in a copied project it still leads to the original.
        real, store = Path(os.path.realpath(root / path)), Path(os.path.realpath(root / VIRTUAL_STORE))
        inside = real.relative_to(store).as_posix() if real.is_relative_to(store) else ""
        match = _IN_STORE.fullmatch(f"{VIRTUAL_STORE}/{inside}")
    return match[1] if match else None


def release_at(folder: Path) -> Release | None:
    manifest = read_installed_manifest(folder)
    return None if manifest is None else Release(text_of(manifest, "name"), text_of(manifest, "version"))
