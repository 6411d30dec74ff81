"""One project with its settings and its environment: what the manager's parts share."""

import os
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.version import Version

from safefix.ecosystems.python.machine import OWN_PYTHON, PythonMachine
from safefix.managers.pip.files.find import text_of
from safefix.managers.pip.files.requirements import CONSTRAINS, REQUIRES, Requirements
from safefix.managers.pip.graph import PipGraph, build_graph
from safefix.managers.pip.settings import PipSettings
from safefix.managers.pip.tree import Held, find_held
from safefix.model.errors import InputError
from safefix.model.invocation import quoted
from safefix.model.project import Files, Project
from safefix.system.disk import stored_path
from safefix.system.text import read_bytes

if TYPE_CHECKING:
    from safefix.managers.pip.indexes import Indexes


class PipContext:
    def __init__(self, project: Project, environ: Mapping[str, str]) -> None:
        self.project, self.root, self.environ = project, project.root, environ
        self._requirements: dict[frozenset[tuple[str, bytes]], Requirements] = {}

    def read_files(self) -> Files:
        """With the files that they include, and those that they were compiled from."""
        names, files = [workspace.folder for workspace in self.project.workspaces], dict[str, bytes]()
        while names:
            files = files | {name: read_bytes(self.root / name, name) for name in names}
            found, names = self.requirements(files), []
            for path in found.parsed:
                included = [
                    each for option in (REQUIRES, CONSTRAINS) for _, each in found.named_by(path, option) if each
                ]
                if missing := next((each for each in included if not os.path.isfile(self.root / each)), None):
                    raise InputError(f"{path}: includes {missing}, which is not there")
                sources = (each for each in found.sources_of(path) if os.path.isfile(self.root / each))
                names += [each for each in (*included, *sources) if each not in files]
        if not self.project.lockfile and not find_held(self.root, self.environ, self.requirements(files)).files:
            raise InputError(
                f"{self.root}: no requirement is pinned and there is no virtual environment, so there is no version "
                "to audit. Pin them with pip-compile, or install them in .venv, and run safefix again"
            )
        return files

    def requirements(self, files: Files) -> Requirements:
        if (contents := frozenset(files.items())) not in self._requirements:
            self._requirements[contents] = Requirements(self.project, files, self.environ)
        return self._requirements[contents]

    @cached_property
    def at_start(self) -> Requirements:
        return self.requirements(self.read_files())

    @cached_property
    def held(self) -> Held:
        return find_held(self.root, self.environ, self.at_start)

    @property
    def folder(self) -> Path:
        """The environment's, or where one would be."""
        return self.held.environment.folder if self.held.environment else self.root / ".venv"

    @cached_property
    def machine(self) -> PythonMachine:
        """The environment's, or else the one that the project names."""
        if self.held.environment:
            return self.held.environment.machine
        named = re.match(r"\s*(3\.\d+)", text_of(self.root / ".python-version"))
        compiled = filter(None, (file.python for file in self.at_start.parsed.values()))
        python = Version(named[1]) if named else min(compiled, default=OWN_PYTHON)
        # A minor alone stands for its latest patch.
        return PythonMachine(OWN_PYTHON if python.release[:2] == OWN_PYTHON.release[:2] else Version(f"{python}.99"))

    def read_graph(self, files: Files) -> PipGraph:
        environment = self.held.environment
        python = quoted([str(Path(stored_path(self.root, environment.interpreter)))]) if environment else "python"
        try:
            return build_graph(self.requirements(files), self.at_start, self.held, self.machine, python)
        except (KeyError, ValueError) as error:
            raise InputError(
                f"{self.project.lockfile}: has a marker that cannot be read: {str(error).splitlines()[0]}"
            ) from error

    @cached_property
    def settings(self) -> PipSettings:
        options = (
            (
                name,
                str(self.root / Path(path).parent / value) if name == "--find-links" and "://" not in value else value,
            )
            for path in self.at_start.subtrees
            for name, value in self.at_start.parsed[path].options
            if name in ("--index-url", "--extra-index-url", "--find-links", "--no-index", "--trusted-host")
        )
        return PipSettings(self.environ, self.folder if self.held.environment else None, dict.fromkeys(options))

    @cached_property
    def indexes(self) -> "Indexes":
        from safefix.managers.pip.indexes import Indexes

        return Indexes(self.root, self.settings)
