"""Changes to a project that either all happen or are all undone."""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from safefix.model.errors import InputError, RollbackError
from safefix.model.project import ROOT
from safefix.model.units import listed
from safefix.system import snapshot
from safefix.system.disk import is_link, long_path, walk
from safefix.system.files import digest, partial_name, remove, sync_folder, write_atomically
from safefix.system.journal import Journal, Phase, Saved, unfinished_phase
from safefix.system.restore import Check, restore
from safefix.system.state import drop_empty_state_folder, make_state_folder


@dataclass(frozen=True)
class Footprint:
    """What an install may touch in one installed tree. Paths are relative to the project, or absolute outside it."""

    home: str
    """The tree's top folder, such as `node_modules`. If it is absent, a rollback removes it whole.

    `ROOT` for single files in the project's own folder.
    """
    linked: Collection[str] = ()
    """Files and folders that are only ever replaced or removed, so that hard links preserve them."""
    copied: Collection[str] = ()
    """Files and folders that are written in place."""
    listed: Collection[str] = ()
    """Folders that may gain entries."""
    borrowed: Collection[str] = ()
    """Manifests and lockfiles that the install rewrites for a moment, with `Transaction.write`."""


class Transaction:
    """Use it under the project's lock: `begin`, then changes, then `commit` or `roll_back`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._journal = Journal((), (), {})
        self._backups: dict[str, str] = {}

    def begin(self, files: Iterable[str], footprints: Iterable[Footprint]) -> None:
        """`files` are those of the project that `write` may be given."""
        make_state_folder(self.root)
        remove(Phase.FINISHED.path(self.root))
        saved = [self._entry(path, ROOT, snapshot.MAIN_STORE, index) for index, path in enumerate(files)]
        saved = [replace(item, digests=(self._digest_of(item.path),)) for item in saved]
        stores, listings, linked = {snapshot.MAIN_STORE}, {}, set[str]()
        for footprint in footprints:
            if not os.path.lexists(self.root / footprint.home):
                saved.append(Saved(footprint.home, None, ROOT))
                continue
            stores.add(store := self._store_for(footprint.home))
            for path in outermost([*footprint.linked, *footprint.copied]):
                saved.append(self._entry(path, footprint.home, store, len(saved)))
            linked.update(footprint.linked)
            for folder in footprint.listed:
                if (self.root / folder).is_dir():
                    listings[folder] = sorted(os.listdir(self.root / folder))
                elif not os.path.lexists(self.root / folder):
                    saved.append(Saved(folder, None, footprint.home))
        self._journal = Journal(tuple(sorted(stores)), tuple(saved), listings)
        self._backups = {item.path: item.backup for item in saved if item.backup}
        write_atomically(Phase.PREPARING.path(self.root), self._journal.dump())
        for store in stores:
            remove(self.root / store)
            (self.root / store).mkdir()
            (self.root / store / snapshot.BACKUPS).mkdir()
        for item in saved:
            if item.backup:
                source = (self.root / item.path).resolve() if item.digests else self.root / item.path
                snapshot.save(source, self.root / item.backup, link=item.path in linked)
        _sync_files(self.root / item.backup for item in saved if item.backup and item.digests)
        _advance(self.root, Phase.PREPARING, Phase.CHANGING)

    def write(self, files: Mapping[str, bytes | None]) -> None:
        """None deletes a file."""
        if not files:
            return
        saved = tuple(
            replace(item, digests=(*item.digests, digest(files[item.path] or b""))) if item.path in files else item
            for item in self._journal.saved
        )
        self._journal = replace(self._journal, saved=saved)
        write_atomically(Phase.CHANGING.path(self.root), self._journal.dump())
        for path, data in files.items():
            remove(self.root / path) if data is None else write_atomically(self.root / path, data)

    def put_back(self, paths: Iterable[str]) -> None:
        """Returns saved paths, or parts of them, to their old state, and keeps the snapshot whole."""
        for path in paths:
            if backup := self._backup_of(path):
                remove(self.root / path)
                (self.root / path).parent.mkdir(parents=True, exist_ok=True)
                snapshot.save(backup, self.root / path, link=True)

    def put_back_contents(self, folder: str, *, but: str, saved_as: str = "") -> None:
        """Makes a folder hold what it did, or what the folder `saved_as` did, apart from one name."""
        backup, live = self._backup_of(saved_as or folder), long_path(self.root / folder)
        if backup and not snapshot.is_linked(live, backup, but=but):
            for name in set(os.listdir(live)) - {but}:
                remove(live / name)
            for name in set(os.listdir(long_path(backup))) - {but}:
                # Two folders must not come to share their files.
                snapshot.save(backup / name, live / name, link=saved_as in ("", folder))

    def _backup_of(self, path: str) -> Path | None:
        inner = PurePosixPath(path)
        top = next((str(each) for each in (inner, *inner.parents) if str(each) in self._backups), None)
        backup = self.root / self._backups[top] / inner.relative_to(top) if top else None
        return backup if backup and os.path.lexists(backup) else None

    def shield_from_scripts(self) -> None:
        for item in self._journal.saved:
            if item.backup:
                snapshot.unshare(self.root / item.path, self.root / item.backup)

    def commit(self) -> None:
        _advance(self.root, Phase.CHANGING, Phase.FINISHED)
        _tidy(self.root, self._journal)

    def roll_back(self) -> None:
        settle(self.root, self._journal, lambda _: None)

    def _entry(self, path: str, home: str, store: str, index: int) -> Saved:
        return Saved(
            path, f"{store}/{snapshot.BACKUPS}/{index}" if os.path.lexists(long_path(self.root / path)) else None, home
        )

    def _digest_of(self, path: str) -> str:
        file = self.root / path
        real, top = file.resolve(), self.root.resolve()
        if not real.is_relative_to(top) or ".git" in real.relative_to(top).parts:
            raise InputError(f"{path}: is a link that leaves the project, so safefix will not write to it")
        return digest(file.read_bytes() if file.exists() else b"")

    def _store_for(self, home: str) -> str:
        """A backup must come back by a rename, so it lies in the tree itself if that is on another mount."""
        folder = self.root / home
        if home == ROOT or (folder.resolve().is_relative_to(self.root.resolve()) and _can_link_from(folder, self.root)):
            return snapshot.MAIN_STORE
        return f"{home}/{snapshot.HOME_STORE}"


def outermost(paths: Iterable[str]) -> list[str]:
    everything = set(paths)
    return sorted(path for path in everything if not any(str(p) in everything for p in PurePosixPath(path).parents))


def settle(root: Path, journal: Journal, check: Check) -> None:
    """Rolls back if changes had begun, and tidies up. Raises RollbackError if not all could be put back."""
    if unfinished_phase(root) is Phase.CHANGING:
        if problems := restore(root, journal, check):
            raise RollbackError(
                f"Not all could be put back ({listed(problems, 3)}). Correct that, and run 'safefix undo' to finish"
            )
        _advance(root, Phase.CHANGING, Phase.FINISHED)
    _tidy(root, journal)


def _advance(root: Path, old: Phase, new: Phase) -> None:
    os.replace(old.path(root), new.path(root))
    sync_folder(new.path(root).parent)


def _tidy(root: Path, journal: Journal) -> None:
    """The project is whole by now. If this fails the journal stays, and doctor and the next run find it."""
    with suppress(OSError):
        for store in journal.stores:
            remove(root / store)
        for phase in Phase:
            remove(partial_name(phase.path(root)))
            remove(phase.path(root))
        drop_empty_state_folder(root)


def _sync_files(files: Iterable[Path]) -> None:
    for path in files:
        with path.open("rb+" if os.name == "nt" else "rb") as file:
            os.fsync(file.fileno())


def _can_link_from(folder: Path, root: Path) -> bool:
    """Tries it: a bind mount has its parent's device number, and still refuses links and renames."""
    files = (parent / name for parent, names in walk(folder.resolve()) for name in names)
    sample = next((file for file in files if not is_link(file)), None)
    probe = partial_name(Phase.PREPARING.path(root))
    if sample is None:
        return False
    try:
        remove(probe)
        os.link(sample, probe)
    except OSError:
        return False
    probe.unlink()
    return True
