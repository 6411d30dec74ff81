"""action.yml, the pre-commit hook's definition, and the lint of the workflows."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from safefix.managers.kind import kinds
from tests.repository.runner import ACTION, EXAMPLES, STEPS, TOP, needs_bash, run_step, safefix_script, script

pytestmark = needs_bash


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
def test_actionlint_accepts_the_action_its_steps_and_the_documented_workflows(tmp_path):
    (workflows := tmp_path / ".github/workflows").mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    shutil.copy(TOP / "action.yml", tmp_path)
    for number, text in enumerate(text for text in EXAMPLES if text.startswith("name:")):
        (workflows / f"example{number}.yml").write_text(text.replace("OWNER/safefix@REF", "./"))
    assert len(list(workflows.iterdir())) == 3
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
    inputs = {"directory": odd, "baseline": odd, "test": odd, "sarif-file": odd, "omit": "dev, *"}
    sandbox.write({"a-file": ""})
    result, outputs = run_step("audit", sandbox.run, tmp_path, inputs, installed=echo)
    named = [f"--{option}={odd}" for option in ("baseline", "test", "format=sarif")]
    assert result.stdout.splitlines()[6:] == [*named, "--omit=dev", "--omit=*", "--", odd]
    assert (result.code, outputs) == (3, {"exit-code": "3", "changed": "false", "files": ""})
    for wrong in ({"mode": "Fix"}, {"recursive": "yes"}):
        assert run_step("audit", sandbox.run, tmp_path, wrong, installed=echo)[0].code == 2


def test_the_audit_step_annotates_summarises_and_changes_nothing(fresh_clone, tmp_path):
    before = fresh_clone.fingerprint()
    inputs = {
        "executable": safefix_script(tmp_path),
        "directory": "web",
        "audit-level": "high",
        "omit": "dev",
        "fail-on": "fixable",
        "sarif-file": str(tmp_path / "out.sarif"),
    }
    result, outputs = run_step("audit", fresh_clone.run, tmp_path, inputs)
    assert (result.code, outputs["exit-code"], outputs["changed"]) == (1, "1", "false"), result
    assert outputs["markdown"] == Path(outputs["markdown-file"]).read_text(encoding="utf-8").rstrip()
    line = int(
        re.search(r"^::error file=web/package-lock.json,line=(\d+),title=left@1.0.0", result.stdout, re.MULTILINE)[1]
    )
    assert '"node_modules/left"' in (fresh_clone.root / "web/package-lock.json").read_text().splitlines()[line - 1]
    assert "| high | `left` | 1.0.0 → 1.0.1 |" in (tmp_path / "summary").read_text(encoding="utf-8")
    assert len(json.loads((tmp_path / "out.sarif").read_bytes())["runs"][0]["results"]) == 1
    assert fresh_clone.fingerprint() == before


def test_a_fix_that_leaves_advisories_is_a_success_and_one_that_fails_is_not(fresh_clone, registry, tmp_path):
    registry.advise("left", "*")
    inputs = {"executable": safefix_script(tmp_path), "python": sys.executable, "mode": "fix", "directory": "web/src"}
    (fresh_clone.root / "web/src").mkdir()
    result, outputs = run_step("audit", fresh_clone.run, tmp_path, inputs | {"test": "true"})
    assert (result.code, outputs["changed"]) == (2, "false"), result
    for changed, files in (("true", "web/package-lock.json"), ("false", "")):
        result, outputs = run_step("audit", fresh_clone.run, tmp_path, inputs)
        assert (result.code, outputs["exit-code"], outputs["changed"], outputs["files"]) == (0, "1", changed, files), (
            result
        )


@pytest.mark.skipif(
    not os.environ.get("SAFEFIX_TEST_INSTALL"), reason="needs a package index; set SAFEFIX_TEST_INSTALL=1"
)
def test_the_install_step_gives_a_safefix_with_its_schema(tmp_path):
    def run(*argv, env):
        return subprocess.run(argv, cwd=tmp_path, env=os.environ | env, check=True)

    _, outputs = run_step("install", run, tmp_path, {"python": sys.executable})
    assert subprocess.check_output([outputs["executable"], "--version"], cwd=tmp_path).startswith(b"safefix ")
    assert list(tmp_path.glob("safefix/lib/*/site-packages/safefix/report/report.schema.json"))


def test_the_pre_commit_hook_runs_for_every_lockfile_that_safefix_audits():
    (hook,) = yaml.safe_load((TOP / ".pre-commit-hooks.yaml").read_bytes())
    names = [f"web/{name}" for kind in kinds().values() for name in (*kind.lockfiles, *kind.manifests)]
    assert [name for name in (*names, "my-package.json", "src/index.js") if re.search(hook["files"], name)] == names
