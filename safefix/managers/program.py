"""A package manager's program: finding it, checking its version, running it and reporting its failures."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from safefix.ecosystems.node.project.manifest import read_installed_manifest, text_of
from safefix.ecosystems.node.tree.paths import MODULES
from safefix.model.errors import InputError
from safefix.system import process
from safefix.system.connection import redact

PLANNING_SECONDS = 900
INSTALL_SECONDS = 3600
"""For an install, and again for its scripts."""
NO_COREPACK_FETCH = {"COREPACK_ENABLE_NETWORK": "0", "COREPACK_ENABLE_AUTO_PIN": "0"}
_QUESTION_SECONDS = 60
_LONGEST_CAUSE = 700


class Program:
    name: ClassVar[str]
    oldest: ClassVar[str]

    def __init__(self, environ: Mapping[str, str]) -> None:
        self.environ = environ

    @cached_property
    def path(self) -> str | None:
        return process.find_program(self.name, self.environ.get("PATH"))

    @cached_property
    def home(self) -> Path | None:
        """Its own npm package, unless it is none or a version manager's shim hides it."""
        real = Path(self.path).resolve() if self.path else None
        places = (real.parent, real.parent.parent, real.parent / MODULES / self.name) if real else ()
        names = ((place, text_of(read_installed_manifest(place) or {}, "name")) for place in places)
        return next((place for place, name in names if re.fullmatch(rf"{self.name}|@{self.name}/exe.*", name)), None)

    @cached_property
    def found_version(self) -> str | None:
        """Where files tell it, without the cost of starting it."""
        return text_of(read_installed_manifest(self.home) or {}, "version") if self.home else None

    @cached_property
    def version(self) -> str:
        """Empty if it is absent, or does not tell."""
        if self.found_version or not self.path:
            return self.found_version or ""
        printed = re.search(rf"(?m)^(?:{self.name} )?(\d+\.\d+\S*)", self.ask("--version"))
        return printed[1] if printed else ""

    @property
    def major(self) -> int:
        return next(iter(_numbers(self.version)), -1)

    def is_at_least(self, version: str) -> bool:
        return _numbers(self.version) >= _numbers(version)

    def require(self) -> str:
        """Returns its path."""
        needs = f"safefix needs {self.name} {self.oldest} or later"
        if self.path is None:
            raise InputError(f"{self.name} is not on PATH; {needs}")
        if not self.is_at_least(self.oldest):
            found = f"is version {self.version}" if self.version else "does not tell its version"
            raise InputError(f"{self.path} {found}; {needs}")
        return self.path

    def ask(self, *words: str, cwd: Path | None = None) -> str:
        """What it prints, or nothing if it fails. By default it runs in its own folder, away from any project."""
        path = self.path or self.require()
        done = process.run([path, *words], cwd=cwd or Path(path).parent, env=self.environ, timeout=_QUESTION_SECONDS)
        return "" if done.code else done.stdout.strip()

    def start(self, words: Sequence[str], cwd: Path, timeout: float, variables: Mapping[str, str]) -> process.Finished:
        return process.run([*self._launcher(), *words], cwd=cwd, env={**self.environ, **variables}, timeout=timeout)

    def _launcher(self) -> list[str]:
        return [self.require()]

    def describe_failure(self, action: str, outcome: str, cause: str) -> str:
        """Without the tokens that its output may hold."""
        shown = redact(cause)[:_LONGEST_CAUSE]
        return f"{self.name} {action} {outcome}{': ' if shown else ''}{shown}"


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall("[0-9]{1,9}", version)]
