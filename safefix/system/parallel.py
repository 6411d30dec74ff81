"""Runs jobs side by side, and stays interruptible meanwhile."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from safefix.system import watchdog

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(job: Callable[[Item], Result], items: Iterable[Item], workers: int = 16) -> list[Result]:
    """Results in the order of the items. The first failure ends the wait.

    An executor would block Ctrl-C, and then the interpreter's exit, until every stalled request had timed out.
    """
    pending = deque(enumerate(items))
    total = len(pending)
    results: dict[int, Result] = {}
    failures: list[BaseException] = []
    settled = threading.Event()

    def work() -> None:
        while True:
            try:
                index, item = pending.popleft()
            except IndexError:
                return
            try:
                results[index] = job(item)
            except BaseException as error:
                failures.append(error)
                pending.clear()
            if failures or len(results) == total:
                settled.set()

    try:
        for _ in range(min(workers, total)):
            threading.Thread(target=work, daemon=True).start()
        while total and not settled.wait(watchdog.POLL_SECONDS):
            watchdog.check()
    finally:
        pending.clear()
    if failures:
        raise failures[0]
    return [results[index] for index in range(total)]


@contextmanager
def meanwhile(chore: Callable[[], None]) -> Iterator[None]:
    """Does work ahead of time, beside the block. A chore that fails is dropped: whoever needs it will try again."""

    def work() -> None:
        with suppress(Exception):
            chore()

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    try:
        yield
    except Exception:
        thread.join()
        raise
    thread.join()
