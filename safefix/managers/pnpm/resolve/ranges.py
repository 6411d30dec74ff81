"""The ranges behind a lockfile's versions, which pnpm does not record: from installed manifests, or the registry."""

from collections.abc import Mapping
from dataclasses import replace

from safefix.ecosystems.node.project.manifest import Manifest, dependencies, read_installed_manifest, table, text_of
from safefix.ecosystems.node.search.catalog import Catalog
from safefix.ecosystems.node.search.locked import LockedTree
from safefix.ecosystems.node.specs import parse_spec, split_name
from safefix.managers.pnpm.context import PnpmContext
from safefix.managers.pnpm.declarations import PnpmDeclared
from safefix.model.graph import Edge, Graph, Origin, Package
from safefix.model.project import Scope


class Ranges:
    def __init__(self, context: PnpmContext, catalog: Catalog, graph: Graph, declared: PnpmDeclared) -> None:
        self._context, self._catalog, self._graph, self._declared = context, catalog, graph, declared
        self._known: dict[str, Mapping[str, str]] = {}

    def of(self, package: Package, edge: Edge) -> str:
        """What cannot be learnt, or is still being fetched, counts as pinned."""
        target = self._graph.packages[edge.target or package.key]
        if edge.spec or target.is_local:
            return edge.spec
        if package.key not in self._known and (manifest := self._manifest(package)) is not None:
            own = {name: spec for name, spec, _ in dependencies(manifest)}
            self._known[package.key] = {**self._extensions(package), **own}
        return self._known.get(package.key, {}).get(edge.name) or _pinned(edge, target)

    def filled(self, scope: Scope) -> Graph:
        """The graph as the version search needs it: with a range on each edge that leads to an advisory."""
        graph, needed = self._graph, self._graph.reachable(scope)
        tainted = LockedTree(graph, self._catalog).tainted
        names = {graph.packages[key].name for key in needed}

        def completed(package: Package, edge: Edge) -> Edge:
            if edge.target in tainted and package.name in names:
                return edge._replace(spec=self.of(package, edge))
            return edge._replace(spec=edge.spec or _pinned(edge, graph.packages[edge.target or package.key]))

        def attempt() -> dict[str, Package]:
            return {
                key: replace(package, edges=tuple(completed(package, edge) for edge in package.edges))
                for key, package in graph.packages.items()
            }

        return Graph(self._catalog.settle(attempt), graph.starts)

    def _manifest(self, package: Package) -> Manifest | None:
        installed = read_installed_manifest(self._context.folder_of(package)) or {}
        if (
            package.origin is not Origin.REGISTRY
            or (text_of(installed, "name"), installed.get("version")) == package.release
        ):
            return installed
        return self._catalog.manifest(package.release)

    def _extensions(self, package: Package) -> dict[str, str]:
        return {
            name: spec
            for selector, extension in table(self._declared.settings, "packageExtensions").items()
            if split_name(selector)[0] == package.name and isinstance(extension, dict)
            if parse_spec(package.name, split_name(selector)[1]).accepts(*package.release)
            for name, spec, _ in dependencies(extension)
        }


def _pinned(edge: Edge, target: Package) -> str:
    return "" if target.is_local else target.version if edge.name == target.name else f"npm:{target.release}"
