"""Trees that are on another filesystem, or on one that fills up."""

import os
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from scenarios.tmpfs import CannotMountError, fill, small_disk, use_up_inodes

FAILING = {"scripts": {"postinstall": "exit 1"}}


@pytest.fixture
def mount():
    with ExitStack() as stack:

        def at(folder, **size):
            try:
                return stack.enter_context(small_disk(folder, **size))
            except CannotMountError as error:
                pytest.skip(str(error))

        yield at


def rolls_back_and_then_applies(world):
    world.publish("vul@1.0.1", **FAILING)
    before = world.fingerprint()
    world.fix(exits=5)
    assert (world.fingerprint(), world.version_at("node_modules/vul")) == (before, "1.0.0")
    world.fix("--ignore-scripts")
    assert world.version_at("node_modules/vul") == "1.0.1"
    assert set(os.listdir(world.root / "node_modules")) <= {".package-lock.json", "vul"}


def test_node_modules_on_a_mount_of_its_own(world, mount):
    mount(world.root / "node_modules")
    world.vulnerable(allowScripts={"vul": True})
    rolls_back_and_then_applies(world)


@pytest.mark.skipif(os.name == "nt", reason="making a symbolic link needs a privilege")
def test_node_modules_behind_a_link(world, tmp_path):
    world.vulnerable(allowScripts={"vul": True})
    shutil.move(world.root / "node_modules", tmp_path / "elsewhere")
    (world.root / "node_modules").symlink_to(tmp_path / "elsewhere")
    rolls_back_and_then_applies(world)
    assert (world.root / "node_modules").is_symlink()


def test_a_small_disk_is_refused_before_anything_is_written(world, mount):
    disk = mount(world.root, megabytes=8, inodes=400)
    world.vulnerable()
    world.publish("vul@1.0.1", files={"blob": 2_000_000})
    fill(disk, leave=3_000_000)
    refusal = world.refused("audit", "--yes", "--min-free", "2MB")["low-disk"]
    assert refusal["instead"].startswith("safefix audit --yes --min-free ")
    use_up_inodes(disk)
    assert "inodes" in world.refused("audit", "--yes", "--min-free", "0")["low-disk"]["message"]
    for filler in disk.glob("filler-*"):
        filler.unlink()
    world.expect(0, *refusal["instead"].split()[1:])


def test_the_watchdog_stops_a_script_that_eats_the_disk(world, mount):
    mount(world.root, megabytes=40)
    world.vulnerable(allowScripts={"vul": True})
    glutton = "setInterval(() => require('fs').appendFileSync('blob', Buffer.alloc(500000)), 10)"
    world.publish("vul@1.0.1", files={"eat.js": glutton}, scripts={"postinstall": "node eat.js"})
    before = world.fingerprint()
    assert "below the 30 MB that must remain" in world.fix("--min-free", "30MB", exits=5)["error"]
    assert world.fingerprint() == before


def test_a_read_only_project_can_be_audited_but_not_fixed(world, mount):
    disk = mount(world.root)
    world.vulnerable()
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    assert world.expect(1, "audit")["plan"]["changes"]
    assert "read-only" in world.fix(exits=2)["error"]
