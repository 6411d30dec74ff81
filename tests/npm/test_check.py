"""No plan is trusted, and one package that cannot move or cannot be had never stops the rest."""

import gzip
import json
import os
import shutil
import sys

import pytest

from safefix.commands.records.fields import pack
from scenarios.server import Reply

# safefix does not judge a dependency on a tag, so it has npm confirm the plan.
LEFT_TO_NPM = "latest"


def reasons(report):
    return {each["package"]: each["reason"] for each in report["plan"]["remaining"]}


def two_vulnerable(world, *flags):
    for name in ("vul", "other"):
        world.publish(f"{name}@1.0.0")
    world.install({"vul": "^1.0.0", "other": "^1.0.0"}, *flags)
    for name in ("vul", "other"):
        world.release_fix(name)


def npm_that_loses_needed(world, tmp_path):
    """Drops `needed` from each lockfile that has `fresh`."""
    (stand_in := tmp_path / "bin/npm").parent.mkdir()
    stand_in.write_text(f"""#!{sys.executable}
import json, subprocess, sys
code = subprocess.call([{shutil.which("npm")!r}, *sys.argv[1:]])
if "--package-lock-only" in sys.argv:
    lock = json.load(open("package-lock.json"))
    if "node_modules/fresh" in lock["packages"]:
        lock["packages"].pop("node_modules/needed")
        json.dump(lock, open("package-lock.json", "w"))
sys.exit(code)
""")
    stand_in.chmod(0o755)
    return {"PATH": f"{stand_in.parent}{os.pathsep}{world.sandbox.env['PATH']}"}


def test_a_copy_that_npm_takes_for_a_duplicate_of_an_optional_peer_is_not_lost(world):
    if world.npm_major() < 11:
        pytest.skip("needs npm 11, in which overrides reach workspaces")
    world.publish("vul@1.0.0")
    world.publish("vul@1.0.1")
    world.publish("left@1.0.0")
    world.publish("host@1.0.0", peerDependencies={"vul": "^1.0.1"}, peerDependenciesMeta={"vul": {"optional": True}})
    world.advise("vul", "<1.0.1")
    needs = {"vul": "^1.0.0", "left": "^1.0.1"}
    world.write({"server/package.json": {"name": "server", "dependencies": needs}})
    root = {"dependencies": {"host": "^1.0.0"}, "workspaces": ["server"]}
    host = {
        key: world.registry.packages["host"]["1.0.0"].manifest[key]
        for key in ("peerDependencies", "peerDependenciesMeta")
    }
    packages = {
        "": root,
        "server": {"dependencies": needs},
        "node_modules/server": {"link": True, "resolved": "server"},
        "node_modules/host": {"version": "1.0.0", **host},
        "node_modules/left": {"version": "1.0.0"},
        "node_modules/vul": {"version": "1.0.1", "optional": True, "peer": True},
        "server/node_modules/vul": {"version": "1.0.0"},
    }
    # The override gives npm an edge to look at again, and with it the occasion to dedupe.
    world.write({"package.json": root | {"overrides": {"left": "1.0.0"}}})
    world.write({"package-lock.json": {"lockfileVersion": 3, "packages": packages}})
    world.fix()
    assert "1.0.1" in [version for path, version in world.locked().items() if path.endswith("vul")]
    world.sandbox.npm("ci", "--no-audit")
    assert world.sandbox.run("node", "-p", "require('vul')", cwd="server").stdout.strip() == "vul@1.0.1"


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for npm is a script")
@pytest.mark.parametrize("strategy", ["minimal", "native"])
def test_a_move_with_which_the_manager_loses_a_dependency_is_left_out(world, tmp_path, strategy):
    world.publish("needed@1.0.0")
    world.publish("fresh@1.0.0")
    for name in ("vul", "other"):
        world.publish(f"{name}@1.0.0", dependencies={"needed": "^1.0.0"})
    world.lock({"other": "^1.0.0", "vul": "^1.0.0"})
    world.release_fix("other", dependencies={"needed": "^1.0.0"})
    world.release_fix(dependencies={"needed": "^1.0.0", "fresh": LEFT_TO_NPM})
    report = world.fix("--strategy", strategy, exits=1, env=npm_that_loses_needed(world, tmp_path))
    assert world.locked() == {"needed": "1.0.0", "other": "1.0.1", "vul": "1.0.0"}
    assert reasons(report) == {"vul": "failed-check"}
    assert "would lose its dependency needed" in report["plan"]["remaining"][0]["advice"]


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for npm is a script")
@pytest.mark.slow
def test_a_loss_that_comes_with_any_move_is_blamed_on_none(world, tmp_path):
    names = [f"vul{number}" for number in range(4)]
    for name in ("needed", "fresh", *names):
        world.publish(f"{name}@1.0.0")
    world.lock(dict.fromkeys(["needed", *names], "^1.0.0"))
    for name in names:
        world.release_fix(name, dependencies={"fresh": LEFT_TO_NPM})
    report = world.fix("--strategy", "minimal", exits=4, env=npm_that_loses_needed(world, tmp_path))
    assert "whichever package moves, app would lose its dependency needed" in report["error"]


def test_a_dependency_that_npm_6_never_locked_is_not_lost(world):
    """It left out what an optional package of another platform needs, and npm does not mend that below a link."""
    for release in ("bindings@1.0.0", "fresh@1.0.0", "vul@1.0.0"):
        world.publish(release)
    world.publish("watcher@1.0.0", os=["aix"], dependencies={"bindings": "^1.0.0"})
    world.publish("tool@1.0.0", optionalDependencies={"watcher": "^1.0.0"})
    world.write({"client/package.json": {"name": "client", "dependencies": {"tool": "^1.0.0"}}})
    world.write({"package.json": {"name": "app", "dependencies": {"client": "file:client", "vul": "^1.0.0"}}})
    locked = {
        "client": {"version": "file:client", "requires": {"tool": "^1.0.0"}},
        "tool": {"version": "1.0.0", "requires": {"watcher": "^1.0.0"}},
        "vul": {"version": "1.0.0"},
        "watcher": {"version": "1.0.0", "optional": True},
    }
    world.write({"package-lock.json": {"lockfileVersion": 1, "requires": True, "dependencies": locked}})
    world.release_fix(dependencies={"fresh": "^1.0.0"})
    report = world.fix()
    assert (report["plan"]["strategy"], report["notes"]) == ("minimal", [])


def test_undo_puts_back_an_optional_package_of_a_version_1_lockfile(world):
    world.publish("extra@1.0.0")
    world.publish("vul@1.0.0", optionalDependencies={"extra": "^1.0.0"})
    world.install({"vul": "^1.0.0"}, "--lockfile-version=1")
    world.release_fix()
    world.fix()
    assert world.version_at("node_modules/extra") is None
    world.expect(0, "undo")
    assert world.version_at("node_modules/extra") == "1.0.0"


NESTED = "node_modules/tool/node_modules/compiler"


def with_nested_optional_peer(world, *flags):
    """As npm 10 leaves it: `plugin` can only use `compiler` 1, and has its own copy since the top one is 2."""
    world.publish("plugin@1.0.0", peerDependencies={"compiler": "^1.0.0", "host": "^1.0.0"})
    world.publish("tool@1.0.0", dependencies={"plugin": "^1.0.0"}, optionalDependencies={"extra": "^1.0.0"})
    world.publish("compiler@1.0.0", dependencies={"helper": "^1.0.0"})
    for release in ("compiler@2.0.0", "helper@1.0.0", "fresh@1.0.0", "vul@1.0.0", "host@1.0.0", "extra@1.0.0"):
        world.publish(release)
    world.install({"compiler": "^2.0.0", "tool": "^1.0.0", "vul": "^1.0.0"}, *flags)

    def make_optional(lock):
        packages = lock["packages"]
        packages["node_modules/tool/node_modules/plugin"]["peerDependenciesMeta"] = {"compiler": {"optional": True}}
        for path in (NESTED, "node_modules/helper"):
            packages[path]["optional"] = True

    world.edit_json("package-lock.json", make_optional)
    world.release_fix(dependencies={"fresh": "^1.0.0"})


@pytest.mark.parametrize(("strategy", "version"), [("minimal", 3), ("native", 3), ("minimal", 2)])
def test_a_nested_optional_peer_stays_locked_and_installed(world, strategy, version):
    with_nested_optional_peer(world, f"--lockfile-version={version}")
    before = world.locked()
    world.fix("--strategy", strategy)
    assert world.locked() == before | {"vul": "1.0.1", "fresh": "1.0.0"}
    assert [world.version_at(path) for path in (NESTED, "node_modules/helper")] == ["1.0.0", "1.0.0"]
    world.sandbox.npm("ci", "--no-audit")


def test_a_nested_optional_peer_that_npm_left_out_is_not_installed(world):
    with_nested_optional_peer(world)
    for path in (NESTED, "node_modules/helper"):
        shutil.rmtree(world.root / path)
    assert {change["name"] for change in world.fix()["plan"]["changes"]} == {"vul", "fresh"}
    assert world.locked()["tool/compiler"] == "1.0.0" and not (world.root / NESTED).exists()


@pytest.mark.parametrize("version", [2, 3])
def test_a_nested_optional_peer_is_fixed(world, version):
    with_nested_optional_peer(world, f"--lockfile-version={version}")
    world.release_fix("compiler", dependencies={"helper": "^1.0.0"})
    before = world.locked()
    world.fix()
    assert world.locked() == before | {"vul": "1.0.1", "fresh": "1.0.0", "tool/compiler": "1.0.1"}
    assert world.version_at(NESTED) == "1.0.1"
    if version == 2:
        legacy = world.sandbox.read_json("package-lock.json")["dependencies"]["tool"]["dependencies"]["compiler"]
        assert (legacy["version"], legacy["requires"]) == ("1.0.1", {"helper": "^1.0.0"})
    world.expect(0, "undo", "--yes")
    assert (world.locked(), world.version_at(NESTED)) == (before, "1.0.0")


def test_a_saved_plan_that_loses_a_dependency_is_refused(world):
    world.publish("needed@1.0.0")
    world.publish("vul@1.0.0", dependencies={"needed": "^1.0.0"})
    world.lock({"vul": "^1.0.0"})
    world.release_fix(dependencies={"needed": "^1.0.0"})
    world.expect(1, "audit", "--save-plan", "plan.json")
    lockfile = world.sandbox.read_json("package-lock.json")
    del lockfile["packages"]["node_modules/needed"]
    files = {"package-lock.json": pack(json.dumps(lockfile).encode())}
    world.edit_json("plan.json", lambda plan: plan["parts"][0].update(files=files))
    assert "breaks-dependency" in world.refused("apply", "plan.json")


@pytest.mark.parametrize("flags", [(), ("--package-lock-only",)])
def test_a_withheld_archive_gives_way_to_the_next_safe_version(world, flags):
    two_vulnerable(world, *flags)
    world.publish("vul@1.0.2")
    world.registry.fault = lambda request: Reply(403) if request.path.endswith("vul-1.0.1.tgz") else None
    world.fix()
    assert world.locked() == {"vul": "1.0.2", "other": "1.0.1"}


@pytest.mark.parametrize(
    ("prefix", "reply"),
    [
        ("/vul/-/", Reply(403)),
        ("/vul", Reply(451)),
        ("/vul", Reply(404)),
        ("/vul", Reply.json({"name": "vul", "versions": {}})),
    ],
)
def test_one_unavailable_package_is_left_with_the_reason(world, prefix, reply):
    two_vulnerable(world)
    world.write({"README.md": "To fix advisories, run `npm audit fix`.\n"} if reply.status == 403 else {})
    world.registry.fault = lambda request: reply if request.path.startswith(prefix) else None
    assert reasons(world.fix(exits=1)) == {"vul": "unavailable"}
    assert (world.version_at("node_modules/vul"), world.version_at("node_modules/other")) == ("1.0.0", "1.0.1")


def test_an_archive_that_only_refuses_head_requests_is_available(world):
    world.vulnerable()
    world.registry.fault = lambda request: Reply(403) if request.method == "HEAD" else None
    world.fix()


def test_an_audit_in_gzip_that_does_not_say_so_is_read(world):
    world.vulnerable("--package-lock-only")
    world.registry.audit_reply = Reply(200, gzip.compress(json.dumps(world.registry.bulk()).encode()))
    assert len(world.expect(1, "audit")["findings"]) == 1


@pytest.mark.parametrize("section", ["optionalDependencies", "peerDependencies"])
def test_a_lockfile_that_npm_ci_rejects_is_named_with_the_command_that_mends_it(world, section):
    if section == "optionalDependencies" and world.npm_major() < 11:
        pytest.skip("npm 10 does not mind")
    world.publish("extra@1.0.0")
    world.publish("parent@1.0.0", **{section: {"extra": "1.0.0"}})
    world.lock({"parent": "1.0.0"})
    world.edit_json("package-lock.json", lambda lock: lock["packages"].pop("node_modules/extra"))
    (warning,) = world.expect(0, "audit")["warnings"]
    assert "`npm ci` rejects" in warning and "extra@1.0.0" in warning
    world.sandbox.run(*warning.split("`")[3].split())
    assert world.expect(0, "audit")["warnings"] == []
    world.assert_npm_agrees()


@pytest.mark.parametrize("entry", [{"version": "one"}, {"resolved": "http://registry.invalid/a.tgz"}])
def test_an_entry_that_cannot_be_read_is_named_and_never_clean(world, entry):
    world.vulnerable("--package-lock-only")
    world.edit_json("package-lock.json", lambda lock: lock["packages"].update({"node_modules/odd": entry}))
    assert "node_modules/odd" in " ".join(world.expect(1, "audit")["warnings"])
    world.registry.advisories.clear()
    report = world.expect(4, "audit")
    assert report["status"] == "incomplete" and "node_modules/odd" in report["error"]
    assert not world.expect(4, "doctor")["audited"]


def test_a_copy_that_a_workspace_would_load_instead_is_not_counted_as_fixed(world):
    world.publish("vul@1.0.0")
    world.write({"apps/web/package.json": {"name": "web", "dependencies": {"vul": "^1.0.0"}}})
    world.install({}, workspaces=["apps/*"])
    shutil.copytree(world.root / "node_modules/vul", world.root / "apps/node_modules/vul")
    world.release_fix()
    world.fix()
    assert world.sandbox.run("node", "-p", "require('vul')", cwd="apps/web").stdout.strip() == "vul@1.0.1"


def test_a_lockfile_that_npm_writes_and_safefix_cannot_read_is_the_manager_s_failure(world):
    world.vulnerable()
    world.release_fix(version="1.0.2", optionalDependencies={"inner": "file:./inner"})
    assert "npm writes a lockfile that safefix cannot read" in world.fix("--strategy", "native", exits=4)["error"]
    world.fix(exits=1)
    assert world.locked() == {"vul": "1.0.1"}
