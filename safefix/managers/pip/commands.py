"""The `Commands` role for pip: `pip install -r`, and `pip-audit --fix`."""

import argparse
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

from safefix.managers.pip.context import PipContext
from safefix.managers.pip.files.find import inside
from safefix.model.command import Action, Command
from safefix.model.graph import Graph
from safefix.model.project import Scope

# With these or without, the result is the files' own pins.
_SWITCHES = (
    *("--fix", "--dry-run", "--help", "--require-hashes", "--no-deps", "--disable-pip", "--strict", "--local"),
    *("--quiet", "--verbose", "--no-cache-dir", "--disable-pip-version-check", "--no-input", "--upgrade"),
)
_SHORT = {"--help": "-h", "--quiet": "-q", "--verbose": "-v", "--upgrade": "-U", "--strict": "-S", "--local": "-l"}


class _Parser(argparse.ArgumentParser):
    def __init__(self) -> None:
        super().__init__(add_help=False, allow_abbrev=False)
        self.add_argument("-r", "--requirement", action="append", default=[])
        for switch in _SWITCHES:
            self.add_argument(
                switch, *filter(None, [_SHORT.get(switch)]), action="append_const", const=switch, dest="flags"
            )

    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


@dataclass(frozen=True)
class PipCommands:
    context: PipContext

    def parse(self, argv: Sequence[str], folder: str, *, ambient: bool) -> Command:
        project, other = self.context.project, Command(tuple(argv), Action.OTHER, Scope(frozenset()), folder=folder)
        try:
            words, rest = _Parser().parse_known_args(argv[1:])
        except ValueError:
            return other
        flags, is_audit = set(words.flags or ()), argv[0] == "pip-audit"
        paths = {written: inside(project.root, f"{folder}/", written) for written in words.requirement}
        named = project.folders.intersection(paths.values())
        is_ours = "--fix" in flags and (named or not paths) if is_audit else rest[:1] == ["install"] and named
        if not is_ours or "--help" in flags:
            return other
        rest = rest if is_audit else rest[1:]
        return Command(
            tuple(argv),
            Action.FIX if is_audit else Action.INSTALL,
            Scope(named or frozenset(self.context.held.files)),
            flags=frozenset([*flags, *(word for word in rest if word.startswith("--"))]),
            unknown=(*rest, *(written for written, path in paths.items() if path not in named)),
            named_workspaces=named,
            included=frozenset(each for path in named for each in self.context.at_start.closure(path)) - named,
            # With a file, pip-audit installs nothing. safefix does, where that file is installed.
            lockfile_only=is_audit and not named.issubset(self.context.held.files),
            dry_run="--dry-run" in flags,
            folder=folder,
        )

    def install_command(self, scope: Scope) -> str:
        requirements, paths = self.context.at_start, scope.workspaces & self.context.project.folders
        included = {each for path in paths for each in requirements.closure(path)[1:]}
        return shlex.join(
            ["pip", "install", *(word for path in sorted(paths - included or paths) for word in ("-r", path))]
        )

    def install_flags(self, words: Sequence[str], graph: Graph) -> tuple[str, ...]:
        return ()
