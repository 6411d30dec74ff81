"""The static facts about a manager, and the table of them that the rest of safefix reads."""

import os
import posixpath
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal, cast

from safefix.managers import manager_names
from safefix.model.command import Command
from safefix.model.finding import AdvisorySource
from safefix.model.graph import Graph
from safefix.model.project import Files, Project

if TYPE_CHECKING:
    from safefix.managers.roles import Manager
    from safefix.system.recovery import ManagedNames


@dataclass(frozen=True)
class Ecosystem:
    """A project is fixed with one manager of each."""

    manifests: tuple[str, ...]
    """The files that mark a folder as one of its projects, the usual one first."""
    tree: str
    """The usual name of the folder that packages are installed in."""
    advisory_files: Callable[[Path], AdvisorySource]
    """Reads what `--advisories` names."""
    uses_osv: bool = False
    has_one_version: bool = False
    """Whether an installed tree holds each package in one version only."""


def _node_advisory_files(path: Path) -> AdvisorySource:
    from safefix.ecosystems.node.registry.advisories import NodeAdvisoryFiles

    return NodeAdvisoryFiles(path)


def _python_advisory_files(path: Path) -> AdvisorySource:
    from safefix.ecosystems.python.registry.advisories import PythonAdvisoryFiles

    return PythonAdvisoryFiles(path)


NODE = Ecosystem(("package.json",), "node_modules", _node_advisory_files)
PYTHON = Ecosystem(
    ("pyproject.toml", "requirements.txt", "setup.py", "Pipfile"),
    ".venv",
    _python_advisory_files,
    uses_osv=True,
    has_one_version=True,
)


@dataclass(frozen=True)
class FixForm:
    """One way in which a project's text can name a fix."""

    program: str
    verbs: tuple[str, ...] = ()
    needs_one_of: tuple[str, ...] = ()
    """Flags without which it fixes nothing."""
    is_general: bool = False
    """An upgrade for any purpose, which is a fix only where the text is about security."""


@dataclass(frozen=True)
class Vocabulary:
    """How documents and scripts speak of a manager."""

    fix_forms: tuple[FixForm, ...]
    launchers: tuple[tuple[str, ...], ...] = ()
    """Its commands that run another program."""
    short_flags: Mapping[str, str] = field(default_factory=dict)
    runs_scripts: Literal["never", "after run", "by name"] = "never"
    """Those of a package.json."""
    installs_with_no_verb: bool = False
    sign: str = ""
    """What a text holds wherever it calls the manager, if the bare name is too common."""
    is_in_prose: bool = True
    """Whether texts are searched for rules on its own commands. Nearly every README has a `pip install`."""


@dataclass(frozen=True)
class Kind:
    name: str
    ecosystem: Ecosystem
    programs: tuple[str, ...]
    """Its own, that program's other names, and any tool that fixes its projects."""
    vocabulary: Vocabulary
    lockfiles: tuple[str, ...]
    """In order of precedence."""
    manifests: tuple[str, ...]
    """The names of the files that a fix may edit, besides the lockfile."""
    settings: tuple[str, ...]
    """The names of its other files."""
    find_root: Callable[[Path], Path | None]
    describe: Callable[[Path, str | None], Project]
    """Takes the root and its lockfile."""
    is_declared: Callable[[Path], bool]
    """Whether the project names this manager as its own."""
    generic_fix: tuple[str, ...]
    """The command that people would type without reading the project's docs."""
    lockfile_paths: re.Pattern[str] | None = None
    """For a manager with several lockfiles of many names. `describe` finds them, and any other manager comes first."""
    lists: tuple[str, ...] = ()
    """Patterns for the names of further files that a fix may write, which hold nothing but requirements."""
    installs_into: tuple[str, ...] = ()
    """The names of what an install writes in a project, besides the ecosystem's tree."""
    is_default: bool = False
    """Whether it stands for its ecosystem where nothing points to a manager."""
    has_scoped_install: bool = True
    """Whether a command can install some workspaces and leave others out."""
    is_temporary: Callable[[Path, Collection[str]], bool] = lambda _path, _before: False
    """Whether a killed install left this path in a tree. It also gets the names that were in that folder before."""
    test_command: Callable[[Files, Graph], str] = lambda _files, _graph: ""
    """The one that runs the project's own tests, if it has any."""
    test_variables: Mapping[str, str] = field(default_factory=dict)
    """Keep the manager from installing by itself, and so from adding absent workspaces, when it starts the tests."""

    @property
    def tools(self) -> set[str]:
        """The programs that are not the manager under another name."""
        return {form.program for form in self.vocabulary.fix_forms} - {self.name}

    @property
    def is_secondary(self) -> bool:
        """Beside another manager, a failure of its audit only names its files. Node projects often have a stray one."""
        return self.lockfile_paths is not None

    def is_lockfile(self, path: str) -> bool:
        return posixpath.basename(path) in self.lockfiles or bool(
            self.lockfile_paths and self.lockfile_paths.search(path)
        )

    def is_list(self, path: str) -> bool:
        return any(fnmatchcase(path, pattern) for pattern in self.lists)

    def lockfile_in(self, root: Path) -> str | None:
        return next((name for name in self.lockfiles if os.path.lexists(root / name)), None)

    def open(self, project: Project, environ: Mapping[str, str], command: Command | None = None) -> "Manager":
        """With a `command` of the user's own, its registry and cache settings hold for the whole run."""
        module = import_module(f"{__package__}.{self.name}.manager")
        return cast("Manager", module.open_manager(project, environ, command))


@cache
def kinds() -> dict[str, Kind]:
    return {name: import_module(f"{__package__}.{name}.kind").KIND for name in manager_names()}


def kind_of(program: str) -> Kind | None:
    """`pip-audit` serves two managers, and is pip's."""
    return next((kind for kind in kinds().values() if program in kind.programs), None)


def managed_names() -> "ManagedNames":
    from safefix.system.recovery import ManagedNames

    known = kinds().values()
    return ManagedNames(
        {name for kind in known for name in kind.manifests},
        {name for kind in known for name in (*kind.lockfiles, *kind.lists)},
        {name for kind in known for name in (kind.ecosystem.tree, *kind.installs_into)},
        lambda path, before: any(kind.is_temporary(path, before) for kind in known),
    )


def script_runners() -> dict[str, bool]:
    """The programs that run a package.json's scripts, and whether each needs the word `run` for that."""
    running = ((kind, kind.vocabulary.runs_scripts) for kind in kinds().values())
    return {kind.name: how == "after run" for kind, how in running if how != "never"}
