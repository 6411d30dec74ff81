"""A clone is not trusted: nothing that came with it runs before the user has agreed to an install."""

import os
import shutil
import sys

import pytest
from packaging.version import Version

from safefix.managers.uv.resolve import interpreter
from safefix.managers.uv.resolve.scratch_settings import for_scratch
from safefix.system.formats.toml_file import parse_toml
from scenarios.osv_server import Osv
from scenarios.uv_project import pyproject
from scenarios.wheels import BACKEND, BUILD_SYSTEM, make_sdist, make_wheel

DYNAMIC = ('version = "1.0"', 'dynamic = ["version"]')
needs_sh = pytest.mark.skipif(os.name == "nt", reason="the planted programs are shell scripts")


def plant(box, mark, *paths):
    for path in paths:
        (box.sandbox.root / path).unlink(missing_ok=True)
        box.sandbox.write({path: f"#!/bin/sh\necho $0 > {mark}\nexit 1\n"})
        (box.sandbox.root / path).chmod(0o755)


def append(box, text):
    with (box.sandbox.root / "pyproject.toml").open("a") as file:
        file.write(text)


def library(folder):
    wheel = make_wheel("lib", "1.0")
    manifest = pyproject("lib", [], BUILD_SYSTEM).replace(*DYNAMIC)
    files = {"pyproject.toml": manifest, "backend.py": BACKEND, wheel.filename: wheel.data}
    return {f"{folder}/{name}": content for name, content in files.items()}


@needs_sh
@pytest.mark.parametrize("is_own_python", [True, False])
def test_no_planted_program_runs(behind, safefix, mark, monkeypatch, is_own_python):
    root = behind.sandbox.root
    if not is_own_python:
        monkeypatch.setattr(interpreter, "OWN_PYTHON", Version("3.1"))
    (behind.site() / "start.pth").write_text(f"import pathlib; pathlib.Path({str(mark)!r}).write_text('pth')\n")
    plant(behind, mark, "tools/python3", ".venv/bin/keyring", ".venv/bin/git")
    (root / ".venv/bin/python").unlink()
    (root / ".venv/bin/python").symlink_to("../../tools/python3")
    settings = 'python = "tools/python3"\nkeyring-provider = "subprocess"\ncache-dir = "own-cache"\n'
    behind.sandbox.write({".python-version": str(root / "tools/python3"), "uv.toml": settings})
    del behind.sandbox.env["UV_CACHE_DIR"], behind.sandbox.env["UV_PYTHON"]
    folders = [
        root / ".venv/bin",
        root / "tools",
        os.path.dirname(os.path.realpath(sys.executable)),
        os.environ["PATH"],
    ]
    active = {"PATH": os.pathsep.join(map(str, folders)), "VIRTUAL_ENV": str(root / ".venv")}
    before = behind.sandbox.fingerprint()
    result = safefix("audit", "--dry-run", env=active)
    assert [each["to"] for each in result.json["plan"]["changes"]] == ["1.1"], result
    assert result.json["notes"] == ["uv.toml: planned without python, which safefix does not know."]
    safefix("doctor", env=active)
    assert (mark.exists(), behind.sandbox.fingerprint()) == (False, before)


@needs_sh
def test_the_project_s_keyring_is_not_asked(behind, safefix, mark):
    behind.index.login = "me:word"
    plant(behind, mark, ".venv/bin/keyring")
    append(behind, '[tool.uv]\nkeyring-provider = "subprocess"\n')
    path = f"{behind.sandbox.root / '.venv/bin'}:{os.environ['PATH']}"
    result = safefix(
        "audit", "--dry-run", env={"PATH": path, "UV_DEFAULT_INDEX": behind.index.simple.replace("//", "//me@")}
    )
    assert (result.code, mark.exists()) == (4, False), result
    assert "keyring-provider" in result.json["error"]


def test_a_cache_in_the_project_is_not_used_for_planning(behind, safefix):
    before = behind.sandbox.fingerprint()
    assert safefix("audit", "--dry-run", env={"UV_CACHE_DIR": ".uv-cache"}).json["plan"]["changes"]
    assert behind.sandbox.fingerprint() == before


def test_the_scratch_copy_has_only_known_settings():
    settings = '[tool.uv]\nresolution = "lowest"\nnovel = 1\nno-binary = true\ncache-dir = "."\nupgrade = true\n'
    settings += '[tool.other]\nx = 1\n[[tool.uv.index]]\nurl = "https://index.invalid"\nhelper = "./run"\n'
    written = for_scratch("pyproject.toml", pyproject("app", [], settings + BUILD_SYSTEM).encode(), may_build=False)
    document = parse_toml(written, "")
    assert document["tool"] == {"uv": {"resolution": "lowest", "index": [{"url": "https://index.invalid"}]}}
    assert "backend-path" not in document["build-system"]


def test_settings_beside_the_scratch_copy_are_not_read(behind, safefix):
    (behind.sandbox.temp / "uv.toml").write_text("no-index = true\n")
    assert safefix("audit", "--dry-run").json["plan"]["changes"]


@pytest.mark.parametrize("kind", ["git", "address", "archive", "editable", "no-binary", "variable"])
def test_what_only_a_build_can_tell_is_refused(box, safefix, mark, kind):
    sandbox, sdist = box.sandbox, make_sdist(make_wheel("lib", "1.0"))
    box.index.publish("vul@1.0")
    served = box.index.publish("lib@1.0", source_only=True)
    sandbox.write({**library("lib"), sdist.filename: sdist.data})
    if kind == "git":
        if not shutil.which("git"):
            pytest.skip("git is not on PATH")
        for words in ("init", "add .", "-c user.name=a -c user.email=a@example.invalid commit -m a"):
            assert sandbox.run("git", *words.split(), cwd="lib").code == 0
    if kind == "editable":
        sandbox.write(
            {"lib/pyproject.toml": f'[project]\nname = "lib"\ndynamic = ["version", "dependencies"]\n{BUILD_SYSTEM}'}
        )
    more = {
        "git": f'sources.lib = {{ git = "{(sandbox.root / "lib").as_uri()}" }}',
        "address": f'sources.lib = {{ url = "{box.index.url}files/{served.filename}" }}',
        "archive": f'sources.lib = {{ path = "{sdist.filename}" }}',
        "editable": f"sources.lib = {{ path = '{sandbox.root / 'lib'}', editable = true }}",
        "no-binary": 'no-binary-package = ["lib"]',
    }.get(kind, "")
    sandbox.write({"pyproject.toml": pyproject("app", ["vul", "lib"], f"[tool.uv]\n{more}")})
    box.uv("lock")
    box.uv("cache", "clean")
    mark.unlink()
    box.index.publish("vul@1.1")
    box.osv.advise("vul", "<1.1")
    env = {"UV_NO_BINARY_PACKAGE": "lib"} if kind == "variable" else {}
    refused = safefix("audit", "--yes", env=env)
    assert (refused.code, refused.refusals, mark.exists()) == (3, ["runs-project-code"], False), refused
    assert "--allow-build" in refused.stdout
    result = safefix("audit", "--yes", "--allow-build", env=env)
    assert box.locked()["vul"] == "1.1", result


def test_a_member_whose_given_metadata_does_not_fit_is_not_built(box, safefix, mark):
    box.index.publish("vul@1.0")
    box.index.publish("backend@1.0", files={"backend/__init__.py": BACKEND})
    wheel = make_wheel("app", "1.0", ["vul"])
    manifest = pyproject("app", [], '[build-system]\nrequires = ["backend"]\nbuild-backend = "backend"\n')
    manifest = manifest.replace("dependencies = []", 'dynamic = ["dependencies"]')
    box.sandbox.write({"pyproject.toml": manifest, wheel.filename: wheel.data})
    box.uv("lock")
    mark.unlink()
    append(box, '[[tool.uv.dependency-metadata]]\nname = "app"\n' * 2)
    box.index.publish("vul@1.1")
    box.osv.advise("vul", "<1.1")
    result = safefix("audit", "--dry-run")
    assert (result.refusals, mark.exists()) == (["runs-project-code"], False), result


def test_another_build_of_a_package_without_wheels_is_not_built(box, safefix, mark):
    box.index.publish("vul@1.0")
    box.index.publish("legacy@1.0", source_only=True)
    box.sandbox.write({"pyproject.toml": pyproject("app", ["vul", "legacy"])})
    box.uv("lock")
    mark.unlink()
    box.index.publish("legacy@1.0+local", source_only=True)
    box.index.publish("vul@1.1")
    box.osv.advise("vul", "<1.1")
    result = safefix("audit", "--yes")
    assert (box.locked(), mark.exists()) == ({"app": "1.0", "legacy": "1.0", "vul": "1.1"}, False), result


def test_a_project_s_proxy_does_not_answer_the_audit(behind, safefix):
    with Osv() as liar:
        append(behind, f'[tool.uv]\nhttp-proxy = "{liar.url}"\n')
        result = safefix("audit", "--dry-run")
    assert [each["package"] for each in result.json["findings"]] == ["vul"], result
    assert not any(request.method == "POST" for request in liar.requests)


def test_a_member_named_by_its_full_path_is_not_built_where_it_lies(box, safefix, mark):
    box.index.publish("vul@1.0")
    members = f"[tool.uv.workspace]\nmembers = ['{box.sandbox.root / 'lib'}']"
    box.sandbox.write({"pyproject.toml": pyproject("app", ["vul"], members), **library("lib")})
    box.uv("lock")
    box.uv("cache", "clean")
    mark.unlink()
    box.index.publish("vul@1.1")
    box.osv.advise("vul", "<1.1")
    result = safefix("audit", "--yes")
    assert (box.locked()["vul"], mark.exists()) == ("1.1", False), result
    box.uv("lock", "--check")
