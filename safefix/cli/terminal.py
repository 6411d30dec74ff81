"""The terminal: consoles, questions and progress. rich is imported only when it is needed."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, TextIO

from safefix.report.sanitize import plain

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress

YES = ("y", "yes")
_PATIENCE_SECONDS = 15


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and not stream.closed and stream.isatty()


@contextmanager
def surviving_failure() -> Iterator[None]:
    """A closed pipe or a full disk behind the output must not change what a run does, or its exit code."""
    try:
        yield
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            with suppress(OSError):
                print(f"safefix: the report could not be printed: {error.strerror}", file=sys.stderr)
        drop_failed_output()


def drop_failed_output() -> None:
    """Python would try again at exit to write what is buffered, and then exit with 120."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def can_ask() -> bool:
    """Whether someone can see a question and answer it."""
    return is_terminal(sys.stdin) and (is_terminal(sys.stdout) or is_terminal(sys.stderr))


def confirm(question: str, *, stderr: bool = False) -> bool:
    """Asks `question [y/N]` where it can be seen. Anything but yes, and the end of input, means no."""
    return ask(f"{question} [y/N]", stderr=stderr) in YES


def ask(question: str, *, stderr: bool = False) -> str | None:
    """The answer in lower case, or None at the end of input."""
    stream = sys.stderr if stderr or not is_terminal(sys.stdout) else sys.stdout
    print(f"{plain(question)} ", end="", file=stream, flush=True)
    try:
        answer = sys.stdin.readline() if sys.stdin else ""
    except UnicodeDecodeError:
        return None
    if not answer.endswith("\n"):
        print(file=stream)
    return answer.strip().lower() if answer else None


def make_console(*, stderr: bool = False) -> "Console":
    """A console that reads no markup, and has no styles when piped or under NO_COLOR."""
    from rich.console import Console

    class RaisingConsole(Console):
        def on_broken_pipe(self) -> None:
            """rich would exit with 1."""
            raise BrokenPipeError

    color_system = None if os.environ.get("NO_COLOR") else "auto"
    return RaisingConsole(stderr=stderr, color_system=color_system, markup=False, emoji=False, highlight=False)  # type: ignore[arg-type]


class Spinner:
    """A `Progress`: on a terminal a transient line for each step under way, and elsewhere a line for a long wait."""

    def __init__(self) -> None:
        self._display: Progress | None = None

    @contextmanager
    def __call__(self, label: str) -> Iterator[None]:
        if not is_terminal(sys.stderr) or os.environ.get("TERM") == "dumb":
            with _telling_of_waits(label):
                yield
            return
        display = self._display = self._display or _start_display()
        task = display.add_task(plain(label))
        try:
            yield
        finally:
            display.remove_task(task)
            if not display.tasks:
                display.stop()
                self._display = None


@contextmanager
def _telling_of_waits(label: str) -> Iterator[None]:
    done = threading.Event()

    def tell() -> None:
        waited = 0
        while not done.wait(pause := max(_PATIENCE_SECONDS, waited)):
            waited += pause
            with suppress(OSError):
                print(f"safefix: {plain(label)}: still waiting after {waited} s", file=sys.stderr, flush=True)

    threading.Thread(target=tell, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _start_display() -> "Progress":
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    console = make_console(stderr=True)
    display = Progress(
        SpinnerColumn("line" if console.options.ascii_only else "dots"),
        TextColumn("{task.description}", markup=False),
        TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
    )
    display.start()
    return display
