"""Bad files end in an error that names the file and the cause."""

import contextlib
import gzip
import json
import os
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from safefix.cli.main import main
from safefix.ecosystems.node.registry.advisories import NodeAdvisoryFiles
from safefix.managers.discovery import find_projects, open_managers
from safefix.model.errors import SafefixError
from safefix.model.project import ROOT, Release, Scope
from scenarios.server import Reply

MANIFEST = {"name": "app", "dependencies": {"a": "^1.0.0"}}
ENTRIES = {
    "": MANIFEST,
    "node_modules/a": {"version": "1.0.0", "dependencies": {"b": "1"}},
    "node_modules/b": {"version": "1.0.0", "dependencies": {"a": "1"}},
}
LOCKFILE = {"lockfileVersion": 3, "packages": ENTRIES}
TEXT = json.dumps(LOCKFILE, indent=2)


@pytest.fixture
def audit(world, monkeypatch, capsys):
    """In this process, since none of these gets as far as starting npm."""
    for name in os.environ:
        monkeypatch.delenv(name)
    for name, value in world.sandbox.env.items():
        monkeypatch.setenv(name, value)

    def run(files, *words):
        world.write({"package.json": MANIFEST, "package-lock.json": LOCKFILE, **files})
        before = world.fingerprint()
        code = main(["audit", str(world.root), "--yes", "--format", "json", *words])
        assert world.fingerprint() == before
        return code, json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"package-lock.json": ""}, "package-lock.json: the file is empty"),
        ({"package-lock.json": TEXT[:150]}, "truncated"),
        ({"package-lock.json": TEXT.replace("\n", "\n<<<<<<< HEAD\n", 1)}, "package-lock.json:2: unresolved merge"),
        ({"package-lock.json": LOCKFILE | {"lockfileVersion": 5}}, "lockfileVersion 5 is newer"),
        ({"package-lock.json": "[" * 200_000}, "nested too deeply"),
        ({"package-lock.json": {**LOCKFILE, "packages": {"node_modules/../../x": {}}}}, "not a valid place"),
        ({"package-lock.json": {**LOCKFILE, "packages": {"node_modules/a/" * 101 + "x": {}}}}, "100 levels"),
        ({"package.json": {"dependencies": {"a": "^2.0.0"}}}, "out of step with package.json:3: a@^2.0.0 is locked at"),
        ({"package.json": {"dependencies": {"c": "1"}}}, "c@1 is not locked"),
        ({"package.json": {"dependencies": {"a": 1}}}, 'the version of "a"'),
        ({"package.json": {"workspaces": ["../*"]}}, "lies outside the project"),
        ({"package.json": {"workspaces": ["web"]}, "web/package.json": {}}, "does not have that workspace"),
        ({"package.json": '{"name": "app",}'}, "package.json:1: not valid JSON"),
        ({"yarn.lock": ""}, "has both package-lock.json and yarn.lock"),
    ],
)
def test_a_clear_error(audit, files, expected):
    code, report = audit(files)
    assert (code, report["status"]) == (2, "error")
    assert expected in report["error"]


def test_a_cycle_a_byte_order_mark_and_accents_are_no_problem(audit, world):
    world.publish("b@1.0.0")
    world.advise("b", "*")
    manifest = json.dumps(MANIFEST | {"name": "čaj"}, indent="\t", ensure_ascii=False).replace("\n", "\r\n")
    code, report = audit({"package.json": manifest.encode("utf-8-sig"), "package-lock.json": TEXT.encode("utf-8-sig")})
    assert (code, report["findings"][0]["dependency_path"]) == (1, ["čaj", "a", "b"])


def test_an_oversized_lockfile_is_not_read(audit, world):
    world.write({"package.json": MANIFEST})
    with (world.root / "npm-shrinkwrap.json").open("wb") as file:
        file.truncate(101_000_000)
    assert "larger than the limit of 100 MB" in audit({})[1]["error"]


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for npm is a shell script")
def test_a_missing_or_old_npm_is_named(audit, world, monkeypatch, tmp_path):
    for spec in ("b@1.0.0", "b@1.0.1"):
        world.publish(spec)
    world.advise("b", "<1.0.1")
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert "npm is not on PATH" in audit({})[1]["error"]
    (tmp_path / "bin/npm").write_text("#!/bin/sh\necho 6.14.18\n")
    (tmp_path / "bin/npm").chmod(0o755)
    code, report = audit({})
    assert (code, "is version 6.14.18; safefix needs npm 10" in report["error"]) == (2, True)


KEYS = st.sampled_from(
    [
        *("", ".", "node_modules/a", "node_modules/a/node_modules/b", "web", "../x", "a", "b", "$a", "@s/a@1"),
        *(
            "name",
            "version",
            "resolved",
            "integrity",
            "link",
            "inBundle",
            "optional",
            "os",
            "engines",
            "bin",
            "requires",
        ),
        *("dependencies", "devDependencies", "peerDependencies", "peerDependenciesMeta", "packages", "overrides"),
        *("workspaces", "id", "affected", "package", "ranges", "events", "ecosystem", "fixed", "vulnerable_versions"),
    ]
)
LEAVES = (
    st.sampled_from([None, True, 1, 2.5, "1.0.0", "^1", "npm", "npm:b@1", "file:web", "file:../x", "\0", "*"]) | KEYS
)
VALUES = st.recursive(
    LEAVES, lambda inner: st.dictionaries(KEYS, inner, max_size=4) | st.lists(inner, max_size=2), max_leaves=12
)
OBJECTS = st.dictionaries(KEYS, VALUES, max_size=3)


@settings(derandomize=True, max_examples=150, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(OBJECTS, st.dictionaries(KEYS, OBJECTS, max_size=3), st.integers(1, 3), st.text(max_size=30), VALUES)
def test_no_reader_raises_anything_but_a_safefix_error(world, manifest, entries, version, line, advisories):
    lockfile = {"lockfileVersion": version, "packages": ENTRIES | entries, "dependencies": entries}
    world.write(
        {"package.json": MANIFEST | manifest, "package-lock.json": lockfile, "found.json": json.dumps(advisories)}
    )
    world.write({".npmrc": line.encode(errors="replace")})
    with contextlib.suppress(SafefixError):
        assert isinstance(NodeAdvisoryFiles(world.root / "found.json").lookup([Release("a", "1.0.0")]), dict)
    with contextlib.suppress(SafefixError):
        (manager,) = open_managers(find_projects(world.root), environ={"HOME": str(world.sandbox.home), "PATH": ""})
        manager.commands.parse(["npm", "install", *line.split()], ROOT, ambient=True)
        files = manager.reader.read_files()
        graph = manager.reader.read_graph(files)
        assert ROOT in manager.reader.select(graph, Scope(manager.project.folders))
        manager.reader.locate(files, graph.packages)
        manager.reader.read_installed(graph)
        manager.reader.check_in_step(files, graph)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this memory cap")
def test_bombs_end_in_an_error_under_a_memory_cap(world):
    capped = "import resource, sys; resource.setrlimit(resource.RLIMIT_DATA, (600 << 20,) * 2); "
    capped += "from safefix.cli.main import main; sys.exit(main(['audit', '--format', 'json']))"
    world.write({"package.json": MANIFEST, "package-lock.json": LOCKFILE})
    world.registry.audit_reply = Reply(200, gzip.compress(bytes(10_000_000)) * 100, {"Content-Encoding": "gzip"})
    assert "larger than the limit of 256 MB" in world.sandbox.run(sys.executable, "-c", capped).json["error"]
    world.write({"package-lock.json": b"[" + b"[]," * 12_000_000 + b"[]]"})
    assert (
        "package-lock.json: too large for the memory" in world.sandbox.run(sys.executable, "-c", capped).json["error"]
    )
