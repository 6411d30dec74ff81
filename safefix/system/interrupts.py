"""Makes SIGINT, SIGTERM and SIGHUP act like one Ctrl-C, and holds them back while a transaction settles."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
_ignoring = threading.Event()


class _Interrupt(KeyboardInterrupt):
    """If a plain KeyboardInterrupt passes through `exec`, Python ends itself with SIGINT even though it was caught."""


def _interrupt(owner: int, *_: object) -> None:
    # A forked child has this handler too, and Ctrl-C reaches it. Its parent will end it.
    if os.getpid() == owner and not _ignoring.is_set():
        # A second signal must not cut short the rollback that the first one starts.
        _ignoring.set()
        raise _Interrupt


@contextmanager
def interruptible(*, ends_process: bool = False) -> Iterator[None]:
    """If the process ends with the block, later signals are ignored: they would replace its exit code."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    _ignoring.clear()
    # `nohup` has asked for hang-ups to be ignored.
    heeded = [number for number in _SIGNALS if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN]
    previous = {number: signal.signal(number, partial(_interrupt, os.getpid())) for number in heeded}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_IGN if ends_process else handler)


@contextmanager
def deferred() -> Iterator[None]:
    """For a recovery, which is quick and better finished."""
    _ignoring.set()
    try:
        yield
    finally:
        _ignoring.clear()


@contextmanager
def postponed() -> Iterator[None]:
    """A signal that arrives within the block takes effect at its end."""
    is_main = threading.current_thread() is threading.main_thread()
    handled = [number for number in _SIGNALS if is_main and callable(signal.getsignal(number))]
    arrived: list[int] = []
    previous = {number: signal.signal(number, lambda which, _: arrived.append(which)) for number in handled}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        if arrived:
            signal.raise_signal(arrived[0])


def heed_again() -> None:
    _ignoring.clear()


def ignore_from_now() -> None:
    """For the end of a transaction: all that is left is to tidy up and to say what happened."""
    _ignoring.set()
