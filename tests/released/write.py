"""Has a release write a saved plan, an undo record and a journal for each manager, and keeps them as fixtures.

Usage: python -m tests.released.write COMMIT [MANAGER…]
"""

import base64
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from scenarios.registry import Registry
from scenarios.sandbox import Sandbox
from tests.released.project import LOCKFILES, project_of

# With KILL set, it dies when all is installed and nothing is committed.
MAIN = """import os, sys
from safefix.cli.main import main
from safefix.system.transaction import Transaction
if os.environ.get("KILL"):
    Transaction.commit = lambda _: os._exit(9)
sys.exit(main(sys.argv[1:]))
"""


def state_of(project):
    """The files and links in `.safefix`."""
    state, root = {}, project.sandbox.root
    for path in sorted((root / ".safefix").rglob("*")):
        if path.is_symlink() or path.is_file():
            text = os.readlink(path) if path.is_symlink() else path.read_text("utf-8")
            for word, place in project.places().items():
                text = text.replace(place, word)
            state[path.relative_to(root).as_posix()] = {"link": text} if path.is_symlink() else text
    return state


def fixture_of(project, release):
    def safefix(code, *words, **env):
        result = project.sandbox.run(sys.executable, "-c", MAIN, *words, env={"PYTHONPATH": release, **env})
        assert result.code == code, str(result)

    project.install()
    # They are virtualenv's, and a snapshot would hold them.
    for pattern in ("*activate*", "pydoc.bat"):
        for script in project.sandbox.root.glob(f".venv/bin/{pattern}"):
            script.unlink()
    project.server.publish("vul@1.0.1")
    plan = project.sandbox.temp / "plan.json"
    fixture = {"old lockfile": project.lockfile.read_text("utf-8")}
    safefix(1, "audit", "--save-plan", str(plan))
    safefix(9, "audit", "--yes", KILL="1")
    fixture |= {"plan": plan.read_text("utf-8"), "killed": state_of(project)}
    safefix(0, "audit", "--yes")
    fixture |= {"new lockfile": project.lockfile.read_text("utf-8"), "fixed": state_of(project)}
    archives = {request.path: request for request in project.server.requests if request.is_archive}
    whole = {path: project.server.answer(type(request)("GET", path, {})).body for path, request in archives.items()}
    return fixture | {"archives": {path: base64.b64encode(data).decode() for path, data in whole.items()}}


def main(commit, *managers):
    for manager in managers or LOCKFILES:
        with tempfile.TemporaryDirectory() as release, tempfile.TemporaryDirectory() as base, Registry() as registry:
            source = subprocess.run(["git", "archive", commit, "safefix"], check=True, capture_output=True).stdout
            subprocess.run(["tar", "-x", "-C", release], input=source, check=True)
            with project_of(manager, Sandbox(Path(base), registry.url), registry) as project:
                text = json.dumps(fixture_of(project, release), indent=1)
        Path(__file__).with_name(f"{commit}-{manager}.json").write_bytes(f"{text}\n".encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
