"""What needs neither pnpm nor the network: the lockfile, the settings and command lines."""

import contextlib
import shlex

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from safefix.commands.records.fields import is_planned_edit
from safefix.managers.discovery import find_projects, open_managers
from safefix.managers.pnpm.install.msgpackr import unpack
from safefix.managers.pnpm.lockfile.parse import PnpmLockfile
from safefix.managers.pnpm.names import entry_name, package_id
from safefix.model.command import Action
from safefix.model.errors import InputError
from safefix.model.project import Scope
from safefix.system.formats.yaml_file import with_entries, with_strings
from scenarios.sandbox import Sandbox

LOCKFILE = """\
lockfileVersion: '9.0'

catalogs:
  default:
    lib:
      specifier: ^1.0.0
      version: 1.0.0

importers:

  .: {}

  apps/desktop:
    dependencies:
      big:
        specifier: npm:heavy@^2.0.0
        version: heavy@2.0.0

  apps/web:
    dependencies:
      '@acme/ui':
        specifier: workspace:*
        version: link:../../ui
      plug:
        specifier: ^1.0.0
        version: 1.0.0(lib@1.0.0)

  ui:
    devDependencies:
      lib:
        specifier: 'catalog:'
        version: 1.0.0

packages:

  heavy@2.0.0:
    resolution: {integrity: sha512-AAAA}

  lib@1.0.0:
    resolution: {integrity: sha512-BBBB}

  other-os@1.0.0:
    resolution: {integrity: sha512-CCCC}
    os: [aix]

  plug@1.0.0:
    resolution: {integrity: sha512-DDDD}
    peerDependencies:
      lib: ^1

snapshots:

  heavy@2.0.0: {}

  lib@1.0.0: {}

  other-os@1.0.0:
    optional: true

  plug@1.0.0(lib@1.0.0):
    dependencies:
      lib: 1.0.0
    optionalDependencies:
      other-os: 1.0.0
"""
WORKSPACES = "packages: ['!apps/old', apps/*, ui]\ncatalog:\n  lib: ^1.0.0\n"
FILES = {
    "package.json": {"name": "root"},
    "pnpm-workspace.yaml": WORKSPACES,
    "pnpm-lock.yaml": LOCKFILE,
    "apps/old/package.json": {"name": "old"},
    "apps/web/package.json": {"name": "web", "dependencies": {"@acme/ui": "workspace:*", "plug": "^1.0.0"}},
    "apps/desktop/package.json": {"name": "desktop", "dependencies": {"big": "npm:heavy@^2.0.0"}},
    "ui/package.json": {"name": "@acme/ui", "devDependencies": {"lib": "catalog:"}},
}
EVERYTHING = ". apps/desktop apps/web ui"


@pytest.fixture
def opened(tmp_path):
    sandbox = Sandbox(tmp_path, "http://registry.invalid/")

    def open_with(changes=None):
        sandbox.write({**FILES, **(changes or {})})
        (manager,) = open_managers(find_projects(sandbox.root / "apps/web"), None, {**sandbox.env, "PATH": ""})
        return manager

    return open_with


def read(manager):
    files = manager.reader.read_files()
    graph = manager.reader.read_graph(files)
    manager.reader.check_in_step(files, graph)
    return files, graph


@pytest.mark.parametrize(
    "text", [LOCKFILE, "\ufeff" + LOCKFILE.replace("\n", "\r\n"), f"---\nlockfileVersion: '9.0'\n---\n{LOCKFILE}"]
)
def test_a_filter_installs_its_own_packages_for_this_machine(opened, text):
    manager = opened({"pnpm-lock.yaml": text})
    files, graph = read(manager)

    def installs(*folders, omit=()):
        keys = manager.reader.select(graph, Scope(frozenset(folders), frozenset(omit)))
        return {key.removeprefix("node_modules/.pnpm/") for key in keys if not graph.packages[key].is_local}

    assert installs("apps/web") == {"plug@1.0.0_lib@1.0.0", "lib@1.0.0"}
    assert installs("apps/desktop", "ui", omit=["dev"]) == {"heavy@2.0.0"}
    assert manager.reader.read_installed(graph) is None
    (source,) = manager.reader.locate(files, ["node_modules/.pnpm/plug@1.0.0_lib@1.0.0"]).values()
    assert text.splitlines()[source.line - 1] == "  plug@1.0.0(lib@1.0.0):"


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("pnpm-lock.yaml", "", "pnpm-lock.yaml: the file is empty"),
        ("pnpm-lock.yaml", LOCKFILE.replace("  lib@1.0.0: {}", "<<<<<<< HEAD\n  lib@1.0.0: {}"), "merge conflict"),
        ("pnpm-lock.yaml", LOCKFILE[: LOCKFILE.index("  plug@1.0.0(lib")], "truncated"),
        ("pnpm-lock.yaml", LOCKFILE.replace("'9.0'", "'10.0'"), "newer than safefix knows"),
        ("pnpm-lock.yaml", LOCKFILE.replace("'9.0'", "'6.0'"), "from pnpm 8"),
        ("pnpm-lock.yaml", LOCKFILE.replace("  ui:", "  ../ui:"), "outside the project"),
        ("pnpm-lock.yaml", LOCKFILE.replace("      big:", "      ../big:"), "not a package name"),
        ("pnpm-lock.yaml", "a: " + "[" * 100_000, "nest"),
        (
            "pnpm-workspace.yaml",
            WORKSPACES.replace("^1.0.0", "^2.0.0"),
            "pnpm-workspace.yaml:3: lib@^2.0.0 is locked as",
        ),
        ("pnpm-workspace.yaml", WORKSPACES.replace("lib:", "other:"), 'not in the "default" catalog'),
        ("pnpm-workspace.yaml", WORKSPACES + "overrides:\n  lib: 1.0.1\n", "does not have the override"),
        ("pnpm-workspace.yaml", WORKSPACES.replace("  lib", "\tlib"), "there is a tab here"),
        ("pnpm-workspace.yaml", WORKSPACES.replace(", ui", ""), "ui is locked, but is not one of its workspaces"),
        ("ui/package.json", {"name": "@acme/ui"}, "it no longer has lib"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_names_its_cause(opened, name, content, words):
    with pytest.raises(InputError) as error:
        read(opened({name: content}))
    assert words in str(error.value)


@pytest.mark.parametrize(
    ("line", "folder", "action", "workspaces"),
    [
        ("install", "apps/web", Action.INSTALL, EVERYTHING),
        ("i --frozen-lockfile --filter web", ".", Action.INSTALL, ". apps/web"),
        ("-F web... install", ".", Action.INSTALL, ". apps/web ui"),
        ("install --filter=...ui", ".", Action.INSTALL, ". apps/web ui"),
        ("install --filter web^...", ".", Action.INSTALL, ". ui"),
        ("install --filter !desktop", ".", Action.INSTALL, ". apps/web ui"),
        ("install --filter ./apps/*", ".", Action.INSTALL, ". apps/desktop apps/web"),
        ("install --filter {.}...", "apps/web", Action.INSTALL, ". apps/web ui"),
        ("add -D lib", "apps/web", Action.INSTALL, ". apps/web"),
        ("-C apps/desktop up", ".", Action.UPDATE, ". apps/desktop"),
        ("update -r lib", "ui", Action.UPDATE, EVERYTHING),
        ("audit --fix=update", ".", Action.FIX, EVERYTHING),
        ("audit", ".", Action.OTHER, ""),
        ("add -g lib", ".", Action.OTHER, ""),
        ("run install", ".", Action.OTHER, ""),
    ],
)
def test_what_a_command_installs(opened, line, folder, action, workspaces):
    command = opened().commands.parse(["pnpm", *shlex.split(line)], folder, ambient=True)
    assert (command.action, sorted(command.scope.workspaces), command.unknown) == (action, workspaces.split(), ())


def test_flags_are_never_dropped(opened):
    def parse(line, changes=None):
        return opened(changes).commands.parse(["pnpm", *line.split()], ".", ambient=True)

    assert parse("install --shamefully-hoist --filter [main]").unknown == ("--shamefully-hoist", "--filter=[main]")
    assert parse("install -P --no-optional").scope.omit == {"dev", "optional"}
    assert parse("install --config.store-dir=here").redirects == ("--store-dir=here",)
    assert parse("install --filter web...").named_workspaces == {"apps/web"}
    hoisted = parse("install --filter web", {".npmrc": "node-linker=hoisted"})
    assert sorted(hoisted.scope.workspaces) == EVERYTHING.split()


def test_a_stored_plan_may_change_ranges_but_no_setting(opened):
    def is_planned(text):
        return is_planned_edit(opened(), "pnpm-workspace.yaml", WORKSPACES.encode(), text.encode())

    assert is_planned(WORKSPACES.replace("^1.0.0", "^1.0.1"))
    assert not is_planned(WORKSPACES + "dangerouslyAllowAllBuilds: true\n")


def test_folder_names():
    assert package_id("@a/b@1.0.0(patch_hash=x)(c@2.0.0(d@3.0.0))") == "@a/b@1.0.0"
    assert entry_name("@a/b@1.0.0(c@2.0.0(d@3.0.0))(e@4.0.0)", 120) == "@a+b@1.0.0_c@2.0.0_d@3.0.0__e@4.0.0"
    assert len(entry_name("a@1.0.0" + "(b@1.0.0)" * 30, 60)) == 60


@pytest.mark.parametrize(
    "text",
    ["", "a: b", "overrides:\n", "overrides: {}\n", "overrides: {x: y}\n", "overrides:\n    # why\n    x: y\na: b\n"],
)
def test_an_override_is_added_to_any_form_of_file(text):
    before = yaml.safe_load(text) or {}
    after = yaml.safe_load(with_entries(text, ("overrides",), {"@a/b@1.0.0>c": "1.0.1"}, "\n"))
    assert after == {**before, "overrides": {**(before.get("overrides") or {}), "@a/b@1.0.0>c": "1.0.1"}}


def test_a_value_keeps_its_quotes_and_its_anchor():
    text = 'é: &v "1.0.0" # é\nb: *v\nc: 1.0.0\n'
    assert with_strings(text, {("b",): "1.0.1", ("c",): ">=2"}) == 'é: &v "1.0.1" # é\nb: *v\nc: ">=2"\n'


def test_store_rows():
    row = b"\xd4r@\x91\xa5files\x82\xa1a\xd4rA\x91\xa4size\xcd\x01\x00\xa1bA\x05"
    assert unpack(row) == {"files": {"a": {"size": 256}, "b": {"size": 5}}}
    assert unpack(row[:-1]) is None


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.integers(0, len(LOCKFILE)), st.integers(0, 60), st.text(" \n:-[]{}'@(),*&?a1", max_size=6))
def test_a_mangled_lockfile_raises_nothing_but_an_input_error(start, length, filler):
    with contextlib.suppress(InputError):
        lockfile = PnpmLockfile.parse((LOCKFILE[:start] + filler + LOCKFILE[start + length :]).encode())
        assert all(lockfile.release(snapshot).name for snapshot in lockfile.snapshots)
