"""The project's virtual environment, and which requirements files are installed in it."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.requirements import Requirement

from safefix.ecosystems.python.machine import OWN_PYTHON
from safefix.ecosystems.python.tree.environment import SEEDS, Distribution, Environment
from safefix.ecosystems.python.tree.outsiders import requirements_of
from safefix.ecosystems.python.versions import allows, version_key
from safefix.managers.pip.files.find import ENVIRONMENTS
from safefix.managers.pip.files.parse import Line
from safefix.managers.pip.files.requirements import Requirements
from safefix.model.project import normal_name


@dataclass(frozen=True)
class Held:
    """An environment as a run finds it."""

    environment: Environment | None = None
    by_name: Mapping[str, Distribution] = field(default_factory=dict)
    files: tuple[str, ...] = ()
    """Those that are installed."""
    passed_over: Path | None = None
    """An active environment elsewhere that has the project's packages, but is not taken for its own."""

    def has(self, line: Line) -> bool:
        found = self.by_name.get(line.name)
        return found is not None and allows(line.requirement.specifier, version_key(found.version))

    def needs(self, asked: Iterable[Requirement]) -> dict[str, set[str]]:
        """By name, the installed packages that these lead to, each with those that it needs itself."""
        found: dict[str, set[str]] = {}
        queue = [(normal_name(each.name), frozenset(each.extras)) for each in asked]
        for name, extras in queue:
            if self.environment and name in self.by_name:
                holding = requirements_of(self.environment, self.by_name[name], extras)
                below = {(normal_name(each.name), frozenset(each.extras)) for each in holding}
                found.setdefault(name, set()).update(child for child, _ in below if child in self.by_name)
                queue += sorted(below.difference(queue), key=lambda pair: pair[0])
        return found


def find_held(root: Path, environ: Mapping[str, str], requirements: Requirements) -> Held:
    """Only a virtual environment counts: the active one or one in the project's folder, whichever has its packages."""
    active = [Path(os.path.normpath(root / environ["VIRTUAL_ENV"]))] if environ.get("VIRTUAL_ENV") else []
    own = [*(each for each in active if root in each.resolve().parents), *(root / name for name in ENVIRONMENTS)]
    found = [
        _held(folder, requirements)
        for folder in dict.fromkeys([*own, *active])
        if os.path.isfile(folder / "pyvenv.cfg")
    ]
    inside = [each for each in found if each.environment and each.environment.folder in own]
    # An active one elsewhere may be shared, or safefix's own. It has to have the very versions.
    outside = (each for each in found if each not in inside and _has_most_pins(each, requirements))
    if held := next((each for each in inside if each.files), None) or next(outside, None):
        return held
    passed_over = next((each.environment.folder for each in found if each.environment and each.files), None)
    return replace(next(iter(inside), Held()), passed_over=passed_over)


def _has_most_pins(held: Held, requirements: Requirements) -> bool:
    pins = [
        line
        for path in held.files
        for line in requirements.parsed[path].lines
        if line.pin and line.name in held.by_name
    ]
    return 2 * sum(map(held.has, pins)) > len(pins)


def _held(folder: Path, requirements: Requirements) -> Held:
    if (environment := Environment.at(folder, OWN_PYTHON)) is None:
        return Held()
    held = Held(environment, {each.name: each for each in environment.distributions()})
    own = {
        path: [line for line in requirements.parsed[path].lines if environment.machine.holds(line.marker)]
        for path in requirements.subtrees
    }
    if all(name in SEEDS for name in held.by_name) and any(
        line.name not in SEEDS for lines in own.values() for line in lines
    ):
        return held
    whole = {path for path, lines in own.items() if all(line.name in held.by_name for line in lines)}
    # The main file may have lost a package, or gained one. Any other must be whole, or a fix could fetch gigabytes
    # for a file that only shares a few packages with the rest.
    main = next((path for path in own if own[path]), "")
    present = {line.name for line in own.get(main, ()) if line.name in held.by_name}
    is_evident = present - {line.name for path in whole - {main} for line in own[path]}
    whole |= {main} if is_evident and 2 * len(present) >= len(own[main]) else set()
    # Of two files with the same packages, the one with the installed versions is installed.
    met = {line.name for path in whole for line in own[path] if line.pin and held.has(line)}
    whole = {
        path
        for path in whole
        if 2 * sum(line.name in met and not held.has(line) for line in own[path]) <= len(own[path])
    }
    files = (
        path
        for path in own
        if whole.issuperset(closure := requirements.closure(path)) and any(own.get(each) for each in closure)
    )
    return Held(environment, held.by_name, tuple(files))
