"""Gives each owner the chosen versions."""

from collections import Counter
from collections.abc import Iterator

from safefix.ecosystems.node.project.manifest import table, text_of
from safefix.ecosystems.node.search.attempt import Attempt, PeerLink
from safefix.ecosystems.node.search.by_owner.walk import Link, OwnerProblem, OwnerTree, Walk
from safefix.ecosystems.node.search.catalog import Catalog
from safefix.ecosystems.node.search.chooser import Chooser
from safefix.ecosystems.node.search.locked import Pick
from safefix.model.project import Release


class ByOwner:
    def __init__(self, problem: OwnerProblem) -> None:
        self.problem, self._tree = problem, OwnerTree()

    def arrange(self, chooser: Chooser) -> Attempt:
        problem, catalog = self.problem, chooser.candidates.catalog
        chooser.prefetch(problem.graph.starts_of(problem.scope.workspaces), problem.rules, problem.scope.omit)
        tree = self._tree = catalog.settle(lambda: self._walk(chooser))
        added = {p.release: [link.pick.release.name for link in tree.links[p.release].values()] for p in _new(tree)}
        copies = Counter(release.name for release in added)
        duplicates = frozenset(release for release in added if copies[release.name] > 1)
        return Attempt(
            tree.moves,
            list(self._peers(tree, catalog)),
            tree.live,
            added,
            (),
            frozenset(tree.orphans),
            duplicates,
        )

    def tidied(self, chooser: Chooser) -> OwnerTree:
        return self._tree

    def _walk(self, chooser: Chooser) -> OwnerTree:
        tree = Walk(self.problem, chooser).run()
        for pick in _new(tree):
            # Queues the audit of this version.
            chooser.locked.hits(pick.release)
        return tree

    def _peers(self, tree: OwnerTree, catalog: Catalog) -> Iterator[PeerLink]:
        locked, successors = self.problem.graph.packages, tree.successors
        # A package gets its peers from the one that depends on it.
        parents: dict[Release, list[dict[str, Link]]] = {}
        for links in tree.links.values():
            for link in links.values():
                parents.setdefault(link.pick.release, []).append(links)
        for pick, old in tree.live.items():
            is_moved = old is not None and old.release != pick.release
            ranges = table(catalog.manifest(pick.release) or {}, "peerDependencies") if pick.key is None else {}
            for edge in locked[old.key].edges if old and not old.is_local else ():
                if "peer" not in edge.kind.groups or edge.target is None or locked[edge.target].is_local:
                    continue
                was = locked[edge.target].release
                own = (links[edge.name].pick for links in parents.get(pick.release, ()) if edge.name in links)
                now = next(own, successors.get(was, Pick(was))).release
                spec = edge.spec if pick.key else text_of(ranges, edge.name)
                new = frozenset([pick.release] * is_moved + [now] * (now != was))
                if new and spec:
                    context = self.problem.rules.follow_into(pick.release)
                    yield PeerLink(pick.release, edge.name, spec, context, now, new, is_binding=False)


def _new(tree: OwnerTree) -> list[Pick]:
    return [pick for pick in tree.live if pick.key is None]
