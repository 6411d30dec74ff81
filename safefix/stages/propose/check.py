"""Holds a planned lockfile to the old one: what was met is still met, and nothing leaves that something needs.

It reads the two lockfiles and nothing else, so that a mistake in a search, safefix's or the manager's, cannot hide.
"""

from collections.abc import Iterator
from typing import NamedTuple

from safefix.managers.roles import Reader
from safefix.model.errors import InputError
from safefix.model.graph import Edge, EdgeKind, Graph, Package
from safefix.model.project import Scope
from safefix.model.resolution import Resolution

_REQUIRED = (EdgeKind.PROD, EdgeKind.DEV)


class Violation(NamedTuple):
    problem: str
    """A clause, such as "web would lose its dependency left"."""
    suspect: str = ""
    """The package whose move is likeliest to have caused it."""


def check_plan(reader: Reader, before: Resolution, after: Resolution, *, is_fix: bool = True) -> list[Violation]:
    """A command that is no fix may mean to drop a dependency or to overrule a peer. It is held to less."""
    if after.files == before.files:
        return []
    violations = list(_newly_unmet(reader, before, after, with_peers=is_fix))
    violations += _dropped(before.graph, after.graph) if is_fix else ()
    violations += (Violation(sentence) for sentence in after.graph.unread if sentence not in before.graph.unread)
    try:
        reader.check_in_step(after.files, after.graph)
    except InputError as error:
        violations += [Violation(str(error).rpartition(". ")[0] or str(error))] if is_fix and not violations else []
    return list(dict.fromkeys(violations))


def _newly_unmet(reader: Reader, before: Resolution, after: Resolution, *, with_peers: bool) -> Iterator[Violation]:
    if not (unmet := reader.unmet(after.files, after.graph)):
        return
    old = before.graph.packages
    were_unmet = {(package.key, edge.name) for package, edge in reader.unmet(before.files, before.graph)}
    were_met = {(p.key, e.name) for p in _needed(before.graph) for e in p.edges if e.target} - were_unmet
    for package, edge in unmet:
        # A package that has moved is compared with every old copy of its name.
        is_same = package.key in old and old[package.key].release == package.release
        keys = [package.key] if is_same else [key for key, each in old.items() if each.name == package.name]
        if any((key, edge.name) in were_unmet for key in keys) or ("peer" in edge.kind.groups and not with_peers):
            continue
        # npm 6 recorded no dependencies for an optional package of another platform. They were never met.
        copies = [each for each in old.values() if each.release == package.release and not each.is_local]
        if copies and not any(own.name == edge.name for each in copies for own in each.edges):
            continue
        if edge.kind in _REQUIRED or any((key, edge.name) in were_met for key in keys):
            is_asking_more = not is_same and "peer" in edge.kind.groups
            yield Violation(_describe(after.graph, package, edge), package.name if is_asking_more else edge.name)


def _dropped(before: Graph, after: Graph) -> Iterator[Violation]:
    """Where a lockfile records only the dependencies that it resolves, a lost one leaves no edge behind."""
    old = {package.release: package for package in _needed(before) if not package.is_local}
    for package in _needed(after):
        was, kept = old.get(package.release), {edge.name for edge in package.edges}
        for edge in was.edges if was and not package.is_local and not package.bundled_in else ():
            if edge.kind in _REQUIRED and edge.target and edge.name not in kept:
                yield Violation(_describe(after, package, edge._replace(target=None)), edge.name)


def _needed(graph: Graph) -> Iterator[Package]:
    return (graph.packages[key] for key in graph.reachable(Scope(frozenset(graph.starts))))


def _describe(graph: Graph, package: Package, edge: Edge) -> str:
    dependent = package.name if package.is_local else str(package.release)
    if edge.target is None:
        return f"{dependent} would lose its dependency {edge.name}"
    return f"{dependent} needs {edge.name}@{edge.spec}, and would get {graph.packages[edge.target].version}"
