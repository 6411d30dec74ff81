"""Recognises the drafts that leave npm nothing to resolve, and so need no call to it.

npm only ever looks at dependencies that are missing or out of range. Where there is none, it takes the lockfile as it
is. Whatever cannot be judged from names and versions alone is left to npm.
"""

from collections.abc import Iterator

from safefix.ecosystems.node.project.manifest import bundled_names
from safefix.ecosystems.node.project.overrides import Override, contexts_of
from safefix.ecosystems.node.search.candidates import need_of
from safefix.ecosystems.node.specs import parse_spec
from safefix.ecosystems.node.tree.paths import path_of, slot
from safefix.managers.npm.lockfile.parse import Entries
from safefix.model.graph import Edge, EdgeKind, Graph, Origin, Package
from safefix.model.project import ROOT, Scope
from safefix.model.resolution import Request


def doubts(
    old: Entries, new: Entries, graph: Graph, overrides: Override, *, with_peers: bool
) -> Iterator[tuple[Package, Edge]]:
    """The dependencies about which npm has to be asked."""
    changed = {path for path, entry in new.items() if entry.get("version") != old.get(path, {}).get("version")}
    contexts = contexts_of(graph, overrides)
    # npm does not follow links when it looks for faults, so it would leave an old one below a workspace as it is.
    examined = graph.walk([ROOT], lambda _, target: not target.is_local).keys()
    for key in graph.reachable(Scope(frozenset(graph.starts))):
        package, context = graph.packages[key], contexts.get(key, overrides)
        for edge in package.edges if package.origin is not Origin.LINK and not package.sealed_in else ():
            is_new = key in changed or edge.target in changed
            if not (is_new or package.is_local or key in examined) or ("peer" in edge.kind.groups and not with_peers):
                continue
            if edge.target is None:
                is_met = edge.kind is EdgeKind.OPTIONAL_PEER or edge.name in bundled_names(new.get(key, {}))
            elif is_new:
                is_met = _is_plainly_met(graph, package, edge, context, contexts.get(edge.target, overrides))
            else:
                target = graph.packages[edge.target]
                is_met = target.is_local or need_of(context, edge.name, edge.spec).spec.accepts(*target.release)
            if not is_met:
                yield package, edge


def _is_plainly_met(graph: Graph, package: Package, edge: Edge, context: Override, below: Override) -> bool:
    target, need = graph.packages[str(edge.target)], need_of(context, edge.name, edge.spec)
    if target.origin is Origin.LINK:
        target = graph.packages.get(target.edges[0].target or "", target)
    is_inside = "peer" in edge.kind.groups and not package.is_local and edge.target == slot(package.key, edge.name)
    is_nested = need.context is not below and _are_at_odds(need.context, below, target)
    # Versions of npm differ on whether an override reaches through a link, or into a bundle.
    is_as_written = parse_spec(edge.name, edge.spec).accepts(*target.release)
    is_certain = is_as_written or not (len(graph.starts) > 1 or target.sealed_in)
    return (
        need.spec.range is not None
        and need.spec.accepts(*target.release)
        and is_certain
        and not (is_inside or is_nested)
    )


def _are_at_odds(one: Override, other: Override, package: Package) -> bool:
    """npm rejects a package that is reached under two sets of nested overrides which differ for some name."""
    rules = [
        {name: own for c in reversed(list(each.lineage())) for name, own in c.children.items()} for each in (one, other)
    ]
    values = [{name: {rule.value for rule in own} - {"", "*"} for name, own in each.items()} for each in rules]
    return bool(package.edges) and (
        any(own and values[1].get(name) and own != values[1][name] for name, own in values[0].items())
        or any(need_of(one, *edge[:2]).spec != need_of(other, *edge[:2]).spec for edge in package.edges)
    )


def to_mend(
    entries: Entries, graph: Graph, overrides: Override, request: Request, *, with_peers: bool
) -> Iterator[tuple[str, str]]:
    """The paths and names of the unmet dependencies in scope that npm would mend, or that lead to an advisory."""
    vulnerable, contexts = (
        {path for finding in request.findings for path in finding.paths},
        contexts_of(graph, overrides),
    )
    needed = graph.reachable(request.scope)
    exposed = (
        (graph.packages[key], edge) for key in needed for edge in graph.packages[key].edges if edge.target in vulnerable
    )
    for package, edge in (*doubts(entries, entries, graph, overrides, with_peers=with_peers), *exposed):
        wanted = need_of(contexts.get(package.key, overrides), edge.name, edge.spec).spec
        target = graph.packages.get(edge.target or "")
        is_missing_peer = with_peers and package.is_local and target is None and edge.kind is EdgeKind.PEER
        is_own = (is_missing_peer or "peer" not in edge.kind.groups) and not entries.get(package.key, {}).get(
            "hasShrinkwrap"
        )
        is_unmet = target is None or not (target.sealed_in or wanted.accepts(*target.release))
        if package.key in needed and is_own and is_unmet and wanted.range is not None:
            yield path_of(package.key), edge.name
