"""bun.lock as a graph. A key is `name@version`, since where copies lie depends on what is installed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from safefix.ecosystems.node.machine import NodeMachine
from safefix.ecosystems.node.project.workspace_graph import graph_of, starts_of, unlocked
from safefix.managers.bun.declarations import BunDeclared
from safefix.managers.bun.kind import LOCKFILE
from safefix.managers.bun.lockfile.parse import LockEntry
from safefix.model.graph import Edge, EdgeKind, Graph, Origin, Package
from safefix.model.project import Project

Link = Callable[[str, str], LockEntry | None]
"""What an owner, given by its key, gets for a name."""


def needs_of(declared: BunDeclared, owner: str, entry: LockEntry | None) -> Iterator[tuple[str, str, EdgeKind]]:
    """For the workspaces, the manifests hold the truth, and the lockfile only a copy."""
    if owner in declared.manifests:
        return ((each.name, declared.followed(each).spec, kind) for each, kind in declared.direct(owner))
    return entry.dependencies() if entry else iter(())


def build_graph(
    project: Project, declared: BunDeclared, link: Link, machine: NodeMachine, skipped: Iterable[tuple[str, str]] = ()
) -> Graph:
    """`skipped` dependencies, each by its owner and name, get no edge."""
    starts, left_out = starts_of(project), set(skipped)
    owners: list[tuple[str, LockEntry | None]] = [(folder, None) for folder in starts]
    edges: dict[str, list[Edge]] = {folder: [] for folder in starts}
    for owner, entry in owners:
        for name, spec, kind in (each for each in needs_of(declared, owner, entry) if (owner, each[0]) not in left_out):
            if (target := link(owner, name)) and target.key not in edges:
                edges[target.key] = []
                owners.append((target.key, target))
            edges[owner].append(Edge(name, spec, kind, starts.get(target.key, target.key) if target else None))
    required = {e.target for own in edges.values() for e in own if e.kind is not EdgeKind.OPTIONAL}
    packages = [
        _package(entry, tuple(edges[key]), machine, is_required=key in required) for key, entry in owners if entry
    ]
    graph = graph_of(project, declared, edges, packages)
    return replace(graph, unread=unlocked(LOCKFILE, graph, lambda edge: edge.kind is EdgeKind.PROD))


def _package(entry: LockEntry, edges: tuple[Edge, ...], machine: NodeMachine, *, is_required: bool) -> Package:
    """Bun skips any package for another `os` or `cpu`, and only an optional one for another `libc`."""
    (name, version), fields = entry.release, entry.fields
    if not entry.is_published:
        # What `link:` names lies outside the project, and is no package in its tree.
        return Package(entry.key, name, "", Origin.OTHER, edges, version, fits_machine=not version.startswith("link:"))
    return Package(
        entry.key,
        name,
        version,
        edges=edges,
        address=entry.address or None,
        integrity=entry.integrity or None,
        fits_machine=machine.fits_platform({**fields, "libc": None} if is_required else fields),
        is_platform_specific="os" in fields or "cpu" in fields,
    )
