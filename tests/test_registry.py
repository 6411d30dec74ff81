"""The loopback registry and the sandbox, on which the other tests rest."""

import shutil
import time
from datetime import UTC, datetime

import pytest
import requests

from scenarios.registry import Registry
from scenarios.sandbox import Sandbox
from scenarios.server import Delay, Hang, Reply, Reset

BULK = "-/npm/v1/security/advisories/bulk"


@pytest.fixture
def http():
    with requests.Session() as session:
        session.trust_env = False
        yield session


def test_npm_installs_audits_and_fixes(registry, sandbox):
    registry.token = "secret"
    sandbox.user_npmrc.write_text(registry.token_line())
    registry.publish("vul@1.0.0")
    registry.publish("inner@1.0.0", dependencies={"vul": "^1.0.0"})
    registry.publish("@scope/box@1.0.0", dependencies={"inner": "^1.0.0"}, bundleDependencies=["inner"], bin="cli.js")
    registry.publish("foreign@1.0.0", os=["aix"])
    registry.advise("vul", "<1.0.1")
    needs = {"dependencies": {"vul": "^1.0.0", "@scope/box": "1"}, "optionalDependencies": {"foreign": "1"}}
    sandbox.write({"package.json": needs})
    sandbox.install()
    assert sandbox.version_at("node_modules/vul") == "1.0.0"
    assert sandbox.version_at("node_modules/foreign") is None
    assert sandbox.read_json("package-lock.json")["packages"]["node_modules/@scope/box/node_modules/inner"]["inBundle"]
    assert (sandbox.root / "node_modules/.bin/box").exists()

    registry.publish("vul@1.0.1")
    sandbox.npm("audit", "fix", check=False)
    assert sandbox.version_at("node_modules/vul") == "1.0.1"


@pytest.mark.skipif(not shutil.which("pnpm"), reason="pnpm is not installed")
def test_pnpm_installs(registry, sandbox):
    registry.publish("@scope/left@1.0.0")
    sandbox.write({"package.json": {"dependencies": {"@scope/left": "^1.0.0"}}})
    result = sandbox.run("pnpm", "install")
    assert sandbox.version_at("node_modules/@scope/left") == "1.0.0", result


def test_audit_returns_only_advisories_of_the_versions_asked_about(registry, http):
    old = registry.advise("vul", "<1.0.1")
    registry.advise("vul", ">=2.0.0")
    for version in ("1.0.0", "1.0.1-beta.1"):
        (entry,) = http.post(registry.url + BULK, json={"vul": [version]}).json()["vul"]
        assert entry["url"].endswith(old.id)
    assert http.post(registry.url + BULK, json={"vul": ["1.0.1", "nonsense"]}).json() == {}
    registry.audit_reply = Reply(405)
    assert http.post(registry.url + BULK, json={}).status_code == 405


def test_metadata_in_its_three_forms(registry, http):
    registry.publish("a@1.0.0", scripts={"install": "true"}, published=datetime(2024, 5, 6, tzinfo=UTC))
    registry.publish("a@2.0.0-rc.1")
    full = http.get(registry.url + "a").json()
    assert (full["dist-tags"], full["time"]["1.0.0"]) == ({"latest": "1.0.0"}, "2024-05-06T00:00:00.000Z")
    short = http.get(registry.url + "a", headers={"Accept": "application/vnd.npm.install-v1+json"}).json()
    assert "time" not in short
    assert set(short["versions"]["1.0.0"]) == {"name", "version", "dist", "hasInstallScript"}
    assert http.get(registry.url + "a/1.0.0").json()["dist"]["fileCount"] == 2
    registry.sizes = False
    assert "fileCount" not in http.get(registry.url + "a/1.0.0").json()["dist"]
    assert http.get(registry.url + "a/3.0.0").status_code == 404


def test_archives_are_repeatable_and_served_in_ranges(registry, http):
    package = registry.publish("a@1.0.0", files={"blob": 50_000})
    size, address = len(package.archive), registry.url + package.path[1:]
    assert size > 50_000
    assert registry.publish("a@1.0.0", files={"blob": 50_000}).integrity == package.integrity
    assert http.head(address).headers["Content-Length"] == str(size)
    tail = http.get(address, headers={"Range": "bytes=-4"})
    assert (tail.content, tail.headers["Content-Range"]) == (
        package.archive[-4:],
        f"bytes {size - 4}-{size - 1}/{size}",
    )
    assert http.get(address, headers={"Range": "bytes=0-9"}).content == package.archive[:10]
    registry.ranges = False
    assert http.get(address, headers={"Range": "bytes=-4"}).content == package.archive
    assert registry.archive_bytes_served == size + 14


@pytest.mark.parametrize("fault", [Reset(), Reset(after=5), Hang(), Hang(after=5)])
def test_broken_connections(registry, http, fault):
    registry.publish("a@1.0.0")
    registry.fault = lambda request: fault
    with pytest.raises(requests.RequestException):
        http.get(registry.url + "a", timeout=0.1)


def test_delay_redirect_and_token(registry, http):
    with Registry(token="secret") as other:
        other.publish("a@1.0.0")
        other.fault = lambda request: Delay(0.05)
        registry.fault = lambda request: Reply.redirect(other, request)
        start = time.monotonic()
        assert http.get(registry.url + "a").status_code == 401
        assert time.monotonic() - start >= 0.03
        assert [(request.path, request.status) for request in other.requests] == [("/a", 401)]
    with pytest.raises(requests.ConnectionError):
        http.get(other.url + "a")


def test_sandbox_inherits_no_settings(tmp_path, monkeypatch, registry):
    names = {"npm_config_omit", "SAFEFIX_STRATEGY", "HERMES_HOME", "HTTPS_PROXY", "NODE_ENV", "XDG_CONFIG_HOME"}
    for name in names:
        monkeypatch.setenv(name, "x")
    assert names.isdisjoint(Sandbox(tmp_path, registry.url).env)


def test_fingerprint_sees_contents_and_modes_but_not_safefix_state(sandbox):
    sandbox.write({"a/b.txt": "one"})
    before = sandbox.fingerprint()
    sandbox.write({".safefix/journal.json": {}})
    assert sandbox.fingerprint() == before
    sandbox.write({"a/b.txt": "two"})
    edited = sandbox.fingerprint()
    (sandbox.root / "a/b.txt").chmod(0o444)
    assert before != edited != sandbox.fingerprint()
