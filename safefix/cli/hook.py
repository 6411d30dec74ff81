"""`safefix hook install|uninstall HOST`: sets the guard up in a coding agent, or takes it out."""

import argparse
import sys
from pathlib import Path

from safefix.cli.terminal import can_ask, confirm
from safefix.hosts import claude_code
from safefix.hosts.edits import FileEdit, Setup
from safefix.hosts.hermes import setup as hermes
from safefix.hosts.reversal import forget, remember
from safefix.model.errors import Exit, InputError
from safefix.report.sanitize import clipped, plain

_LONGEST_LINE = 300


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=("install", "uninstall"))
    parser.add_argument("host", choices=("hermes", "claude-code"))
    parser.add_argument("--project", type=Path, metavar="DIR", help="for claude-code: guard only this project")
    parser.add_argument("--dry-run", action="store_true", help="only show the changes")
    parser.add_argument("--yes", "-y", action="store_true", help="on a terminal, make them without asking")


def run(arguments: argparse.Namespace) -> int:
    installs = arguments.action == "install"
    setup = _plan(arguments, installs)
    edits = [edit for edit in setup.edits if edit.before != edit.after]
    for line in (line for edit in edits for line in edit.describe()):
        print(clipped(plain(line), _LONGEST_LINE))
    if not edits:
        print("Nothing to change." if setup.problems else f"Nothing to change: it is already {arguments.action}ed.")
    elif arguments.dry_run or (not arguments.yes and can_ask() and not confirm("Make these changes?")):
        print("Nothing was changed.")
    else:
        setup.problems += _apply(edits, installs)
        undo = f" `safefix hook uninstall {arguments.host}` reverses it." if installs else ""
        print("Not everything was done." if setup.problems else f"Done. It holds from the agent's next start.{undo}")
    for problem in setup.problems:
        print("safefix:", plain(problem), file=sys.stderr)
    return Exit.BAD_INPUT if setup.problems else Exit.CLEAN


def _plan(arguments: argparse.Namespace, installs: bool) -> Setup:
    if arguments.host == "claude-code":
        path = claude_code.settings_file(arguments.project)
        return claude_code.install(path) if installs else claude_code.uninstall(path)
    if arguments.project:
        raise InputError("--project is for claude-code; in Hermes the guard belongs to a profile")
    return hermes.install() if installs else hermes.uninstall()


def _apply(edits: list[FileEdit], installs: bool) -> list[str]:
    problems = []
    for edit in edits:
        try:
            edit.apply()
        except (InputError, OSError) as error:
            problems.append(f"{edit.path}: {error.strerror}" if isinstance(error, OSError) else str(error))
        else:
            if edit.is_users:
                (remember if installs else forget)(edit)
    return problems
