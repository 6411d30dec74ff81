"""Temporary folders, for planning away from the project."""

import os
import posixpath
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from safefix.model.project import Files
from safefix.system import process

_PREFIX = "safefix-scratch-"
_ABANDONED_AFTER_SECONDS = 24 * 3600


def temp_root() -> Path:
    """Unlike `tempfile`'s own choice, this does not pass over a full folder and end up in the project."""
    named = (os.environ.get(name) for name in ("TMPDIR", "TEMP", "TMP"))
    usual = (folder for folder in (*named, "/tmp") if folder and os.path.isdir(folder) and os.access(folder, os.W_OK))
    return Path(os.path.realpath(next(usual, None) or tempfile.gettempdir()))


@contextmanager
def scratch_folder() -> Iterator[Path]:
    _sweep_abandoned()
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=temp_root()))
    try:
        yield folder
    finally:
        process.end_all()
        shutil.rmtree(folder, ignore_errors=True)


def _sweep_abandoned() -> None:
    for folder in temp_root().glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if time.time() - folder.lstat().st_mtime > _ABANDONED_AFTER_SECONDS:
                shutil.rmtree(folder)


def copy_into(scratch: Path, root: Path, files: Files) -> Path:
    """Lays a project's files out in a new folder under `scratch`, and returns the copy's root.

    The copy keeps as many of the project's parent folders as `../` paths need.
    """
    climb = max((posixpath.normpath(path).split("/").count("..") for path in files), default=0)
    names = ["_"] * climb + list(root.parts[1:] or ["_"])
    copy = Path(tempfile.mkdtemp(dir=scratch)).joinpath(*names[-climb - 1 :])
    copy.mkdir(parents=True)
    for path, data in files.items():
        file = Path(os.path.normpath(copy / path))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
    return copy
