"""The packages and links in a `node_modules`, and where the links lead."""

import os
import posixpath
import re
from contextlib import suppress
from pathlib import Path

from safefix.ecosystems.node.tree.paths import MODULES
from safefix.managers.pnpm.names import VIRTUAL_STORE

_IN_STORE = re.compile(rf"({re.escape(VIRTUAL_STORE)}/[^/]+)/{MODULES}/(?:@[^/]+/)?[^/]+")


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
