"""A lockfile as a graph.

An environment holds one version of a name, so a package's key is its name. Where the lockfile has more, the one for
this machine keeps the name, and the others get `#2` and so on. Members, extras and groups are nodes that install
nothing. A local package that gets installed has a second node, a link, under its name.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from safefix.ecosystems.python.machine import PythonMachine
from safefix.ecosystems.python.project.pyproject import manifest_path
from safefix.managers.uv.lockfile.parse import Dependency, Entry, UvLockfile
from safefix.managers.uv.parts import Part
from safefix.managers.uv.workspace import LOCKFILE
from safefix.model.errors import InputError
from safefix.model.graph import Edge, EdgeKind, Graph, Origin, Package
from safefix.model.project import ROOT, Project, Scope

OMIT_PROJECT, OMIT_WORKSPACE = "project", "workspace"
"""Words of `Scope.omit`, for an environment that has the dependencies of the root, or of all members, but not them."""


@dataclass(frozen=True, kw_only=True)
class UvGraph(Graph):
    """An edge's `spec` is its marker: the lockfile records no ranges."""

    lockfile: UvLockfile = field(repr=False)
    machine: PythonMachine
    entries: Mapping[str, Entry] = field(repr=False)
    """Of the nodes that are installed."""
    switches: Mapping[str, str] = field(repr=False)
    """By node, the word that markers test for where it is declared to conflict with another."""

    def follow(self, starts: Iterable[str], omit: frozenset[str] = frozenset()) -> frozenset[str]:
        keys = list(starts)
        active = {self.switches[key] for key in keys if key in self.switches}

        def is_followed(edge: Edge, target: Package) -> bool:
            return self.is_taken(edge, active) and not _is_omitted(self, edge, target, omit)

        while True:
            found = self.walk(keys, is_followed)
            reached = {self.switches[key] for key in found if key in self.switches}
            if reached <= active:
                return frozenset(found)
            active.update(reached)

    def is_taken(self, edge: Edge, active: Iterable[str]) -> bool:
        return not edge.spec or self.machine.holds(edge.spec, frozenset(active))

    def select(self, scope: Scope) -> frozenset[str]:
        return self.follow(self.starts_of(scope.workspaces), scope.omit)


def _is_omitted(graph: UvGraph, edge: Edge, target: Package, omit: frozenset[str]) -> bool:
    if target.origin is Origin.LINK and omit:
        folder = graph.entries[target.key].folder
        return (OMIT_PROJECT in omit and folder == ROOT) or (OMIT_WORKSPACE in omit and folder in graph.starts)
    return bool(edge.kind.groups & omit)


def as_uv(graph: Graph) -> UvGraph:
    assert isinstance(graph, UvGraph)
    return graph


def node_of(part: Part) -> str:
    return manifest_path(part.member) + part.suffix


def build_graph(lockfile: UvLockfile, project: Project, machine: PythonMachine) -> UvGraph:
    try:
        return _Builder(lockfile, project, machine).build()
    except (KeyError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{LOCKFILE}: has a marker that cannot be read: {cause}") from error


class _Builder:
    def __init__(self, lockfile: UvLockfile, project: Project, machine: PythonMachine) -> None:
        self._lockfile, self._project, self._machine = lockfile, project, machine
        self._packages: dict[str, Package] = {}
        self._switches: dict[str, str] = {}
        self._keys: dict[Entry, str] = {}
        for name, entries in lockfile.by_name.items():
            ordered = sorted(entries, key=lambda entry: not self._fits(entry))
            self._keys |= {entry: f"{name}#{n}" if n > 1 else name for n, entry in enumerate(ordered, 1)}

    def build(self) -> UvGraph:
        declared = [Part.of(workspace.folder) for workspace in self._project.workspaces]
        starts = {part.folder: node_of(part) for part in declared}
        for entry in self._lockfile.entries:
            own = [part for part in declared if part.member == entry.folder]
            parts = self._add(entry, own)
            starts |= {part.folder: node_of(part) for part in parts if own}
        if node_of(Part(ROOT)) not in self._packages:
            groups = {Part(ROOT, group=name): needs for name, needs in self._lockfile.root_groups.items()}
            for part in {*groups, *(part for part in declared if part.member == ROOT)}:
                self._add_node(node_of(part), self._project.name + part.suffix, self._edges(groups.get(part, ()), part))
                starts[part.folder] = node_of(part)
        return UvGraph(
            self._packages,
            starts,
            lockfile=self._lockfile,
            machine=self._machine,
            entries={key: entry for entry, key in self._keys.items() if key in self._packages},
            switches=self._switches if "conflicts" in self._lockfile.document else {},
        )

    def _fits(self, entry: Entry) -> bool:
        return not entry.markers or any(self._machine.holds(marker) for marker in entry.markers)

    def _node(self, entry: Entry) -> str:
        return manifest_path(entry.folder) if entry.folder else self._keys[entry]

    def _add(self, entry: Entry, declared: list[Part]) -> list[Part]:
        key, node, base = self._keys[entry], self._node(entry), Part(entry.folder or "")
        edges = self._edges(entry.dependencies, base)
        if entry.folder is None:
            origin = Origin.REGISTRY if entry.is_from_index else Origin.OTHER
            self._packages[key] = Package(
                key, entry.name, entry.version, origin, edges, entry.place.address, fits_machine=self._fits(entry)
            )
        else:
            if entry.place.kind != "virtual":
                self._packages[key] = Package(key, entry.name, entry.version, Origin.LINK)
                edges += (Edge(entry.name, "", EdgeKind.PROD, key),)
            self._add_node(node, entry.name, edges)
            self._switches[node] = f"project-{len(entry.name)}-{entry.name}"
        parts: dict[Part, tuple[Dependency, ...]] = dict.fromkeys((part for part in declared if part.suffix), ())
        parts |= {base._replace(extra=name): needs for name, needs in entry.extras.items()}
        parts |= {base._replace(group=name): needs for name, needs in entry.groups.items()}
        for part, needs in parts.items():
            itself = (Edge(entry.name, "", EdgeKind.PROD, node),) if part.extra else ()
            self._add_node(node + part.suffix, entry.name + part.suffix, itself + self._edges(needs, part))
            kind = "extra" if part.extra else "group"
            self._switches[node + part.suffix] = f"{kind}-{len(entry.name)}-{entry.name}-{part.extra or part.group}"
        return list(parts)

    def _add_node(self, key: str, name: str, edges: tuple[Edge, ...]) -> None:
        self._packages[key] = Package(key, name, "", Origin.WORKSPACE, edges)

    def _edges(self, dependencies: Iterable[Dependency], part: Part) -> tuple[Edge, ...]:
        kind, edges = EdgeKind.DEV if part.group else EdgeKind.PROD, list[Edge]()
        for dependency in dependencies:
            targets = self._lockfile.targets(dependency)
            for target in targets:
                # Only a group of a root that is no project leaves it open which entry is meant.
                fork = " or ".join(f"({each})" for each in target.markers) if len(targets) > 1 else ""
                marker = " and ".join(f"({each})" for each in (dependency.marker, fork) if each)
                self._machine.holds(marker)  # Fails here, not in the middle of a walk.
                suffixes = ["", *(f"[{extra}]" for extra in dependency.extras if extra in target.extras)]
                edges += [Edge(dependency.name, marker, kind, self._node(target) + suffix) for suffix in suffixes]
        return tuple(edges)
