"""A monorepo with `web` installed, `docs` absent and `apps/desktop` excluded, for doctor's and the guard's tests."""

import json
import os
import shutil

import pytest

from safefix.hosts.hooks import answer
from scenarios.registry import Registry
from tests.quick.sandbox import QuickSandbox

FILES = {
    "package.json": {
        "name": "shop",
        "workspaces": ["web", "docs", "apps/*"],
        "scripts": {"setup": "npm install", "bootstrap": "npm run setup", "lint": "eslint ."},
    },
    "web/package.json": {"name": "@shop/web", "version": "1.0.0", "dependencies": {"vul": "^1.0.0"}},
    "docs/package.json": {"name": "docs", "version": "1.0.0", "dependencies": {"pages": "^1.0.0"}},
    "apps/desktop/package.json": {"name": "desktop", "version": "1.0.0", "dependencies": {"heavy": "^1.0.0"}},
    "safefix.toml": 'exclude = ["apps/desktop"]\n',
}


def publish(registry):
    registry.publish("vul@1.0.0")
    registry.publish("pages@1.0.0")
    registry.publish("heavy@1.0.0", files={"blob.bin": 2_000_000})


@pytest.fixture(scope="session")
def installed_once(tmp_path_factory):
    with Registry() as registry:
        publish(registry)
        sandbox = QuickSandbox(tmp_path_factory.mktemp("monorepo"), registry.url)
        sandbox.write(FILES)
        sandbox.install("-w", "web")
        return sandbox.root, registry.url


@pytest.fixture
def here(sandbox, monkeypatch):
    """The sandbox, with this process inside it, which is far quicker than starting safefix."""
    sandbox.env["HERMES_MANAGED_DIR"] = str(sandbox.home / "managed")
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in sandbox.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(sandbox.root)
    return sandbox


@pytest.fixture
def shop(here, installed_once, registry):
    source, old_address = installed_once
    shutil.copytree(source, here.root, symlinks=True, dirs_exist_ok=True)
    lockfile = here.root / "package-lock.json"
    lockfile.write_bytes(lockfile.read_bytes().replace(old_address.encode(), registry.url.encode()))
    return here


@pytest.fixture
def hermes_home(here, monkeypatch):
    """Writes files into a Hermes root, and returns that root."""
    root = here.home / ".hermes"
    here.env["HERMES_HOME"] = str(root)
    monkeypatch.setenv("HERMES_HOME", str(root))

    def write(files):
        here.write({str(root / name): content for name, content in files.items()})
        return root

    return write


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def request(command, cwd, event="pre_tool_call", tool="terminal", **more):
    arguments = {"command": command, **more}
    return json.dumps({"hook_event_name": event, "tool_name": tool, "tool_input": arguments, "cwd": str(cwd)})


def reason_for(command, cwd, **more):
    reply, warning = answer(request(command, cwd, **more).encode())
    assert warning == ""
    return json.loads(reply)["reason"] if reply else ""


def rows(diagnosis, topic):
    return [check for check in diagnosis.checks if check.id == topic]


def row(diagnosis, topic):
    (only,) = rows(diagnosis, topic)
    return only
