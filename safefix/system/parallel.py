"""Runs jobs side by side, and stays interruptible meanwhile."""

import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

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
def meanwhile(chore: Callable[[], object]) -> Iterator[None]:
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


class Background(Generic[Result]):
    """Jobs that start as they are added. Only one thread at a time adds and collects them."""

    def __init__(self, workers: int) -> None:
        self._idle_workers, self._lock = workers, threading.Lock()
        self._waiting = deque[tuple[Hashable, Callable[[], Result]]]()
        self._done = SimpleQueue[tuple[Hashable, Result | BaseException]]()
        self.open: set[Hashable] = set()
        """The keys of the jobs that have not been collected."""

    def start(self, key: Hashable, job: Callable[[], Result]) -> None:
        """Does nothing if a job with that key is open."""
        if key in self.open:
            return
        self.open.add(key)
        with self._lock:
            self._waiting.append((key, job))
            if not self._idle_workers:
                return
            self._idle_workers -= 1
        threading.Thread(target=self._work, daemon=True).start()

    def collect(self, at_least: int) -> Iterator[Result]:
        """Also gives any others that are done. The first failure is raised, and drops the jobs not yet begun."""
        while at_least > 0 or not self._done.empty():
            try:
                key, result = self._done.get(timeout=watchdog.POLL_SECONDS)
            except Empty:
                watchdog.check()
                continue
            self.open.remove(key)
            if isinstance(result, BaseException):
                with self._lock:
                    self.open -= {key for key, _ in self._waiting}
                    self._waiting.clear()
                raise result
            at_least -= 1
            yield result

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._idle_workers += 1
                    return
                key, job = self._waiting.popleft()
            try:
                self._done.put((key, job()))
            except BaseException as error:
                self._done.put((key, error))
