"""Waits for work no longer than a time limit, whatever the work is blocked on."""

import threading
import time
from collections.abc import Callable

_POLL_SECONDS = 0.2


def finishes_within(seconds: float, work: Callable[[], object]) -> bool:
    """Work that is late is abandoned, not stopped, so it must change nothing. What it raises in time is raised here."""
    failures: list[BaseException] = []

    def attempt() -> None:
        try:
            work()
        except BaseException as error:
            failures.append(error)

    deadline = time.monotonic() + seconds
    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    # In short waits, since Ctrl-C does not end one on Windows.
    while thread.is_alive() and (left := deadline - time.monotonic()) > 0:
        thread.join(min(left, _POLL_SECONDS))
    if failures:
        raise failures[0]
    return not thread.is_alive()
