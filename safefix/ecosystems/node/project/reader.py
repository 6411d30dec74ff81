"""The part of the `Reader` role that follows from a `NodeContext`."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

from safefix.ecosystems.node.project.context import NodeContext
from safefix.ecosystems.node.project.patches import find_patches
from safefix.ecosystems.node.project.unmet import unmet_edges
from safefix.ecosystems.node.specs import LOCAL_SPECS
from safefix.ecosystems.node.tree.hoisted import own_checkouts
from safefix.ecosystems.node.tree.paths import MODULES
from safefix.model.errors import InputError
from safefix.model.graph import Edge, EdgeKind, Graph, Package
from safefix.model.project import Files, Scope
from safefix.model.rule import Source
from safefix.model.settings import Ignore
from safefix.model.units import listed

Context = TypeVar("Context", bound=NodeContext[Any, Any])


class NodeReader(Generic[Context]):
    """Its context's lockfile has `lines`, by key."""

    def __init__(self, context: Context) -> None:
        self._context, self.project = context, context.project
        self.tree, self.cache = context.root / MODULES, context.cache

    def read_files(self) -> Files:
        return self._context.read_files()

    def read_graph(self, files: Files) -> Graph:
        return self._context.read_graph(files)

    def check_in_step(self, files: Files, graph: Graph) -> None:
        for package, edge in self.unmet(files, graph):
            if package.key in graph.starts and "peer" not in edge.kind.groups:
                problem = f"is locked at {graph.packages[edge.target].version}" if edge.target else "is not locked"
                source = self._context.declared(files).cite_edge(package, edge)
                raise self._out_of_step(source, f"{edge.name}@{edge.spec} {problem}")

    def _out_of_step(self, source: Source, problem: str) -> InputError:
        return InputError(
            f"{self.project.lockfile} is out of step with {source}: {problem}. "
            f"Run 'safefix run -- {self.project.manager} install' to bring it in step"
        )

    def unmet(self, files: Files, graph: Graph) -> list[tuple[Package, Edge]]:
        return list(unmet_edges(graph, self._context.declared(files).rules, self._may_be_absent))

    def _may_be_absent(self, package: Package, edge: Edge) -> bool:
        return edge.spec.startswith(LOCAL_SPECS) or edge.kind is EdgeKind.OPTIONAL

    def select(self, graph: Graph, scope: Scope) -> frozenset[str]:
        return self._context.select(graph, scope)

    def requested(self, files: Files, package: Package, edge: Edge) -> str | None:
        return edge.spec

    def paths_of(self, graph: Graph, keys: Iterable[str]) -> list[Path]:
        copies = self._context.copies(graph)
        return [self.project.root / path for key in keys for path in copies.get(key, ())]

    def locate(self, files: Files, keys: Collection[str]) -> Mapping[str, Source]:
        lines = self._context.lockfile(files).lines
        return {key: Source(self._context.lockfile_name, lines.get(key, 1)) for key in keys}

    def _unseen(self, graph: Graph, bundlers: Iterable[str], *, is_hoisted: bool) -> Iterator[str]:
        """Sentences for `unaudited`."""
        manager = self.project.manager
        if names := sorted(set(bundlers)):
            yield f"Packages bundled in {listed(names)} are not in {manager.title()}'s lockfile, and are not audited"
        if links := sorted(own_checkouts(self.project.root, graph)) if is_hoisted else []:
            yield f"What `{manager} link` has put in a dependency's place is not audited or fixed: {listed(links)}"

    def ignores(self, files: Files) -> Iterable[Ignore]:
        return ()

    def patched(self) -> Mapping[str, Source]:
        return {patch.name: patch.source for patch in find_patches(self.project.root, self.project.folders)}
