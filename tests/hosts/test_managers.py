"""Doctor and the guard on pnpm, on uv, and on a project with two managers."""

import re
import shlex
import shutil

import pytest

import safefix
from scenarios.pnpm import MISSING, Pnpm
from scenarios.server import Reply
from scenarios.uv_project import pyproject, uv_project
from tests.hosts.fixtures import FILES, publish, reason_for, row, rows


@pytest.fixture
def uv(here, monkeypatch):
    if not shutil.which("uv"):
        pytest.skip("uv is not on PATH")
    with uv_project(here) as project:
        for name, value in here.env.items():
            monkeypatch.setenv(name, value)
        project.index.publish("small@1.0")
        project.index.publish("checker@1.0")
        project.index.publish("tensor@1.0", files={"tensor/blob.bin": 2_000_000})
        parts = '[project.optional-dependencies]\ngpu = ["tensor"]\n[dependency-groups]\ndev = ["checker"]\n[tool.uv]'
        here.write({"pyproject.toml": pyproject("app", ["small"], parts)})
        yield project


def follow(remedy, sandbox):
    if doomed := re.search(r"delete (.*), then", remedy):
        for folder in doomed[1].split(" and "):
            shutil.rmtree(folder)
    assert sandbox.run(*shlex.split(re.search("`(.*)`", remedy)[1])).code == 0


@pytest.mark.skipif(bool(MISSING), reason=str(MISSING))
def test_pnpm(here, registry):
    Pnpm(here)
    publish(registry)
    registry.advise("vul", "<2")
    here.write({**FILES, "package.json": {"name": "shop"}, "pnpm-workspace.yaml": "packages: [web, docs, apps/*]\n"})
    assert "apps/desktop" in reason_for("pnpm install", here.root)
    assert here.run("pnpm", "install").code == 0
    diagnosis = safefix.doctor()
    assert [check.subject for check in rows(diagnosis, "advisories") if check.status == "warning"] == ["web"]
    assert "1 package (2.0 MB)" in row(diagnosis, "excluded-installed").message
    follow(row(diagnosis, "excluded-installed").remedy, here)
    assert row(safefix.doctor(), "excluded-installed").status == "ok"
    assert all(reason_for(line, here.root) for line in ("pnpm install", "pn i", "cd ~ && pnpm -C ../project i"))
    assert not reason_for("pnpm install --filter desktop; pnpm audit; pnpm lint; npm install -g x", here.root)
    assert not reason_for(re.search(r"--yes -- (.*?)`", reason_for("pnpm install", here.root))[1], here.root)


def test_uv(uv, here):
    here.write({"safefix.toml": 'exclude = [".[gpu]"]\n'})
    assert ".[gpu]" in reason_for("uv sync --all-extras", here.root)
    assert not reason_for("uv sync", here.root)
    uv.uv("sync", "--all-extras", "--no-dev")
    found = row(safefix.doctor(), "excluded-installed")
    assert "1 package (2.0 MB)" in found.message
    follow(found.remedy, here)
    assert uv.installed().keys() == {"small"}
    assert ".[gpu]" in reason_for("uv sync --all-extras --no-dev", here.root)
    assert not reason_for("uv sync --extra gpu --no-dev; uv lock; uv tree; uv run safefix audit", here.root)
    offered = re.search(r"&& (uv run .*?)`", reason_for("uv run python -V", here.root))[1]
    assert not reason_for(offered, here.root)
    assert here.run(*shlex.split(offered)).stdout.startswith("Python")
    assert uv.installed().keys() == {"small"}


def test_two_managers_are_checked_and_guarded_apart(uv, shop, registry):
    uv.uv("sync")
    uv.osv.advise("small", "<2")
    registry.advise("vul", "<2")
    diagnosis = safefix.doctor()
    assert [check.manager for check in rows(diagnosis, "advisories") if check.status == "warning"] == ["npm", "uv"]
    assert [check.manager for check in rows(safefix.doctor(manager="uv"), "audit")] == ["uv"]
    registry.audit_reply = Reply(405)
    diagnosis = safefix.doctor()
    assert [(check.manager, check.status) for check in rows(diagnosis, "audit")] == [("npm", "unknown"), ("uv", "ok")]
    assert (diagnosis.exit_code, [finding.package for finding in diagnosis.findings]) == (4, ["small"])
    assert "npm install" in reason_for("uv sync && npm install", shop.root)
    assert "uv sync" in reason_for("npm install -w web && uv sync --all-extras", shop.root)
