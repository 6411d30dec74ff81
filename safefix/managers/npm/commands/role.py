"""The `Commands` role for npm."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from safefix.managers.npm.commands.parse import install_flags, parse_command, scope_flags
from safefix.managers.npm.context import NpmContext
from safefix.model.command import Command
from safefix.model.graph import Graph
from safefix.model.project import Scope


@dataclass(frozen=True)
class NpmCommands:
    context: NpmContext

    def parse(self, argv: Sequence[str], folder: str, *, ambient: bool) -> Command:
        return parse_command(argv, folder, self.context.project, self.context.settings if ambient else None)

    def install_command(self, scope: Scope) -> str:
        return shlex.join(["npm", "ci", *scope_flags(self.context.project, scope)])

    def install_flags(self, words: Sequence[str], graph: Graph) -> tuple[str, ...]:
        return install_flags(words, graph)


def redirected(environ: Mapping[str, str], root: Path, command: Command) -> dict[str, str]:
    """The environment, with a variable for each of the command's registry and cache flags."""
    settings = {}
    for flag in command.redirects:
        name, _, value = flag.removeprefix("--").partition("=")
        is_path = name in ("cache", "userconfig", "globalconfig", "cafile") and not value.startswith("~")
        value = str(root / command.folder / value) if is_path else value or "true"
        settings[f"npm_config_{name.replace('-', '_')}"] = value
    return {key: value for key, value in environ.items() if key.lower() not in settings} | settings
