"""The gates, in memory."""

from dataclasses import replace
from pathlib import Path

import pytest

from safefix.model.command import Action, Command
from safefix.model.estimate import Estimate, Filesystem, Usage
from safefix.model.graph import Edge, EdgeKind, Graph, Origin, Package
from safefix.model.project import ROOT, Installed, Project, Release, Scope, Workspace
from safefix.model.project_state import ProjectState
from safefix.model.reach import reach_of
from safefix.model.rule import Rule, RuleKind, RuleSet, Source
from safefix.model.settings import Settings
from safefix.stages.judge.gates import judge
from safefix.stages.judge.limits import Budget

NEEDS = {ROOT: "tool", "web": "left", "desktop": "heavy"}
HELD = Scope(frozenset({ROOT, "web"}))


def state_with(*rules, allowed=()):
    packages = {name: Package(name, name, "1.0.0") for name in NEEDS.values()}
    for folder, name in NEEDS.items():
        packages[folder] = Package(folder, folder, "", Origin.WORKSPACE, (Edge(name, "*", EdgeKind.PROD, name),))
    project = Project(Path("app"), "app", "any", "lock", tuple(Workspace(folder, folder) for folder in NEEDS))
    installed = Installed(HELD, {name: Release(name, "1.0.0") for name in ("tool", "left")})
    ruleset = RuleSet(tuple(Rule(kind, value, (Source("AGENTS.md", 1),)) for kind, value in rules))
    graph = Graph(packages, {folder: folder for folder in NEEDS})
    return ProjectState(project, {}, graph, installed, ruleset, Settings(), frozenset(allowed))


def codes(state, action=Action.INSTALL, folders=NEEDS, **fields):
    command = Command(("any",), action, Scope(frozenset(folders)), **fields)
    reach = reach_of(state, command, lambda graph, scope: frozenset(graph.reachable(scope)))
    return [refusal.code for refusal in judge(reach, reach)]


def test_a_command_is_judged_by_the_tree_that_it_leaves():
    excluding = state_with((RuleKind.EXCLUDE, "desktop"))
    assert codes(state_with()) == ["uninstalled-workspace"]
    assert codes(excluding) == ["excluded-workspace"]
    assert codes(excluding, folders=["web"]) == codes(excluding, lockfile_only=True) == []
    assert codes(state_with((RuleKind.EXCLUDE, "desktop"), allowed=["desktop"])) == []
    assert codes(excluding, Action.CLEAN_INSTALL, ["web"]) == ["prunes-installed"]


def test_a_ban_stops_a_fix_but_no_install():
    state = state_with((RuleKind.FORBID_FIX, ""))
    assert (codes(state, Action.FIX, ["web"]), codes(state, Action.INSTALL, ["web"])) == (["fix-forbidden"], [])


def test_flag_rules_hold():
    state = state_with((RuleKind.FORBID_FLAG, "--force"), (RuleKind.REQUIRE_FLAG, "--omit=dev"))
    assert set(codes(state, Action.FIX, ["web"], flags=frozenset({"--force"}))) == {"forbidden-flag", "missing-flag"}
    assert codes(state, Action.FIX, ["web"], flags=frozenset({"--omit=dev"})) == []


def test_a_layout_that_cannot_be_fixed_is_refused():
    state = state_with()
    linked = replace(state, installed=replace(state.installed, unsupported="It is linked."))
    assert (judge(state), [refusal.code for refusal in judge(linked)]) == ([], ["unsupported-layout"])


@pytest.mark.parametrize(
    ("download", "upper", "inodes", "expected"),
    [(100, 400, 10, []), (101, 400, 10, ["download-limit"]), (0, 401, 10, ["low-disk"]), (0, 0, 11, ["low-disk"])],
)
def test_limits_hold_to_the_byte_and_go_by_the_upper_bound(download, upper, inodes, expected):
    usage = Usage(Filesystem("/", 1000, 500, free_inodes=10), ("project",), 100, upper_bytes=upper, inodes=inodes)
    budget = Budget(Estimate(download, usages=(usage,)), Settings(max_download=100))
    assert [refusal.code for refusal in judge(budget)] == expected
