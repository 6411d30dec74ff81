"""The transaction around an install: whatever goes wrong inside it, the project ends as it began."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from safefix.model.errors import ApplyError, RollbackError, SafefixError
from safefix.system import interrupts, process, watchdog
from safefix.system.files import describe_error
from safefix.system.transaction import Footprint, Transaction


@contextmanager
def changing(
    root: Path,
    files: Iterable[str],
    footprints: Sequence[Footprint],
    watched: Iterable[Path],
    min_free_on: Callable[[int], int],
    *,
    keep: Callable[[], bool] = lambda: True,
) -> Iterator[Transaction]:
    """If the block fails, rolls back and raises ApplyError. If not, commits, or rolls back quietly unless `keep()`."""
    transaction = Transaction(root)
    borrowed = (path for footprint in footprints for path in footprint.borrowed)
    with ExitStack() as settling:
        try:
            with watchdog.watching(watched, min_free_on):
                transaction.begin(dict.fromkeys([*files, *borrowed]), footprints)
                yield transaction
            settling.enter_context(interrupts.ignored())
            transaction.commit() if keep() else transaction.roll_back()
        except BaseException as error:
            settling.enter_context(interrupts.ignored())
            process.end_all()
            try:
                transaction.roll_back()
            except (OSError, SafefixError) as failure:
                # The run must end now, and say so.
                interrupts.ignore_from_now()
                how = "" if isinstance(failure, RollbackError) else ". Run 'safefix undo' to finish the rollback"
                raise RollbackError(f"{_cause(error)}. {_cause(failure)}{how}") from error
            raise ApplyError(_cause(error)) from error


def _cause(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "interrupted"
    if isinstance(error, OSError):
        return describe_error(error)
    return str(error) if isinstance(error, SafefixError) else f"internal error: {error!r}"
