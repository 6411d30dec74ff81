"""The transaction around an install: whatever goes wrong inside it, the project ends as it began."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from safefix.model.errors import ApplyError, InputError, RollbackError, SafefixError
from safefix.system import interrupts, process, watchdog
from safefix.system.transaction import Footprint, Transaction


def check_writable(root: Path, paths: Iterable[str]) -> None:
    for path in (root, *(root / each for each in paths)):
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"{path}: is read-only, so the fix cannot be applied. Nothing was changed")


@contextmanager
def changing(
    root: Path,
    files: Iterable[str],
    footprints: Iterable[Footprint],
    watched: Iterable[Path],
    min_free_on: Callable[[int], int],
) -> Iterator[Transaction]:
    """Commits if the block ends well. Otherwise rolls back and raises ApplyError."""
    transaction = Transaction(root)
    try:
        with watchdog.watching(watched, min_free_on):
            transaction.begin(files, footprints)
            yield transaction
        interrupts.ignore_from_now()
    except BaseException as error:
        interrupts.ignore_from_now()
        process.end_all()
        try:
            transaction.roll_back()
        except (OSError, SafefixError) as failure:
            raise RollbackError(
                f"{_cause(error)}. The rollback then stopped ({_cause(failure)}); run 'safefix undo' to finish it"
            ) from error
        raise ApplyError(_cause(error)) from error
    transaction.commit()


def _cause(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "interrupted"
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error)
    return str(error) if isinstance(error, SafefixError) else f"internal error: {error!r}"
