import json
import os
import shlex
import shutil
import sys
from types import SimpleNamespace

import pytest
import yaml

from safefix.cli.main import main
from safefix.hosts.hermes.checks import profile_checks
from safefix.hosts.hermes.presence import hermes_has_safefix
from safefix.hosts.launcher import for_both_shells
from tests.hosts.fixtures import contents, request

SHELLS = {name: shutil.which(name) for name in ("bash", "pwsh")}
CONFIGS = [
    "",
    "# only a comment",
    "---\nmodel: x\n...\n",
    "model: x  # mine\nkey: sk-secret",
    "\ufeffmodel: é\r\nplugins:\r\n  enabled:\r\n  - other\r\n",
    "  model: x\n",
    "{model: x}\n",
    "plugins:\nmodel: x\n",
    "plugins: {}  # none\n",
    "plugins: null\n",
    "plugins:\n    # mine\n    entries: {a: 1}\nkey: sk-secret\n",
    "plugins:\n  enabled:\nmodel: x\n",
    "plugins:\n  enabled: []\n",
    "plugins:\n  enabled: [a, 'b']  # mine\n",
    "plugins:\n  enabled:\n    # first-class\n    - a  # mine\n    - b\nkey: sk-secret\n",
    "plugins:\n  disabled:\n    - safefix\n  enabled: [a]\n",
    "plugins: {disabled: [a, safefix], enabled: [b]}\n",
    "{key: sk-secret}",
    "plugins: {entries: {other: {token: 'sk-secret, and more'}}}\n",
    "plugins:\n  enabled: [a]  # was sk-secret\n",
    "text: |\n  plugins:\n    enabled: []\n",
]


@pytest.fixture(autouse=True)
def no_hermes_on_path(here, monkeypatch):
    monkeypatch.setenv("PATH", str(here.home / "bin"))
    monkeypatch.setattr("safefix.hosts.hermes.presence.find_spec", lambda _: None)
    monkeypatch.setattr("safefix.hosts.hermes_plugin.host._SYSTEM_CHECKOUTS", ())


@pytest.fixture(autouse=True)
def capsys(capsys):
    """Fails any test here that prints the secret, whether or not the test reads its output."""
    printed, read = [], capsys.readouterr

    def readouterr():
        printed.append(read())
        return printed[-1]

    yield SimpleNamespace(readouterr=readouterr)
    assert "secret" not in str([*printed, read()])


def guards():
    return {check.subject: check.status for check in profile_checks() if check.id == "hermes-guard"}


@pytest.mark.parametrize("config", CONFIGS)
def test_hermes_install_keeps_the_rest_and_is_reversed_byte_for_byte(hermes_home, capsys, config):
    root = hermes_home({"config.yaml": config, "profiles/work/.env": ""})
    before = contents(root)
    assert main(["hook", "install", "hermes"]) == 0
    shown, edited = capsys.readouterr().out, (root / "config.yaml").read_bytes().decode()
    assert guards() == {"default": "ok", "work": "ok"}
    assert "+ plugins:" in shown
    old, new = ({**(yaml.safe_load(text) or {}), "plugins": None} for text in (config, edited))
    assert (new, edited.count("#")) == (old, config.count("#"))
    assert edited.count("\r\n") == (edited.count("\n") if "\r" in config else 0)
    installed = contents(root)
    assert main(["hook", "install", "hermes"]) == 0
    assert contents(root) == installed
    assert main(["hook", "uninstall", "hermes"]) == 0
    assert contents(root) == before


@pytest.mark.parametrize("config", [config for config in CONFIGS if "..." not in config])
def test_hermes_uninstall_keeps_later_edits(hermes_home, config):
    root = hermes_home({"config.yaml": config})
    main(["hook", "install", "hermes"])
    with (root / "config.yaml").open("a") as file:
        file.write("# later\n")
    assert main(["hook", "uninstall", "hermes"]) == 0
    text = (root / "config.yaml").read_bytes().decode()
    assert "# later" in text
    assert "safefix" not in text
    was = ((yaml.safe_load(config) or {}).get("plugins") or {}).get("enabled") or []
    assert yaml.safe_load(text)["plugins"]["enabled"] == was


@pytest.mark.parametrize(
    "files",
    [
        {"config.yaml": "a: [\n"},
        {"config.yaml": "key: sk-secret: x\n"},
        {"config.yaml": "key: *sk-secret\n"},
        {"config.yaml": "key: !sk-secret x\n"},
        {"config.yaml": "key: !!int sk-secret\n"},
        {"config.yaml": "- a\n"},
        {"config.yaml": "a: 1\n".encode("utf-16")},
        {"config.yaml": "plugins:\n  enabled: other\n"},
        {"config.yaml": "tools: &all [a]\nplugins:\n  enabled: *all\n"},
        {"plugins/safefix/__init__.py": "# someone else's"},
    ],
)
def test_a_profile_that_cannot_be_edited_is_named_and_left_alone(hermes_home, capsys, files):
    root = hermes_home({f"profiles/odd/{name}": content for name, content in files.items()})
    before = contents(root / "profiles")
    assert main(["hook", "install", "hermes"]) == 2
    assert "profile odd is left as it is" in capsys.readouterr().err
    assert contents(root / "profiles") == before
    assert guards() == {"default": "ok", "odd": "warning"}


def test_dry_runs_and_missing_hosts_change_nothing(here, hermes_home, capsys):
    assert main(["hook", "install", "hermes"]) == 2
    hermes_home({"config.yaml": "model: x\n"})
    before = contents(here.home)
    assert [main(["hook", "install", host, "--dry-run"]) for host in ("hermes", "claude-code")] == [0, 0]
    assert [main(["hook", "uninstall", host]) for host in ("hermes", "claude-code")] == [0, 0]
    assert contents(here.home) == before
    assert "+     - safefix" in capsys.readouterr().out


def test_an_overlay_that_overrules_the_profiles_is_told(hermes_home, capsys):
    hermes_home({"config.yaml": "", "../managed/config.yaml": "plugins:\n  enabled: [other]\n"})
    assert main(["hook", "install", "hermes"]) == 2
    assert "overrule" in capsys.readouterr().err


def test_no_folder_is_written_where_hermes_can_import_safefix(hermes_home):
    packages = "hermes-agent/venv/lib/python3.11/site-packages"
    root = hermes_home({"config.yaml": ""})
    assert hermes_has_safefix() is None
    hermes_home({f"{packages}/hermes_agent-1.dist-info/METADATA": ""})
    assert hermes_has_safefix() is False
    hermes_home({f"{packages}/safefix-1.dist-info/METADATA": ""})
    assert main(["hook", "install", "hermes"]) == 0
    assert (guards(), (root / "plugins").exists()) == ({"default": "ok"}, False)
    shutil.rmtree(root / packages / "safefix-1.dist-info")
    assert guards() == {"default": "warning"}


@pytest.mark.skipif(os.name == "nt", reason="needs links and modes")
def test_a_linked_private_config_stays_so(here, hermes_home):
    root = hermes_home({"real.yaml": "model: x\n"})
    (root / "real.yaml").chmod(0o600)
    (root / "config.yaml").symlink_to("real.yaml")
    (root / "profiles/work").mkdir(parents=True)
    (root / "profiles/work/config.yaml").symlink_to(root / "real.yaml")
    assert main(["hook", "install", "hermes"]) == 0
    assert (root / "config.yaml").is_symlink()
    assert (root / "real.yaml").stat().st_mode & 0o777 == 0o600
    assert guards() == {"default": "ok", "work": "ok"}


OTHER = {"matcher": "Bash", "hooks": [{"type": "command", "command": "mine"}]}
SETTINGS = [
    None,
    "",
    "{}",
    '{\r\n\t"permissions": {"allow": ["a", "é"]}\r\n}\r\n',
    '\ufeff{"hooks": {}}',
    '{"env": {"KEY": "sk-secret"}}',
    '{"env": {"KEY": "sk-secret"},\n "hooks": {"PreToolUse": [{"hooks": [{"command": "notify sk-secret"}]}]}}',
    json.dumps({"hooks": {"Stop": [OTHER]}}, indent=4),
    json.dumps({"hooks": {"PreToolUse": []}}, indent=2),
    json.dumps({"model": "x", "hooks": {"PreToolUse": [OTHER]}}, indent=2),
]


@pytest.mark.parametrize("settings", SETTINGS)
def test_claude_code_install_keeps_the_rest_and_is_reversed_byte_for_byte(here, settings):
    path = here.home / ".claude/settings.json"
    here.write({} if settings is None else {str(path): settings})
    assert [main(["hook", "install", "claude-code"]) for _ in range(2)] == [0, 0]
    now, was = json.loads(path.read_bytes()), json.loads((settings or "{}").encode())
    ours, *others = now["hooks"].pop("PreToolUse")
    assert shlex.split(ours["hooks"][0]["command"])[-2:] == ["safefix", "guard"]
    assert others == was.setdefault("hooks", {}).pop("PreToolUse", [])
    assert now == was
    assert main(["hook", "uninstall", "claude-code"]) == 0
    assert (path.read_bytes().decode() if path.exists() else None) == settings


def test_the_command_written_for_claude_code_blocks_whatever_the_project_holds(shop):
    main(["hook", "install", "claude-code", "--project", "."])
    shop.write({"json.py": "raise SystemExit(9)"})
    command = shop.read_json(".claude/settings.local.json")["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    event = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "npm ci"}}
    result = shop.run(*shlex.split(command), stdin=json.dumps({**event, "cwd": str(shop.root)}))
    assert result.json["hookSpecificOutput"]["permissionDecision"] == "deny"


def test_claude_code_follows_a_moved_python_and_keeps_later_edits(here, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(here.root))
    main(["hook", "install", "claude-code"])
    monkeypatch.setattr(sys, "executable", "/new place/python")
    main(["hook", "install", "claude-code"])
    settings = here.read_json("settings.json")
    (hook,) = settings["hooks"]["PreToolUse"][0]["hooks"]
    assert hook["command"].startswith("'/new place/python' ")
    settings["hooks"]["PreToolUse"][0]["hooks"] += OTHER["hooks"]
    here.write({"settings.json": json.dumps({"env": {"KEY": "sk-secret"}, **settings})})
    main(["hook", "uninstall", "claude-code"])
    assert here.read_json("settings.json")["hooks"]["PreToolUse"][0]["hooks"] == OTHER["hooks"]


RELEASED = {"type": "command", "command": "'/old place/python' -P -m safefix guard", "timeout": 30}


@pytest.mark.parametrize(
    ("matcher", "beside", "expected"),
    [
        ("Bash|PowerShell", [], ["Bash|PowerShell|Monitor"]),
        ("Bash|PowerShell", OTHER["hooks"], ["Monitor", "Bash|PowerShell"]),
        ("^(Bash|Monitor)$", [], ["^(Bash|Monitor)$|PowerShell"]),
        ("*", [], ["*"]),
    ],
)
@pytest.mark.parametrize("installs", [0, 2])
def test_an_earlier_hook_is_widened_to_every_shell_tool_and_removed(here, matcher, beside, expected, installs):
    path = str(here.home / ".claude/settings.json")
    here.write({path: {"hooks": {"PreToolUse": [{"matcher": matcher, "hooks": [RELEASED, *beside]}]}}})
    for _ in range(installs):
        assert main(["hook", "install", "claude-code"]) == 0
        groups = here.read_json(path)["hooks"]["PreToolUse"]
        assert [group["matcher"] for group in groups] == expected
        assert "old place" not in str(groups)
    assert main(["hook", "uninstall", "claude-code"]) == 0
    assert here.read_json(path) == (
        {"hooks": {"PreToolUse": [{"matcher": matcher, "hooks": beside}]}} if beside else {}
    )


def test_on_windows_the_command_starts_with_no_quote(here, monkeypatch, capsys):
    monkeypatch.setattr(sys, "executable", r"C:\Program Files\Python\python.exe")
    command = "C:/Program' 'Files/Python/python.exe -P -m safefix guard"
    assert main(["hook", "install", "claude-code", "--project", "."]) == 0
    assert here.read_json(".claude/settings.local.json")["hooks"]["PreToolUse"][0]["hooks"][0]["command"] == command
    assert command in capsys.readouterr().out


@pytest.mark.skipif(os.name == "nt", reason="needs links")
@pytest.mark.parametrize("shell", SHELLS)
def test_the_windows_form_of_the_command_runs_in_either_shell(shop, shell):
    if not SHELLS[shell]:
        pytest.skip(f"{shell} is not on PATH")
    prefix = shop.home / "O'Brien’s $tools (x86), é"
    prefix.symlink_to(sys.prefix)
    python = for_both_shells(str(prefix / os.path.relpath(sys.executable, sys.prefix)))
    event = request("npm ci", shop.root, "PreToolUse", "PowerShell")
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    result = shop.run(SHELLS[shell], "-c", f"{python} -P -m safefix guard", stdin=event, env=quiet)
    assert result.json["hookSpecificOutput"]["permissionDecision"] == "deny"


@pytest.mark.parametrize("settings", ['{"a": "sk-secret",}', "[]", '{"hooks": []}', '{"hooks": {"PreToolUse": {}}}'])
def test_settings_that_cannot_be_read_are_named_and_left_alone(here, capsys, settings):
    path = here.home / ".claude/settings.json"
    here.write({str(path): settings})
    assert main(["hook", "install", "claude-code"]) == 2
    assert "settings.json" in capsys.readouterr().err
    assert path.read_text() == settings
