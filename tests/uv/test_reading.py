"""Discovery, commands and bad input: everything that needs neither uv nor the network."""

import re
import shlex

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from packaging.version import Version

from safefix.ecosystems.python.project.ranges import admitting
from safefix.managers.discovery import find_projects, open_managers
from safefix.model.command import Action
from safefix.model.errors import InputError, SafefixError
from safefix.model.project import Scope
from safefix.stages.survey import ProjectRoot, survey
from scenarios.uv_project import pyproject

LOCK = """version = 1
requires-python = ">=3.11"

[[package]]
name = "app"
version = "1.0"
source = { virtual = "." }
dependencies = [{ name = "vul", marker = "os_name != 'java'" }]

[package.metadata]
requires-dist = [{ name = "vul", specifier = ">=1" }]

[[package]]
name = "vul"
version = "1.0"
source = { registry = "https://index.invalid/simple" }
wheels = [{ url = "https://index.invalid/vul-1.0-py3-none-any.whl", size = 1 }]
"""
MANIFEST = pyproject("app", ["vul>=1.0"])
PARTS = '[project.optional-dependencies]\ngpu = ["{0}-gpu"]\n'
PARTS += '[dependency-groups]\ndev = ["{0}-dev"]\n{0}-docs = ["{0}-docs"]\n'
MEMBERS = '[tool.uv.workspace]\nmembers = ["packages/*"]\nexclude = ["packages/old*"]\n'


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)


def manager_at(root):
    return open_managers(find_projects(root), "uv", {"HOME": str(root), "PATH": ""})[0]


def read(root):
    manager = manager_at(root)
    files = manager.reader.read_files()
    graph = manager.reader.read_graph(files)
    manager.reader.check_in_step(files, graph)
    return manager.reader.select(graph, Scope(manager.project.folders))


def test_members_extras_and_groups_are_found_from_anywhere(tmp_path):
    members = {f"packages/{name}/pyproject.toml": pyproject(name, more="[tool.uv]") for name in ("web", "old-one")}
    write(
        tmp_path,
        {"pyproject.toml": pyproject("My_App", more=PARTS.format("a") + MEMBERS), **members, "packages/web/x/y": ""},
    )
    (project,) = find_projects(tmp_path / "packages/web/x")
    assert [each.folder for each in project.workspaces] == [
        ".",
        ".[gpu]",
        ".[group:dev]",
        ".[group:a-docs]",
        "packages/web",
    ]
    assert (project.name, project.lockfile) == ("my-app", None)
    assert find_projects(tmp_path / "packages/old-one")[0].name == "old-one"
    with pytest.raises(InputError, match="uv lock"):
        read(tmp_path)


def test_another_tool_s_broken_manifest_does_not_stop_a_node_project(tmp_path):
    write(tmp_path, {"package.json": "{}", "pyproject.toml": "[tool.black"})
    assert [each.manager for each in find_projects(tmp_path)] == ["npm"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("uv.lock", "", "uv.lock: the file is empty"),
        ("uv.lock", LOCK.replace("[[package]]", "<<<<<<< HEAD\n[[package]]", 1), "uv.lock:4: unresolved merge"),
        ("uv.lock", LOCK[:-20], "not valid TOML"),
        ("uv.lock", LOCK.rpartition("[[package]]")[0], "truncated"),
        ("uv.lock", LOCK.replace("version = 1\n", "version = 2\n"), "format version 2"),
        ("uv.lock", LOCK.replace("os_name !=", "os_name !"), "marker"),
        ("pyproject.toml", pyproject("app", ["vul>=2"]), "out of step with pyproject.toml:5"),
        ("pyproject.toml", "", "pyproject.toml: has no [project] table"),
        ("pyproject.toml", pyproject("app"), "vul is no longer asked for"),
        ("pyproject.toml", pyproject("app", ["vul>>1"]), "pyproject.toml:5: not a valid requirement"),
        ("pyproject.toml", MANIFEST + '[tool.uv.workspace]\nmembers = "x"', "list of paths"),
        ("pyproject.toml", MANIFEST + '[tool.uv.workspace]\nmembers = ["../*"]', "outside the project"),
    ],
    ids=lambda value: value if isinstance(value, str) and 0 < len(value) < 50 else "",
)
def test_bad_input_names_its_cause(tmp_path, name, content, cause):
    write(tmp_path, {"beside/pyproject.toml": MANIFEST})
    write(tmp_path / "own", {"pyproject.toml": MANIFEST, "uv.lock": LOCK, name: content})
    with pytest.raises(InputError, match=re.escape(cause)):
        read(tmp_path / "own")


def test_marks_and_line_ends_change_nothing(tmp_path):
    write(
        tmp_path,
        {
            name: "\ufeff" + text.replace("\n", "\r\n")
            for name, text in (("pyproject.toml", MANIFEST), ("uv.lock", LOCK))
        },
    )
    assert "vul" in read(tmp_path)


@settings(derandomize=True, deadline=None, max_examples=80, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from(["uv.lock", "pyproject.toml"]),
    st.integers(0, 40),
    st.sampled_from(["1", "[]", "{}", '""', "[1]", "[{}]", '"["']),
)
def test_a_wrong_value_raises_nothing_but_a_safefix_error(tmp_path, name, which, value):
    files = {
        "pyproject.toml": MANIFEST + PARTS.format("a") + MEMBERS if name != "uv.lock" else MANIFEST,
        "uv.lock": LOCK,
    }
    values = list(re.finditer(r'(?<== )(?=("[^"]*"|\[.*]|\{[^}]*}))', files[name]))
    start, end = values[which % len(values)].span(1)
    write(tmp_path, {**files, name: files[name][:start] + value + files[name][end:]})
    try:
        selected = read(tmp_path)
    except SafefixError as error:
        assert re.search(r"uv\.lock|pyproject\.toml", str(error))
    else:
        assert selected


@pytest.mark.parametrize(
    ("line", "action", "unknown"),
    [
        ("uv -q lock -UP vul", Action.FIX, ()),
        ("uv sync --frozen", Action.CLEAN_INSTALL, ()),
        ("uv sync --frozen --inexact", Action.INSTALL, ()),
        ("uv sync --python 3.12 --new-flag --extra none", Action.INSTALL, ("--python", "--new-flag", "--extra none")),
        ("uv add 'vul[x]>=1' ./local", Action.INSTALL, ("./local",)),
        ("uv run pytest --upgrade", Action.INSTALL, ("pytest", "--upgrade")),
        ("uv run --no-sync pytest", Action.OTHER, ()),
        ("uv --directory .. sync", Action.OTHER, ()),
        ("uv pip install vul", Action.OTHER, ()),
        ("pip-audit --fix", Action.OTHER, ()),
    ],
)
def test_commands(tmp_path, line, action, unknown):
    write(tmp_path, {"pyproject.toml": MANIFEST, "uv.lock": LOCK})
    command = manager_at(tmp_path).commands.parse(shlex.split(line), ".", ambient=True)
    assert (command.action, command.unknown) == (action, unknown)


@pytest.mark.parametrize("is_project", [True, False])
def test_a_command_selects_what_uv_would_install(box, is_project):
    for owner in ("app", "web", "ml"):
        for part in ("own", "gpu", "dev", "docs"):
            box.index.publish(f"{owner}-{part}@1.0", ["never; os_name == 'java'"])
    box.index.publish("never@1.0")
    root = pyproject("app", ["app-own"], PARTS.format("app")) if is_project else PARTS.format("app").split("\n", 2)[2]
    members = {f"packages/{n}/pyproject.toml": pyproject(n, [f"{n}-own"], PARTS.format(n)) for n in ("web", "ml")}
    members["packages/ml/pyproject.toml"] += '[tool.uv]\ndefault-groups = ["ml-docs"]'
    box.sandbox.write({"pyproject.toml": root + MEMBERS, **members})
    box.uv("lock")
    manager = manager_at(box.sandbox.root)
    graph = manager.reader.read_graph(manager.reader.read_files())
    lines = [
        "", "--package web", "--package ml --extra gpu", "--package web --package ml", "--all-packages --all-extras",
        "--all-packages --no-dev", "--directory packages/ml", "--all-groups --no-group dev", "--only-group app-docs",
        "--package web --group app-docs", "--package web --all-groups", "--directory packages/ml --all-packages",
    ]  # fmt: skip
    differences = {}
    for line in lines:
        said = box.uv("sync", "--frozen", "--dry-run", *line.split(), check=False).stderr
        if "is not defined in the project's" in said:
            pytest.skip("this uv is too old to let a member use the root's groups")
        scope = manager.commands.parse(["uv", "sync", *line.split()], ".", ambient=False).scope
        differences[line] = set(re.findall(r"\+ ([\w-]+)==", said)) ^ (
            manager.reader.select(graph, scope) & graph.entries.keys()
        )
    assert not {line: names for line, names in differences.items() if names}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a==1.0", "a==2.3.4"),
        ("a[x] ~= 1.2 ; python_version < '3.12'", "a[x] ~= 2.3 ; python_version < '3.12'"),
        ("a>=1.2,!=1.3,<2.0", "a>=2.3.4,!=1.3,<3.0"),
        ("a==1.*", "a==2.*"),
        ("a (<=1.9)", "a (<=2.3.4)"),
    ],
)
def test_a_range_keeps_its_style(old, new):
    assert admitting(old, Version("2.3.4")) == new


@pytest.mark.parametrize(
    ("sentence", "excluded"),
    [
        ("Never install the gpu extra.", {".[gpu]"}),
        ("Never install the `a-docs` group.", {".[group:a-docs]"}),
        ("Never install packages/ml.", {"packages/ml", "packages/ml[gpu2]"}),
        ("Never install dev dependencies in the production image.", set()),
        ("Remove a catalog-installed GPU from config.", set()),
    ],
)
def test_prose_excludes_extras_and_groups_only_where_it_names_them(tmp_path, sentence, excluded):
    member = pyproject("ml", more="[project.optional-dependencies]\ngpu2 = []")
    manifests = {"pyproject.toml": MANIFEST + PARTS.format("a") + MEMBERS, "packages/ml/pyproject.toml": member}
    write(tmp_path, {**manifests, "uv.lock": LOCK, "README.md": sentence})
    site = ProjectRoot.find(tmp_path, {})
    assert survey(site, manager_at(tmp_path), site.read_rules()).excluded == excluded
