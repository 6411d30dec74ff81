"""One pass over the packages in scope, in which each dependency is given the version that the chooser picks."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from safefix.ecosystems.node.project.manifest import bundled_names, dependencies
from safefix.ecosystems.node.project.overrides import REMOVED, Override, ParentOverrides
from safefix.ecosystems.node.search.attempt import Move
from safefix.ecosystems.node.search.candidates import Need, need_of
from safefix.ecosystems.node.search.chooser import Chooser
from safefix.ecosystems.node.search.locked import Pick
from safefix.ecosystems.node.versions import compatible_from, version_key
from safefix.model.graph import Edge, EdgeKind, Graph, Origin, Package
from safefix.model.project import Release, Scope

Owner = str | Release
"""A workspace's folder, or a package: it has the same dependencies wherever it is used."""


class Link(NamedTuple):
    pick: Pick
    kind: EdgeKind
    rule: Override | None = None


@dataclass(frozen=True)
class OwnerProblem:
    graph: Graph
    scope: Scope
    rules: ParentOverrides
    range_of: Callable[[Package, Edge], str] = lambda _, edge: edge.spec
    """For a lockfile that does not record the ranges."""
    locked_for: Callable[[str, str], Package | None] = lambda _name, _spec: None
    """For a lockfile that gives every dependent with the same name and range the same version."""


@dataclass
class OwnerTree:
    links: dict[Owner, dict[str, Link]] = field(default_factory=dict)
    """Of a locked owner, the dependencies that move; of a new version, all."""
    moves: list[Move] = field(default_factory=list)
    live: dict[Pick, Package | None] = field(default_factory=dict)
    """Everything in scope, each with the locked package that it is or replaces."""
    orphans: set[str] = field(default_factory=set)

    @property
    def successors(self) -> dict[Release, Pick]:
        return {move.old: move.new for move in sorted(self.moves, key=lambda m: version_key(m.new.release.version))}


def owner_of(package: Package) -> Owner:
    return package.key if package.is_local else package.release


class Walk:
    def __init__(self, problem: OwnerProblem, chooser: Chooser) -> None:
        self._problem, self._chooser = problem, chooser
        self._packages, self._catalog = chooser.locked.graph.packages, chooser.candidates.catalog
        self._coming = sorted(chooser.lessons.shared, key=lambda each: (version_key(each.version), each), reverse=True)
        self._tree = OwnerTree()
        self._peers: list[tuple[Edge, Override]] = []

    def run(self) -> OwnerTree:
        tree, starts = self._tree, self._problem.graph.starts_of(self._problem.scope.workspaces)
        queue = deque[tuple[Pick, Package | None]]((self._locked(key), None) for key in starts)
        while queue or (queue := deque(self._unprovided_peers())):
            pick, predecessor = queue.popleft()
            if pick not in tree.live:
                package = tree.live[pick] = self._packages[pick.key] if pick.key else predecessor
                rules = self._problem.rules.follow_into(pick.release)
                queue += self._of_locked(package, rules) if pick.key and package else self._of_new(pick, package, rules)
        return tree

    def _unprovided_peers(self) -> Iterator[tuple[Pick, Package]]:
        """A peer that nothing in scope provides is installed in the version that another workspace has, if any."""
        accounted = {pick.release for pick in self._tree.live} | self._tree.successors.keys()
        peers, self._peers = self._peers, []
        for edge, rules in peers:
            target = self._packages[str(edge.target)]
            if target.release not in accounted:
                accounted.add(target.release)
                is_open = target.key in self._chooser.tainted
                if is_open and not self._chooser.locked.is_peer_only(edge.kind, edge.name, target.key):
                    self._tree.orphans.add(edge.name)
                link = self._peer_link(edge, rules, target) if is_open and target.origin is Origin.REGISTRY else None
                yield link.pick if link else self._locked(target.key), target

    def _peer_link(self, edge: Edge, rules: Override, target: Package) -> Link | None:
        """A peer's range is often `*`, so the peer keeps to its workspaces' ranges, or else to its line."""
        declared = [
            (folder, own)
            for folder in self._problem.graph.starts
            for own in self._packages[folder].edges
            if own.target and self._packages[own.target].release == target.release
        ]
        links = [self._link(own, self._problem.rules, target) for _, own in declared]
        for (folder, own), link in zip(declared, links, strict=True):
            if link and link.pick.release != target.release:
                self._tree.links.setdefault(folder, {})[own.name] = link
        if links:
            return links[0]
        compatible = " || ".join(f"{part} {compatible_from(target.version)}" for part in edge.spec.split("||"))
        return self._link(edge._replace(spec=compatible), rules, target)

    def _locked(self, key: str) -> Pick:
        return Pick(self._packages[key].release, key)

    def _of_locked(self, package: Package, rules: Override) -> Iterator[tuple[Pick, Package]]:
        owner = owner_of(package)
        for edge in package.edges:
            if edge.target is None or edge.kind.groups & self._problem.scope.omit:
                continue
            if "peer" in edge.kind.groups:
                self._peers.append((edge, rules))
                continue
            target, link = self._packages[edge.target], self._tree.links.get(owner, {}).get(edge.name)
            is_open = target.key in self._chooser.tainted
            if link is None and is_open and target.origin is Origin.REGISTRY:
                asked = edge._replace(spec=self._chooser.locked.range_of(package, edge))
                link = self._link(asked, rules, target)
                if link and link.pick.release != target.release:
                    self._tree.links.setdefault(owner, {})[edge.name] = link
            yield link.pick if link else self._locked(target.key), target

    def _of_new(self, pick: Pick, old: Package | None, rules: Override) -> Iterator[tuple[Pick, Package | None]]:
        manifest = self._catalog.manifest(pick.release) or {}
        self._catalog.complete_manifest(pick.release)
        had = {edge.name: self._packages[edge.target] for edge in (old.edges if old else ()) if edge.target}
        links = self._tree.links.setdefault(pick.release, {})
        for name, spec, kind in dependencies(manifest):
            rule, was = rules.follow(name, spec)[1], had.get(name)
            is_peer = "peer" in kind.groups or name in manifest.get("peerDependencies", ())
            if is_peer and was:
                self._peers.append((Edge(name, spec, kind, was.key), rules))
            if is_peer or name in bundled_names(manifest) or (rule and rule.value == REMOVED):
                continue
            was = self._problem.locked_for(name, spec) or was
            is_kept = was is not None and not was.is_local and need_of(rules, name, spec).spec.accepts(*was.release)
            if link := self._link(Edge(name, spec, kind, None), rules, was if is_kept else None):
                links[name] = link
                if was and not is_kept and was.name == link.pick.release.name:
                    self._tree.moves.append(Move(was.release, link.pick, frozenset()))
                yield link.pick, was

    def _link(self, edge: Edge, rules: Override, target: Package | None) -> Link | None:
        chooser, need, rule = self._chooser, need_of(rules, edge.name, edge.spec), rules.follow(edge.name, edge.spec)[1]
        current = self._locked(target.key) if target else None
        # A new override no longer admits what is locked.
        is_forced = current is not None and rule is not None and not need.spec.accepts(*current.release)
        pick = chooser.choose(need, None if is_forced else current).pick
        if pick is None:
            return None
        if pick.key is None:
            pick = self._shared(need, pick)
        link = Link(pick, edge.kind, rule)
        if current and link.pick.release != current.release:
            clears = chooser.open_advisories(current, need.context) - chooser.open_advisories(link.pick, need.context)
            self._tree.moves.append(Move(current.release, link.pick, clears))
        return link

    def _shared(self, need: Need, chosen: Pick) -> Pick:
        """Several dependents would otherwise each bring their own lowest version."""
        others = (Pick(release) for release in self._coming if release.name == chosen.release.name)
        return next((other for other in others if self._chooser.is_as_good(need, other, chosen)), chosen)
