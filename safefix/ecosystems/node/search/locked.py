"""The locked graph, indexed once for a search."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from safefix.ecosystems.node.search.catalog import AdvisoryHit, Catalog
from safefix.ecosystems.node.versions import version_key
from safefix.model.graph import EdgeKind, Graph, Origin, Package
from safefix.model.project import Release

OpenAdvisories = frozenset[AdvisoryHit]
"""The advisories that stay in a subtree after every move in range."""


CLEAN: OpenAdvisories = frozenset()


class Pick(NamedTuple):
    release: Release
    key: str | None = None
    """Where the graph has it already. None for a version that is new to the tree."""


class LockedTree:
    def __init__(self, graph: Graph, catalog: Catalog, tolerated: frozenset[tuple[str, str]] = frozenset()) -> None:
        self.graph, self._catalog, self._tolerated = graph, catalog, tolerated
        self._dependents = graph.dependents(graph.packages)
        self._in_tree: dict[str, dict[Release, Pick]] = {}
        published = [package for package in graph.packages.values() if package.origin is Origin.REGISTRY]
        for package in sorted(published, key=lambda package: version_key(package.version), reverse=True):
            if not package.bundled_in:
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

    def drives(self, kind: EdgeKind, name: str, target: str | None) -> bool:
        """Whether the edge decides its target's version. A peer does only if nothing else depends on that package."""
        if "peer" not in kind.groups:
            return True
        if target is None:
            return kind is EdgeKind.PEER and name not in self._in_tree
        return all("peer" in edge.kind.groups for _, edge in self._dependents.get(target, ()))

    def pick_of(self, release: Release) -> Pick:
        return self._in_tree.get(release.name, {}).get(release) or Pick(release)

    def is_fixed(self, pick: Pick) -> bool:
        """Bundled, or not from a registry."""
        package: Package | None = self.graph.packages.get(pick.key or "")
        return package is not None and (package.bundled_in is not None or package.origin is not Origin.REGISTRY)
