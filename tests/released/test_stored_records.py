"""What a release stored still works. The fixtures are never written again: see write.py for those of a new release."""

import base64
import json
import os
import shutil
from pathlib import Path

import pytest

from scenarios.server import file_reply
from tests.released.project import project_of

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the records were written on Linux, and hold its paths")


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.json")), ids=lambda path: path.stem)
def stored(request):
    return json.loads(request.param.read_bytes()) | {"manager": request.param.stem.partition("-")[2]}


@pytest.fixture
def project(stored, sandbox, registry):
    if not shutil.which(stored["manager"]):
        pytest.skip(f"{stored['manager']} is not on PATH")
    archives = {path: base64.b64decode(data) for path, data in stored["archives"].items()}
    with project_of(stored["manager"], sandbox, registry) as project:
        project.server.publish("vul@1.0.1")
        # The lockfiles have the hashes of these very bytes.
        project.server.fault = lambda r: file_reply(archives[r.path], r, ranges=True) if r.is_archive else None
        yield project


def install(project, lockfile, state=None):
    project.lockfile.write_bytes(lockfile.encode())
    project.install()
    for name, content in (state or {}).items():
        path, text = project.sandbox.root / name, content if isinstance(content, str) else content["link"]
        for word, place in project.places().items():
            text = text.replace(word, place)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode()) if isinstance(content, str) else path.symlink_to(text)


def assert_applied(project, result, lockfile, version):
    assert (result.code, result.json["status"]) == (0, "applied"), str(result)
    assert (project.lockfile.read_text("utf-8"), project.installed()) == (lockfile, version)


def test_a_saved_plan_is_applied(project, stored, tmp_path):
    install(project, stored["old lockfile"])
    (tmp_path / "plan.json").write_bytes(stored["plan"].encode())
    result = project.sandbox.safefix("apply", str(tmp_path / "plan.json"))
    assert_applied(project, result, stored["new lockfile"], "1.0.1")


@pytest.mark.parametrize("state", ["fixed", "killed"])
def test_an_undo_record_and_a_journal_lead_back(project, stored, state):
    install(project, stored["new lockfile"], stored[state])
    result = project.sandbox.safefix("undo")
    assert_applied(project, result, stored["old lockfile"], "1.0.0")
    assert ("An interrupted fix was rolled back." in result.json["notes"]) == (state == "killed")
    assert not (project.sandbox.root / ".safefix").exists()
