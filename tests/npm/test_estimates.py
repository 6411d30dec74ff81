"""Estimates against what really happens."""

import pytest

from safefix.system.disk import occupied_by
from scenarios.server import Reply

FILES = {f"lib/part{index % 7}/file{index}.js": 300 * index for index in range(60)}


def test_download_and_growth_are_as_estimated(world):
    world.vulnerable()
    world.publish("@new/child@1.0.0", files=FILES)
    world.publish("vul@1.0.1", files=FILES | {"blob": 500_000}, dependencies={"@new/child": "1.0.0"})
    before = occupied_by([world.root / "node_modules"]).bytes
    world.registry.requests.clear()
    estimate = world.fix()["estimate"]
    growth = occupied_by([world.root / "node_modules"]).bytes - before
    assert estimate["exact"]
    assert estimate["download_bytes"] == pytest.approx(world.registry.archive_bytes_served, rel=0.001)
    assert estimate["net_bytes"] == pytest.approx(growth, rel=0.03)
    assert growth <= estimate["peak_bytes"] <= estimate["upper_bytes"]

    world.expect(0, "undo")
    assert world.expect(1, "audit")["estimate"]["download_bytes"] == 0


def test_what_is_refused_is_priced_without_being_downloaded_on_any_registry(world):
    world.monorepo("-w", "web")
    archive = len(world.registry.packages["heavy"]["1.0.0"].archive)
    for world.registry.sizes, world.registry.ranges in ((True, True), (False, True), (True, False), (False, False)):
        world.registry.requests.clear()
        estimate = world.expect(3, "run", "--", "npm", "install")["estimate"]
        assert (estimate["download_bytes"], estimate["exact"]) == (archive, False)
        assert 200_000 < estimate["net_bytes"] < estimate["upper_bytes"]
        assert world.registry.archive_bytes_served <= 4

    world.registry.fault = lambda request: Reply(403) if request.is_archive else None
    estimate = world.expect(3, "run", "--", "npm", "install")["estimate"]
    assert (estimate["exact"], estimate["unknown"]) == (False, ["heavy@1.0.0: the registry does not tell its size"])


def test_with_nothing_installed_the_estimate_is_for_a_machine_that_has_the_scope(world):
    world.vulnerable("--package-lock-only")
    archive = world.publish("vul@1.0.1", files={"blob": 500_000}).archive
    world.registry.requests.clear()
    estimate = world.expect(1, "audit", "--max-download", "1kB")["estimate"]
    assert (estimate["hypothetical"], estimate["download_bytes"]) == (True, len(archive))
    assert estimate["net_bytes"] == pytest.approx(500_000, rel=0.25)
    world.fix("--max-download", "0")
    assert world.registry.archive_bytes_served < 100
    assert not (world.root / "node_modules").exists()
