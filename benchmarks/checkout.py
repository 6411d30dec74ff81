"""Times rules, the guard and doctor on a whole checkout: python -m benchmarks.checkout CHECKOUT REGISTRY WORKSPACE...

The checkout has those workspaces installed, and another that `npm audit fix` would add. Every run gets an empty home
folder, so safefix has no cache of its own. npm keeps its cache from run to run, which is in its favour.
"""

import argparse
import json
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.corpus import environment
from benchmarks.timing import INSTALLED_SAFEFIX, medians, timed, with_bytecode

_GREP = ["grep", "-rIlE", "--exclude-dir=node_modules", "npm|workspace", "."]
_IS_BLOCKED = {"git status": False, "npm test": False, "npm audit fix": True}


def compare(checkout, registry, workspaces, runs, scratch):
    def run(argv, evidence, stdin=""):
        with tempfile.TemporaryDirectory(dir=scratch) as home:
            cache = scratch / "cache" if argv[0] == "npm" else Path(home, "cache")
            env = with_bytecode(environment(registry, cache), scratch / "bytecode")
            timing, done = timed(argv, cwd=checkout, input=stdin, env=env | {"HOME": home, "HERMES_HOME": f"{home}/no"})
        if evidence not in done.stdout or (done.stdout and not evidence):
            raise SystemExit(f"{' '.join(argv)}: not the answer that was expected:\n{done.stdout[:500]}{done.stderr}")
        return timing

    def guard(command):
        event = {"tool_name": "terminal", "tool_input": {"command": command}, "cwd": str(checkout)}
        return run([INSTALLED_SAFEFIX, "guard"], "block" if _IS_BLOCKED[command] else "", json.dumps(event))

    audit = ["npm", "audit", *(word for workspace in workspaces for word in ("-w", workspace))]
    contestants = {
        "python -c pass": partial(run, [sys.executable, "-c", "pass"], ""),
        "grep": partial(run, _GREP, "package.json"),
        "safefix rules": partial(run, [INSTALLED_SAFEFIX, "rules"], "safefix rules"),
        **{f"guard: {command}": partial(guard, command) for command in _IS_BLOCKED},
        "npm audit": partial(run, audit, "vulnerabilit"),
        "safefix doctor": partial(run, [INSTALLED_SAFEFIX, "doctor", "--manager", "npm"], "Run `safefix audit"),
    }
    times = medians(contestants, runs)
    for name, timing in times.items():
        base = "npm audit" if name in ("npm audit", "safefix doctor") else "grep"
        ratio = timing.wall / times[base].wall
        print(f"{name:22} {timing.wall:5.2f} s, CPU {timing.cpu:5.2f} s, {ratio:4.2f} times {base}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("registry")
    parser.add_argument("workspaces", nargs="+")
    parser.add_argument("--runs", type=int, default=11)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare(options.checkout.resolve(), options.registry, options.workspaces, options.runs, Path(folder))
