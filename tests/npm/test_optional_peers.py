"""A locked package that only an optional peer asks for: it is fixed where that is a small step, and else dropped."""

import pytest


@pytest.fixture
def leftover(world):
    """`extra` was a dependency once. npm before 11.5 keeps it locked and installed for `tool`'s sake."""
    optional = {"peerDependencies": {"extra": "*"}, "peerDependenciesMeta": {"extra": {"optional": True}}}
    world.publish("tool@1.0.0", **optional)
    world.publish("extra@1.0.0", dependencies={"vul": "~1.0.0"})
    world.publish("vul@1.0.0")
    world.install({"tool": "^1.0.0", "extra": "^1.0.0"})

    def forget(lock):
        del lock["packages"][""]["dependencies"]["extra"]
        for name in ("extra", "vul"):
            lock["packages"][f"node_modules/{name}"] |= {"optional": True, "peer": True}

    world.edit_json("package.json", lambda manifest: manifest["dependencies"].pop("extra"))
    world.edit_json("package-lock.json", forget)
    return world


def prunes(world):
    return [int(number) for number in world.sandbox.npm("--version").stdout.split(".")[:2]] >= [11, 5]


def test_it_stays_where_a_fix_in_range_clears_it(leftover):
    leftover.release_fix()
    leftover.fix()
    assert leftover.locked() == {"tool": "1.0.0", "extra": "1.0.0", "vul": "1.0.1"}
    assert leftover.version_at("node_modules/vul") == "1.0.1"


def test_it_goes_where_nothing_clears_it_and_npm_would_prune_it(leftover):
    leftover.advise("vul", "*", "high")
    if not prunes(leftover):
        assert leftover.left()["reason"] == "no-fix"
        return
    before = leftover.locked()
    assert {change["name"] for change in leftover.fix()["plan"]["changes"]} == {"extra", "vul"}
    assert leftover.locked() == {"tool": "1.0.0"} and not (leftover.root / "node_modules/extra").exists()
    leftover.assert_npm_agrees()
    leftover.expect(0, "undo", "--yes")
    assert (leftover.locked(), leftover.version_at("node_modules/extra")) == (before, "1.0.0")


def test_it_takes_no_major_step_where_npm_would_prune_it(leftover):
    leftover.advise("vul", "*", "high")
    leftover.publish("extra@2.0.0")
    leftover.fix()
    assert leftover.locked() == {"tool": "1.0.0"} | ({} if prunes(leftover) else {"extra": "2.0.0"})


def test_it_stays_where_its_advisory_is_not_selected(leftover):
    leftover.advise("vul", "*", "high")
    leftover.release_fix("tool", peerDependencies={"extra": "*"}, peerDependenciesMeta={"extra": {"optional": True}})
    leftover.fix("--only", "tool", exits=1)
    assert leftover.locked() == {"tool": "1.0.1", "extra": "1.0.0", "vul": "1.0.0"}
