"""One writer at a time in a project."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from safefix.model.errors import BusyError
from safefix.system.journal import unfinished_phase
from safefix.system.state import STATE_FOLDER, drop_empty_state_folder, make_state_folder

# Long enough for a run that was just killed to lose its lock.
_WAIT_SECONDS = 0.5


@contextmanager
def project_lock(root: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    file = root / STATE_FOLDER / "lock"
    lock = FileLock(file)
    try:
        make_state_folder(root)
        lock.acquire(timeout=_WAIT_SECONDS)
    except (Timeout, FileNotFoundError) as error:
        raise BusyError("another safefix run is changing this project") from error
    except OSError:
        # The disk is full or read-only. The gates will say so, and nobody holds a lock that cannot be made.
        if file.exists():
            raise
    try:
        yield
    finally:
        # Beside a journal the file stays, so that a recovery needs no free inode for it.
        is_finished = lock.is_locked and not unfinished_phase(root)
        # Elsewhere it is deleted while it is held, so that no waiting run has it. Windows cannot do that.
        if os.name == "nt":
            lock.release()
        if is_finished:
            with suppress(OSError):
                file.unlink()
        lock.release()
        drop_empty_state_folder(root)
