"""The `Commands` role for pnpm."""

import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from safefix.managers.pnpm.commands.parse import parse_command, scope_flags
from safefix.managers.pnpm.context import PnpmContext
from safefix.model.command import Command
from safefix.model.graph import Graph
from safefix.model.project import Scope


@dataclass(frozen=True)
class PnpmCommands:
    context: PnpmContext

    def parse(self, argv: Sequence[str], folder: str, *, ambient: bool) -> Command:
        context = self.context
        settings = context.settings if ambient else None
        return parse_command(argv, folder, context.project, settings, ignores_filters=context.ignores_filters)

    def install_command(self, scope: Scope) -> str:
        return shlex.join(["pnpm", "install", "--frozen-lockfile", *scope_flags(self.context.project, scope)])

    def install_flags(self, words: Sequence[str], graph: Graph) -> tuple[str, ...]:
        """The lockfile and the settings files decide everything that an install does."""
        return ()


def absolute_redirects(root: Path, command: Command) -> Iterator[str]:
    """The command's registry and cache flags, with paths that hold in any folder."""
    for flag in command.redirects:
        name, _, value = flag.partition("=")
        is_path = name in ("--store-dir", "--cache-dir", "--cafile")
        yield f"{name}={root / command.folder / os.path.expanduser(value)}" if is_path else flag
