"""Finds the package manager's commands in a shell line, and has each one judged."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from safefix.hosts.hooks import UNCHECKED
from safefix.managers.kind import kind_of, kinds, script_runners
from safefix.model.errors import SafefixError, UnsupportedError
from safefix.system.deadline import finishes_within
from safefix.system.powershell import as_shell
from safefix.system.shell import SimpleCommand, simple_commands
from safefix.system.shell_wrappers import read_scripts, script_call

# Hermes gives up on a hook after 30 seconds, and later versions then block the command.
_SECONDS = 20
_LAUNCHERS = {each[0] for kind in kinds().values() for each in kind.vocabulary.launchers if len(each) == 1} - set(
    kinds()
)
_TOP_OF_REPOSITORY = re.compile(r"(?:\$\(|`)git rev-parse --show-toplevel[)`]")
_PRESENT_FOLDER = re.compile(r"^(?:\$\(pwd\)|`pwd`|\$PWD\b|\$\{PWD\})")


class Verdict(NamedTuple):
    reason: str = ""
    """Why the line is blocked, and what to run in its place."""
    warning: str = ""
    """Why a line that is let through could not be judged in full."""


def _unchecked(cause: str) -> Verdict:
    return Verdict(warning=f"{UNCHECKED}: {cause}")


def judge_line(line: str, folder: str, *, is_powershell: bool = False) -> Verdict:
    line = as_shell(line) if is_powershell else line
    verdicts: list[Verdict] = []
    if not finishes_within(_SECONDS, lambda: verdicts.extend(_verdicts(line, Path(folder)))):
        verdicts.append(_unchecked(f"judging it took more than {_SECONDS} seconds"))
    return max(verdicts, key=lambda verdict: (bool(verdict.reason), bool(verdict.warning)), default=Verdict())


def _verdicts(line: str, start: Path) -> Iterator[Verdict]:
    variables = {name: value for name, value in os.environ.items() if name not in ("PWD", "OLDPWD")}
    commands = simple_commands(line, ".", variables, lambda folder: _scripts(_resolve(start, folder)), script_runners())
    seen = set()
    for command in commands:
        argv = _manager_call(command)
        if argv and (identity := (argv, command.folder, *command.environment.items())) not in seen:
            seen.add(identity)
            yield (verdict := _judge(command, argv, start))
            if verdict.reason:
                return


def _manager_call(command: SimpleCommand) -> tuple[str, ...]:
    program, words = command.program, list(command.words[1:])
    if re.fullmatch(r"py(?:thon[\d.]*)?", program) and words[:1] == ["-m"] and words[1:]:
        program, words = words[1].replace("_", "-"), words[2:]
    elif program in _LAUNCHERS:
        while words and words[0].startswith("-"):
            words.pop(0)
        program = words.pop(0) if words else ""
    kind = kind_of(program := program.partition("@")[0])
    if kind is None:
        return ()
    argv = (program if program in kind.tools else kind.name, *words)
    # A script installs nothing itself, and its own commands follow it in the list.
    is_script = argv[1:2] in (("run",), ("test",), ("start",)) and script_call(argv, script_runners()) is not None
    return argv if not is_script and words[:2] != ["run", "safefix"] else ()


def _judge(command: SimpleCommand, argv: tuple[str, ...], start: Path) -> Verdict:
    # Imported late: a line that only mentions a manager needs none of this.
    from safefix.commands.guard import judge_command
    from safefix.hosts.advice import explain, unread

    folder = _resolve(start, command.folder)
    if folder is None:
        return _unchecked(f"only the shell knows the folder {command.folder}")
    try:
        objection, skipped = judge_command(argv, folder, {**os.environ, **command.environment})
    except UnsupportedError:
        # Its scripts can still call another manager.
        return Verdict()
    except (SafefixError, OSError) as error:
        return _unchecked(str(error))
    if objection:
        return Verdict(explain(objection, skipped))
    return Verdict(warning=f"the command was let through, but {unread(skipped)}" if skipped else "")


def _resolve(start: Path, folder: str) -> Path | None:
    """None where only running something would tell."""
    top = next((each for each in (start, *start.parents) if os.path.lexists(each / ".git")), None)
    folder = _PRESENT_FOLDER.sub(".", folder)
    if top and (match := _TOP_OF_REPOSITORY.match(folder)):
        start, folder = top, f".{folder[match.end() :]}"
    if "$" in folder or "`" in folder:
        return None
    if os.name == "nt":
        # Git Bash writes C:\ as /c/.
        folder = re.sub(r"^/([A-Za-z])(?:/|$)", r"\1:/", folder)
    return Path(os.path.normpath(start / os.path.expanduser(folder)))


def _scripts(folder: Path | None) -> Mapping[str, str]:
    places = (folder, *folder.parents) if folder and os.path.isdir(folder) else ()
    return next((read_scripts(place) for place in places if os.path.isfile(place / "package.json")), {})
