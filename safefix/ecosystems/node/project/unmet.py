"""The dependencies that a lockfile does not meet."""

from collections.abc import Callable, Iterator

from safefix.ecosystems.node.project.overrides import Override
from safefix.ecosystems.node.specs import parse_spec
from safefix.model.graph import Edge, EdgeKind, Graph, Origin, Package
from safefix.model.project import Scope


def unmet_edges(
    graph: Graph, overrides: Override, may_be_absent: Callable[[Package, Edge], bool]
) -> Iterator[tuple[Package, Edge]]:
    """Any override of a name excuses a version that it admits, wherever in the tree the override applies."""
    forced: dict[str, list[str]] = {}
    for rule in overrides.descendants():
        forced.setdefault(rule.name, []).extend([rule.value] if rule.value not in ("", "*") else [])
    for key in graph.reachable(Scope(frozenset(graph.starts))):
        package = graph.packages[key]
        for edge in package.edges if package.origin is not Origin.LINK and not package.bundled_in else ():
            if edge.target is None:
                is_met = edge.kind is EdgeKind.OPTIONAL_PEER or may_be_absent(package, edge)
            else:
                target = graph.packages[edge.target]
                is_met = (
                    parse_spec(edge.name, edge.spec).accepts(target.name, target.version)
                    or target.is_local
                    or not edge.spec
                    or any(parse_spec(edge.name, spec).accepts(*target.release) for spec in forced.get(edge.name, ()))
                )
            if not is_met:
                yield package, edge
