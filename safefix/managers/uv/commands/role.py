"""The `Commands` role for uv."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from safefix.managers.uv.commands.flags import REDIRECTS, UvFlagUse, read_words
from safefix.managers.uv.commands.parse import install_command, parse_command
from safefix.managers.uv.context import UvContext
from safefix.model.command import Command
from safefix.model.graph import Graph
from safefix.model.project import Scope

_PATHS = ("--cache-dir", "--config-file")
_LISTS = {"--index": " ", "--extra-index-url": " ", "--allow-insecure-host": " ", "--find-links": ","}


@dataclass(frozen=True)
class UvCommands:
    context: UvContext

    def parse(self, argv: Sequence[str], folder: str, *, ambient: bool) -> Command:
        context = self.context
        return parse_command(argv, folder, context.project, context.own_manifests, context.config if ambient else None)

    def install_command(self, scope: Scope) -> str:
        return install_command(scope, self.context.project, self.context.own_manifests)

    def install_flags(self, words: Sequence[str], graph: Graph) -> tuple[str, ...]:
        return tuple(read_words(words).spelled(UvFlagUse.INSTALL))


def redirected(environ: Mapping[str, str], root: Path, command: Command) -> dict[str, str]:
    """The environment, with a variable for each of the command's index and cache flags."""
    variables: dict[str, str] = {}
    for flag in command.redirects:
        name, _, value = flag.partition("=")
        if name in _PATHS:
            value = str(root / command.folder / os.path.expanduser(value))
        elif name in _LISTS and REDIRECTS[name] in variables:
            value = variables[REDIRECTS[name]] + _LISTS[name] + value
        variables[REDIRECTS[name]] = value or "1"
    return {**environ, **variables}
