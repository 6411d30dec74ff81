"""Lockfiles that safefix writes without npm, and the reasons that only its own search can give."""

import json
import os
from datetime import UTC, datetime, timedelta

import pytest

from tests.oracles.against_npm import faults_of


@pytest.fixture
def without_node(world, tmp_path):
    """An environment in which npm and Node are where they were, and fail the run if they are started."""
    if os.name == "nt":
        pytest.skip("npm is not started by a script here")
    stand_in = tmp_path / "bin" / "node"
    stand_in.parent.mkdir()
    stand_in.write_text(f"#!/bin/sh\ntouch {tmp_path}/started\nexit 9\n")
    stand_in.chmod(0o755)
    yield {"PATH": f"{stand_in.parent}{os.pathsep}{world.sandbox.env['PATH']}"}
    assert not (tmp_path / "started").exists()


@pytest.mark.parametrize("version", [2, 3])
def test_new_nested_and_dropped_packages_need_neither_npm_nor_node(world, without_node, version):
    for release in ("shared@1.0.0", "shared@2.0.0", "old@1.0.0", "host@1.0.0"):
        world.publish(release)
    world.publish("native@1.0.0", os=["aix"])
    world.publish("vul@1.0.0", dependencies={"old": "^1.0.0"})
    world.lock({"shared": "^1.0.0"}, f"--lockfile-version={version}", devDependencies={"vul": "1.0.0"})
    needs = {"shared": "^2.0.0", "alias": "npm:old@^1.0.0"}
    world.release_fix(dependencies=needs, peerDependencies={"host": "*"}, optionalDependencies={"native": "1.0.0"})
    world.fix("--bump-pins", env=without_node)
    assert world.locked().keys() == {"alias", "host", "native", "shared", "vul", "vul/shared"}
    assert faults_of(world.sandbox) == []


def test_only_a_package_that_has_changed_of_late_costs_its_full_metadata(world):
    for name in ("quiet", "busy"):
        world.publish(f"{name}@1.0.0")
    world.lock({"quiet": "^1.0.0", "busy": "^1.0.0"})
    for name in ("quiet", "busy"):
        world.release_fix(name)
    world.publish("quiet@1.0.2")
    world.publish("busy@1.0.2", published=datetime.now(UTC) - timedelta(days=1))
    world.registry.requests.clear()

    def planned(*words):
        return {change["name"]: change["to"] for change in world.expect(1, "audit", *words)["plan"]["changes"]}

    assert planned() == {"quiet": "1.0.2", "busy": "1.0.1"}
    full = {each.path for each in world.registry.requests if each.headers.get("accept") == "application/json"}
    assert full & {"/quiet", "/busy"} == {"/busy"}
    assert planned("--cooldown", "0")["busy"] == "1.0.2"
    assert "number of days" in world.expect(2, "audit", "--cooldown", "soon")["error"]


def test_a_family_with_exact_pins_moves_under_bump_pins(world):
    def release(version):
        world.publish(f"core@{version}")
        world.publish(f"common@{version}", peerDependencies={"core": version})

    release("1.0.0")
    world.lock({"core": "1.0.0", "common": "^1.0.0"})
    release("1.0.1")
    world.advise("common", "<1.0.1")
    left = world.left()
    assert (left["reason"], "core is held to 1.0.0. Try --bump-pins." in left["advice"]) == ("peer-conflict", True)
    world.fix("--bump-pins")
    assert world.locked() == {"common": "1.0.1", "core": "1.0.1"}
    assert faults_of(world.sandbox) == []


def test_an_override_that_is_not_locked_yet_is_applied(world):
    world.publish("vul@1.0.0")
    world.publish("parent@1.0.0", dependencies={"vul": "~1.0.0"})
    world.lock({"parent": "^1.0.0"})
    world.release_fix(version="1.5.0")
    world.edit_json("package.json", lambda manifest: manifest.update(overrides={"vul": "1.5.0"}))
    world.fix()
    assert world.locked() == {"parent": "1.0.0", "vul": "1.5.0"}
    assert faults_of(world.sandbox) == []


def test_a_dependency_on_an_address_is_not_sent_to_bump_pins(world):
    world.sandbox.user_npmrc.write_text("allow-remote=all")
    world.lock({"vul": world.registry.url + world.publish("vul@1.0.0").path.lstrip("/")})
    world.release_fix()
    left = world.left("--bump-pins")
    assert (left["reason"], "address" in left["advice"], "--" in left["advice"]) == ("pinned", True, False)


def test_planning_downloads_few_archives_of_a_package_that_bundles(world):
    bundling = {"dependencies": {"vul": "^1.0.0"}, "bundleDependencies": ["vul"]}
    world.sandbox.user_npmrc.write_text("allow-remote=all")
    world.publish("vul@1.0.0")
    world.publish("top@1.0.0", dependencies={"bundler": "^1.0.0"})
    for minor in range(6):
        world.publish(f"bundler@1.{minor}.0", **bundling)
    world.lock({"top": "^1.0.0"})
    for minor in range(6, 14):
        world.publish(f"bundler@1.{minor}.0", **bundling)
    world.release_fix()
    world.registry.requests.clear()

    def downloaded():
        return {each.path for each in world.registry.requests if each.path.endswith(".tgz")}

    assert world.left()["reason"] == "bundled" and len(downloaded()) <= 2
    world.publish("bundler@1.14.0", **bundling)
    world.fix()
    assert world.locked()["bundler/vul"] == "1.0.1" and len(downloaded()) <= 3


def test_a_bundled_copy_does_not_keep_the_others_from_moving(world):
    world.sandbox.user_npmrc.write_text("allow-remote=all")
    world.publish("vul@1.0.0")
    world.publish("bundler@1.0.0", dependencies={"vul": "^1.0.0"}, bundleDependencies=["vul"])
    world.lock({"vul": "^1.0.0", "bundler": "^1.0.0"})
    world.release_fix()
    assert world.left()["reason"] == "bundled"
    assert world.locked() == {"bundler": "1.0.0", "bundler/vul": "1.0.0", "vul": "1.0.1"}


def test_what_a_shrinkwrap_locks_moves_only_with_its_package(world):
    if world.npm_major() >= 12:
        pytest.skip("npm 12 reads no shrinkwrap")

    def release_tool(version, locked):
        vul = world.registry.packages["vul"][locked]
        entry = {"version": locked, "resolved": world.registry.url + vul.path.lstrip("/"), "integrity": vul.integrity}
        needs = {"dependencies": {"vul": "^1.0.0"}}
        shrinkwrap = {"lockfileVersion": 3, "packages": {"": needs, "node_modules/vul": entry}}
        files = {"npm-shrinkwrap.json": json.dumps(shrinkwrap)}
        world.publish(f"tool@{version}", files=files, _hasShrinkwrap=True, **needs)

    world.publish("vul@1.0.0")
    release_tool("1.0.0", "1.0.0")
    world.lock({"tool": "^1.0.0"})
    world.release_fix()
    release_tool("1.1.0", "1.0.0")
    assert "locked by the shrinkwrap of tool@1.0.0" in world.left()["advice"]
    release_tool("1.2.0", "1.0.1")
    world.fix()
    assert world.locked() == {"tool": "1.2.0", "tool/vul": "1.0.1"}


def test_a_downgrade_is_shown_among_many_changes(world):
    bystanders = [f"part{number}" for number in range(16)]
    for name in bystanders:
        world.publish(f"{name}@1.0.0")
    world.publish("tool@1.4.0")
    world.publish("tool@2.0.0")
    world.publish("vul@1.0.0", dependencies={"tool": "^1.0.0 || ^2.0.0"})
    world.lock({"vul": "^1.0.0"})
    world.release_fix(dependencies={"tool": "^1.0.0", **dict.fromkeys(bystanders, "^1.0.0")})
    text = " ".join(world.safefix("audit", "--format", "text").stdout.split())
    assert "tool 2.0.0 → 1.4.0 (downgrade)" in text
    assert "part3" not in text


@pytest.mark.parametrize("host", [{"host": "^2.0.0"}, {}], ids=["out of range", "missing"])
def test_a_version_1_lockfile_with_an_unmet_peer_is_fixed(world, host):
    world.publish("plugin@1.0.0", peerDependencies={"host": "^1.0.0"})
    for release in ("host@1.0.0", "host@2.0.0", "vul@1.0.0"):
        world.publish(release)
    world.install({"plugin": "^1.0.0", "vul": "^1.0.0", **host}, "--lockfile-version=1", "--legacy-peer-deps")
    world.release_fix()
    report = world.fix()
    assert [(change["name"], change["to"]) for change in report["plan"]["changes"]] == [("vul", "1.0.1")]
    assert (report["plan"]["strategy"], report["warnings"]) == ("minimal", [])
    assert world.version_at("node_modules/vul") == "1.0.1"
    assert (world.root / "node_modules/host").exists() == bool(host)
    world.sandbox.npm("ci", "--dry-run", "--no-audit")
