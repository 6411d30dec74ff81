"""The Node search and its two layouts, in memory."""

import marshal

import pytest

from safefix.ecosystems.node.machine import NodeMachine
from safefix.ecosystems.node.project.manifest import dependencies
from safefix.ecosystems.node.project.overrides import ParentOverrides, read_overrides
from safefix.ecosystems.node.registry.archive_store import ArchiveStore
from safefix.ecosystems.node.registry.client import Packument
from safefix.ecosystems.node.search.by_owner.layout import ByOwner
from safefix.ecosystems.node.search.by_owner.walk import OwnerProblem
from safefix.ecosystems.node.search.by_path.layout import ByPath, PathProblem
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

SCOPE = Scope(frozenset({ROOT}))


class Memory:
    """A registry, its advisories, and a locked project."""

    def __init__(self, scratch):
        self.scratch, self.published, self.affected = scratch, {}, {}

    def publish(self, *specs, needs=None, **fields):
        for name, version in map(split_name, specs):
            self.published.setdefault(name, {})[version] = {"dependencies": needs or {}, **fields}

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
        return None

    def packument(self, name, *, full=False):
        versions = sorted(self.published[name], key=version_key)
        return Packument(name, {each: marshal.dumps(self.published[name][each]) for each in versions}, {}, {})

    def lookup(self, releases):
        hit = (each for each in releases if each.name in self.affected)
        advisories = {each: Advisory(each.name, Severity.HIGH, affected=self.affected[each.name]) for each in hit}
        return {each: (found,) for each, found in advisories.items() if satisfies(each.version, found.affected)}

    def search(self, layout, **limits):
        catalog = Catalog(ArchiveStore(self, self.scratch, self.scratch, lambda _: None), self, None)
        machine = NodeMachine({}, tools={"node": "20.0.0"})
        return search(LockedTree(self.graph, catalog), layout, Candidates(catalog, machine, **limits))

    def placed(self, overrides=None):
        """The new tree by path, in the form that `lock` takes."""
        tree = self.search(ByPath(PathProblem(self.graph, read_overrides({"overrides": overrides}), SCOPE))).tree
        paths = {path.removeprefix("node_modules/").replace("/node_modules/", ">"): tree[path] for path in tree if path}
        return {path: node.pick.release.version for path, node in paths.items()}


@pytest.fixture
def memory(tmp_path):
    world = Memory(tmp_path)
    world.publish("vul@1.0.0", "vul@1.0.1", "vul@1.1.0", "vul@2.0.0")
    world.affected["vul"] = "<1.0.1"
    return world


@pytest.fixture(params=["by path", "by owner"])
def fix(request, memory):
    """Gives the versions that the project ends with, and by name the reason for each that could not move."""

    def run(**limits):
        if request.param == "by path":
            found = memory.search(ByPath(PathProblem(memory.graph, read_overrides({}), SCOPE)), **limits)
            picks = (node.pick for node in found.tree.values())
        else:
            found = memory.search(ByOwner(OwnerProblem(memory.graph, SCOPE, ParentOverrides())), **limits)
            picks = found.tree.live
        versions = {str(pick.release) for pick in picks if pick.release.name in memory.published}
        return versions, {name: obstacle.reason for name, obstacle in found.lessons.obstacles.items()}

    return run


def test_only_the_vulnerable_package_moves_and_no_further_than_it_must(memory, fix):
    memory.publish("parent@1.0.0", "parent@1.1.0", needs={"vul": "^1.0.0"})
    memory.lock({"parent": "^1.0.0"}, {"parent": "1.0.0", "vul": "1.0.0"})
    assert fix() == ({"parent@1.0.0", "vul@1.0.1"}, {})


def test_a_parent_that_pins_moves_to_its_first_release_that_does_not(memory, fix):
    memory.publish("parent@1.0.0", "parent@1.1.0", needs={"vul": "1.0.0"})
    memory.publish("parent@1.2.0", "parent@1.3.0", needs={"vul": "2.0.0"})
    memory.lock({"parent": "^1.0.0"}, {"parent": "1.0.0", "vul": "1.0.0"})
    assert fix()[0] == {"parent@1.2.0", "vul@2.0.0"}


def test_a_fix_that_brings_another_advisory_is_passed_over(memory, fix):
    memory.publish("worse@1.0.0")
    memory.publish("vul@1.0.1", needs={"worse": "1.0.0"})
    memory.affected["worse"] = "*"
    memory.lock({"vul": "^1.0.0"}, {"vul": "1.0.0"})
    assert fix()[0] == {"vul@1.1.0"}


def test_a_move_that_leaves_the_same_version_in_the_tree_is_not_made(memory, fix):
    memory.publish("parent@1.0.0", needs={"vul": "1.0.0"})
    memory.lock({"parent": "1.0.0", "vul": "^1.0.0"}, {"parent": "1.0.0", "vul": "1.0.0"})
    assert fix()[0] == {"parent@1.0.0", "vul@1.0.0"}


def test_a_peer_follows_or_is_named_as_the_obstacle(memory, fix):
    memory.publish("plugin@1.0.0", peerDependencies={"vul": "1.0.0"})
    memory.lock({"plugin": "^1.0.0", "vul": "^1.0.0"}, {"plugin": "1.0.0", "vul": "1.0.0"})
    assert fix() == ({"plugin@1.0.0", "vul@1.0.0"}, {"vul": "peer-conflict"})
    memory.publish("plugin@1.0.1", peerDependencies={"vul": "^1.0.1"})
    assert fix()[0] == {"plugin@1.0.1", "vul@1.0.1"}


def test_limits_narrow_the_choice(memory, fix):
    memory.publish("vul@1.0.1", "vul@1.1.0", engines={"node": ">=99"})
    memory.lock({"vul": "^1.0.0"}, {"vul": "1.0.0"})
    assert fix()[0] == {"vul@1.0.1"}
    assert fix(strict_engines="it is on")[0] == fix(frozen=frozenset({"vul"}))[0] == {"vul@1.0.0"}


def test_the_placer_hoists_what_is_new_and_nests_what_would_clash(memory):
    memory.publish("shared@1.0.0", "shared@2.0.0", "new@1.0.0", "old@1.0.0")
    memory.publish("vul@1.0.0", needs={"old": "1"})
    memory.publish("vul@1.0.1", needs={"shared": "2", "new": "1"})
    memory.lock({"shared": "1", "vul": "~1.0.0"}, {"shared": "1.0.0", "vul": "1.0.0", "old": "1.0.0"})
    assert memory.placed() == {"shared": "1.0.0", "vul": "1.0.1", "vul>shared": "2.0.0", "new": "1.0.0"}


def test_the_placer_mends_a_nested_copy_with_a_version_that_the_tree_has(memory):
    memory.publish("parent@1.0.0", needs={"vul": "^1.0.0"})
    memory.lock({"parent": "1", "vul": "1.1.0"}, {"parent": "1.0.0", "vul": "1.1.0", "parent>vul": "1.0.0"})
    assert memory.placed() == {"parent": "1.0.0", "vul": "1.1.0", "parent>vul": "1.1.0"}


def test_the_placer_keeps_to_an_override(memory):
    memory.publish("parent@1.0.0", needs={"vul": "^1.0.0"})
    memory.lock({"parent": "1"}, {"parent": "1.0.0", "vul": "1.0.0"})
    assert memory.placed({"vul": "1.0.0 || 2"}) == {"parent": "1.0.0", "vul": "2.0.0"}
