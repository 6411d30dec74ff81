"""Runs the steps of action.yml and of the workflows in docs/ci.md as a runner does."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml

from scenarios.sandbox import SAFEFIX

TOP = Path(__file__).parents[2]
ACTION = yaml.safe_load((TOP / "action.yml").read_bytes())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}
EXAMPLES = re.findall(r"```yaml\n(.*?)```", (TOP / "docs/ci.md").read_text(encoding="utf-8"), re.DOTALL)

needs_bash = pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="steps are run with a POSIX bash")


def example(start):
    return yaml.safe_load(next(text for text in EXAMPLES if text.startswith(start)))


def script(path, command):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{command}\n")
    path.chmod(0o755)
    return str(path)


def safefix_script(folder):
    return script(folder / "bin/safefix", f'exec {shlex.join(SAFEFIX)} "$@"')


def evaluate(expression, values):
    """Enough of GitHub's expressions for these steps. A name that is not among the values is empty."""
    code = expression.removeprefix("${{").removesuffix("}}").replace("cancelled()", "False")
    code = re.sub(r"\b[a-z]+(?:\.[\w-]+)+", lambda name: repr(values.get(name[0], "")), code)
    return eval(re.sub("!(?!=)", " not ", code).replace("&&", "and").replace("||", "or").strip())


def run_script(step, run, folder, values, env=None):
    """Returns what `run` gives, and the step's outputs."""
    own = {key: str(evaluate(expression, values)) for key, expression in step.get("env", {}).items()}
    (file := folder / "outputs").write_text("")
    own |= {"GITHUB_OUTPUT": str(file), "GITHUB_STEP_SUMMARY": str(folder / "summary")}
    own |= {"GITHUB_ACTION_PATH": str(TOP), "RUNNER_TEMP": str(folder)}
    result = run("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"], env=(env or {}) | own)
    pattern = r"^([\w-]+)(?:=([^\n]*)|<<(\S+)\n(.*?)\n\3)$"
    found = re.findall(pattern, file.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    return result, {name: line or lines for name, line, _, lines in found}


def run_step(name, run, folder, inputs, installed=""):
    assert inputs.keys() <= ACTION["inputs"].keys()
    given = {key: json.dumps(value) if isinstance(value, bool) else value for key, value in inputs.items()}
    values = {f"inputs.{key}": given.get(key, spec["default"]) for key, spec in ACTION["inputs"].items()}
    return run_script(STEPS[name], run, folder, values | {"steps.install.outputs.executable": installed})


def run_job(workflow, run, folder, context, env):
    """Every step after the checkout. Returns the results of those that ran."""
    (job,), values, results = workflow["jobs"].values(), dict(context), []
    for step in job["steps"][1:]:
        if not (evaluate(step["if"], values) if "if" in step else not any(each.code for each in results)):
            continue
        if "run" in step:
            results.append(run_script(step, run, folder, values, env)[0])
            continue
        result, own = run_step("audit", run, folder, step["with"], safefix_script(folder))
        inner = {f"steps.audit.outputs.{name}": value for name, value in own.items()}
        declared = ACTION["outputs"].items()
        values |= {f"steps.{step['id']}.outputs.{name}": evaluate(spec["value"], inner) for name, spec in declared}
        results.append(result)
    return results
