"""Installs packages without npm: into a `node_modules` link, which it would delete, or after it has pruned them."""

import os
import shutil
from pathlib import Path

from safefix.ecosystems.node.project.manifest import programs, read_installed_manifest
from safefix.ecosystems.node.registry.archive import reading
from safefix.ecosystems.node.registry.archive_store import ArchiveStore
from safefix.ecosystems.node.tree.contents import name_on_disk
from safefix.ecosystems.node.tree.paths import MODULES, slot, split_slot
from safefix.managers.npm.tree import HIDDEN_LOCKFILE
from safefix.model.errors import ApplyError
from safefix.model.graph import Package
from safefix.model.plan import Target
from safefix.system import watchdog
from safefix.system.disk import is_link, long_path
from safefix.system.files import remove


def unpack_target(root: Path, target: Target, store: ArchiveStore) -> None:
    packages = [target.graph.packages[key] for key in sorted(target.written)]
    for package in packages:
        if package.is_local or not (package.bundled_in or store.can_get(package)):
            raise ApplyError(f"{package.name} has no archive to unpack, and npm cannot install it in this {MODULES}")
        empty_package(root / package.key)
    for package in packages:
        if not package.bundled_in:
            _unpack(store.get(package), long_path(root / package.key), package)
    for package in packages:
        _link_programs(root, package)
    # npm rebuilds its record of the tree when it is absent.
    remove(root / HIDDEN_LOCKFILE)


def empty_package(folder: Path) -> None:
    """The packages nested in it are others' to change."""
    if is_link(folder):
        remove(folder)
    for child in folder.glob("*"):
        if child.name != MODULES:
            remove(child)


def _unpack(archive: Path, folder: Path, package: Package) -> None:
    with reading(archive, str(package.release)) as members:
        for member in members:
            watchdog.check()
            file = folder / name_on_disk(member.path)
            file.parent.mkdir(parents=True, exist_ok=True)
            if not file.parent.resolve().is_relative_to(folder.resolve()):
                raise ApplyError(f"the archive of {package.release} has a path that leaves the package")
            # A new file, so that nothing is written through the snapshot's hard links.
            remove(file)
            with file.open("xb") as sink:
                shutil.copyfileobj(member.open(), sink)
            if member.header.mode & 0o100:
                _make_executable(file)


def _link_programs(root: Path, package: Package) -> None:
    """On Windows the old version's shims stay, and go on pointing into the same folder."""
    folder = root / package.key
    commands = root / slot((split_slot(package.key) or ("",))[0], ".bin")
    for name, path in programs(read_installed_manifest(folder) or {}).items() if os.name != "nt" else ():
        file = Path(os.path.normpath(folder / path))
        if file.is_relative_to(folder) and file.is_file():
            _make_executable(file)
            commands.mkdir(exist_ok=True)
            remove(commands / name)
            (commands / name).symlink_to(os.path.relpath(file, commands))


def _make_executable(file: Path) -> None:
    mode = file.stat().st_mode
    file.chmod(mode | (mode & 0o444) >> 2)
