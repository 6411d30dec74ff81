"""A registry and a locked project in memory, for the Node search."""

import marshal
from datetime import UTC, datetime, timedelta

from safefix.ecosystems.node.machine import NodeMachine
from safefix.ecosystems.node.project.manifest import dependencies
from safefix.ecosystems.node.project.overrides import ParentOverrides, read_overrides
from safefix.ecosystems.node.registry.archive_store import ArchiveStore
from safefix.ecosystems.node.registry.client import Packument
from safefix.ecosystems.node.search.by_owner.layout import ByOwner
from safefix.ecosystems.node.search.by_owner.walk import OwnerProblem
from safefix.ecosystems.node.search.by_path.layout import ByPath
from safefix.ecosystems.node.search.by_path.problem import PathProblem
from safefix.ecosystems.node.search.candidates import Candidates
from safefix.ecosystems.node.search.catalog import Catalog
from safefix.ecosystems.node.search.locked import LockedTree
from safefix.ecosystems.node.search.search import search
from safefix.ecosystems.node.specs import split_name
from safefix.ecosystems.node.tree.paths import name_in, path_of, resolve
from safefix.ecosystems.node.versions import satisfies, version_key
from safefix.model.finding import Advisory, Severity
from safefix.model.graph import Edge, Graph, Origin, Package
from safefix.model.project import ROOT, Scope

NOW = datetime.now(UTC)
LAYOUTS = ("by path", "by owner")
SCOPE = Scope(frozenset({ROOT}))


class Memory:
    """A registry, its advisories, and a locked project."""

    def __init__(self, scratch):
        self.scratch, self.published, self.affected = scratch, {}, {}
        self.times, self.asked_in_full = {}, set()

    def publish(self, *specs, needs=None, days_ago=400, **fields):
        for name, version in map(split_name, specs):
            self.published.setdefault(name, {})[version] = {"dependencies": needs or {}, **fields}
            self.times.setdefault(name, {})[version] = (NOW - timedelta(days=days_ago)).isoformat()

    def lock(self, needs, tree):
        """`tree` has versions by path, with `a>b` for a copy of b inside a."""
        versions = {"node_modules/" + path.replace(">", "/node_modules/"): each for path, each in tree.items()}

        def edges(key, manifest):
            return tuple(Edge(*each, resolve(versions, path_of(key), each[0])) for each in dependencies(manifest))

        packages = {ROOT: Package(ROOT, "app", "", Origin.WORKSPACE, edges(ROOT, {"dependencies": needs}))}
        for key, version in versions.items():
            name = name_in(key)
            packages[key] = Package(key, name, version, edges=edges(key, self.published[name][version]))
        self.graph = Graph(packages, {ROOT: ROOT})

    def manifest(self, release):
        return {"name": release.name, **self.published[release.name].get(release.version, {})}

    def packument(self, name, *, full=False):
        versions = sorted(self.published[name], key=version_key)
        packed = {each: marshal.dumps(self.published[name][each]) for each in versions}
        self.asked_in_full |= {name} if full else set()
        return Packument(name, packed, {}, self.times[name] if full else {}, max(self.times[name].values()))

    def lookup(self, releases):
        hit = (each for each in releases if each.name in self.affected)
        advisories = {each: Advisory(each.name, Severity.HIGH, affected=self.affected[each.name]) for each in hit}
        return {each: (found,) for each, found in advisories.items() if satisfies(each.version, found.affected)}

    def search(self, layout, **limits):
        catalog = Catalog(ArchiveStore(self, self.scratch, self.scratch, lambda _: None), self, None)
        machine = NodeMachine({}, tools={"node": "20.0.0"})
        return search(LockedTree(self.graph, catalog), layout, Candidates(catalog, machine, **limits))

    def fix(self, layout, *, with_peers=True, cooldown=3, **limits):
        """The versions that the project ends with, and by name the reason for each that could not move."""
        limits["settled_by"] = NOW - timedelta(days=cooldown) if cooldown else None
        if layout == "by path":
            problem = PathProblem(self.graph, read_overrides({}), SCOPE, with_peers=with_peers)
            found = self.search(ByPath(problem), **limits)
            picks = (node.pick for node in found.tree.values())
        else:
            found = self.search(ByOwner(OwnerProblem(self.graph, SCOPE, ParentOverrides())), **limits)
            picks = found.tree.live
        versions = {str(pick.release) for pick in picks if pick.release.name in self.published}
        return versions, {name: obstacle.reason for name, obstacle in found.lessons.obstacles.items()}

    def placed(self, overrides=None):
        """The new tree by path, in the form that `lock` takes."""
        tree = self.search(ByPath(PathProblem(self.graph, read_overrides({"overrides": overrides}), SCOPE))).tree
        paths = {path.removeprefix("node_modules/").replace("/node_modules/", ">"): tree[path] for path in tree if path}
        return {path: node.pick.release.version for path, node in paths.items()}
