"""The Node search and its two layouts, in memory."""


def test_only_the_vulnerable_package_moves_and_no_further_than_it_must(memory, fix):
    memory.publish("parent@1.0.0", "parent@1.1.0", needs={"vul": "^1.0.0"})
    memory.lock({"parent": "^1.0.0"}, {"parent": "1.0.0", "vul": "1.0.0"})
    assert fix() == ({"parent@1.0.0", "vul@1.0.1"}, {})


def test_a_parent_that_pins_moves_to_its_first_release_that_does_not(memory, fix):
    memory.publish("parent@1.0.0", "parent@1.1.0", needs={"vul": "1.0.0"})
    memory.publish("parent@1.2.0", "parent@1.3.0", needs={"vul": "2.0.0"})
    memory.lock({"parent": "^1.0.0"}, {"parent": "1.0.0", "vul": "1.0.0"})
    assert fix()[0] == {"parent@1.2.0", "vul@2.0.0"}


def test_a_fix_that_brings_another_advisory_is_passed_over(memory, fix):
    memory.publish("worse@1.0.0")
    memory.publish("vul@1.0.1", needs={"worse": "1.0.0"})
    memory.affected["worse"] = "*"
    memory.lock({"vul": "^1.0.0"}, {"vul": "1.0.0"})
    assert fix()[0] == {"vul@1.1.0"}


def test_a_move_that_leaves_the_same_version_in_the_tree_is_not_made(memory, fix):
    memory.publish("parent@1.0.0", needs={"vul": "1.0.0"})
    memory.lock({"parent": "1.0.0", "vul": "^1.0.0"}, {"parent": "1.0.0", "vul": "1.0.0"})
    assert fix()[0] == {"parent@1.0.0", "vul@1.0.0"}


def test_a_peer_follows_or_is_named_as_the_obstacle(memory, fix):
    memory.publish("plugin@1.0.0", peerDependencies={"vul": "1.0.0"})
    memory.lock({"plugin": "^1.0.0", "vul": "^1.0.0"}, {"plugin": "1.0.0", "vul": "1.0.0"})
    assert fix() == ({"plugin@1.0.0", "vul@1.0.0"}, {"vul": "peer-conflict"})
    memory.publish("plugin@1.0.1", peerDependencies={"vul": "^1.0.1"})
    assert fix()[0] == {"plugin@1.0.1", "vul@1.0.1"}


def test_limits_narrow_the_choice(memory, fix):
    memory.publish("vul@1.0.1", "vul@1.1.0", engines={"node": ">=99"})
    memory.lock({"vul": "^1.0.0"}, {"vul": "1.0.0"})
    assert fix()[0] == {"vul@1.0.1"}
    assert fix(strict_engines="it is on")[0] == fix(frozen=frozenset({"vul"}))[0] == {"vul@1.0.0"}


def test_the_placer_hoists_what_is_new_and_nests_what_would_clash(memory):
    memory.publish("shared@1.0.0", "shared@2.0.0", "new@1.0.0", "old@1.0.0")
    memory.publish("vul@1.0.0", needs={"old": "1"})
    memory.publish("vul@1.0.1", needs={"shared": "2", "new": "1"})
    memory.lock({"shared": "1", "vul": "~1.0.0"}, {"shared": "1.0.0", "vul": "1.0.0", "old": "1.0.0"})
    assert memory.placed() == {"shared": "1.0.0", "vul": "1.0.1", "vul>shared": "2.0.0", "new": "1.0.0"}


def test_the_placer_mends_a_nested_copy_with_a_version_that_the_tree_has(memory):
    memory.publish("parent@1.0.0", needs={"vul": "^1.0.0"})
    memory.lock({"parent": "1", "vul": "1.1.0"}, {"parent": "1.0.0", "vul": "1.1.0", "parent>vul": "1.0.0"})
    assert memory.placed() == {"parent": "1.0.0", "vul": "1.1.0", "parent>vul": "1.1.0"}


def test_the_placer_keeps_to_an_override(memory):
    memory.publish("parent@1.0.0", needs={"vul": "^1.0.0"})
    memory.lock({"parent": "1"}, {"parent": "1.0.0", "vul": "1.0.0"})
    assert memory.placed({"vul": "1.0.0 || 2"}) == {"parent": "1.0.0", "vul": "2.0.0"}


def test_a_fix_may_bring_in_an_advisory_that_a_moved_package_keeps_anyway(memory, fix):
    memory.publish("stuck@1.0.0", needs={"vul": "1.0.0"})
    memory.publish("stuck@1.0.1", needs={"vul": "1.0.1"})
    memory.publish("tool@1.0.0")
    memory.publish("tool@1.0.1", needs={"stuck": "1.0.1"})
    memory.affected |= {"stuck": "*", "tool": "1.0.0"}
    memory.lock({"stuck": "^1.0.0", "tool": "^1.0.0"}, dict.fromkeys(["stuck", "tool", "vul"], "1.0.0"))
    assert fix()[0] == {"stuck@1.0.1", "tool@1.0.1", "vul@1.0.1"}


def test_an_advisory_behind_a_new_alias_is_seen(memory, fix):
    memory.publish("worse@1.0.0")
    memory.publish("middle@1.0.0", needs={"better": "npm:worse@1.0.0"})
    memory.publish("vul@1.0.1", needs={"middle": "1.0.0"})
    memory.affected["worse"] = "*"
    memory.lock({"vul": "^1.0.0"}, {"vul": "1.0.0"})
    assert fix()[0] == {"vul@1.1.0"}


def test_a_parent_lets_go_of_a_package_that_others_take_as_an_optional_peer(memory):
    optional = {"peerDependencies": {"vul": "^1.0.0"}, "peerDependenciesMeta": {"vul": {"optional": True}}}
    memory.publish("plugin@1.0.0", **optional)
    memory.publish("parent@1.0.0", needs={"vul": "^1.0.0", "plugin": "^1.0.0"})
    memory.publish("parent@1.1.0", needs={"plugin": "^1.0.0"})
    memory.affected["vul"] = "*"
    memory.lock({"parent": "^1.0.0"}, dict.fromkeys(["parent", "plugin", "vul"], "1.0.0"))
    assert memory.placed() == {"parent": "1.1.0", "plugin": "1.0.0"}
