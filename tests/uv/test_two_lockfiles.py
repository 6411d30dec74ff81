"""One report, one budget and one transaction for a project with several lockfiles."""

import json

import pytest

from scenarios.server import Reply
from scenarios.uv_project import pyproject


@pytest.fixture
def both(behind, registry):
    registry.publish("left@1.0.0")
    behind.sandbox.write({"package.json": {"name": "app", "dependencies": {"left": "^1.0.0"}}})
    behind.sandbox.install()
    registry.publish("left@1.0.1", files={"data.bin": 200_000})
    registry.advise("left", "<1.0.1")
    return behind


def versions(box):
    return box.sandbox.version_at("node_modules/left"), box.installed()["vul"]


def test_one_report_one_budget_and_one_transaction(both, registry, safefix):
    folder = both.sandbox.home / "advisories"
    folder.mkdir()
    (folder / "npm.json").write_text(json.dumps(registry.bulk()))
    (folder / "python.json").write_text(json.dumps(both.osv.records))
    words, before = ("audit", "--yes", "--advisories", str(folder)), both.sandbox.fingerprint()

    alone = safefix("audit", "--manager", "uv", "--max-download", "300kB")
    assert (alone.code, [each["package"] for each in alone.json["findings"]]) == (1, ["vul"]), alone
    together = safefix(*words, "--max-download", "300kB")
    assert together.refusals == ["download-limit"], together
    assert [each["manager"] for each in together.json["projects"]] == ["npm", "uv"]

    both.index.fault = lambda request: (
        Reply(404) if request.method == "GET" and request.is_archive and "range" not in request.headers else None
    )
    assert (safefix(*words).code, both.sandbox.fingerprint()) == (5, before)

    both.index.fault = None
    result = safefix(*words)
    assert (result.code, versions(both)) == (0, ("1.0.1", "1.1")), result
    assert (safefix("undo", "--yes").code, versions(both)) == (0, ("1.0.0", "1.0"))


@pytest.mark.parametrize(("failing", "other", "package"), [("uv", "npm", "left"), ("npm", "uv", "vul")])
def test_a_half_that_cannot_be_audited_hides_nothing_of_the_other(both, registry, safefix, failing, other, package):
    (both.osv if failing == "uv" else registry).fault = lambda request: Reply(410)
    before = both.sandbox.fingerprint()
    result = safefix("audit", "--yes", "--format", "text=../report.txt")
    assert (result.code, result.json["audited"], both.sandbox.fingerprint()) == (4, False, before), result
    assert [finding["package"] for finding in result.json["findings"]] == [package]
    command = f"safefix audit --yes --manager {other}"
    text = " ".join((both.sandbox.root.parent / "report.txt").read_text(encoding="utf-8").split())
    assert all(part in text for part in (f"{package} 1.0", command, "was not audited", "there may be more"))
    remedies = [check["remedy"] for check in safefix("doctor").json["checks"] if check["status"] == "warning"]
    assert f"Run `safefix audit --manager {other}`." in remedies
    assert safefix(*command.split()[1:]).json["status"] == "applied"


def test_a_lockfile_that_cannot_be_read_hides_nothing_of_the_other(both, safefix):
    both.sandbox.write({"package-lock.json": "{"})
    result = safefix("audit", "--yes")
    assert (result.code, [finding["package"] for finding in result.json["findings"]]) == (2, ["vul"]), result


def test_two_node_lockfiles_need_a_choice(box, safefix):
    lock = {"lockfileVersion": 3, "packages": {"": {}}}
    box.sandbox.write({"package.json": {}, "package-lock.json": lock, "pnpm-lock.yaml": "lockfileVersion: '9.0'\n"})
    box.sandbox.write({"pyproject.toml": pyproject("app")})
    box.uv("lock")
    undecided = safefix("audit")
    assert undecided.code == 2
    assert all(name in undecided.json["error"] for name in ("package-lock.json", "pnpm-lock.yaml"))
    assert [each["manager"] for each in safefix("audit", "--manager", "npm").json["projects"]] == ["npm"]
    box.sandbox.write({"package.json": {"packageManager": "npm@11.0.0"}})
    assert [each["manager"] for each in safefix("audit").json["projects"]] == ["npm", "uv"]
