"""The `Commands` role for npm."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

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
