import pytest

import safefix
from safefix.cli.main import main
from safefix.hosts.hermes.checks import profile_checks

ON = "plugins:\n  enabled: [safefix]\n"


@pytest.fixture(autouse=True)
def hermes_can_import_safefix(monkeypatch):
    monkeypatch.setattr("safefix.hosts.hermes.presence.hermes_has_safefix", lambda: True)


def found(topic):
    return {check.subject: check for check in profile_checks() if check.id == topic}


def test_no_hermes_no_rows(here):
    assert list(profile_checks()) == []


def test_a_guard_enabled_at_the_root_protects_one_profile(shop, hermes_home):
    hermes_home(
        {
            "config.yaml": ON,
            "profiles/bare/.env": "",
            "profiles/both/config.yaml": ON + "  disabled: [safefix]\n",
            "profiles/broken/config.yaml": "api_key: sk-secret: [\n",
            "profiles/hooked/config.yaml": "hooks:\n  pre_tool_call:\n    - command: safefix guard\n",
        }
    )
    guards = found("hermes-guard")
    assert [name for name, check in guards.items() if check.status == "warning"] == ["bare", "both", "broken"]
    assert guards["broken"].message.endswith("config.yaml:1: not valid YAML.")
    assert safefix.doctor().exit_code == 1


def test_the_machine_overlay_holds_in_every_profile(here, hermes_home):
    hermes_home({"profiles/work/config.yaml": "plugins:\n  enabled: []\n", "../managed/config.yaml": ON})
    assert {check.status for check in found("hermes-guard").values()} == {"ok"}


def test_an_enabled_plugin_that_hermes_cannot_load_is_off(hermes_home, monkeypatch):
    monkeypatch.setattr("safefix.hosts.hermes.presence.hermes_has_safefix", lambda: False)
    launcher = {"format": 1, "argv": ["/gone/python"]}
    hermes_home({"config.yaml": ON, "profiles/a/config.yaml": ON, "profiles/a/plugins/safefix/launcher.json": launcher})
    guards = found("hermes-guard")
    assert "not in Hermes's environment" in guards["default"].message
    assert "is gone" in guards["a"].message


def test_root_settings_that_do_not_hold_are_noted_without_their_values(hermes_home, capsys):
    at_root = """
memory: {memory_char_limit: 8000, user_char_limit: 1375, provider: ''}
auxiliary:
  vision: {provider: auto, timeout: 120}
  compression: {provider: local, api_key: sk-secret}
model: large
"""
    hermes_home(
        {
            "config.yaml": ON + at_root,
            "profiles/work/config.yaml": ON + "memory:\n",
            "profiles/own/config.yaml": ON + at_root.replace("8000", "3000"),
        }
    )
    notes = [check for check in profile_checks() if check.id == "hermes-settings"]
    assert [(note.subject, note.message.rpartition(": ")[2]) for note in notes] == [
        ("work", "memory.memory_char_limit."),
        ("work", "auxiliary.compression.provider, auxiliary.compression.api_key."),
    ]
    assert main(["doctor", "--no-project", "--format", "json"]) == 0
    assert "sk-secret" not in capsys.readouterr().out


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_memory_is_counted_as_hermes_counts_it_against_the_profiles_own_limit(hermes_home, newline):
    store = "\n§\n".join(["é" * 1000, " ", "b" * 1197 + "  ", "é" * 1000]).replace("\n", newline)
    hermes_home(
        {
            "config.yaml": ON + "memory:\n  memory_char_limit: 8000\n",
            "memories/MEMORY.md": store,
            "memories/USER.md": "u" * 1300,
            "profiles/work/config.yaml": ON,
            "profiles/work/memories/MEMORY.md": store,
            "profiles/off/config.yaml": ON + "memory:\n  memory_enabled: false\n",
            "profiles/off/memories/MEMORY.md": store,
        }
    )
    assert {name: check.message for name, check in found("hermes-memory").items()} == {
        "default": "USER.md of Hermes profile default is nearly full: 1,300 of 1,375 characters.",
        "work": "MEMORY.md of Hermes profile work is full, so additions fail: 2,200 of 2,200 characters. "
        "The root's limit of 8,000 does not hold there.",
    }
    assert main(["doctor", "--no-project"]) == 0
