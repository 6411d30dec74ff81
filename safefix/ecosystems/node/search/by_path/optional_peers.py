"""Packages that nothing but optional peers asks for. npm adds none of them, and since 11.5 it prunes them."""

from collections.abc import Collection, Iterator

from safefix.ecosystems.node.search.by_path.draft import DraftTree
from safefix.ecosystems.node.search.chooser import Chooser
from safefix.ecosystems.node.tree.paths import search_path, slot, split_slot
from safefix.ecosystems.node.versions import release_key
from safefix.model.graph import EdgeKind, Graph

_OPTIONAL_PEERS = (EdgeKind.OPTIONAL_PEER,)


def newly_unneeded(draft: DraftTree, graph: Graph, live: Collection[str]) -> Iterator[str]:
    """Those that lost their last real dependent in this draft."""
    unneeded = _unneeded(draft, graph, live)
    return (path for path in sorted(unneeded - graph.only_optional_peers) if _may_go(draft, path, live, unneeded))


def beyond_repair(draft: DraftTree, graph: Graph, in_scope: Collection[str], chooser: Chooser) -> set[str]:
    """Those that were locked already, and keep an advisory in the tree or shed it only by a major step.

    Any other stays, since an app may load an optional peer that it never declared.
    """
    live, frozen = draft.reachable(graph.starts.values()), chooser.candidates.frozen
    unneeded = _unneeded(draft, graph, live)

    def is_beyond_repair(path: str) -> bool:
        now, was = draft.nodes[path].pick.release, graph.packages[path].release
        own = (draft.nodes[each].pick.release for each in unneeded.intersection(draft.reachable([path])))
        is_vulnerable = any(chooser.locked.hits(release) and release.name not in frozen for release in own)
        return now.name not in frozen and (is_vulnerable or release_key(now).line != release_key(was).line)

    locked = unneeded.intersection(graph.only_optional_peers, in_scope)
    return {path for path in locked if _may_go(draft, path, live, unneeded) and is_beyond_repair(path)}


def _unneeded(draft: DraftTree, graph: Graph, live: Collection[str]) -> set[str]:
    return set(live).difference(draft.reachable(graph.starts.values(), _OPTIONAL_PEERS))


def _may_go(draft: DraftTree, path: str, live: Collection[str], unneeded: Collection[str]) -> bool:
    """Whether a needed package has it as a peer, and would not find a copy out of range in its place."""
    askers = [(asker, edge) for asker, edge in draft.dependents(path) if asker in live and asker not in unneeded]
    if not askers or draft.nodes[path].is_sealed or not (parts := split_slot(path)):
        return False
    above = (slot(owner, parts[1]) for owner in search_path(parts[0])[1:])
    hidden = next((draft.nodes[each] for each in above if each in live and each in draft.nodes), None)
    return hidden is None or all(draft.nodes[asker].accepts(edge, hidden) for asker, edge in askers)
