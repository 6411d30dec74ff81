"""Saves parts of a tree cheaply."""

import errno
import os
import shutil
import stat
from pathlib import Path

from safefix.system import watchdog
from safefix.system.disk import is_link, long_path, walk
from safefix.system.files import copy_ownership, make_junction, partial_name
from safefix.system.state import STATE_FOLDER

MAIN_STORE = f"{STATE_FOLDER}/snapshot"
HOME_STORE = ".safefix-snapshot"
BACKUPS = "node_modules"
"""Holds a store's backups. Test runners search the whole project, apart from folders of this name."""


def save(source: Path, backup: Path, *, link: bool) -> None:
    """Hard-links a file or a folder's files where `link` is set and the filesystem can, or else copies them."""
    source, backup = long_path(source), long_path(backup)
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
        make_junction(Path(os.path.realpath(source).removeprefix("\\\\?\\")), backup)


def is_linked(live: Path, backup: Path, *, but: str = "") -> bool:
    """Whether two folders have the same files, as hard links."""
    ours, theirs = ({e.name: e for e in os.scandir(long_path(each)) if e.name != but} for each in (live, backup))
    return ours.keys() == theirs.keys() and all(
        is_linked(live / name, backup / name)
        if ours[name].is_dir(follow_symlinks=False) and theirs[name].is_dir(follow_symlinks=False)
        else ours[name].inode() == theirs[name].inode()
        for name in ours
    )


def unshare(live: Path, backup: Path) -> None:
    """Turns into copies the saved files that are still hard links of live ones, which a script could write through."""
    live, backup = long_path(live), long_path(backup)
    for folder, names in walk(backup):
        for name in names:
            saved = Path(folder, name)
            twin = live / saved.relative_to(backup)
            if not is_link(saved) and twin.is_file() and saved.samefile(twin):
                # The snapshot is whole at every moment: only the live file is replaced.
                save(saved, partial_name(twin), link=False)
                os.replace(partial_name(twin), twin)
