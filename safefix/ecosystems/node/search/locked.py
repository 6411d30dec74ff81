"""The locked graph, indexed once for a search."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from safefix.ecosystems.node.search.catalog import AdvisoryHit, Catalog
from safefix.ecosystems.node.specs import parse_spec
from safefix.ecosystems.node.versions import version_key
from safefix.model.graph import Edge, EdgeKind, Graph, Origin, Package
from safefix.model.project import Release

OpenAdvisories = frozenset[AdvisoryHit]
"""The advisories that stay in a subtree after every move in range."""


CLEAN: OpenAdvisories = frozenset()
BY_DOWNGRADE = -1
"""The rank of an advisory that only a downgrade clears. It still weighs a little, so that an upgrade above it wins."""
HELD_IN_PLACE = "!"
"""Marks the id of an advisory that a version does not have itself, but keeps a peer from clearing."""


class Pick(NamedTuple):
    release: Release
    key: str | None = None
    """Where the graph has it already. None for a version that is new to the tree."""


class LockedTree:
    def __init__(
        self,
        graph: Graph,
        catalog: Catalog,
        tolerated: frozenset[tuple[str, str]] = frozenset(),
        range_of: Callable[[Package, Edge], str] = lambda _, edge: edge.spec,
    ) -> None:
        """`range_of` is for a lockfile that does not record the ranges."""
        self.range_of = range_of
        self.graph, self._catalog, self._tolerated = graph, catalog, tolerated
        self._dependents = graph.dependents(graph.packages)
        self._in_tree: dict[str, dict[Release, Pick]] = {}
        published = [package for package in graph.packages.values() if package.origin is Origin.REGISTRY]
        for package in sorted(published, key=lambda package: version_key(package.version), reverse=True):
            if not package.sealed_in:
                own = self._in_tree.setdefault(package.name, {})
                own.setdefault(package.release, Pick(package.release, package.key))
        catalog.audit({package.release for package in published})
        self.tainted = frozenset(self.with_ancestors(p.key for p in published if self.hits(p.release)))
        """The keys of the packages that have an advisory, or depend on one that has."""

    def versions_of(self, name: str) -> Mapping[Release, Pick]:
        """Those that another dependent could use, highest first."""
        return self._in_tree.get(name, {})

    def with_ancestors(self, keys: Iterable[str]) -> set[str]:
        found = set(keys)
        pending = list(found)
        while pending:
            for package, _ in self._dependents.get(pending.pop(), ()):
                if package.key not in found:
                    found.add(package.key)
                    pending.append(package.key)
        return found

    def hits(self, release: Release) -> OpenAdvisories:
        hits = self._catalog.hits(release)
        return frozenset(f for f in hits if f[:2] not in self._tolerated) if hits and self._tolerated else hits

    def is_peer_only(self, kind: EdgeKind, name: str, target: str | None) -> bool:
        """Whether nothing but peers asks for a package, so that their ranges decide its version."""
        if target is None and name not in self._in_tree:
            return kind is EdgeKind.PEER
        keys = [target] if target else [str(pick.key) for pick in self._in_tree[name].values()]
        return any(all("peer" in edge.kind.groups for _, edge in self._dependents.get(key, ())) for key in keys)

    @cached_property
    def peers(self) -> Mapping[tuple[str, str], list[tuple[Release, str, Release]]]:
        """By the names of a package and its peer: each locked version, with its range and the peer that it has."""
        found: dict[tuple[str, str], list[tuple[Release, str, Release]]] = {}
        for key, dependents in self._dependents.items():
            for package, edge in dependents:
                if "peer" in edge.kind.groups:
                    row = package.release, edge.spec, self.graph.packages[key].release
                    found.setdefault((package.name, edge.name), []).append(row)
        return found

    def range_against(self, release: Release, later: Release) -> str | None:
        """A range of the project's own that admits the one version and not the other."""
        workspaces = (self.graph.packages[folder] for folder in self.graph.starts if folder in self.graph.packages)
        specs = (parse_spec(e.name, e.spec) for each in workspaces for e in each.edges if e.name == release.name)
        return next((s.range for s in specs if s.accepts(*release) and not s.accepts(*later)), None)

    def is_direct(self, release: Release) -> bool:
        return release in self._direct

    @cached_property
    def _direct(self) -> set[Release]:
        edges = (edge for package in self.graph.packages.values() if package.is_local for edge in package.edges)
        return {self.graph.packages[edge.target].release for edge in edges if edge.target}

    def pick_of(self, release: Release) -> Pick:
        return self._in_tree.get(release.name, {}).get(release) or Pick(release)

    def is_fixed(self, pick: Pick) -> bool:
        """Bundled, locked by a shrinkwrap, or not from a registry."""
        package: Package | None = self.graph.packages.get(pick.key or "")
        return package is not None and (bool(package.sealed_in) or package.origin is not Origin.REGISTRY)
