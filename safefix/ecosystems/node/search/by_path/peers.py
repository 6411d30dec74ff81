"""Gives a package a copy of its peer of its own, where the two cannot share the one that the tree has."""

from collections.abc import Container, Mapping
from dataclasses import replace

from safefix.ecosystems.node.search.by_path.draft import DraftTree, TreeNode
from safefix.ecosystems.node.search.by_path.placement import Placer
from safefix.ecosystems.node.search.chooser import Chooser
from safefix.ecosystems.node.tree.paths import name_in, slot, split_slot
from safefix.model.graph import Edge, EdgeKind

Homes = Mapping[str, list[str]]
"""The folders that are to hold the peer, each with the paths of the packages that move in beside it."""


def set_apart(placer: Placer, chooser: Chooser, live: Mapping[str, None]) -> bool:
    """Returns whether anything had to change. It stops at the first change, which may make `live` out of date."""
    draft, apart = placer.draft, chooser.lessons.apart
    for path, edge, target in list(placer.changed_edges(live)) if apart else ():
        pair = target and (draft.nodes[path].pick.release, draft.nodes[target].pick.release)
        if pair in apart and "peer" in edge.kind.groups and placer.is_broken(path, edge, target):
            # Failing the first, the package stays, and those who want the other version get copies of that.
            for homes in (_dependents(draft, path, live), {draft.home_of_peer(path, edge.name): []}):
                if nodes := _nodes_for(placer, draft.nodes[path], edge, homes):
                    draft.reserved.update(nodes)
                    for there, node in nodes.items():
                        placer.put(there, node)
                    return True
    return False


def _dependents(draft: DraftTree, path: str, live: Container[str]) -> Homes:
    """The packages that depend on this one, each with the chain of peers through which it does."""
    homes: dict[str, list[str]] = {}
    chains, seen = [[path]], {path}
    for chain in chains:
        for asker, edge in draft.dependents(chain[-1]):
            if asker not in live:
                continue
            if "peer" not in edge.kind.groups or draft.nodes[asker].is_local:
                homes.setdefault(asker, []).extend(chain)
            elif asker not in seen:
                seen.add(asker)
                chains.append([*chain, asker])
    return homes


def _nodes_for(placer: Placer, node: TreeNode, edge: Edge, homes: Homes) -> dict[str, TreeNode]:
    """What to put at which path. Empty if it cannot be done."""
    draft, nodes = placer.draft, dict[str, TreeNode]()
    for home, members in homes.items():
        owner, found = draft.nodes[home], draft.nodes.get(draft.visible(home, edge.name) or "\0")
        moving = {slot(home, name_in(each)): draft.nodes[each] for each in members}
        nodes |= {there: replace(each, is_new=True) for there, each in moving.items() if there not in members}
        if not (found and node.accepts(edge, found)):
            own, there = owner.edge_to(edge.name), slot(home, edge.name)
            peer = placer.node_for(node.need(edge).within(owner.need(own)) if own else node.need(edge), edge)
            # npm 11 prunes a copy that only optional peers ask for.
            would_be_pruned = edge.kind is EdgeKind.OPTIONAL_PEER and not own
            if peer is None or would_be_pruned or there in draft.reserved:
                return {}
            nodes[there] = peer
    return nodes if all(_is_free(draft, there) for there in nodes) else {}


def _is_free(draft: DraftTree, path: str) -> bool:
    owner, name = split_slot(path) or ("", "")
    is_taken = path in draft.nodes and (draft.nodes[path].is_local or draft.nodes[path].is_sealed)
    return draft.may_hold(owner, name) and not (is_taken or draft.nodes[owner].is_sealed)
