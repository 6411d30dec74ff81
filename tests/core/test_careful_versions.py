"""Which of several equal fixes is taken."""

import pytest

SIGNED = {"dist": {"attestations": {"provenance": {}}}}


@pytest.fixture(autouse=True)
def locked(memory):
    memory.publish("vul@1.0.2", "vul@1.0.3")
    memory.lock({"vul": "^1.0.0"}, {"vul": "1.0.0"})


def test_the_newest_patch_of_the_lowest_safe_minor(memory, fix):
    assert fix()[0] == {"vul@1.0.3"}
    assert not memory.asked_in_full


def test_a_young_version_is_taken_only_if_no_older_one_fixes_as_much(memory, fix):
    memory.publish("vul@1.0.3", days_ago=1)
    assert fix()[0] == {"vul@1.0.2"}
    assert fix(cooldown=0)[0] == fix(cooldown=0.5)[0] == {"vul@1.0.3"}
    memory.affected["vul"] = "<1.0.3"
    assert fix()[0] == {"vul@1.1.0"}
    memory.affected["vul"] = "<1.0.3 || 1.1.0"
    assert fix()[0] == {"vul@1.0.3"}


def test_a_new_install_script_is_avoided_within_the_major(memory, fix):
    memory.publish("vul@1.0.3", hasInstallScript=True)
    assert fix()[0] == {"vul@1.0.2"}
    memory.publish("vul@1.0.1", "vul@1.0.2", "vul@1.1.0", hasInstallScript=True)
    memory.lock({"vul": ">=1.0.0"}, {"vul": "1.0.0"})
    assert fix()[0] == {"vul@1.0.3"}


def test_a_script_that_was_there_before_is_no_risk(memory, fix):
    memory.publish("vul@1.0.0", "vul@1.0.3", hasInstallScript=True)
    assert fix()[0] == {"vul@1.0.3"}


def test_lost_provenance_is_avoided(memory, fix):
    memory.publish("vul@1.0.0", "vul@1.0.1", **SIGNED)
    assert fix()[0] == {"vul@1.0.1"}


def test_a_package_that_is_forced_down_a_major_takes_a_late_release_of_it(memory, fix):
    memory.publish("tool@5.0.0", "tool@5.0.1", "tool@5.4.0", "tool@5.4.1", "tool@6.0.0")
    memory.publish("vul@1.0.0", needs={"tool": "^5.0.0 || ^6.0.0"})
    memory.publish("vul@1.0.3", needs={"tool": "^5.0.0"})
    memory.lock({"vul": "^1.0.0"}, {"vul": "1.0.0", "tool": "6.0.0"})
    assert fix()[0] == {"vul@1.0.3", "tool@5.4.1"}


def test_an_indirect_dependency_steps_down_only_as_the_last_resort(memory, fix):
    memory.publish("middle@1.0.0", "middle@1.1.0")
    memory.publish("middle@1.2.0", needs={"vul": "1.0.0"})
    memory.publish("top@1.0.0", needs={"middle": "^1.0.0"})
    memory.lock({"top": "^1.0.0"}, {"top": "1.0.0", "middle": "1.2.0", "vul": "1.0.0"})
    assert fix()[0] == {"top@1.0.0", "middle@1.1.0"}
    memory.publish("top@1.1.0")
    assert fix()[0] == {"top@1.1.0"}
    memory.lock({"middle": "^1.0.0"}, {"middle": "1.2.0", "vul": "1.0.0"})
    assert fix()[0] == {"middle@1.2.0", "vul@1.0.0"}


@pytest.mark.parametrize("spec", ["file:./inner", "https://files.invalid/inner.tgz", "someone/inner"])
def test_no_step_down_to_a_release_whose_dependency_cannot_be_audited(memory, fix, spec):
    memory.publish("middle@1.1.0", optionalDependencies={"inner": spec})
    memory.publish("middle@1.2.0", needs={"vul": "1.0.0"})
    memory.publish("top@1.0.0", needs={"middle": "^1.0.0"})
    memory.lock({"top": "^1.0.0"}, {"top": "1.0.0", "middle": "1.2.0", "vul": "1.0.0"})
    assert fix()[0] == {"top@1.0.0", "middle@1.2.0", "vul@1.0.0"}


def test_a_release_that_depends_on_a_folder_is_passed_over(memory, fix):
    memory.publish("vul@1.0.3", optionalDependencies={"inner": "file:./inner"})
    assert fix()[0] == {"vul@1.0.2"}
