"""Reads a tree in which packages lie in a store and are reached through links, whoever made it."""

import os
from collections.abc import Iterable
from pathlib import Path

from safefix.ecosystems.node.project.manifest import read_installed_manifest, text_of
from safefix.model.project import Release
from safefix.system.disk import stored_path

_MODULES = "node_modules"


def linked_releases(root: Path, folders: Iterable[str]) -> dict[str, Release]:
    """Every package that Node could load from these folders, by its real path."""
    found: dict[str, Release] = {}
    top, pending = root.resolve(), [root / folder / _MODULES for folder in folders]
    seen = set(pending)
    while pending:
        container = pending.pop()
        for real in (Path(os.path.realpath(path)) for glob in ("[!.@]*", "@*/*") for path in container.glob(glob)):
            holder = next((parent for parent in real.parents[:2] if parent.name == _MODULES), None)
            if holder and (manifest := read_installed_manifest(real)):
                key = stored_path(top, real)
                found[key] = Release(text_of(manifest, "name") or real.name, text_of(manifest, "version"))
                fresh = {holder, real / _MODULES} - seen
                seen |= fresh
                pending += fresh
    return found
