"""Damage from earlier runs, and damage during this one."""

import os
import shutil
import sys

import pytest


def test_damage_is_found_and_only_those_packages_are_reinstalled(world):
    names = ("cut", "holed", "gone", "sound", "@scope/blank")
    for name in names:
        world.publish(f"{name}@1.0.0", files={"lib/big.js": 9000}, bin="index.js")
    world.publish("binary@1.0.0", os=[sys.platform])
    world.install(dict.fromkeys(names, "1.0.0"), optionalDependencies={"binary": "1.0.0"})
    whole, tree = world.fingerprint(), world.root / "node_modules"
    assert world.expect(0, "verify")["status"] == "clean"

    os.truncate(tree / "cut/lib/big.js", 4096)
    os.truncate(tree / "@scope/blank/package.json", 0)
    (tree / "holed/index.js").unlink()
    (tree / "gone").rename(tree / ".gone-AbCd1234")
    shutil.rmtree(tree / "binary")
    shutil.rmtree(world.sandbox.cache)
    sound = (tree / "sound/index.js").stat().st_ino
    damage = {
        each["path"].removeprefix("node_modules/"): each["problem"] for each in world.expect(1, "verify")["damage"]
    }
    assert damage.keys() == {"cut", "holed", "gone", ".gone-AbCd1234", "binary", "@scope/blank"}
    assert (damage["cut"], damage["holed"]) == ("lib/big.js is truncated", "index.js is missing")

    assert "low-disk" in world.refused("verify", "--repair", "--min-free", "100%")
    assert world.expect(0, "verify", "--repair")["status"] == "applied"
    assert {path for path, _ in whole.items() ^ world.fingerprint().items()} <= {"node_modules/.package-lock.json"}
    assert (tree / "sound/index.js").stat().st_ino == sound


def test_a_repair_that_only_removes_a_leftover(world):
    world.vulnerable()
    whole, tree = world.fingerprint(), world.root / "node_modules"
    shutil.copytree(tree / "vul", tree / ".vul-AbCd1234")
    report = world.expect(0, "verify", "--repair")
    assert [(each["path"], each["to"]) for each in report["plan"]["changes"]] == [("node_modules/.vul-AbCd1234", None)]
    assert {path for path, _ in whole.items() ^ world.fingerprint().items()} <= {"node_modules/.package-lock.json"}


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for npm is a shell script")
@pytest.mark.parametrize("harm", [": > node_modules/vul/index.js", "rm -r node_modules/binary"])
def test_an_install_that_reports_success_is_checked_all_the_same(world, tmp_path, harm):
    world.vulnerable()
    world.publish("binary@1.0.0", os=[sys.platform])
    world.publish("vul@1.0.1", optionalDependencies={"binary": "1.0.0"})
    # What npm does on a full disk, without needing one.
    npm = tmp_path / "bin" / "npm"
    npm.parent.mkdir()
    npm.write_text(f'#!/bin/sh\n{shutil.which("npm")} "$@"\n[ -d node_modules/vul ] && {harm}\nexit 0\n')
    npm.chmod(0o755)
    before = world.fingerprint()
    report = world.fix(exits=5, env={"PATH": f"{npm.parent}{os.pathsep}{os.environ['PATH']}"})
    assert "verification failed" in report["error"]
    assert world.fingerprint() == before
