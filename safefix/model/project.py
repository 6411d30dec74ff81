"""A project as one package manager sees it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

ROOT = "."

Files = Mapping[str, bytes]
"""Contents by POSIX path, relative to the project's root."""


@dataclass(frozen=True)
class Workspace:
    """A subtree that can be installed, absent or excluded on its own."""

    folder: str
    """Relative POSIX path; `ROOT` for the root. Subtrees that share a folder add a suffix, as in `.[gpu]`."""
    name: str
    dependencies: frozenset[str] = frozenset()
    """Names of its direct dependencies."""


@dataclass(frozen=True)
class Project:
    root: Path
    name: str
    manager: str
    lockfile: str | None
    """Relative to the root; None where there is none."""
    workspaces: tuple[Workspace, ...]
    """The root comes first."""

    @property
    def folders(self) -> frozenset[str]:
        return frozenset(workspace.folder for workspace in self.workspaces)


@dataclass(frozen=True)
class Scope:
    """The part of a lockfile that an install puts on disk."""

    workspaces: frozenset[str]
    omit: frozenset[str] = frozenset()
    """Any of `dev`, `optional` and `peer`."""


class Release(NamedTuple):
    name: str
    version: str

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"


@dataclass(frozen=True)
class Installed:
    """What is on disk, read from the packages themselves."""

    scope: Scope
    packages: Mapping[str, Release] = field(default_factory=dict)
    """By graph key, extraneous packages included, links and workspaces not."""
    links: frozenset[str] = frozenset()
    """Keys of the graph's links that are in place."""
    strays: frozenset[str] = frozenset()
    """Packages that installed ones load although the lockfile does not ask for them: an older install's, not extras."""
    unsupported: str = ""
    """A sentence on why this layout cannot be fixed. It can still be audited."""
    kept: frozenset[str] = frozenset()
    """Packages that one installed by hand needs. They stay if the lockfile drops them for no other version."""


def normal_name(name: str) -> str:
    """As Python's indexes and lockfiles spell a name that people type in several ways."""
    return re.sub(r"[-_.]+", "-", name).lower()


def is_named(name: str, patterns: Iterable[str]) -> bool:
    """Whether a package's name matches one of the user's words, in which `*` stands for any text."""
    return any(fnmatchcase(name, word) or fnmatchcase(name, normal_name(word)) for word in patterns)


def without_suffix(folder: str) -> str:
    """The folder that a subtree such as `ml[gpu]` shares with others."""
    return folder.rpartition("[")[0] if folder.endswith("]") else folder


def workspace_label(folder: str) -> str:
    return "the root" if folder == ROOT else folder


KeyPath = tuple[str | int, ...]
"""The keys and indexes that lead to a value in a JSON, YAML or TOML document."""
