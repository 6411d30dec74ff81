"""Drafts a fix for a lockfile that is laid out by owner."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace

from safefix.ecosystems.declarations import loosened_ranges, outgrown_ranges, rewritten
from safefix.ecosystems.node.project.declared import Declared
from safefix.ecosystems.node.project.manifest import dependencies
from safefix.ecosystems.node.search.by_owner.layout import ByOwner
from safefix.ecosystems.node.search.by_owner.walk import OwnerProblem, OwnerTree
from safefix.ecosystems.node.search.planner import NodePlanner
from safefix.ecosystems.node.versions import version_key
from safefix.model.declaration import Declaration
from safefix.model.graph import Graph
from safefix.model.project import Files, Release
from safefix.model.resolution import Request, Resolution


class ByOwnerPlanner(NodePlanner):
    @abstractmethod
    def _problem(self, graph: Graph, declared: Declared, request: Request) -> OwnerProblem:
        """`graph` and `declared` have the ranges that the search may look through."""

    @abstractmethod
    def _write(self, tree: OwnerTree, files: Files, request: Request) -> Resolution:
        """`files` have the pins as they will be, and the old lockfile."""

    def _draft(self, request: Request) -> Resolution:
        role = self._declarations
        declared = role.declared(request.files)
        # A package that is named can be held by a workspace out of scope, if it comes in as a peer.
        named = (each for each in declared.ranges.values() if request.settings.allows_major(each.name))
        loosened = loosened_ranges(role, [*declared.in_scope(request.scope), *named], request)
        loose = role.declared(rewritten(request.files, loosened))
        problem = self._problem(_with_ranges(request.graph, loose) if loosened else request.graph, loose, request)
        selection = self._select(problem.graph, ByOwner(problem), request, problem.range_of)
        draft = Resolution(request.files, request.graph)
        if selection.tree.moves:
            raised = outgrown_ranges(role.versioning, loosened, _chosen(selection.tree, declared))
            draft = self._write(selection.tree, rewritten(request.files, raised), request)
        return replace(draft, obstacles=selection.lessons.obstacles)

    def _asked(self, tree: OwnerTree, files: Files, request: Request) -> list[tuple[str, str, Release]]:
        """For a lockfile that gives versions to a name and a range: each pair that moves, the highest version last."""
        declared, found = self._declarations.declared(files), []
        written = {(each.file, each.place): each.spec for each in (*declared.others(), *declared.ranges.values())}
        for owner, links in tree.links.items():
            if package := request.graph.packages.get(str(owner)):
                specs = {edge.name: edge.spec for edge in package.edges}
            else:
                manifest = self._catalog(request).manifest(owner) if isinstance(owner, Release) else None
                specs = {name: spec for name, spec, _ in dependencies(manifest or {})}
            for name, link in links.items():
                own = link.rule.declaration if link.rule else declared.ranges.get((str(owner), name))
                found.append((name, written[own.file, own.place] if own else specs[name], link.pick.release))
        return sorted(found, key=lambda each: version_key(each[2].version))


def _with_ranges(graph: Graph, declared: Declared) -> Graph:
    packages = dict(graph.packages)
    for folder in graph.starts:
        own = ((edge, declared.ranges.get((folder, edge.name))) for edge in packages[folder].edges)
        packages[folder] = replace(packages[folder], edges=tuple(e._replace(spec=d.spec) if d else e for e, d in own))
    return replace(graph, packages=packages)


def _chosen(tree: OwnerTree, declared: Declared) -> Iterator[tuple[Declaration, Release]]:
    for owner, links in tree.links.items():
        for name, link in links.items():
            own = declared.ranges.get((owner, name)) if isinstance(owner, str) else None
            yield from ((each, link.pick.release) for each in (own, link.rule and link.rule.declaration) if each)
