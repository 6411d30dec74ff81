"""Saves parts of a tree cheaply, and puts them back with nothing but unlink and rename."""

import errno
import os
import shutil
import stat
from pathlib import Path

from safefix.model.errors import InputError
from safefix.system import watchdog
from safefix.system.disk import is_link, nearest_existing, walk
from safefix.system.files import copy_ownership, digest, make_junction, move_over, partial_name, remove
from safefix.system.journal import Journal, Saved
from safefix.system.state import STATE_FOLDER

MAIN_STORE = f"{STATE_FOLDER}/snapshot"
HOME_STORE = ".safefix-snapshot"


def save(source: Path, backup: Path, *, link: bool) -> None:
    """Hard-links a file or a folder's files where `link` is set and the filesystem can, or else copies them."""
    status = source.lstat()
    if is_link(source):
        _copy_link(source, backup)
    elif stat.S_ISDIR(status.st_mode):
        watchdog.check()
        backup.mkdir()
        for name in os.listdir(source):
            save(source / name, backup / name, link=link)
        copy_ownership(source, backup)
    elif not (link and _hard_link(source, backup)) and stat.S_ISREG(status.st_mode):
        shutil.copy2(source, backup)
        copy_ownership(source, backup)


def _hard_link(source: Path, backup: Path) -> bool:
    try:
        os.link(source, backup)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        return False
    return True


def _copy_link(source: Path, backup: Path) -> None:
    if stat.S_ISLNK(source.lstat().st_mode):
        backup.symlink_to(os.readlink(source), target_is_directory=source.is_dir())
    else:
        make_junction(Path(os.path.realpath(source)), backup)


def unshare(live: Path, backup: Path) -> None:
    """Turns into copies the saved files that are still hard links of live ones, which a script could write through."""
    for folder, names in walk(backup):
        for name in names:
            saved = Path(folder, name)
            twin = live / saved.relative_to(backup)
            if not is_link(saved) and twin.is_file() and saved.samefile(twin):
                # The snapshot is whole at every moment: only the live file is replaced.
                save(saved, partial_name(twin), link=False)
                os.replace(partial_name(twin), twin)


def restore(root: Path, journal: Journal, *, spare_edits: bool) -> list[str]:
    """Can be killed and run again. Returns the files left alone because the user has edited them since."""
    _check_stays_inside(root, journal)
    # New entries go first, which frees space and inodes.
    for folder, names in journal.listings.items():
        if (root / folder).is_dir():
            for name in set(os.listdir(root / folder)) - {*names, HOME_STORE}:
                remove(root / folder / name)
    edited = []
    for item in journal.saved:
        if item.backup is not None and not os.path.lexists(root / item.backup):
            continue
        if spare_edits and _is_edited(root, item):
            edited.append(item.path)
        elif (root / item.home).exists():
            _put_back(root, item)
    return edited


def _is_edited(root: Path, item: Saved) -> bool:
    file = root / item.path
    return bool(item.digests) and file.is_file() and digest(file.read_bytes()) not in item.digests


def _put_back(root: Path, item: Saved) -> None:
    live = root / item.path
    if item.digests:
        live = Path(os.path.realpath(live))
        remove(partial_name(live))
    if item.backup is None or not item.digests:
        remove(live)
    if item.backup is not None:
        live.parent.mkdir(parents=True, exist_ok=True)
        move_over(root / item.backup, live)


def _check_stays_inside(root: Path, journal: Journal) -> None:
    """A journal that came with a checkout must not reach other files through links.

    A tree outside the project counts as its own only while a snapshot lies in it.
    """
    stores = [root / store for store in journal.stores if Path(store).name == HOME_STORE]
    own = [root.resolve(), *(store.parent.resolve() for store in stores if store.is_dir())]
    folders = {root / folder for folder in journal.listings}
    folders |= {nearest_existing((root / item.path).parent) for item in journal.saved if (root / item.home).exists()}
    folders |= {(root / item.backup).parent for item in journal.saved if item.backup}
    folders |= {root / item.path for item in journal.saved if item.digests}
    for folder in folders:
        if folder.exists() and not any(folder.resolve().is_relative_to(top) for top in own):
            raise InputError(f"{STATE_FOLDER}: its journal reaches outside the project, through {folder}")
