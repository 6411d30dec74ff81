"""Makes SIGINT, SIGTERM and SIGHUP act like one Ctrl-C, and holds them back while a transaction settles."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
_is_ending = threading.Event()
_has_arrived = threading.Event()
_ignoring_blocks: list[None] = []


class _Interrupt(KeyboardInterrupt):
    """If a plain KeyboardInterrupt passes through `exec`, Python ends itself with SIGINT even though it was caught."""


def _interrupt(owner: int, *_: object) -> None:
    # A forked child has this handler too, and Ctrl-C reaches it. Its parent will end it.
    _has_arrived.set()
    if not _ignoring_blocks and os.getpid() == owner and not _is_ending.is_set():
        # A second signal must not cut short the rollback that the first one starts.
        _is_ending.set()
        raise _Interrupt


@contextmanager
def interruptible(*, ends_process: bool = False) -> Iterator[None]:
    """If the process ends with the block, later signals are ignored: they would replace its exit code."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    _is_ending.clear()
    _has_arrived.clear()
    # `nohup` has asked for hang-ups to be ignored.
    heeded = [number for number in _SIGNALS if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN]
    previous = {number: signal.signal(number, partial(_interrupt, os.getpid())) for number in heeded}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_IGN if ends_process else handler)


@contextmanager
def ignored() -> Iterator[None]:
    """Drops signals during a commit, a rollback or a recovery, which is quick and better finished."""
    _ignoring_blocks.append(None)
    try:
        yield
    finally:
        _ignoring_blocks.pop()


def raise_if_dropped() -> None:
    """For a run that goes on after a rollback, during which the user may have asked it to stop."""
    if _has_arrived.is_set():
        _is_ending.set()
        raise _Interrupt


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


def ignore_from_now() -> None:
    """For the end of a run: all that is left is to tidy up and to say what happened."""
    _is_ending.set()


def resume() -> None:
    """For a run that goes on to another project. A signal that came during the last one stops it here."""
    raise_if_dropped()
    _is_ending.clear()
