"""Commands that a remedy tells the reader to run."""

import os
import shlex
from pathlib import Path


def quoted_folder(folder: Path) -> str:
    """Reports shorten the home folder to `~`, which a shell expands only outside quotes."""
    home = Path(os.path.expanduser("~"))
    if os.name == "nt":
        return f'"{folder}"'
    if home != home.parent and folder.is_relative_to(home):
        return f"~/{shlex.quote(folder.relative_to(home).as_posix())}"
    return shlex.quote(str(folder))


def safefix_command(verb: str, root: Path) -> str:
    return f"`safefix {verb}`" if _is_here(root) else f"`safefix {verb} {quoted_folder(root)}`"


def command_in(root: Path, command: str) -> str:
    return f"`{command}`" if _is_here(root) else f"`cd {quoted_folder(root)} && {command}`"


def _is_here(root: Path) -> bool:
    return os.path.isdir(os.curdir) and os.path.samefile(root, os.curdir)
