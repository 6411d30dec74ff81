"""The real Hermes Agent, with no network. SAFEFIX_TEST_HERMES names a `hermes` that has safefix installed beside it."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from safefix.cli.main import main

HERMES = os.environ.get("SAFEFIX_TEST_HERMES", "")
pytestmark = pytest.mark.skipif(not HERMES, reason="SAFEFIX_TEST_HERMES does not name a hermes executable")

DISPATCH = """
import json, sys
if sys.argv[1] == "folder":
    from hermes_cli.plugins import PluginManager
    PluginManager._scan_entry_points = lambda self: []
from model_tools import handle_function_call
for command in sys.argv[2:]:
    print(json.dumps(json.loads(handle_function_call("terminal", {"command": command}, task_id="t"))))
"""


@pytest.fixture
def offline(shop):
    """Runs a program with only a loopback of its own, since Hermes probes its providers."""
    shop.env["PATH"] += os.pathsep + "/usr/sbin"
    # Or Hermes spends most of a minute on pip's retries.
    shop.env["HERMES_DISABLE_LAZY_INSTALLS"] = "1"
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.name == "posix" and os.geteuid() else [])]
    prefix = [*unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*prefix, "true"], env=shop.env).returncode:
        pytest.skip("needs unshare and ip, to take the network away")
    return lambda *argv, **options: shop.run(*prefix, *argv, **options)


@pytest.fixture
def beside(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(HERMES).parent))


def test_doctor_has_a_section_whose_issues_are_counted(shop, registry, hermes_home, offline, beside):
    root = hermes_home({"config.yaml": "# mine\n"})
    assert main(["hook", "install", "hermes"]) == 0
    assert not (root / "plugins").exists()
    registry.advise("vul", "<2")
    hermes_home({"profiles/late/config.yaml": "", "known.json": registry.bulk()})
    env = {"HERMES_INSTALL_DIR": str(shop.root), "SAFEFIX_ADVISORIES": str(root / "known.json")}
    result = offline(HERMES, "doctor", cwd="../home", env=env)
    body, count, summary = re.split(r"Found (\d+) issue", result.stdout)
    assert (result.code, body.count("◆ safefix")) == (0, 1)
    assert "⚠ In web: 1 advisory (1 high) in vul." in body
    assert re.search(r"\d\. safefix: In web: .* `hermes safefix audit ", summary)
    assert re.search(r"\d\. safefix: The guard is off in Hermes profile late", summary)
    assert len(re.findall(r"^  \d+\. ", summary, re.MULTILINE)) == int(count)
    command = offline(HERMES, "safefix", "doctor", "--format", "json", cwd="../home", env=env)
    assert (command.code, command.json["projects"][0]["name"]) == (1, "shop")


@pytest.mark.parametrize("loaded_as", ["entry-point", "folder"])
def test_the_dispatcher_blocks_a_generic_fix_in_a_profile(shop, hermes_home, offline, monkeypatch, loaded_as):
    monkeypatch.setattr("safefix.hosts.hermes.setup.hermes_has_safefix", lambda: loaded_as == "entry-point")
    # Hermes would otherwise try to download its own command scanner.
    root = hermes_home({"profiles/work/config.yaml": "security:\n  tirith_enabled: false\n"})
    assert main(["hook", "install", "hermes"]) == 0
    before = shop.fingerprint()
    commands = [f"cd {shop.root}", "npm audit fix", "echo 'npm audit fix'"]
    python, env = str(Path(HERMES).with_name("python")), {"HERMES_HOME": str(root / "profiles/work")}
    result = offline(python, "-c", DISPATCH, loaded_as, *commands, cwd="../home", env=env)
    assert result.code == 0, result
    _, fix, mention = map(json.loads, result.stdout.splitlines()[-3:])
    assert "would install apps/desktop" in fix["error"]
    assert mention["output"].strip() == "npm audit fix"
    assert shop.fingerprint() == before
