"""The sets of pins that have to suit each other, and what a move leaves unmet in one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.version import Version

from safefix.ecosystems.python.machine import PythonMachine
from safefix.ecosystems.python.project.declarations import parse_requirement
from safefix.ecosystems.python.versions import allows, version_key
from safefix.managers.pip.files.parse import Line
from safefix.managers.pip.graph import PipGraph
from safefix.managers.pip.tree import Held
from safefix.model.project import Release, Scope, normal_name
from safefix.system.parallel import in_parallel

Requires = Callable[[str, Version], list[Requirement] | None]


class Addition(NamedTuple):
    version: Version
    parent: str
    extras: frozenset[str] = frozenset()
    marker: str = ""


@dataclass(frozen=True)
class Moves:
    moved: Mapping[Release, Version] = field(default_factory=dict)
    """Every line with that pin moves."""
    added: Mapping[tuple[str, str], Addition] = field(default_factory=dict)
    """By file and name."""


class Unmet(NamedTuple):
    view: "View"
    parent: str
    requirement: Requirement

    @property
    def child(self) -> str:
        return normal_name(self.requirement.name)


class View:
    """What is installed together: a file with those that it includes, or all that the environment has."""

    def __init__(
        self, graph: PipGraph, files: Sequence[str], held: Held, machine: PythonMachine, subject: Line
    ) -> None:
        """The `subject`, the line to fix, counts even if it is for another platform."""
        requirements, self.machine, self.files = graph.requirements, machine, files
        every = [line for path in files for line in graph.pins[path].values()]
        holding = [line for line in every if machine.holds(line.marker) and line.name != subject.name]
        own = [
            line
            for line in every
            if line.name == subject.name and (line.release == subject.release or machine.holds(line.marker))
        ]
        ranked = sorted(
            [*holding, *own],
            key=lambda line: (line.release == subject.release, graph.ruling.get(line.name) == line.file),
        )
        self.lines = {line.name: line for line in ranked}
        self._all = [line for path in files for line in requirements.parsed[path].lines]
        self.is_complete = all(
            requirements.parsed[path].is_complete for path in files if requirements.parsed[path].lines
        )
        self._is_universal = any(
            "--universal" in requirements.parsed[p].command or "export" in requirements.parsed[p].command for p in files
        )
        self.is_installed = set(files) <= set(held.files) and machine.holds(subject.marker)
        self.installed = {name: version_key(each.version) for name, each in held.by_name.items() if self.is_installed}
        declared = filter(None, (parse_requirement(each.spec) for path in files for each in requirements.limits(path)))
        self._extras: dict[str, set[str]] = {}
        for each in (*(line.requirement for line in self._all), *declared):
            self._extras.setdefault(normal_name(each.name), set()).update(each.extras)

    def changed(self, moves: Moves) -> dict[str, Version]:
        moved = {name: moves.moved[line.release] for name, line in self.lines.items() if line.release in moves.moved}
        return moved | {name: each.version for (path, name), each in moves.added.items() if path in self.files}

    def before(self, name: str) -> Version | None:
        return self.lines[name].pin if name in self.lines else self.installed.get(name)

    def _parents(self, name: str) -> list[str]:
        """`# via` comments spare asking the index about every pin."""
        line, unpinned = self.lines.get(name), self.installed.keys() - self.lines.keys()
        is_told = line is not None and self.is_complete and any(each.via for each in self._all)
        told = {parent for each in self._all if each.name == name for parent in each.parents} & self.lines.keys()
        return sorted({*(told if is_told else self.lines), *unpinned} - {name})

    def _needs(self, name: str, version: Version, moves: Moves, requires: Requires) -> Iterator[Requirement]:
        """Under its extras. A compiler may have stripped those, but then names it in the `via` of what they bring."""
        extras = set(self._extras.get(name, ())).union(
            *(each.extras for (_, own), each in moves.added.items() if own == name)
        )
        versions = self.changed(moves)
        for parent in self._parents(name) if name in self.lines and name in versions else ():
            at = versions.get(parent) or self.before(parent)
            asked = (requires(parent, at) or ()) if at else ()
            extras.update(
                *(
                    each.extras
                    for each in asked
                    if normal_name(each.name) == name
                    and self.machine.holds(str(each.marker or ""), self._extras.get(parent, ()))
                )
            )
        for each in requires(name, version) or ():
            child, marker = normal_name(each.name), str(each.marker or "")
            is_told = child in self.lines and name in self.lines[child].parents and self.machine.holds(marker)
            is_elsewhere = self._is_universal and "extra" not in marker and "python" not in marker
            if child != name and not each.url and (is_told or is_elsewhere or self.machine.holds(marker, extras)):
                yield each

    def unmet(self, moves: Moves, requires: Requires) -> Iterator[Unmet]:
        """What a new version asks for, and what others asked of the version that it replaces."""
        changed = self.changed(moves)
        for name, version in changed.items():
            parents = [(each, at) for each in self._parents(name) if each not in changed and (at := self.before(each))]
            in_parallel(lambda pair: requires(*pair), [(name, version), *parents])
            for each in self._needs(name, version, moves, requires):
                if not self._is_met(name, each, changed, moves, requires):
                    yield Unmet(self, name, each)
            for parent, at in parents if (old := self.before(name)) else ():
                asked = (each for each in self._needs(parent, at, moves, requires) if normal_name(each.name) == name)
                broken = (
                    each
                    for each in asked
                    if old and allows(each.specifier, old) and not allows(each.specifier, version)
                )
                yield from (Unmet(self, parent, each) for each in broken)

    def _is_met(
        self, parent: str, asked: Requirement, changed: Mapping[str, Version], moves: Moves, requires: Requires
    ) -> bool:
        child, old = normal_name(asked.name), self.before(parent)
        if version := changed.get(child) or (self.lines[child].pin if child in self.lines else None):
            return allows(asked.specifier, version)
        if elsewhere := [line.pin for line in self._all if line.name == child and line.pin]:
            return not self.machine.holds(str(asked.marker or "")) or any(
                allows(asked.specifier, pin) for pin in elsewhere
            )
        # The old version's own unlisted needs, such as setuptools, are left out on purpose.
        had = {normal_name(each.name) for each in self._needs(parent, old, moves, requires)} if old else set()
        if self.is_complete and child not in had:
            return False
        if self.is_installed and self.machine.holds(str(asked.marker or "")):
            return child in self.installed and allows(asked.specifier, self.installed[child])
        # pip adds what a file does not list, unless the file lists everything, as one from `pip freeze` does.
        return self.is_complete or not had or not had <= self.lines.keys()


def bound_files(graph: PipGraph, scope: Scope) -> list[str]:
    """The files in scope, and those that have to agree with them since one includes or constrains another."""
    requirements, found = graph.requirements, set(scope.workspaces & graph.starts.keys())
    groups = [set(requirements.linked(path)) for path in requirements.subtrees]
    while more := {path for group in groups if not group.isdisjoint(found) for path in group} - found:
        found |= more
    return [path for path in requirements.parsed if path in found and not path.endswith(".in")]
