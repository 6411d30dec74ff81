"""What a fix does to yarn.lock and the manifests."""

import os

import pytest

from scenarios.sandbox import why_no_workspaces
from tests.node.world import reasons
from tests.recorded.generated import NAMES, node_project


def test_only_the_moved_entry_changes(world):
    world.publish("aaa@1.0.0")
    world.publish("zzz@1.0.0")
    world.install({"aaa": "^1.0.0", "vul": "^1.0.0", "zzz": "^1.0.0"})
    odd = world.lockfile.replace(b"zzz@^1.0.0:", b'# by hand\n\n"zzz@^1.0.0":  ') + b'\nunused@1:\n  version "1.0.0"'
    world.write({"yarn.lock": odd})
    world.publish_fix()
    world.fix()
    changed = set(odd.splitlines()) ^ set(world.lockfile.splitlines())
    assert {line.split()[0] for line in changed} == {b"version", b"resolved", b"integrity"}
    assert world.lockfile.startswith(odd[: odd.index(b"vul@")])
    assert world.lockfile.endswith(odd[odd.index(b"# by hand") :])
    assert world.version_at("node_modules/vul") == "1.0.1"


def test_a_shared_entry_splits_and_dependencies_come_and_go(world):
    world.publish("old@1.0.0")
    world.publish("vul@1.0.0", dependencies={"old": "1"})
    world.publish("parent@1.0.0", dependencies={"vul": "~1.0.0"})
    world.install({"parent": "1.0.0", "vul": "^1.0.0"})
    world.publish("@scope/new@2.0.0")
    world.publish_fix(dependencies={"@scope/new": ">=1 <3"})
    world.advise("vul", "1.0.1", "low")
    assert reasons(world.fix(exits=1)) == {"vul": "held-by-parent"}
    assert world.version_at("node_modules/parent/node_modules/vul") == "1.0.1"
    assert [world.version_at(f"node_modules/{name}") for name in ("vul", "old")] == ["1.1.0", None]
    world.assert_yarn_agrees()


def test_an_alias_moves_with_its_package(world):
    world.install({"other": "npm:vul@^1.0.0", "vul": "^1.0.0"})
    world.publish_fix()
    world.fix()
    assert [world.version_at(f"node_modules/{name}") for name in ("other", "vul")] == ["1.0.1", "1.0.1"]
    world.expect(0, "verify")
    world.assert_yarn_agrees()


@pytest.mark.parametrize("path", ["vul", "**/vul", "parent/vul", "**/parent/vul", "parent/**/vul"])
def test_a_resolution_holds_until_pins_may_be_raised(world, path):
    world.publish("parent@1.0.0", dependencies={"vul": "^1.0.0"})
    world.install({"parent": "^1.0.0"}, resolutions={path: "1.0.0"})
    world.publish_fix()
    assert reasons(world.fix(exits=1)) == {"vul": "overridden"}
    world.fix("--bump-pins")
    assert world.sandbox.read_json("package.json")["resolutions"] == {path: "1.0.1"}
    assert world.version_at("node_modules/vul") == "1.0.1"
    world.assert_yarn_agrees()


def test_a_resolution_moves_within_its_range_and_spares_the_roots_own(world):
    world.publish("vul@2.0.0")
    world.publish("parent@1.0.0", dependencies={"vul": "~2.0.0"})
    world.install({"parent": "^1.0.0", "vul": "^2.0.0"}, resolutions={"vul": "^1.0.0"})
    world.publish_fix()
    world.publish("vul@2.0.1")
    world.advise("vul", "2.0.0")
    world.fix()
    assert world.version_at("node_modules/vul") == "2.0.1"
    assert world.version_at("node_modules/parent/node_modules/vul") == "1.0.1"
    world.assert_yarn_agrees()


@pytest.mark.parametrize(
    ("written", "option", "raised"),
    [("1.0", "--bump-pins", "~1.1.0"), ("1.0.x", "--bump-pins", "~1.1.0"), (">=1 <1.1", "--allow-major vul", "^1.1.0")],
)
def test_the_advice_for_a_narrow_range_works(world, written, option, raised):
    world.install({"vul": written})
    world.publish("vul@1.1.0")
    world.advise("vul", "<1.1.0")
    assert f"Try {option}." in world.fix(exits=1)["plan"]["remaining"][0]["advice"]
    world.fix(*option.split())
    assert world.sandbox.read_json("package.json")["dependencies"] == {"vul": raised}


def test_peers_move_together(world):
    world.publish("plugin@1.0.0", peerDependencies={"vul": "1.0.0"})
    world.install({"plugin": "^1.0.0", "vul": "^1.0.0"})
    world.publish_fix()
    assert reasons(world.fix(exits=1)) == {"vul": "peer-conflict"}
    world.publish("plugin@1.0.1", peerDependencies={"vul": "1.0.1"})
    world.fix()
    assert world.version_at("node_modules/plugin") == "1.0.1"


def test_a_fix_that_yarn_would_refuse_for_its_engines_is_left(world):
    world.install({"vul": "^1.0.0"})
    world.publish_fix(engines={"node": "<1"})
    assert reasons(world.fix(exits=1)) == {"vul": "engine"}
    world.write({".yarnrc": "--install.ignore-engines true\n"})
    world.fix()


def test_new_addresses_are_at_the_lockfiles_host(world):
    world.install({"vul": "^1.0.0"})
    world.write({"yarn.lock": world.lockfile.replace(world.registry.url.encode(), b"https://mirror.invalid/npm/")})
    world.publish_fix()
    world.fix()
    assert b'"https://mirror.invalid/npm/vul/-/vul-1.0.1.tgz#' in world.lockfile


def test_no_code_of_the_project_runs(world):
    trap = "require('fs').writeFileSync(__dirname + '/ran', '')"
    world.install({"vul": "^1.0.0"}, scripts={"postinstall": "node trap.js"})
    world.write({"trap.js": trap, ".yarnrc": 'yarn-path "./trap.js"\n'})
    world.publish_fix()
    assert "own scripts (postinstall) did not run" in str(world.fix()["notes"])
    assert not (world.root / "ran").exists()


def test_native_takes_the_newest_in_range(world):
    world.install({"vul": "^1.0.0"})
    world.publish_fix()
    world.fix("--strategy", "native")
    assert world.version_at("node_modules/vul") == "1.1.0"


@pytest.mark.parametrize(
    "line",
    ["add more", "add -D more@~1.0.0", "add --exact more", "remove vul", "upgrade", "upgrade vul", "upgrade --latest"],
)
def test_a_command_ends_as_with_yarn_itself(world, line):
    world.publish("pinned@1.0.0")
    world.install({"pinned": "~1.0.0", "vul": "^1.0.0"})
    for spec in ("more@1.0.0", "more@1.2.0", "pinned@1.0.1", "pinned@1.1.0", "vul@1.1.0"):
        world.publish(spec)
    before = {name: (world.root / name).read_bytes() for name in ("package.json", "yarn.lock")}
    world.expect(0, "run", "--yes", "--bump-pins", "--", "yarn", *line.split())
    ours = {name: (world.root / name).read_text("utf-8") for name in before}
    world.write(before)
    world.yarn.install("--force")
    world.yarn(*line.split())
    assert ours == {name: (world.root / name).read_text("utf-8") for name in before}


def test_a_workspace_that_is_out_of_step_is_named_and_brought_in_step(world):
    world.publish("more@1.0.0")
    world.install({}, members={"web": {"vul": "^1.0.0"}})
    world.write({"web/package.json": {"name": "web", "version": "1.0.0", "dependencies": {"more": "^1.0.0"}}})
    assert "web/package.json:5: more@^1.0.0 is not locked" in world.fix(exits=2)["error"]
    world.expect(0, "run", "--yes", "--", "yarn", "install")
    world.assert_yarn_agrees()


@pytest.mark.parametrize("seed", range(100, 100 + int(os.environ.get("SAFEFIX_TEST_SEEDS", 2))))
def test_yarn_agrees_with_the_fix_of_a_generated_project(world, seed):
    if reason := why_no_workspaces():
        pytest.skip(reason)
    node_project(world.sandbox, world.registry, seed, world.yarn.install)
    majors = [word for name in NAMES for word in ("--allow-major", name)]
    for words in ([], ["--bump-pins", *majors]):
        report = world.sandbox.safefix("audit", "--yes", *words).json
        assert report["status"] not in ("error", "rolled-back", "refused"), report
        assert not [each for each in report["plan"]["remaining"] if each["reason"] == "failed-check"]
        world.yarn("check", "--verify-tree")
        world.assert_yarn_agrees()


def test_the_dependencies_of_a_linked_folder_are_fixed(world):
    if reason := why_no_workspaces():
        pytest.skip(reason)
    world.publish("stubbed@1.0.0")
    world.publish("parent@1.0.0", dependencies={"stubbed": "1"})
    world.write({"lib/package.json": {"name": "lib", "version": "1.0.0", "dependencies": {"vul": "^1.0.0"}}})
    world.write({"stub/package.json": {"name": "stubbed", "version": "1.0.0"}})
    world.install({"lib": "link:./lib", "parent": "1"}, resolutions={"stubbed": "link:./stub"})
    world.publish_fix()
    world.advise("stubbed", "*")
    world.fix()
    assert world.version_at("node_modules/vul") == "1.0.1"
    world.expect(0, "verify")
    world.assert_yarn_agrees()


def test_an_entry_that_yarn_would_ignore_is_not_called_clean(world):
    world.publish("vul@2.0.0")
    world.publish("parent@1.0.0", dependencies={"vul": "^1.0.0"})
    world.install({"parent": "1"}, resolutions={"vul": "2.0.0"})
    world.write({"package.json": {"name": "app", "dependencies": {"parent": "1"}}})
    result = world.sandbox.safefix("audit")
    assert result.code and "no entry that meets vul@^1.0.0" in result.stdout
    assert world.sandbox.safefix("run", "--yes", "--", "yarn", "install").json["status"] == "applied"
    assert world.version_at("node_modules/vul") == "1.0.0"
    world.assert_yarn_agrees()


def test_a_star_gives_way_to_another_section_and_admits_no_prerelease_workspace(world):
    world.publish("other@1.0.0")
    world.install({"other": "*"}, members={"web": {"vul": "*"}, "vul": {}}, devDependencies={"other": "^1.0.0"})
    world.write({"vul/package.json": {"name": "vul", "version": "1.1.0-beta"}})
    world.yarn.install("--force")
    world.publish_fix()
    world.publish_fix("other")
    assert {each["package"] for each in world.fix()["plan"]["fixed"]} == {"other", "vul"}
    world.assert_yarn_agrees()


@pytest.mark.parametrize("path", ["vul/other", "**/vul/other"])
def test_a_resolution_holds_for_a_dependency_that_the_fix_adds(world, path):
    world.publish("other@1.0.0")
    world.publish("other@2.0.0")
    world.install({"vul": "^1.0.0"}, resolutions={path: "2.0.0"})
    world.publish_fix(dependencies={"other": "^1.0.0"})
    world.fix()
    assert world.version_at("node_modules/other") == "2.0.0"
    world.assert_yarn_agrees()


def test_an_allowed_major_that_a_peer_holds_back_names_the_peer(world):
    world.publish("plugin@1.0.0", peerDependencies={"vul": "^1.0.0"})
    world.install({"plugin": "1.0.0", "vul": "^1.0.0"})
    world.publish("vul@2.0.0")
    world.advise("vul", "<2")
    assert reasons(world.fix("--allow-major", "vul", exits=1)) == {"vul": "peer-conflict"}
