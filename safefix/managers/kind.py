"""How a manager's folder makes itself known: its `__init__` defines `KIND`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from safefix.model.project import Project

if TYPE_CHECKING:
    from safefix.managers.roles import Manager


@dataclass(frozen=True)
class Kind:
    name: str
    ecosystem: str
    """A project is fixed with one manager of each."""
    lockfiles: tuple[str, ...]
    """In order of precedence."""
    find_root: Callable[[Path], Path | None]
    describe: Callable[[Path, str | None], Project]
    """Takes the root and its lockfile."""
    open: Callable[[Project, Mapping[str, str]], "Manager"]
    """Takes the environment too. Imports its modules late, since every kind is loaded on every run."""
    is_declared: Callable[[Path], bool] = lambda _: False
    """Whether the project names this manager as its own."""
    is_default: bool = False
    """Whether it stands for its ecosystem where nothing points to a manager."""
    manifests: tuple[str, ...] = ()
    """The names of the files that a fix may edit, besides the lockfile."""
    settings: tuple[str, ...] = ()
    """The names of its other files."""
