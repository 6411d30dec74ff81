"""Sends a report to the places that the options name. Renderers are imported late, to keep start-up short."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from safefix.cli.destinations import (
    FORMATS,
    Destination,
    check_writable,
    output_options,
    read_destinations,
    repository_prefix,
)
from safefix.cli.terminal import YES, Spinner, ask, can_ask, confirm, is_terminal, make_console, surviving_failure
from safefix.model.errors import Exit, InputError
from safefix.model.progress import Progress
from safefix.model.report import Report, Status
from safefix.report.sanitize import plain, plain_lines

if TYPE_CHECKING:
    from safefix.commands.job import Choice

__all__ = ["Output", "add_output_options", "can_ask", "confirm", "emit_failure", "make_console"]


def add_output_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("output")
    group.add_argument(
        "--format",
        action="append",
        metavar="FORMAT[=FILE]",
        help=f"{', '.join(FORMATS)} (default: text); repeat it with =FILE to write several",
    )
    group.add_argument("--output", metavar="FILE", help="write the report to FILE in place of standard output")


class Output:
    """A run's progress, question and report. Raises InputError at once for a destination that cannot be written."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._destinations = read_destinations(arguments.format or (), arguments.output)
        if any(destination.format == "github" for destination in self._destinations) and (summary := _step_summary()):
            check_writable(summary)
        self.format = next((item.format for item in self._destinations if item.path is None), None)
        """What standard output carries; None when everything goes to files."""
        self.progress: Progress = Spinner()
        self._shown: Report | None = None
        self._asks_on_stderr = self.format != "text" or (is_terminal(sys.stderr) and not is_terminal(sys.stdout))

    def approve(self, report: Report, choice: "Choice | None" = None) -> bool:
        """Shows the plan, and asks whether to apply it."""
        offered = report.plan.upgrades if report.plan else ()
        chosen: Report | None = report
        with surviving_failure():
            while chosen and chosen.plan and not chosen.plan.is_empty:
                self._show_plan(chosen)
                answer = ask("Apply? [y/N/choose]" if choice else "Apply? [y/N]", stderr=self._asks_on_stderr)
                if not choice or answer not in ("c", "choose"):
                    return answer in YES
                from safefix.cli.choosing import pick_upgrades

                chosen = pick_upgrades(offered, chosen, choice, stderr=self._asks_on_stderr)
        return False

    def announce(self, report: Report, choice: "Choice | None" = None) -> bool:
        """Approves without asking. Someone who reads along still sees the plan before it is applied."""
        if self.format == "text" and not self._asks_on_stderr:
            with surviving_failure():
                self._show_plan(report)
        return True

    def _show_plan(self, report: Report) -> None:
        from safefix.report import text

        console = make_console(stderr=self._asks_on_stderr)
        if self._shown:
            console.line()
        text.show_plan(report, console)
        self._shown = report

    def emit(self, report: Report) -> Exit:
        """Writes the final report. Returns the exit code: the report's, or at least 2 if a file was not written."""
        # Files come first, so that standard output can tell of a failure, and still tell what was applied.
        for destination in self._destinations:
            report = _attempt(_write_files, report, destination)
        with surviving_failure():
            if self.format not in (None, "text"):
                report = _attempt(_print_document, report, self._destinations[0])
            self._tell_the_user(report)
        return report.exit_code

    def _tell_the_user(self, report: Report) -> None:
        if self._shown or self.format == "text":
            from safefix.report import text

            if self._shown:
                text.show_outcome(report, self._shown, make_console(stderr=self._asks_on_stderr))
            if self.format == "text" and (not self._shown or self._asks_on_stderr):
                text.show(report, make_console())
        elif self.format != "json":
            for refusal in report.refusals:
                _complain(f"refused: {refusal.message}")
            if report.error:
                _complain(report.error)


def emit_failure(words: Sequence[str], message: str, exit_code: Exit) -> None:
    """Reports an error in the formats that a command line asks for, even one that does not parse."""
    status = {Exit.NOT_PLANNED: Status.INCOMPLETE, Exit.REFUSED: Status.REFUSED, Exit.ROLLED_BACK: Status.ROLLED_BACK}
    command = words[0] if words and not words[0].startswith("-") else ""
    report = Report(status.get(exit_code, Status.ERROR), Exit(exit_code), command=command, error=message)
    options = output_options(words)
    formats = list(filter(None, options.format))
    # An earlier run's file must not pass for this one's. The first error stays the one that is told.
    with suppress(InputError):
        for destination in read_destinations(formats, options.output):
            _write_files(report, destination)
            wanted = ("github",) if exit_code == Exit.BAD_INPUT else ("github", "markdown", "sarif")
            if destination.path is None and destination.format in wanted:
                _print_document(report, destination)
    if {"json", "json=-"} & set(formats):
        _print_document(report, Destination("json", None))
    else:
        _complain(message)


def _attempt(write: Callable[[Report, Destination], None], report: Report, destination: Destination) -> Report:
    try:
        write(report, destination)
    except InputError as error:
        message = f"{report.error}\n{error}" if report.error else str(error)
        return replace(report, error=message, exit_code=max(report.exit_code, error.exit_code))
    return report


def _complain(message: str) -> None:
    print("safefix:", plain(" ".join(plain_lines(message))), file=sys.stderr)


def _step_summary() -> Path | None:
    name = os.environ.get("GITHUB_STEP_SUMMARY")
    return Path(name) if name else None


def _render(report: Report, format_name: str) -> bytes:
    renderer = import_module(f"safefix.report.{format_name}")
    has_paths = format_name in ("sarif", "github", "patch")
    document: str = renderer.render(report, repository_prefix(report.root)) if has_paths else renderer.render(report)
    # Only a patch holds surrogates, which stand for its files' bytes.
    return document.encode("utf-8", "surrogateescape")


def _write_files(report: Report, destination: Destination) -> None:
    if destination.path:
        _write(destination.path, _render(report, destination.format), "wb")
    if destination.format == "github" and (summary := _step_summary()):
        _write(summary, _render(report, "markdown") + b"\n", "ab")


def _write(path: Path, content: bytes, mode: str) -> None:
    try:
        with path.open(mode) as file:
            file.write(content)
    except OSError as error:
        raise InputError(f"cannot write to {path}: {error.strerror or error}") from error


def _print_document(report: Report, destination: Destination) -> None:
    content = _render(report, destination.format)
    if destination.format == "patch" and is_terminal(sys.stdout):
        content = "".join(f"{plain(line)}\n" for line in content.decode(errors="replace").splitlines()).encode()
    if not hasattr(sys.stdout, "buffer"):
        print(content.decode(errors="replace"), end="")
        return
    # As bytes: UTF-8 whatever the locale, and with a patch's own line ends on Windows.
    sys.stdout.flush()
    sys.stdout.buffer.write(content)
    sys.stdout.buffer.flush()
