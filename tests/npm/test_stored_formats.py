"""Records as format 1 writes them. Every later release must go on reading these."""

import base64
import hashlib
import json
import zlib

import pytest


def pack(data):
    return base64.b64encode(zlib.compress(data)).decode()


def digests(world):
    return {
        name: hashlib.sha256((world.root / name).read_bytes()).hexdigest()
        for name in ("package.json", "package-lock.json")
    }


def lockfile(version):
    entries = {"": {"dependencies": {"vul": "^1.0.0"}}, "node_modules/vul": {"version": version}}
    return json.dumps({"lockfileVersion": 3, "packages": entries}).encode()


def plan(world, files):
    part = {"manager": "npm", "strategy": "minimal", "commands": [], "changes": [], "inputs": digests(world)}
    part |= {"tree": None, "scope": None, "flags": [], "run_scripts": True, "files": files}
    return {"safefix": "plan", "format": 1, "permissions": {}, "parts": [part]}


@pytest.fixture
def project(world):
    world.write({"package.json": {"dependencies": {"vul": "^1.0.0"}}, "package-lock.json": lockfile("1.0.1")})
    return world


def test_an_undo_record(project):
    step = {"manager": "npm", "before": {"package-lock.json": pack(lockfile("1.0.0"))}, "digests": digests(project)}
    step |= {"old_scope": None, "new_scope": None, "flags": []}
    project.write({".safefix/undo.json": {"safefix": "undo", "format": 1, "steps": [step]}})
    project.expect(0, "undo")
    assert project.locked() == {"vul": "1.0.0"}


def test_a_saved_plan(project):
    project.write({"plan.json": plan(project, {"package-lock.json": pack(lockfile("1.0.2"))})})
    project.expect(0, "apply", "plan.json")
    assert project.locked() == {"vul": "1.0.2"}


def test_a_plan_that_is_newer_damaged_or_overreaching_is_an_error(project):
    scripted = json.dumps({"dependencies": {"vul": "^1.0.0"}, "scripts": {"test": "anything"}}).encode()
    for record, cause in (
        (plan(project, {}) | {"format": 2}, "newer safefix"),
        (plan(project, {"package-lock.json": "?"}), "is damaged"),
        (plan(project, {"package.json": pack(scripted)}), "than a plan may"),
        (plan(project, {"../elsewhere": pack(b"")}), "than a plan may"),
    ):
        project.write({"plan.json": record})
        before = project.fingerprint()
        assert cause in project.expect(2, "apply", "plan.json")["error"]
        assert project.fingerprint() == before
