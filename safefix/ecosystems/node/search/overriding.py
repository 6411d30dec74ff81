"""Chooses the overrides that force a fix past a parent's range."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from safefix.ecosystems.node.project.declared import Declared
from safefix.ecosystems.node.project.overrides import Override
from safefix.ecosystems.node.search.candidates import Need, need_of
from safefix.ecosystems.node.search.chooser import Chooser
from safefix.ecosystems.node.search.locked import LockedTree, Pick
from safefix.ecosystems.node.search.preference import weight
from safefix.ecosystems.node.specs import Spec
from safefix.ecosystems.node.versions import compatible_from, version_key
from safefix.model.change import UpgradeKind
from safefix.model.declaration import Declaration
from safefix.model.graph import Edge, Graph, Origin, Package
from safefix.model.project import KeyPath, Release
from safefix.model.resolution import Request


class NewOverride(NamedTuple):
    declaration: Declaration
    replaced: Release


Overrides = dict[KeyPath, NewOverride]


def needed_overrides(
    graph: Graph, declared: Declared, chooser: Chooser, request: Request, *, across_majors: bool
) -> Overrides:
    """For the topmost vulnerable packages alone: their new versions may do without those below."""
    contexts, locked = declared.contexts(graph), chooser.locked

    def fix_for(parent: Package, edge: Edge, held: Package, context: Override) -> str | None:
        is_plain = parent.origin is held.origin is Origin.REGISTRY and edge.name == held.name and not held.sealed_in
        if not is_plain or not locked.hits(held.release) or context.follow(edge.name, edge.spec)[1]:
            return None
        if not request.bounds.may_edit(held.name, UpgradeKind.OVERRIDE):
            return None
        need = need_of(context, edge.name, edge.spec)
        better = _nearest_fix(chooser, held, need.context, across_majors=across_majors)
        return better.version if better and not need.spec.accepts(*better) else None

    def walk() -> Iterator[tuple[Package, Edge, str]]:
        seen = set(queue := deque(graph.starts_of(request.scope.workspaces)))
        while queue:
            parent = graph.packages[queue.popleft()]
            for edge in parent.edges:
                if edge.target not in locked.tainted or edge.kind.groups & request.scope.omit:
                    continue
                held, context = graph.packages[edge.target], contexts.get(parent.key, declared.rules)
                if "peer" not in edge.kind.groups and (version := fix_for(parent, edge, held, context)):
                    yield parent, edge, version
                elif held.key not in seen:
                    seen.add(held.key)
                    queue.append(held.key)

    fixes = sorted(chooser.settle(lambda: list(walk())), key=lambda fix: version_key(fix[2]))
    return {
        each.place: NewOverride(each, graph.packages[str(edge.target)].release)
        for parent, edge, version in fixes
        for each in declared.overrides_for(parent, edge, version, graph)
    }


def _nearest_fix(chooser: Chooser, held: Package, context: Override, *, across_majors: bool) -> Release | None:
    """In the lowest major that clears as much as any. The parent has never been tried with it."""
    hits, wider = chooser.locked.hits, f">={held.version}" if across_majors else compatible_from(held.version)
    newer = chooser.candidates.newer(Spec(held.name, wider), held.release) or []
    if (lowest := min(newer, key=lambda release: weight(hits(release)), default=None)) is None:
        return None
    need = Need(Spec(held.name, f"{held.version} || {compatible_from(lowest.version)}"), context)
    pick = chooser.choose(need, Pick(held.release, held.key)).pick
    return pick.release if pick and weight(hits(pick.release)) < weight(hits(held.release)) else None


def harmless(overrides: Overrides, declared: Declared, graph: Graph, *, across_majors: bool) -> Overrides:
    """A selector can match more than it was made for. `declared` has the overrides, and `graph` does not yet."""

    def is_harmed(version: str, override: NewOverride) -> bool:
        was, now = version_key(version), version_key(override.declaration.spec)
        return now < was or (now.line != was.line and not across_majors)

    hit = _versions_hit(declared, graph)
    return {at: each for at, each in overrides.items() if not any(is_harmed(v, each) for v in hit.get(at, ()))}


def worthwhile(overrides: Overrides, declared: Declared, locked: LockedTree) -> Overrides:
    """Those that replace something, and not a version that the project itself keeps."""
    hit = _versions_hit(declared, locked.graph)
    return {at: each for at, each in overrides.items() if hit.get(at) and not locked.is_direct(each.replaced)}


def _versions_hit(declared: Declared, graph: Graph) -> dict[KeyPath, list[str]]:
    def versions(edges: Iterable[tuple[Package, Edge]]) -> list[str]:
        return [graph.packages[edge.target].version for _, edge in edges if edge.target]

    found = declared.overridden(graph).items()
    return {tuple(key for key in each.place if key != "."): versions(edges) for each, edges in found}
