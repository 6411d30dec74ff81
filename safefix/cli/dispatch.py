"""Parses the command line, and turns every failure into a message and an exit code."""

import argparse
import io
import os
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from safefix import __version__
from safefix.model.errors import Exit, InputError, SafefixError
from safefix.system.files import describe_unexpected
from safefix.system.interrupts import interruptible


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see '{self.prog} --help')")


def dispatch(words: Sequence[str], commands: Mapping[str, str], *, ends_process: bool = False) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        with interruptible(ends_process=ends_process):
            arguments = _parse(words, commands)
            arguments.words = tuple(words)
            code = int(arguments.run(arguments))
        if sys.stdout:
            sys.stdout.flush()
        return code
    except SafefixError as error:
        return _fail(words, str(error), error.exit_code)
    except KeyboardInterrupt:
        return _fail(words, "interrupted; nothing was changed", Exit.NOT_PLANNED)
    except BrokenPipeError:
        from safefix.cli.terminal import drop_failed_output

        drop_failed_output()
        return Exit.NOT_PLANNED
    except Exception as error:
        if (message := describe_unexpected(error)) is None:
            raise
        return _fail(words, message, Exit.NOT_PLANNED)


def _parse(words: Sequence[str], commands: Mapping[str, str]) -> argparse.Namespace:
    parser = _parser(words, commands)
    arguments, rest = parser.parse_known_args(words)
    # In Python 3.11, argparse misses a folder that comes after both another argument and an option.
    if words[0] in ("why", "ignore") and len(rest) == 1 and not rest[0].startswith("-"):
        arguments.folder = Path(rest.pop())
    if rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    return arguments


def _parser(words: Sequence[str], commands: Mapping[str, str]) -> argparse.ArgumentParser:
    parser = _Parser(prog="safefix", description="Run it in place of 'npm audit fix'.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"safefix {__version__}")
    choices = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in commands.items():
        command = choices.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if words and words[0] == name:
            module = import_module(f"safefix.cli.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
            if folder := os.environ.get("SAFEFIX_DEFAULT_DIR"):
                command.set_defaults(folder=folder)
    return parser


def _fail(words: Sequence[str], message: str, code: Exit) -> int:
    from safefix.cli.output import emit_failure
    from safefix.cli.terminal import surviving_failure

    with surviving_failure():
        emit_failure(words, message, code)
    return code
