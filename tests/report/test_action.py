"""action.yml, the pre-commit hook and the workflow in docs/ci.md."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from scenarios.sandbox import SAFEFIX

TOP = Path(__file__).parents[2]
ACTION = yaml.safe_load((TOP / "action.yml").read_bytes())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}

pytestmark = pytest.mark.skipif(
    os.name == "nt" or not shutil.which("bash"), reason="the steps are run with a POSIX bash"
)


def run_step(name, run, folder, inputs, installed=""):
    """Runs a step as a runner does. Returns what `run` gives, and the step's outputs."""
    values = {f"inputs.{key}": inputs.get(key, spec["default"]) for key, spec in ACTION["inputs"].items()}
    values["steps.install.outputs.executable"] = installed
    env = {
        key: next(filter(None, (values[term] for term in expression.strip("${} ").split(" || "))), "")
        for key, expression in STEPS[name]["env"].items()
    }
    (outputs := folder / "outputs").write_text("")
    env |= {"GITHUB_OUTPUT": str(outputs), "GITHUB_STEP_SUMMARY": str(folder / "summary")}
    env |= {"GITHUB_ACTION_PATH": str(TOP), "RUNNER_TEMP": str(folder)}
    result = run("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS[name]["run"], env=env)
    return result, dict(line.split("=", 1) for line in outputs.read_text().splitlines())


def script(path, command):
    path.write_text(f"#!/bin/sh\n{command}\n")
    path.chmod(0o755)
    return str(path)


@pytest.fixture
def fresh_clone(sandbox, registry):
    """A repository whose web/ locks a vulnerable package and has nothing installed."""
    registry.publish("left@1.0.0")
    sandbox.write({"web/package.json": {"name": "web", "dependencies": {"left": "^1.0.0"}}, ".git/HEAD": ""})
    sandbox.npm("install", "--package-lock-only", "--no-audit", cwd="web")
    registry.publish("left@1.0.1")
    registry.advise("left", "<1.0.1")
    return sandbox


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_actionlint_accepts_the_action_its_steps_and_the_documented_workflow(tmp_path):
    (workflows := tmp_path / ".github/workflows").mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    shutil.copy(TOP / "action.yml", tmp_path)
    example = re.search(r"```yaml\n(.*?)```", (TOP / "docs/ci.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    (workflows / "example.yml").write_text(example.replace("OWNER/safefix@REF", "./"))
    # actionlint reads an action's metadata, but checks steps only in a workflow.
    inputs = {name: {**spec, "type": "string"} for name, spec in ACTION["inputs"].items()}
    job = {"runs-on": "ubuntu-latest", "steps": list(STEPS.values())}
    (workflows / "steps.yml").write_text(
        yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}})
    )
    done = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_inputs_arrive_as_single_arguments(sandbox, tmp_path):
    assert not any("${{" in step["run"] for step in STEPS.values())
    odd = '-a "b" $(echo c); *'
    echo = script(tmp_path / "echo", 'printf "%s\\n" "$@"; exit 3')
    inputs = {"directory": odd, "sarif-file": odd, "omit": "dev, *"}
    sandbox.write({"a-file": ""})
    result, outputs = run_step("audit", sandbox.run, tmp_path, inputs, installed=echo)
    assert result.stdout.splitlines()[4:] == [f"--format=sarif={odd}", "--omit=dev", "--omit=*", "--", odd]
    assert (result.code, outputs) == (3, {"exit-code": "3"})


def test_the_audit_step_annotates_summarises_and_changes_nothing(fresh_clone, tmp_path):
    before = fresh_clone.fingerprint()
    inputs = {
        "executable": script(tmp_path / "safefix", f'exec {shlex.join(SAFEFIX)} "$@"'),
        "directory": "web",
        "audit-level": "high",
        "omit": "dev",
        "fail-on": "fixable",
        "sarif-file": str(tmp_path / "out.sarif"),
    }
    result, outputs = run_step("audit", fresh_clone.run, tmp_path, inputs)
    assert (result.code, outputs) == (1, {"exit-code": "1"}), result
    line = int(
        re.search(r"^::error file=web/package-lock.json,line=(\d+),title=left@1.0.0", result.stdout, re.MULTILINE)[1]
    )
    assert '"node_modules/left"' in (fresh_clone.root / "web/package-lock.json").read_text().splitlines()[line - 1]
    assert "| high | `left` | 1.0.0 → 1.0.1 |" in (tmp_path / "summary").read_text(encoding="utf-8")
    assert len(json.loads((tmp_path / "out.sarif").read_bytes())["runs"][0]["results"]) == 1
    assert fresh_clone.fingerprint() == before


@pytest.mark.skipif(
    not os.environ.get("SAFEFIX_TEST_INSTALL"), reason="needs a package index; set SAFEFIX_TEST_INSTALL=1"
)
def test_the_install_step_gives_a_safefix_with_its_schema(tmp_path):
    def run(*argv, env):
        return subprocess.run(argv, cwd=tmp_path, env=os.environ | env, check=True)

    _, outputs = run_step("install", run, tmp_path, {"python": sys.executable})
    assert subprocess.check_output([outputs["executable"], "--version"], cwd=tmp_path).startswith(b"safefix ")
    assert list(tmp_path.glob("safefix/lib/*/site-packages/safefix/report/report.schema.json"))


def test_the_pre_commit_hook_fails_on_an_advisory_and_changes_nothing(fresh_clone):
    (hook,) = yaml.safe_load((TOP / ".pre-commit-hooks.yaml").read_bytes())
    names = ["web/package-lock.json", "uv.lock", "my-package.json", "src/index.js"]
    assert [name for name in names if re.search(hook["files"], name)] == names[:2]
    before = fresh_clone.fingerprint()
    result = fresh_clone.safefix(*shlex.split(hook["entry"])[1:], "web")
    assert (result.code, result.json["status"]) == (1, "planned"), result
    assert fresh_clone.fingerprint() == before
