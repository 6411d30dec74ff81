"""Recovers from a journal that a killed run left. The journal is input like any other: a clone can bring one."""

import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from safefix.model.errors import InputError
from safefix.model.project import ROOT
from safefix.system.disk import is_link
from safefix.system.files import digest, partial_name, remove
from safefix.system.journal import Journal, Phase, Saved, unfinished_phase
from safefix.system.snapshot import BACKUPS, HOME_STORE, MAIN_STORE
from safefix.system.state import STATE_FOLDER, UNDO_RECORD, check_state_is_local
from safefix.system.temporary_files import IsTemporary, listings_without_temporary_files
from safefix.system.transaction import settle


@dataclass(frozen=True)
class ManagedNames:
    """The names of what a fix may write."""

    manifests: Collection[str]
    lockfiles: Collection[str]
    """Each may be a pattern."""
    trees: Collection[str]
    is_temporary: IsTemporary = lambda _path, _before: False

    def is_lockfile(self, path: str) -> bool:
        return any(fnmatchcase(PurePosixPath(path).name, pattern) for pattern in self.lockfiles)


@dataclass(frozen=True)
class Recovery:
    journal: Journal
    edited: tuple[str, ...] = ()
    """The files that were left alone, having been edited since."""
    is_rolled_back: bool = True
    """False where the snapshot is gone, or the lockfile has moved on so that the old packages no longer fit it."""
    is_tree_whole: bool = True
    """False where the tree has yet to be brought in line with the lockfile."""


def recover(root: Path, names: ManagedNames) -> Recovery | None:
    """Returns None if no change was pending."""
    phase = unfinished_phase(root)
    if phase is None:
        return None
    check_state_is_local(root)
    journal = Journal.load(phase.path(root))
    bounds = _Bounds(root, journal, names)
    if phase is not Phase.CHANGING:
        settle(root, Journal(bounds.stores, (), {}), bounds.check)
        return None if phase is Phase.FINISHED else Recovery(journal)
    _remove_partial_writes(root, journal, bounds)
    edited = tuple(item.path for item in journal.saved if _is_edited(root, item))
    if any(names.is_lockfile(path) for path in edited) or not (root / MAIN_STORE).is_dir():
        settle(
            root,
            Journal(bounds.stores, (), listings_without_temporary_files(root, journal, names.is_temporary)),
            bounds.check,
        )
        return Recovery(journal, edited, is_rolled_back=False, is_tree_whole=False)
    # A clean install deletes a snapshot that lies in the tree.
    lost = tuple(store.removesuffix(HOME_STORE) for store in journal.stores if store not in bounds.stores)
    saved = tuple(item for item in journal.saved if item.path not in edited and not item.path.startswith(lost))
    listings = {folder: own for folder, own in journal.listings.items() if not f"{folder}/".startswith(lost)}
    bounds.check_entries(remaining := replace(journal, stores=bounds.stores, saved=saved, listings=listings))
    settle(root, remaining, bounds.check)
    return Recovery(journal, edited, is_tree_whole=not lost)


def _remove_partial_writes(root: Path, journal: Journal, bounds: "_Bounds") -> None:
    """safefix writes beside a file and then renames. A file that is not rolled back would keep that neighbour."""
    for file in (root / item.path for item in journal.saved if item.digests):
        if (partial := partial_name(file.resolve())).is_file():
            bounds.check(file)
            remove(partial)


def _is_edited(root: Path, item: Saved) -> bool:
    """A file whose backup is gone has been put back already."""
    file = root / item.path
    is_pending = item.backup is None or os.path.lexists(root / item.backup)
    return bool(item.digests) and is_pending and file.is_file() and digest(file.read_bytes()) not in item.digests


class _Bounds:
    """A journal may change the managers' own files and installed trees, and nothing else."""

    def __init__(self, root: Path, journal: Journal, names: ManagedNames) -> None:
        self._root, self._real_root, self._names = root, root.resolve(), names
        for store in journal.stores:
            if (
                is_link(root / store)
                or is_link(root / store / BACKUPS)
                or (store != MAIN_STORE and PurePosixPath(store).name != HOME_STORE)
            ):
                self._reject(store)
        self.stores = tuple(store for store in journal.stores if store == MAIN_STORE or (root / store).is_dir())
        homes = {item.path if item.home == ROOT else item.home for item in journal.saved if not item.digests}
        self._trees = {(root / home).resolve() for home in {*homes, *journal.listings} if self._is_tree(home)}
        self._files = {root / item.path for item in journal.saved if item.digests}

    def _is_tree(self, home: str) -> bool:
        """One outside the project is the project's only while a snapshot lies in it."""
        real = (self._root / home).resolve()
        is_inside = self._real_root in real.parents and not self._is_private(real)
        is_installed = PurePosixPath(home).name in self._names.trees or (real / "pyvenv.cfg").is_file()
        return is_installed and (is_inside or f"{home}/{HOME_STORE}" in self.stores)

    def _is_private(self, real: Path) -> bool:
        return not {part.lower() for part in real.relative_to(self._real_root).parts}.isdisjoint((".git", STATE_FOLDER))

    def check_entries(self, journal: Journal) -> None:
        """Before anything is written, so that a journal that overreaches changes nothing at all."""
        for item in journal.saved:
            backup = self._root / item.backup if item.backup else None
            is_stored = (
                item.backup is None or str(PurePosixPath(item.backup).parent).removesuffix(f"/{BACKUPS}") in self.stores
            )
            if not is_stored or (backup and item.digests and (is_link(backup) or backup.is_dir())):
                self._reject(str(item.backup))
            if (self._root / item.home).exists():
                self.check(self._root / item.path)
        for folder in journal.listings:
            if (self._root / folder).is_dir():
                self.check(self._root / folder / "*")

    def check(self, path: Path) -> None:
        """Again at each write: an earlier entry may have put a link in the way."""
        if path in self._files:
            real = path.resolve()
            is_own = (
                (path.name in self._names.manifests or self._names.is_lockfile(path.name))
                and self._real_root in real.parents
                and not self._is_private(real)
            )
            is_allowed = is_own or real == self._real_root / UNDO_RECORD
        else:
            real = path.parent.resolve() / path.name
            is_allowed = not self._trees.isdisjoint((real, *real.parents))
        if not is_allowed:
            self._reject(os.path.relpath(path, self._root) if path.is_relative_to(self._root) else str(path))

    def _reject(self, path: str) -> None:
        raise InputError(
            f"{STATE_FOLDER}: its journal would change {path}, which is no manifest, lockfile or installed tree of "
            f"this project. Delete {STATE_FOLDER}, and run 'safefix verify'"
        )
