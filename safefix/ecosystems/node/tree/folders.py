"""Lists what is in `node_modules`, from the folders themselves and not from a manager's record of them."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from safefix.ecosystems.node.project.manifest import bundled_names, read_installed_manifest, text_of
from safefix.ecosystems.node.tree.paths import MODULES, modules_of, name_in, slot
from safefix.model.project import Release
from safefix.system.disk import is_link, long_path, stored_path

_STORE = re.compile(rf"/({MODULES}/\.[^/]+)/")


@dataclass
class TreeListing:
    packages: dict[str, int] = field(default_factory=dict)
    """Each package folder's inode, by path."""
    links: set[str] = field(default_factory=set)
    containers: list[str] = field(default_factory=list)
    """Every `node_modules` and scope folder."""
    hidden: list[str] = field(default_factory=list)
    """The dot-names in those."""


def list_tree(root: Path, owners: Iterable[str]) -> TreeListing:
    listing = TreeListing()
    pending = [modules_of(owner) for owner in owners]
    while pending:
        container = pending.pop()
        try:
            children = list(os.scandir(long_path(root / container)))
        except OSError:
            continue
        listing.containers.append(container)
        for child in children:
            path = f"{container}/{child.name}"
            if child.name.startswith("."):
                listing.hidden.append(path)
            elif child.name.startswith("@") and container.endswith(MODULES):
                pending.append(path)
            elif is_link(child):
                listing.links.add(path)
            elif child.is_dir():
                listing.packages[path] = child.inode()
                if os.path.isdir(nested := os.path.join(child.path, MODULES)) and not is_link(nested):
                    pending.append(f"{path}/{MODULES}")
    return listing


def entries_of(root: Path, folder: str) -> list[str]:
    try:
        return sorted(f"{folder}/{name}" for name in os.listdir(os.path.join(root, folder)))
    except OSError:
        return []


def slots(root: Path, modules: str) -> Iterator[str]:
    """The paths of the packages and links in one `node_modules`."""
    for path in entries_of(root, modules):
        name = path.rpartition("/")[2]
        if not name.startswith("."):
            yield from entries_of(root, path) if name.startswith("@") else [path]


def release_at(folder: Path) -> Release | None:
    manifest = read_installed_manifest(folder)
    return None if manifest is None else Release(text_of(manifest, "name"), text_of(manifest, "version"))


def linked_releases(root: Path, homes: Iterable[str], workspaces: Iterable[str]) -> Iterator[tuple[str, Release]]:
    """Follows links as Node does: a package loads what lies in its own `node_modules`, or beside its real folder."""
    pending, seen = list(homes), {os.path.realpath(root / folder) for folder in workspaces}
    while pending:
        for path in slots(root, pending.pop()):
            if (real := os.path.realpath(root / path)) in seen or not (release := release_at(Path(real))):
                continue
            seen.add(real)
            place = stored_path(root, Path(real))
            yield place, release
            beside = place.removesuffix(f"/{release.name}")
            is_new = beside.endswith(f"/{MODULES}") and beside not in seen
            seen.add(beside)
            pending += [f"{place}/{MODULES}", *([beside] if is_new else [])]


def hoisted_releases(root: Path, folders: Iterable[str]) -> dict[str, Release]:
    return unbundled_releases(root, list_tree(root, folders))


def unbundled_releases(root: Path, listing: TreeListing) -> dict[str, Release]:
    """By path, the real package folders, less those that an archive bundles.

    One whose manifest is unreadable has no version.
    """
    found, bundled = {}, tuple[str, ...]()
    for path in sorted(listing.packages):
        if not f"{path}/".startswith(bundled):
            manifest = read_installed_manifest(root / path) or {}
            found[path] = Release(text_of(manifest, "name") or name_in(path), text_of(manifest, "version"))
            bundled += tuple(f"{slot(path, name)}/" for name in bundled_names(manifest))
    return found


def store_behind(root: Path, links: Iterable[str]) -> str | None:
    """The folder that packages are linked from, as pnpm and npm's `install-strategy=linked` make one."""
    stores = (_STORE.search(Path(os.path.realpath(root / link)).as_posix()) for link in sorted(links))
    return next((store[1] for store in stores if store and os.path.isdir(root / store[1])), None)
