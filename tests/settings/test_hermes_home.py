import pytest

from safefix.system.hermes_home import Profile, active_profile, all_profiles, hermes_root


@pytest.fixture
def root(machine):
    for name in ("work", "home", ".trash"):
        (machine.hermes / "profiles" / name).mkdir(parents=True)
    machine.write(machine.hermes / "profiles/stray", "")
    return machine.hermes


def test_the_root_is_in_the_home_folder_by_default(root):
    assert hermes_root({}) == root


def test_a_profiles_home_names_the_root_and_beats_the_sticky_profile(root):
    (root / "active_profile").write_text("home")
    environ = {"HERMES_HOME": str(root / "profiles/work")}
    assert hermes_root(environ) == root
    assert active_profile(environ) == Profile("work", root / "profiles/work")
    assert active_profile({"HERMES_HOME": str(root)}) == Profile("home", root / "profiles/home")


@pytest.mark.parametrize("name", ["", "default", "gone", "../profiles/work"])
def test_a_sticky_name_without_a_profile_means_the_default(root, name):
    (root / "active_profile").write_text(name)
    assert active_profile() == Profile("default", root)


def test_all_profiles(root):
    assert [profile.name for profile in all_profiles()] == ["default", "home", "work"]
    assert all_profiles({"HERMES_HOME": str(root / "nowhere")}) == ()
