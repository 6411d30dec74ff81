"""The plugin against stand-ins for the versions of Hermes that cannot be installed. test_hermes.py has the real one."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from safefix.hosts import hermes_plugin
from safefix.hosts.hermes_plugin import host, section

DOCTOR = """
from types import SimpleNamespace
from safefix.hosts.hermes_plugin import register

def run_doctor():
    for _ in range(2):
        register(object())
    {summary}

def {name}(should_fix, total):
    print("summary of", len(total.manual_issues))
"""


def run_doctor(sandbox, name):
    source = DOCTOR.format(name=name, summary=f"{name}(False, SimpleNamespace(manual_issues=['own']))")
    sandbox.write({"hermes_cli/__init__.py": "", "hermes_cli/doctor.py": source})
    result = sandbox.run(sys.executable, "-c", "from hermes_cli.doctor import run_doctor; run_doctor()")
    assert (result.code, result.stdout.count("# safefix")) == (0, 1), result
    return result.stdout


@pytest.fixture(autouse=True)
def no_system_checkout(monkeypatch):
    monkeypatch.setattr(host, "_SYSTEM_CHECKOUTS", ())


def test_a_hermes_with_a_summary_function_counts_the_issues(here, hermes_home):
    hermes_home({"config.yaml": ""})
    assert "guard is off" in run_doctor(here, "_print_summary").partition("summary of 2")[0]


def test_an_unknown_hermes_gets_the_section_after_its_summary(here, hermes_home):
    hermes_home({"config.yaml": ""})
    after = run_doctor(here, "renamed").partition("summary of 1")[2]
    assert "guard is off" in after
    assert "found 1 issue(s)" in after


@pytest.mark.parametrize("code", ["import time; time.sleep(60)", "raise SystemExit('broken')", "print('[')"])
def test_a_safefix_that_hangs_or_fails_stops_neither_doctor_nor_a_command(here, monkeypatch, capsys, caplog, code):
    monkeypatch.setattr(host, "safefix_argv", lambda: [sys.executable, "-c", code])
    monkeypatch.setattr(section, "_SECONDS", 0)
    monkeypatch.setattr(section, "_GRACE_SECONDS", 0.3)
    monkeypatch.setattr(hermes_plugin, "_GUARD_SECONDS", 0.3)
    issues = []
    section._DoctorSection({}).show(issues)
    assert "advisories are unknown" in capsys.readouterr().out
    assert len(issues) == 1
    assert hermes_plugin.pre_tool_call("terminal", {"command": "npm ci"}) is None
    assert caplog.records


def test_other_tools_start_no_process(monkeypatch, caplog):
    monkeypatch.delattr(subprocess, "run")
    assert hermes_plugin.pre_tool_call(tool_name="read_file", args={}, something_new=1) is None
    assert not caplog.records


def test_the_checkout_and_npm_are_found_as_hermes_finds_them(here, hermes_home, monkeypatch):
    root = hermes_home({"profiles/work/node/bin/npm": ""})
    asked = SimpleNamespace(get_project_root=lambda: here.root, get_hermes_home=lambda: root / "profiles/work")
    monkeypatch.setattr(host, "import_module", lambda _: asked)
    assert host.environment()["PATH"].startswith(str(root / "profiles/work/node/bin"))
    assert host.find_checkout() is None
    hermes_home({"hermes-agent/package.json": {}, "elsewhere/package.json": {}})
    assert host.find_checkout() == root / "hermes-agent"
    monkeypatch.setenv("HERMES_INSTALL_DIR", str(root / "elsewhere"))
    assert host.find_checkout() == root / "elsewhere"
    here.write({"package.json": {}})
    assert host.find_checkout() == here.root


@pytest.mark.parametrize("stored", [["tools/npm-11/bin", "tools/node-24/bin"], []])
def test_a_hermes_with_a_package_store_is_asked_for_its_npm(hermes_home, monkeypatch, stored):
    """Such a Hermes passes over the Node that an earlier release left in the profile."""
    root = hermes_home({"node/bin/npm": ""})
    folders = [str(root / folder) for folder in stored]
    asked = SimpleNamespace(with_hermes_node_path=lambda env: {**env, "PATH": os.pathsep.join(folders)})
    monkeypatch.setattr(host, "import_module", lambda _: asked)
    assert host.environment()["PATH"] == os.pathsep.join([*folders, os.environ["PATH"]])
