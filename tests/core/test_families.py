"""Packages that move together or not at all."""

import pytest

MEMBERS = ("core", "common", "browser")


def release_family(memory, *versions, members=MEMBERS):
    """Each member asks for exactly its own version of those before it."""
    for version in versions:
        for name in members:
            peers = dict.fromkeys(MEMBERS[: MEMBERS.index(name)], version)
            memory.publish(f"{name}@{version}", peerDependencies=peers)


def lock_family(memory, **ranges):
    memory.lock({**dict.fromkeys([*MEMBERS, "vul"], "^1.0.0"), **ranges}, dict.fromkeys([*MEMBERS, "vul"], "1.0.0"))
    memory.affected["common"] = "<1.0.2"


def family_at(version):
    return {"vul@1.0.1", *(f"{name}@{version}" for name in MEMBERS)}


@pytest.mark.parametrize("with_peers", [True, False])
def test_peers_at_one_exact_version_move_together(memory, fix, with_peers):
    release_family(memory, "1.0.0", "1.0.1", "1.0.2", "1.0.3", "1.1.0")
    lock_family(memory)
    assert fix(with_peers=with_peers) == (family_at("1.0.3"), {})


def test_they_go_as_far_as_the_slowest_has_come(memory, fix):
    release_family(memory, "1.0.0", "1.0.2")
    release_family(memory, "1.0.3", "1.0.4", members=MEMBERS[:2])
    lock_family(memory)
    assert fix()[0] == family_at("1.0.2")


def test_a_family_that_cannot_move_takes_no_other_fix_with_it(memory, fix):
    release_family(memory, "1.0.0", *(f"1.0.{patch}" for patch in range(2, 90)))
    lock_family(memory, browser="1.0.0")
    versions, reasons = fix()
    assert (versions, reasons["common"]) == (family_at("1.0.0"), "peer-conflict")


def release_pair(memory, *versions, wanted=None, days_apart=0):
    for version in versions:
        memory.publish(f"view@{version}")
        peers = {"view": wanted or f"^{version}"}
        memory.publish(f"view-dom@{version}", peerDependencies=peers, days_ago=400 - days_apart)
    memory.affected["view"] = "<1.0.2"


@pytest.mark.parametrize("wanted", [None, "^1.0.0"])
def test_packages_that_are_released_in_step_move_together(memory, fix, wanted):
    release_pair(memory, "1.0.0", "1.0.1", "1.0.2", wanted=wanted)
    memory.lock({"view": "^1.0.0", "view-dom": "^1.0.0"}, {"view": "1.0.0", "view-dom": "1.0.0"})
    assert fix()[0] == {"view@1.0.2", "view-dom@1.0.2"}
    memory.lock({"view": "^1.0.0", "view-dom": "1.0.0"}, {"view": "1.0.0", "view-dom": "1.0.0"})
    assert fix() == ({"view@1.0.0", "view-dom@1.0.0"}, {"view": "peer-conflict"})


def test_one_version_by_chance_makes_no_family(memory, fix):
    release_pair(memory, "1.0.0", "1.0.1", "1.0.2", wanted="^1.0.0", days_apart=60)
    memory.lock({"view": "^1.0.0", "view-dom": "^1.0.0"}, {"view": "1.0.0", "view-dom": "1.0.0"})
    assert fix()[0] == {"view@1.0.2", "view-dom@1.0.0"}


def test_dates_alone_block_no_fix_for_a_package_that_its_parent_pins(memory, fix):
    release_pair(memory, "1.0.0", "1.0.1", "1.0.2", wanted=">=0.1.0")
    memory.publish("kit@1.0.0", needs={"view-dom": "1.0.0"})
    memory.lock({"view": "^1.0.0", "kit": "^1.0.0"}, dict.fromkeys(["view", "view-dom", "kit"], "1.0.0"))
    assert fix()[0] == {"view@1.0.2", "view-dom@1.0.0", "kit@1.0.0"}


def test_a_follower_that_its_parent_pins_takes_the_parent_along(memory, fix):
    for version in ("1.0.0", "1.0.1"):
        memory.publish(f"plugin@{version}", peerDependencies={"vul": version})
        memory.publish(f"preset@{version}", needs={"plugin": version})
    memory.lock({"preset": "^1.0.0", "vul": "~1.0.0"}, dict.fromkeys(["preset", "plugin", "vul"], "1.0.0"))
    assert fix()[0] == {"preset@1.0.1", "plugin@1.0.1", "vul@1.0.1"}


def test_what_lies_below_a_package_that_only_peers_ask_for_is_fixed(memory, fix):
    memory.publish("loader@1.0.0", needs={"vul": "^1.0.0"})
    memory.publish("config@1.0.0", "config@1.0.1", peerDependencies={"loader": "^1.0.0"})
    memory.affected["config"] = "<1.0.1"
    memory.lock({"config": "^1.0.0"}, dict.fromkeys(["config", "loader", "vul"], "1.0.0"))
    assert fix()[0] == {"config@1.0.1", "loader@1.0.0", "vul@1.0.1"}


def test_a_package_gets_a_peer_of_its_own_where_the_shared_one_is_too_new(memory, fix):
    memory.publish("tool@5.0.0", "tool@6.0.0", "tool@6.0.1")
    for version, wanted in (("1.0.0", "^5.0.0 || ^6.0.0"), ("1.0.1", "^5.0.0")):
        memory.publish(f"mocker@{version}", peerDependencies={"tool": wanted})
        memory.publish(f"vul@{version}", needs={"mocker": version, "tool": wanted})
    memory.lock({"vul": "~1.0.0", "tool": "^6.0.0"}, {"vul": "1.0.0", "mocker": "1.0.0", "tool": "6.0.0"})
    assert memory.placed() == {"vul": "1.0.1", "tool": "6.0.0", "vul>mocker": "1.0.1", "vul>tool": "5.0.0"}
    memory.affected["tool"] = "6.0.0"
    assert fix()[0] == {"vul@1.0.1", "mocker@1.0.1", "tool@5.0.0", "tool@6.0.1"}


def test_two_fixes_that_want_different_versions_of_a_peer_meet_at_a_later_one(memory):
    for version in ("1.0.0", "1.1.0", "1.2.0"):
        memory.publish(f"host@{version}")
        memory.publish(f"plugin@{version}", peerDependencies={"host": version})
    memory.publish("theme@1.0.0")
    memory.publish("theme@1.1.0", peerDependencies={"host": "1.0.0"})
    memory.publish("theme@1.2.0", peerDependencies={"host": "1.2.0"})
    memory.affected["theme"] = "<1.1.0"
    memory.lock({"plugin": "^1.0.0", "theme": "^1.0.0"}, {"plugin": "1.1.0", "host": "1.1.0", "theme": "1.0.0"})
    assert memory.placed() == {"plugin": "1.2.0", "host": "1.2.0", "theme": "1.2.0"}
