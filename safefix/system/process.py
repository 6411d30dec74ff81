"""The one way in which safefix starts a process: watched, time-limited, and never outliving safefix."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path

from safefix.model.errors import PlanError
from safefix.model.units import MB
from safefix.system import lock, watchdog

_KEPT_OUTPUT_BYTES = 16 * MB
# The child leads a process group that also holds a shell blocked on a pipe from safefix.
# However safefix dies, the pipe closes, and the shell kills the group.
_TETHER = 'exec 9<&0 </dev/null; (read -r _ <&9; kill -9 0) >/dev/null 2>&1 & exec "$@" 9<&-'
_running: set[Callable[[], None]] = set()


@dataclass(frozen=True)
class Finished:
    code: int
    stdout: str
    stderr: str


def run(argv: Sequence[str], *, cwd: Path, env: Mapping[str, str] | None = None, timeout: float) -> Finished:
    """Output is kept in memory, since the disk may be what runs out."""
    name = Path(argv[0]).name
    try:
        child, end_family = _start(argv, cwd, env)
    except OSError as error:
        raise PlanError(f"could not start {name}: {error.strerror}") from error
    outputs = bytearray(), bytearray()
    readers = [
        threading.Thread(target=_drain, args=pair, daemon=True)
        for pair in zip((child.stdout, child.stderr), outputs, strict=True)
    ]
    waiter = threading.Thread(target=child.wait, daemon=True)
    deadline = time.monotonic() + timeout
    _running.add(end_family)
    try:
        for thread in (*readers, waiter):
            thread.start()
        while waiter.is_alive():
            waiter.join(watchdog.POLL_SECONDS)
            watchdog.check()
            if time.monotonic() > deadline:
                raise PlanError(f"{name} did not finish within {timeout:.0f} seconds")
    finally:
        _end(end_family)
        # The pipes close once the whole family is dead, and only then may a rollback begin.
        for reader in readers:
            with suppress(RuntimeError):
                reader.join(5)
    return Finished(child.wait(), *(output.decode(errors="replace") for output in outputs))


def end_all() -> None:
    """Ends what other threads have started, once the main one has given up on them."""
    for end_family in list(_running):
        _end(end_family)


def _end(end_family: Callable[[], None]) -> None:
    with suppress(KeyError):
        _running.remove(end_family)
        end_family()


def _drain(pipe: BufferedReader, kept: bytearray) -> None:
    with pipe:
        while chunk := pipe.read1(65536):
            kept += chunk
            del kept[:-_KEPT_OUTPUT_BYTES]


def _start(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str] | None
) -> tuple["subprocess.Popen[bytes]", Callable[[], None]]:
    pipe = subprocess.PIPE
    if sys.platform == "win32":
        from safefix.system.windows_job import start_in_job

        return start_in_job(argv, cwd, env)
    child = subprocess.Popen(
        ["/bin/sh", "-c", _TETHER, "sh", *argv],
        cwd=cwd,
        env=env,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        start_new_session=True,
        pass_fds=lock.held_descriptors,
    )

    def end_family() -> None:
        with suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
        if child.stdin:
            child.stdin.close()

    return child, end_family
