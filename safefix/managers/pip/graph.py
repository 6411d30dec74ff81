"""Requirements files as a graph. A key is `name@version`, since two files can pin one name differently."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from safefix.ecosystems.python.machine import PythonMachine
from safefix.managers.pip.files.parse import Line
from safefix.managers.pip.files.requirements import CONSTRAINS, REQUIRES, Requirements
from safefix.managers.pip.tree import Held
from safefix.model.graph import Edge, EdgeKind, Graph, Origin, Package
from safefix.model.project import Release, Scope
from safefix.model.units import counted, listed


@dataclass(frozen=True, kw_only=True)
class PipGraph(Graph):
    requirements: Requirements = field(repr=False)
    pins: Mapping[str, Mapping[str, Line]]
    """For each file, the line of each key that it pins, or that a constraint pins for it."""
    selected: Mapping[str, Mapping[str, str]]
    """For each file, what it installs on this machine: by name, the key."""
    ruling: Mapping[str, str]
    """Where installed files differ on a name, the one whose version was installed."""
    python: str
    """The environment's interpreter, as a person would type it."""

    def select(self, scope: Scope) -> frozenset[str]:
        """An environment has one version of a name."""
        files = [
            path
            for path in self.starts
            if any(path in self.requirements.closure(at) for at in scope.workspaces & self.starts.keys())
        ]
        keys: dict[str, str] = {}
        for path in files:
            keys |= {n: key for n, key in self.selected[path].items() if n not in keys or self.ruling.get(n) == path}
        return frozenset([*files, *keys.values()])

    def line_of(self, key: str) -> Line | None:
        return next((lines[key] for lines in self.pins.values() if key in lines), None)


def as_pip(graph: Graph) -> PipGraph:
    assert isinstance(graph, PipGraph)
    return graph


def build_graph(
    requirements: Requirements, at_start: Requirements, held: Held, machine: PythonMachine, python: str
) -> PipGraph:
    """What an installed file needs and no file pins is taken from the environment, as it was `at_start`."""
    needs = {path: held.needs(line.requirement for line in at_start.parsed[path].lines) for path in held.files}
    pins = {path: _pins(requirements, path, needs.get(path)) for path in requirements.subtrees}
    selected = {
        path: {line.name: key for key, line in own.items() if machine.holds(line.marker)} for path, own in pins.items()
    }
    releases = {key: line.release for own in pins.values() for key, line in own.items()}
    pinned = {name for path in held.files for name in selected.get(path, ())}
    pinned |= {line.name for path in held.files for line in at_start.parsed[path].lines if line.pin}
    for path in needs.keys() & selected.keys():
        loose = [Release(name, held.by_name[name].version) for name in needs[path] if name not in pinned]
        selected[path] |= {release.name: str(release) for release in loose}
        releases |= {str(release): release for release in loose}
    below = _dependencies(requirements, pins, selected, needs)
    fitting = {key for own in selected.values() for key in own.values()}
    packages = {
        key: Package(
            key,
            *release,
            edges=tuple(_edge(releases[to].name, to) for to in below.get(key, ())),
            fits_machine=key in fitting,
        )
        for key, release in releases.items()
    }
    for path in pins:
        keys, written = (
            dict.fromkeys([*pins[path], *selected[path].values()]),
            {line.name for line in requirements.parsed[path].lines},
        )
        direct = [
            key
            for key in keys
            if releases[key].name in written and not (key in pins[path] and _is_only_needed(pins[path][key], written))
        ]
        reached = Graph(packages, {}).walk(direct, lambda *_: True)
        edges = [_edge(releases[key].name, key) for key in keys if key in direct or key not in reached]
        edges += [_edge(each, each) for each in requirements.closure(path)[1:] if each in pins]
        packages[path] = Package(path, path, "", Origin.WORKSPACE, tuple(edges))
    ruling = {
        line.name: path
        for path in reversed(held.files)
        for line in at_start.parsed[path].lines
        if line.pin and held.has(line)
    }
    return PipGraph(
        packages,
        {path: path for path in pins},
        keys_hold_versions=True,
        unread=tuple(held.environment.unread() if held.environment and held.files else ()),
        passed_over={
            path: why for path in pins if (why := "; ".join(_unaudited(requirements, path, selected[path], machine)))
        },
        requirements=requirements,
        pins=pins,
        selected=selected,
        ruling=ruling,
        python=python,
    )


def _edge(name: str, target: str) -> Edge:
    return Edge(name, "", EdgeKind.PROD, target)


def _is_only_needed(line: Line, written: set[str]) -> bool:
    return (
        bool(line.parents)
        and line.parents <= written
        and len(line.parents) == sum(each[:2] != "-c" for each in line.via)
    )


def _pins(requirements: Requirements, path: str, needed: Mapping[str, object] | None) -> dict[str, Line]:
    """Where the file is not installed, nothing tells which constraints it makes use of, so all of them count."""
    own, lines = requirements.parsed[path].lines, requirements.lines(path)
    pinned, unpinned = {line.name for line in lines if line.pin}, {line.name for line in own if not line.pin}

    def is_used(line: Line) -> bool:
        is_needed = line.name in needed if needed is not None else bool(own) and line.file not in requirements.subtrees
        return line.name not in pinned and (line.name in unpinned or is_needed)

    return {str(line.release): line for line in (*filter(is_used, requirements.constraints(path)), *own) if line.pin}


def _dependencies(
    requirements: Requirements,
    pins: Mapping[str, Mapping[str, Line]],
    selected: Mapping[str, Mapping[str, str]],
    needs: Mapping[str, Mapping[str, set[str]]],
) -> dict[str, list[str]]:
    """By `# via` comments and by what is installed. Only those that hold in every file that has the dependent."""
    found: dict[str, set[str]] = {}
    for path, own in selected.items():
        pairs = [(parent, key) for key, line in pins[path].items() for parent in line.parents]
        pairs += [
            (parent, own[child]) for parent, children in needs.get(path, {}).items() for child in children & own.keys()
        ]
        for parent, key in pairs:
            found.setdefault(own.get(parent, ""), set()).add(key)
    for path, own in selected.items():
        there = {
            key
            for each in requirements.closure(path)
            for key in (*pins.get(each, ()), *selected.get(each, {}).values())
        }
        for key in found.keys() & own.values():
            found[key] &= there - {key}
    return {key: sorted(children) for key, children in found.items()}


def _unaudited(
    requirements: Requirements, path: str, selected: Mapping[str, str], machine: PythonMachine
) -> Iterator[str]:
    """A clause for each part of the file that has no version to audit."""
    file, pinned = requirements.parsed[path], {line.name for line in requirements.lines(path) if line.pin}
    if names := sorted({line.name for line in file.lines if machine.holds(line.marker)} - pinned - selected.keys()):
        yield f"{counted(len(names), 'package')} neither pinned nor installed: {listed(names, 8)}"
    if others := [each for each in file.others if not each.startswith(".")]:
        yield f"what is not from an index: {listed(others)}"
    included = (pair for option in (REQUIRES, CONSTRAINS) for pair in requirements.named_by(path, option))
    if outside := [written.rpartition("/")[2].partition("?")[0] for written, found in included if found is None]:
        yield f"what it includes from outside the project: {listed(outside)}"
