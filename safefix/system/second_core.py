"""Moves work that only reads and computes to a child process, since threads would share one core."""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from safefix.system import interrupts

Result = TypeVar("Result")


@contextmanager
def in_child(job: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
    """Starts a job beside the block, which gets a function that waits for the result.

    Where a fork is not safe, or the child fails, that function does the job itself, and so raises its errors.
    """
    # A lock that another thread holds would stay locked in the child. A main thread that waits for this one holds none.
    others = set(threading.enumerate()) - {threading.main_thread(), threading.current_thread()}
    if sys.platform != "linux" or others:
        yield job
        return
    reading, writing = os.pipe()
    child = None
    with suppress(OSError), interrupts.postponed():
        child = os.fork()
        if child == 0:
            try:
                os.close(reading)
                # Whoever reads this program's output must not wait for the child.
                for stream in (1, 2):
                    os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
                with open(writing, "wb") as pipe:
                    pickle.dump(job(), pipe)
            finally:
                os._exit(0)
    os.close(writing)

    def wait() -> Result:
        try:
            result: Result = pickle.load(answer)
        except (EOFError, pickle.UnpicklingError):
            return job()
        return result

    with open(reading, "rb") as answer:
        try:
            yield wait
        finally:
            if child:
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
