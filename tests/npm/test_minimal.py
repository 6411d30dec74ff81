"""The minimal planner's choices, each confirmed by the real npm."""

import os
import shutil

import pytest


def test_the_newest_safe_patch_that_is_neither_deprecated_nor_for_another_node(world):
    world.vulnerable("--package-lock-only")
    world.publish("vul@1.0.5", deprecated="broken")
    world.publish("vul@1.0.4", engines={"node": ">=999"})
    for version in ("1.0.2", "1.0.3", "1.1.0"):
        world.publish(f"vul@{version}")
    # Only asking about the candidate reveals this one.
    world.advise("vul", "1.0.3")
    world.fix()
    assert world.locked() == {"vul": "1.0.2"}


def test_a_plan_made_without_npm_is_byte_for_byte_what_npm_would_write(world):
    fields = {"bin": "./index.js", "license": "MIT", "funding": "https://give.invalid", "engines": {"node": ">=1"}}
    needs = {"z": "^1.0.0", "a_b": "^1.0.0", "a-b": "^1.0.0"}
    for name in needs:
        world.publish(f"{name}@1.0.0")
    world.publish("vul@1.0.0", dependencies=needs)
    world.lock({}, devDependencies={"vul": "^1.0.0"})
    world.release_fix(dependencies=needs, scripts={"install": "exit"}, **fields)
    world.fix()
    planned = (world.root / "package-lock.json").read_bytes()
    (world.root / "package-lock.json").unlink()
    world.sandbox.install("--package-lock-only", "--prefer-online")
    assert (world.root / "package-lock.json").read_bytes() == planned


def test_engines_are_a_preference_unless_strict(world):
    world.publish("vul@1.0.0")
    world.lock({"vul": "^1.0.0"})
    world.release_fix(engines={"node": ">=999"})
    world.write({".npmrc": "engine-strict=true"})
    assert world.left()["reason"] == "engine"
    world.write({".npmrc": "before=2019-01-01"})
    assert world.left()["reason"] == "too-young"
    world.write({".npmrc": ""})
    world.fix()


def test_a_version_already_in_the_tree_is_reused(world):
    world.publish("vul@1.0.0")
    world.publish("parent@1.0.0", dependencies={"vul": "^1.0.0"})
    world.lock({"parent": "^1.0.0"})
    world.release_fix()
    world.publish("vul@1.5.0")
    world.sandbox.install("--package-lock-only", "--save-exact", "alias@npm:vul@1.5.0")
    world.fix()
    assert world.locked() == {"alias": "1.5.0", "parent": "1.0.0", "vul": "1.5.0"}


def test_it_climbs_as_many_ancestors_as_it_takes_and_no_higher_version(world):
    def release(version):
        for name, child in (("vul", None), ("c", "vul"), ("b", "c"), ("a", "b")):
            world.publish(f"{name}@{version}", dependencies={child: version} if child else {})

    release("1.0.0")
    world.publish("bystander@1.0.0")
    world.lock({"a": "^1.0.0", "bystander": "^1.0.0"})
    for minor in range(1, 14):
        release(f"1.{minor}.0")
    world.publish("bystander@1.9.0")
    world.advise("vul", "<1.5.0")
    world.registry.requests.clear()
    world.fix()
    assert world.locked() == {**dict.fromkeys(("a", "b", "c", "vul"), "1.5.0"), "bystander": "1.0.0"}
    assert not any("bystander" in request.path for request in world.registry.requests)
    world.assert_npm_agrees()


def test_an_advisory_is_brought_in_only_for_a_better_trade(world):
    for name in ("good", "bad"):
        world.publish(f"{name}@1.0.0")
    world.lock({"good": "^1.0.0", "bad": "^1.0.0"})
    for name, old, new in (("good", "critical", "low"), ("bad", "low", "critical")):
        world.publish(f"under-{name}@1.0.0")
        world.advise(f"under-{name}", "*", new)
        world.release_fix(name, severity=old, dependencies={f"under-{name}": "^1.0.0"})
    plan = world.fix(exits=1)["plan"]
    assert world.locked() == {"bad": "1.0.0", "good": "1.0.1", "under-good": "1.0.0"}
    assert [finding["package"] for finding in plan["introduced"]] == ["under-good"]
    left = next(each for each in plan["remaining"] if each["package"] == "bad")
    assert (left["reason"], "in under-bad" in left["advice"]) == ("brings-advisory", True)


def test_a_critical_advisory_is_cleared_at_the_price_of_two_milder_ones(world):
    world.publish("vul@1.0.0")
    world.publish("tool@1.0.0")
    world.lock({"vul": "^1.0.0"})
    world.advise("tool", "*", "moderate")
    world.advise("tool", "*", "high")
    world.release_fix(severity="critical", dependencies={"tool": "^1.0.0"})
    assert len(world.fix(exits=1)["plan"]["introduced"]) == 2
    assert world.locked()["vul"] == "1.0.1"


def test_no_copy_is_added_while_another_parent_keeps_the_vulnerable_one(world):
    world.publish("vul@1.0.0")
    world.publish("holder@1.0.0", dependencies={"vul": "1.0.0"})
    world.lock({"vul": "^1.0.0", "holder": "^1.0.0"})
    world.release_fix()
    world.publish("holder@2.0.0", dependencies={"vul": "^1.0.1"})
    left = world.left()
    assert world.locked() == {"holder": "1.0.0", "vul": "1.0.0"}
    assert left["reason"] == "needs-major"
    assert "--allow-major holder" in left["advice"]
    assert world.expect(0, "audit", "--fail-on", "fixable")["status"] == "planned"

    explanation = world.expect(1, "why", left["id"])
    assert explanation["copies"][0]["dependency_paths"] == [["app", "vul"], ["app", "holder", "vul"]]
    assert "--allow-major holder" in " ".join(world.safefix("why", "vul", "--format", "text").stdout.split())
    assert world.expect(0, "why", "holder")["findings"] == []
    assert "stranger" in world.expect(2, "why", "stranger")["error"]


def test_a_version_1_lockfile_gains_no_peer_that_it_cannot_account_for(world):
    world.vulnerable("--package-lock-only", "--lockfile-version=1")
    world.publish("host@1.0.0")
    world.publish("vul@1.0.2")
    world.publish("vul@1.0.3", peerDependencies={"host": "*"})
    assert [(change["name"], change["to"]) for change in world.fix()["plan"]["changes"]] == [("vul", "1.0.2")]


def test_a_tree_is_not_brought_in_line_with_its_lockfile_for_nothing(world):
    world.publish("other@1.0.0")
    world.publish("vul@1.0.0")
    world.install({"vul": "1.0.0", "other": "1.0.0"})
    world.advise("vul", "*")
    shutil.rmtree(world.root / "node_modules/other")
    assert world.fix(exits=1)["plan"]["changes"] == []


def test_uninstalled_workspaces_are_fixed_in_the_lockfile_only_on_request(world):
    world.monorepo("-w", "web")
    world.release_fix("heavy")
    assert [finding["package"] for finding in world.fix()["out_of_scope"]] == ["heavy"]
    assert world.locked()["heavy"] == "1.0.0"
    world.fix("--include-uninstalled")
    assert (world.locked()["heavy"], world.version_at("node_modules/heavy")) == ("1.0.1", None)


def test_a_fix_that_does_not_fit_names_the_part_that_does(world):
    sizes = {"huge": (400_000, "critical"), "severe": (60_000, "high"), "mild": (60_000, "low")}
    for name in sizes:
        world.publish(f"{name}@1.0.0")
    world.install(dict.fromkeys(sizes, "^1.0.0"))
    for name, (size, severity) in sizes.items():
        world.release_fix(name, severity=severity, files={"blob": size})
    instead = world.refused("audit", "--yes", "--max-download", "100kB")["download-limit"]["instead"]
    assert instead == "safefix audit --yes --max-download 100kB --only severe"
    remaining = world.expect(1, *instead.split()[1:])["plan"]["remaining"]
    assert {each["package"]: each["reason"] for each in remaining} == {"huge": "not-selected", "mild": "not-selected"}


def test_a_saved_plan_is_gated_again_and_goes_stale(world, tmp_path):
    world.vulnerable()
    plan, manifest = str(tmp_path / "plan.json"), (world.root / "package.json").read_bytes()
    world.expect(1, "audit", "--yes", "--save-plan", plan)
    world.publish("vul@1.0.2")
    assert "low-disk" in world.refused("apply", plan, "--min-free", "100%")
    world.write({"package.json": manifest + b"\n"})
    assert "stale-plan" in world.refused("apply", plan)
    world.write({"package.json": manifest})
    assert world.expect(0, "apply", plan)["status"] == "applied"
    assert world.version_at("node_modules/vul") == "1.0.1"
    assert "stale-plan" in world.refused("apply", plan)


def test_auto_keeps_to_the_documented_flags_and_does_not_plan_a_command_that_could_do_no_better(world):
    world.monorepo()
    world.release_fix("heavy", scripts={"postinstall": "exit 7"})
    world.edit_json("package.json", lambda m: m.update(scripts={"fix": "npm audit fix -w web --ignore-scripts"}))
    world.registry.requests.clear()
    report = world.expect(1, "audit")
    assert not any(request.headers["user-agent"].startswith("npm/") for request in world.registry.requests)
    assert (report["plan"]["strategy"], report["plan"]["remaining"]) == ("minimal", [])
    documented = report["alternatives"][0]
    assert ("--workspace web" in documented["command"], documented["outcome"][:15]) == (True, "was not planned")
    world.fix()


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for npm is a shell script")
def test_when_npm_crashes_on_one_change_the_others_go_through(world, tmp_path):
    names = ("a", "b", "cursed", "d")
    for name in names:
        world.publish(f"{name}@1.0.0")
    world.lock(dict.fromkeys(names, "^1.0.0"))
    for name in names:
        world.publish(f"under-{name}@1.0.0")
        world.release_fix(name, dependencies={f"under-{name}": "latest"})
    # A tag leaves the last word to npm. Real crashes need trees of a thousand packages.
    npm = tmp_path / "bin" / "npm"
    npm.parent.mkdir()
    crash = "echo \"npm error Cannot read properties of null (reading 'edgesOut')\" >&2; exit 1"
    npm.write_text(
        f'#!/bin/sh\nif grep -qs cursed-1.0.1 package-lock.json; then {crash}; fi\nexec {shutil.which("npm")} "$@"\n'
    )
    npm.chmod(0o755)
    report = world.fix(exits=1, env={"PATH": f"{npm.parent}{os.pathsep}{os.environ['PATH']}"})
    (left,) = report["plan"]["remaining"]
    assert (left["package"], left["reason"]) == ("cursed", "manager-failed")
    assert "crashed" in left["advice"]
    assert [world.locked()[name] for name in names] == ["1.0.1", "1.0.1", "1.0.0", "1.0.1"]
