"""The transaction around an install: whatever goes wrong inside it, the project ends as it began."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from safefix.model.errors import ApplyError, RollbackError, SafefixError
from safefix.system import interrupts, process, watchdog
from safefix.system.files import describe_error
from safefix.system.transaction import Footprint, Transaction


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
        transaction.commit()
    except BaseException as error:
        interrupts.ignore_from_now()
        process.end_all()
        try:
            transaction.roll_back()
        except (OSError, SafefixError) as failure:
            how = "" if isinstance(failure, RollbackError) else ". Run 'safefix undo' to finish the rollback"
            raise RollbackError(f"{_cause(error)}. {_cause(failure)}{how}") from error
        raise ApplyError(_cause(error)) from error


def _cause(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "interrupted"
    if isinstance(error, OSError):
        return describe_error(error)
    return str(error) if isinstance(error, SafefixError) else f"internal error: {error!r}"
