"""One writer at a time in a project."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safefix.model.errors import BusyError
from safefix.system.state import drop_empty_state_folder, make_state_folder

# Long enough for the children of a run that was just killed to die.
_PATIENCE_SECONDS = 0.5
_BUSY = "another safefix run is changing this project"

held_descriptors: list[int] = []
"""Children inherit these, so the lock outlives a killed run until the last of them has been ended."""


@contextmanager
def project_lock(root: Path) -> Iterator[None]:
    with _folder_lock(root) as locked:
        if locked:
            yield
            return
    from filelock import FileLock, Timeout

    lock = FileLock(make_state_folder(root) / "lock")
    try:
        lock.acquire(timeout=_PATIENCE_SECONDS)
    except Timeout as error:
        raise BusyError(_BUSY) from error
    try:
        yield
    finally:
        lock.release()
        drop_empty_state_folder(root)


@contextmanager
def _folder_lock(root: Path) -> Iterator[bool]:
    """Locks the folder itself, which needs no free inode. Windows and NFS cannot."""
    if sys.platform == "win32":
        yield False
        return
    import fcntl

    descriptor = os.open(root, os.O_RDONLY)
    try:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        locked = None
        while locked is None:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                locked = True
            except BlockingIOError as error:
                if time.monotonic() > deadline:
                    raise BusyError(_BUSY) from error
                time.sleep(0.02)
            except OSError:
                locked = False
        held_descriptors.append(descriptor)
        try:
            yield locked
        finally:
            held_descriptors.remove(descriptor)
            if locked:
                fcntl.flock(descriptor, fcntl.LOCK_UN)
    finally:
        os.close(descriptor)
