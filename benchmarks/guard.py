"""Times `safefix guard` against `python -c pass`: python -m benchmarks.guard CORPUS REGISTRY

The registry's address only fills in the project's lockfile. The guard makes no request.
"""

import argparse
import json
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.corpus import check_out, environment
from benchmarks.timing import INSTALLED_SAFEFIX, medians, timed, with_bytecode

_BARE = "python -c pass"
_IS_BLOCKED = {
    "git status": False,
    "git commit -m 'npm audit fix'": False,
    "npm test": False,
    "npm ls": False,
    "npm audit fix": True,
}


def compare(source, registry, excluded, runs, scratch):
    project = check_out(source, scratch / "project", registry)
    env = with_bytecode(environment(registry, scratch / "cache"), scratch / "bytecode")
    env |= {"HOME": str(scratch), "HERMES_HOME": str(scratch / "none"), "SAFEFIX_EXCLUDE": excluded}

    def guard(command):
        event = {"hook_event_name": "pre_tool_call", "tool_name": "terminal", "tool_input": {"command": command}}
        timing, done = timed([INSTALLED_SAFEFIX, "guard"], input=json.dumps({**event, "cwd": str(project)}), env=env)
        if done.stderr or bool(done.stdout) != _IS_BLOCKED[command]:
            raise SystemExit(f"{command}: the wrong answer: {done.stdout}{done.stderr}")
        return timing

    contestants = {_BARE: lambda: timed([sys.executable, "-c", "pass"], env=env)[0]}
    times = medians(contestants | {command: partial(guard, command) for command in _IS_BLOCKED}, runs)
    bare = times[_BARE]
    for name, timing in times.items():
        print(
            f"{name:30} {timing.wall * 1000:4.0f} ms ({timing.wall / bare.wall:4.1f} times), "
            f"CPU {timing.cpu * 1000:4.0f} ms ({timing.cpu / bare.cpu:4.1f} times)"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="a folder of projects")
    parser.add_argument("registry")
    parser.add_argument("--project", default="hermes-0.19.1")
    parser.add_argument("--exclude", default="apps/desktop")
    parser.add_argument("--runs", type=int, default=30)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare(options.corpus / options.project, options.registry, options.exclude, options.runs, Path(folder))
