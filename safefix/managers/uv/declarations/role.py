"""The `Declarations` role for uv."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from packaging.version import Version

from safefix.ecosystems.python.project.declarations import specifiers_of
from safefix.ecosystems.python.project.pyproject import table
from safefix.ecosystems.python.project.ranges import Pep440
from safefix.ecosystems.python.versions import allows
from safefix.managers.uv.context import UvContext
from safefix.managers.uv.declarations.manifests import ALL_LISTS, Manifests, is_override
from safefix.managers.uv.lockfile.graph import as_uv
from safefix.managers.uv.lockfile.parse import UvLockfile
from safefix.model.declaration import Declaration
from safefix.model.graph import Edge, Graph, Package
from safefix.model.project import Files, KeyPath, Release

_SOURCES = ("tool", "uv", "sources")


@dataclass(frozen=True)
class UvDeclarations:
    context: UvContext
    versioning: Pep440 = field(default_factory=Pep440)

    def read(self, files: Files) -> list[Declaration]:
        return self.context.manifests(files).declarations

    def locked_for(self, declaration: Declaration, files: Files, graph: Graph) -> Release | None:
        version = locked_for(declaration, as_uv(graph).lockfile)
        return Release(declaration.name, str(version)) if version else None

    def overridden(self, files: Files, graph: Graph) -> dict[Declaration, list[tuple[Package, Edge]]]:
        edges = [(package, edge) for package in graph.packages.values() for edge in package.edges]
        return {
            each: [(p, e) for p, e in edges if e.name == each.name == e.target and p.name.partition("[")[0] != e.name]
            for each in filter(is_override, self.read(files))
        }

    def editable(self, file: str, document: Any) -> Iterator[KeyPath]:
        if file in self.context.own_manifests.files:
            yield from ALL_LISTS
            # `uv add` writes one of these for a member.
            sources = table(document, *_SOURCES)
            yield from ((*_SOURCES, name) for name in sources if sources[name] == {"workspace": True})


def locked_for(declaration: Declaration, lockfile: UvLockfile) -> Version | None:
    versions = lockfile.versions_of(declaration.name)
    return max((each for each in versions if allows(specifiers_of(declaration), each)), default=None)


def outgrown(manifests: Manifests, before: UvLockfile, after: UvLockfile) -> dict[Declaration, tuple[Version, Version]]:
    """The declarations that the new lockfile has left behind, with the old version and the new."""
    moves = {}
    for each in manifests.declarations:
        old, versions = locked_for(each, before), after.versions_of(each.name)
        if old and versions and locked_for(each, after) is None and each in manifests.in_force(each.name):
            moves[each] = old, min((version for version in versions if version > old), default=max(versions))
    return moves
