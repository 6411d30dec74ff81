import os
import shutil

import pytest

from safefix.cli.main import main
from scenarios.sandbox import Result
from scenarios.uv_project import pyproject, uv_project


@pytest.fixture
def box(sandbox):
    """An empty project for uv."""
    if not shutil.which("uv"):
        pytest.skip("uv is not on PATH")
    with uv_project(sandbox) as project:
        yield project


@pytest.fixture
def behind(box):
    """An installed project whose one dependency has an advisory, a fix, and a later version."""
    box.index.publish("vul@1.0", script="vul", files={"vul/old.py": "x = 1\n"})
    box.sandbox.write({"pyproject.toml": pyproject("app", ["vul>=1"])})
    box.uv("sync")
    box.index.publish("vul@1.1", script="vul", files={"vul/data.bin": 200_000})
    box.index.publish("vul@1.2")
    box.osv.advise("vul", "<1.1")
    return box


@pytest.fixture
def mark(box):
    """The file that a build, or a planted program, creates."""
    box.sandbox.env["BUILD_MARK"] = str(box.sandbox.home / "built")
    return box.sandbox.home / "built"


@pytest.fixture
def safefix(box, monkeypatch, capsys):
    """Runs in this process, which saves starting an interpreter for each call."""

    def run(command, *words, env=None, cwd="."):
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", {**box.sandbox.env, **(env or {})})
            patch.chdir(box.sandbox.root / cwd)
            code = main([command, "--format", "json", *words])
        return Result(int(code), *capsys.readouterr())

    return run
