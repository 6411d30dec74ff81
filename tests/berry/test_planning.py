"""What a fix does to the lockfile and the manifests of Yarn 3 and 4."""

import os
import re
from datetime import UTC, datetime, timedelta

import pytest

from scenarios import berry
from tests.node.world import marking, patch_of, reasons
from tests.recorded.generated import node_project


def test_only_the_moved_entry_changes_and_the_lockfile_keeps_its_version(world):
    world.publish("other@1.0.0")
    world.install({"other": "^1.0.0", "vul": "^1.0.0"})
    before = world.lockfile
    world.publish_fix()
    world.publish("other@1.0.1")
    world.fix()
    changed = set(before.splitlines()) ^ set(world.lockfile.splitlines())
    assert {line.split()[0] for line in changed} == {b"version:", b"resolution:", b"checksum:"}
    assert (world.loaded("vul"), world.loaded("other")) == ("vul@1.0.1", "other@1.0.0")
    world.assert_yarn_agrees()


def test_an_entry_splits_an_alias_follows_and_dependencies_come_and_go(world):
    world.publish("old@1.0.0")
    world.publish("vul@1.0.0", dependencies={"old": "1"})
    world.publish("parent@1.0.0", dependencies={"vul": "~1.0.0"})
    world.install({"parent": "1.0.0", "vul": "^1.0.0", "alias": "npm:vul@^1.0.0"})
    world.publish("@scope/new@2.0.0")
    world.publish("native@1.0.0", os=["aix"])
    world.publish_fix(dependencies={"@scope/new": ">=1 <3"}, optionalDependencies={"native": "1"})
    world.advise("vul", "1.0.1", "low")
    assert reasons(world.fix(exits=1)) == {"vul": "held-by-parent"}
    assert [world.version_at(f"node_modules/{name}") for name in ("vul", "alias", "old")] == ["1.1.0", "1.1.0", None]
    assert "native-1.0.0.tgz" not in world.archives()
    world.assert_yarn_agrees()


@pytest.mark.parametrize("path", ["vul", "parent/vul", "vul@^1.0.0"])
def test_a_resolution_holds_until_pins_may_be_raised(world, path):
    world.publish("parent@1.0.0", dependencies={"vul": "^1.0.0"})
    world.install({"parent": "^1.0.0"}, resolutions={path: "1.0.0"})
    world.publish_fix()
    assert reasons(world.fix(exits=1)) == {"vul": "overridden"}
    world.fix("--bump-pins")
    assert world.sandbox.read_json("package.json")["resolutions"] == {path: "1.0.1"}
    world.assert_yarn_agrees()


def test_a_patched_package_stays_and_what_it_needs_moves(world):
    world.publish("patched@1.0.0", dependencies={"vul": "^1.0.0"})
    world.write({"patches/p.patch": patch_of("patched@1.0.0")})
    world.install({"patched": "patch:patched@npm%3A1.0.0#./patches/p.patch"})
    world.publish_fix()
    world.publish_fix("patched")
    assert reasons(world.fix("--bump-pins", exits=1)) == {"patched": "patched"}
    assert (world.loaded("patched"), world.version_at("node_modules/vul")) == ("mended", "1.0.1")
    world.assert_yarn_agrees()


def test_a_package_that_yarn_patches_itself_moves_with_its_patch(world):
    world.publish("resolve@1.0.0")
    world.install({"resolve": "^1.0.0"})
    world.publish_fix("resolve")
    world.fix()
    assert re.findall(rb'resolution: "resolve@(npm|patch):\S*?1\.0\.(\d)', world.lockfile) == [
        (b"npm", b"1"),
        (b"patch", b"1"),
    ]
    world.assert_yarn_agrees()


def test_what_yarn_adds_by_itself_stays_locked_with_its_checksum(world):
    """A package whose script names node-gyp gets a dependency on that."""
    world.publish("node-gyp@1.0.0", dependencies={"vul": "^1.0.0"})
    world.publish("native@1.0.0", scripts={"install": "node-gyp rebuild"})
    world.install({"native": "^1.0.0"})
    world.publish("node-gyp@2.0.0")
    world.publish_fix("native", scripts={"install": "node-gyp rebuild"})
    world.publish_fix()
    world.fix("--ignore-scripts")
    assert [world.version_at(f"node_modules/{name}") for name in ("native", "node-gyp", "vul")] == [
        "1.0.1",
        "1.0.0",
        "1.0.1",
    ]
    world.assert_yarn_agrees()


def test_the_age_gate_holds_but_for_what_is_approved(world):
    if not world.yarn("config", "get", "npmMinimalAgeGate", check=False).stdout.strip().isdigit():
        pytest.skip("this Yarn has no age gate")
    world.yarn.configure(more="npmMinimalAgeGate: 3d\n")
    world.install({"vul": "^1.0.0"})
    world.publish_fix(published=datetime.now(UTC) - timedelta(days=2))
    assert reasons(world.fix(exits=1)) == {"vul": "too-young"}
    world.install({"vul": "1.0.0"})
    assert reasons(world.fix("--bump-pins", exits=1)) == {"vul": "too-young"}
    world.yarn.configure(more="npmMinimalAgeGate: 3d\nnpmPreapprovedPackages: [vul]\n")
    world.fix("--bump-pins")


def test_planning_runs_nothing_of_the_project(world):
    mark = world.sandbox.home / "ran"
    world.install({"vul": "^1.0.0"}, scripts={"postinstall": "node code.cjs"})
    world.write(dict.fromkeys(("code.cjs", "yarn.config.cjs", ".pnp.cjs", "../above.cjs"), marking(mark)))
    constraints = "enableConstraintsChecks: true\n" * (berry.version() > "4")
    world.yarn.configure(more=f"yarnPath: code.cjs\nplugins: [./code.cjs]\n{constraints}")
    world.write({"../.yarnrc.yml": "plugins: [./above.cjs]\n"})
    world.publish_fix()
    assert len(world.expect(1, "audit", "--dry-run")["plan"]["fixed"]) == 1
    for words in (("doctor",), ("verify",), ("why", "vul"), ("run", "--dry-run", "--", "yarn", "up", "-R", "vul")):
        world.sandbox.safefix(*words)
    assert not mark.exists()


def test_another_yarn_than_the_named_one_never_installs(world):
    world.install({"vul": "^1.0.0"})
    named = f"{berry.version()[0]}.0.99"
    world.write({"package.json": world.sandbox.read_json("package.json") | {"packageManager": f"yarn@{named}"}})
    world.publish_fix()
    before, result = world.sandbox.fingerprint(), world.sandbox.safefix("audit", "--yes")
    assert (result.refusals, world.sandbox.fingerprint()) == (["wrong-engine"], before), str(result)
    assert named in result.json["refusals"][0]["message"]
    assert "corepack" in str(result.json["refusals"]).lower()


def test_a_drifted_manifest_is_an_error(world):
    world.install({"vul": "^1.0.0"})
    world.publish_fix()
    world.describe({"vul": "^1.1.0"})
    assert "yarn.lock" in world.expect(2, "audit", "--yes")["error"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("SAFEFIX_TEST_SEEDS", 2))))
def test_yarn_agrees_with_the_fix_of_a_generated_project(world, seed):
    node_project(world.sandbox, world.registry, seed, world.yarn.install)
    assert world.sandbox.safefix("audit", "--yes", "--bump-pins", "--allow-major", "*").json["status"] == "applied"
    assert world.expect(0, "verify")["damage"] == []
    world.assert_yarn_agrees()
