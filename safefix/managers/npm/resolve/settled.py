"""Recognises the plans that leave npm nothing to resolve, and so need no call to it."""

from safefix.ecosystems.node.project.manifest import bundled_names
from safefix.ecosystems.node.project.overrides import Override, contexts_of
from safefix.ecosystems.node.search.candidates import need_of
from safefix.managers.npm.lockfile.parse import Entries
from safefix.model.graph import Edge, EdgeKind, Graph, Origin, Package
from safefix.model.project import ROOT, Scope


def is_settled(old: Entries, new: Entries, graph: Graph, overrides: Override) -> bool:
    """npm only ever looks at dependencies that are missing or out of range.

    So it has no work if packages merely change version where they stand and every dependency still holds.
    Whatever is subtler than that, such as a bundle or an overridden package that moves, is left to npm.
    """
    needed = graph.reachable(Scope(frozenset(graph.starts)))
    changed = {path for path, entry in new.items() if entry.get("version") != old.get(path, {}).get("version")}
    overridden = {rule.name for rule in overrides.descendants()}
    if old.keys() != new.keys() or any(graph.packages[key].name in overridden for key in changed if key in needed):
        return False
    if any(
        bundled_names(entries[path]) or entries[path].get("hasShrinkwrap") for path in changed for entries in (old, new)
    ):
        return False
    contexts = contexts_of(graph, overrides)
    # npm does not follow links when it looks for faults, so it would leave an old one below a workspace as it is.
    examined = graph.walk([ROOT], lambda _, target: not target.is_local).keys() | changed
    packages = (graph.packages[key] for key in needed)
    return all(
        _holds(graph, contexts.get(package.key, overrides), edge)
        or edge.name in bundled_names(new.get(package.key, {}))
        for package in packages
        if package.origin is not Origin.LINK and not package.bundled_in
        for edge in package.edges
        if package.key in examined or package.is_local or edge.target in changed
    )


def _holds(graph: Graph, context: Override, edge: Edge) -> bool:
    target: Package | None = graph.packages.get(edge.target or "")
    if target is None:
        return edge.kind is EdgeKind.OPTIONAL_PEER
    return target.is_local or need_of(context, edge.name, edge.spec).spec.accepts(target.name, target.version)
