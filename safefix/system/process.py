"""The one way in which safefix starts a process: watched, time-limited, and never outliving safefix."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from typing import IO, NamedTuple

from safefix.model.errors import PlanError, TimeLimitError
from safefix.model.units import MB
from safefix.system import interrupts, watchdog

_KEPT_OUTPUT_BYTES = 16 * MB
# A shell that is told the child's process group, and then blocks on its pipe from safefix. However safefix dies, the
# pipe closes, and the shell kills the group. It is not the child's parent: dash drops variables with unusual names.
_TETHER = 'read -r group && { read -r _; kill -s KILL -- "-$group"; }'
_running: set[Callable[[], None]] = set()


@dataclass(frozen=True)
class Finished:
    code: int
    stdout: str
    stderr: str


class Redirect(NamedTuple):
    """Open files for a program's input and output, where those are bytes and not messages."""

    stdin: IO[bytes] | None
    stdout: IO[bytes]


def find_program(name: str, search_path: str | None) -> str | None:
    """Unlike `shutil.which`, it never looks in the current folder, which may be an untrusted clone."""
    suffixes = os.environ.get("PATHEXT", ".EXE;.CMD").lower().split(";") if sys.platform == "win32" else [""]
    folders = filter(os.path.isabs, (entry.strip('"') for entry in (search_path or os.defpath).split(os.pathsep)))
    files = (os.path.join(folder, name + suffix) for folder in folders for suffix in suffixes)
    return next((file for file in files if os.path.isfile(file) and os.access(file, os.X_OK)), None)


def run(
    argv: Sequence[str] | str,
    *,
    cwd: Path,
    env: Mapping[str, str] | None = None,
    timeout: float,
    files: Redirect | None = None,
) -> Finished:
    """Output is kept in memory, since the disk may be what runs out.

    A string is a command that the user has typed. The system's shell runs it, and `stdout` gets all that it prints.
    """
    name = f"`{argv}`" if isinstance(argv, str) else Path(argv[0]).name
    outputs, deadline = (bytearray(), bytearray()), time.monotonic() + timeout
    with ExitStack() as ending:
        # A Ctrl-C in here would leave the child running, or be lost in one of Python's hooks around a fork.
        with interrupts.postponed():
            try:
                child, end_family = _start(argv, cwd, env, files)
            except OSError as error:
                raise PlanError(f"could not start {name}: {error.strerror}") from error
            readers = [
                threading.Thread(target=_drain, args=pair, daemon=True)
                for pair in zip((child.stdout, child.stderr), outputs, strict=True)
                if pair[0]
            ]
            _running.add(end_family)
            ending.callback(_end_and_wait, end_family, readers)
        waiter = threading.Thread(target=child.wait, daemon=True)
        for thread in (*readers, waiter):
            thread.start()
        while waiter.is_alive():
            waiter.join(watchdog.POLL_SECONDS)
            watchdog.check()
            if time.monotonic() > deadline:
                output = bytes(outputs[0]).decode(errors="replace")
                raise TimeLimitError(f"{name} did not finish within {timeout:.0f} seconds", output)
    return Finished(child.wait(), *(output.decode(errors="replace") for output in outputs))


def end_all() -> None:
    """Ends what other threads have started, once the main one has given up on them."""
    for end_family in list(_running):
        _end(end_family)


def _end(end_family: Callable[[], None]) -> None:
    with suppress(KeyError):
        _running.remove(end_family)
        end_family()


def _end_and_wait(end_family: Callable[[], None], readers: Sequence[threading.Thread]) -> None:
    _end(end_family)
    # The pipes close once the whole family is dead, and only then may a rollback begin.
    for reader in readers:
        with suppress(RuntimeError):
            reader.join(5)


def _drain(pipe: BufferedReader, kept: bytearray) -> None:
    with pipe:
        while chunk := pipe.read1(65536):
            kept += chunk
            del kept[:-_KEPT_OUTPUT_BYTES]


def _start(
    argv: Sequence[str] | str, cwd: Path, env: Mapping[str, str] | None, files: Redirect | None
) -> tuple["subprocess.Popen[bytes]", Callable[[], None]]:
    stdin, stdout = (files and files.stdin) or subprocess.DEVNULL, files.stdout if files else subprocess.PIPE
    if sys.platform == "win32":
        from safefix.system.windows_job import start_in_job

        # Without this, the child would look for `node` and `git` in its current folder first.
        own = {} if isinstance(argv, str) else {"NoDefaultCurrentDirectoryInExePath": "1"}
        return start_in_job(argv, cwd, {**(os.environ if env is None else env), **own}, stdin, stdout)
    pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
    tether = subprocess.Popen(
        ["/bin/sh", "-c", _TETHER], stdin=pipe, stdout=nothing, stderr=nothing, start_new_session=True
    )
    assert tether.stdin is not None
    to_tether = tether.stdin.fileno()
    try:
        child = subprocess.Popen(
            ["/bin/sh", "-c", argv] if isinstance(argv, str) else [*_interpreter(argv[0]), *argv],
            cwd=cwd,
            env=env,
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.STDOUT if isinstance(argv, str) else pipe,
            start_new_session=True,
            # The child tells the tether itself, since safefix may be killed right after starting it.
            # This takes no lock, so it is safe beside threads.
            preexec_fn=lambda: os.write(to_tether, b"%d\n" % os.getpid()),
        )
    except BaseException:
        tether.communicate()
        raise

    def end_family() -> None:
        with suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
        tether.kill()
        tether.communicate()

    return child, end_family


def _interpreter(program: str) -> list[str]:
    """A script with no `#!` line, such as pnpm 12's launcher, is one that shells run with `sh`."""
    with suppress(OSError), open(program, "rb") as file:
        start = file.read(80)
        return [] if start.startswith(b"#!") or b"\0" in start else ["/bin/sh"]
    return []
