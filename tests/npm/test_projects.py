"""Projects and commands of every shape."""

import json
import os
import random
import subprocess
import zipfile

import pytest

from safefix.managers.discovery import find_projects, open_managers
from safefix.model.project import ROOT


def manager_of(world, **env):
    return open_managers(find_projects(world.root), environ=world.sandbox.env | env)[0]


def test_workspaces_are_found_from_any_folder_in_either_form(world):
    world.write(
        {f"{folder}/package.json": {} for folder in ("apps/web", "apps/old", "libs/déjà/vu", "apps/web/node_modules/x")}
    )
    world.write({"apps/web/src/package.json": {"type": "module"}})
    world.write({"package.json": {"workspaces": {"packages": ["./apps/*", "!apps/old", "libs/**"]}}})
    for start in (".", "apps", "apps/web/src", "apps/web/node_modules/x", "libs/déjà"):
        (project,) = find_projects(world.root / start)
        assert (project.root, project.folders) == (world.root, {ROOT, "apps/web", "libs/déjà/vu"})


def test_aliases_links_git_and_file_dependencies_survive_a_fix_of_a_shrinkwrap(world, tmp_path):
    repository = tmp_path / "repository"
    repository.mkdir()
    (repository / "package.json").write_text('{"name": "from-git", "version": "1.0.0"}')
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "start"]):
        subprocess.run(["git", *words], cwd=repository, check=True)
    world.publish("vul@1.0.0")
    world.write({"vendor/packed.tgz": world.publish("packed@1.0.0").archive})
    world.write({"lib/package.json": {"name": "lib", "version": "1.0.0", "dependencies": {"vul": "^1.0.0"}}})
    world.write({"../beside/package.json": {"name": "beside", "version": "1.0.0"}})
    specs = {
        "alias": "npm:vul@^1.0.0",
        "lib": "file:lib",
        "beside": "file:../beside",
        "packed": "file:vendor/packed.tgz",
    }
    world.install(specs | {"from-git": f"git+{repository.as_uri()}"}, "--allow-git=all")
    (world.root / "package-lock.json").rename(world.root / "npm-shrinkwrap.json")
    world.release_fix()
    before = world.fingerprint()
    changes = world.fix(cwd="vendor", env={"npm_config_allow_git": "all"})["plan"]["changes"]
    assert {(change["path"], change["to"]) for change in changes} == {
        ("node_modules/alias", "1.0.1"),
        ("node_modules/vul", "1.0.1"),
    }
    changed = {path for path, _ in before.items() ^ world.fingerprint().items()}
    assert {path for path in changed if "/alias/" not in path and "/vul/" not in path} <= {
        "npm-shrinkwrap.json",
        "node_modules/.package-lock.json",
    }


def test_a_clean_lockfile_over_a_vulnerable_tree_is_not_clean(world):
    world.publish("dropped@1.0.0")
    world.publish("vul@1.0.0", dependencies={"dropped": "1.0.0"})
    world.install({"vul": "^1.0.0"})
    world.release_fix()
    world.advise("dropped", "*")
    world.sandbox.npm("update", "--package-lock-only", "--prefer-online", "--no-audit")
    assert {finding["package"] for finding in world.expect(1, "audit")["findings"]} == {"vul", "dropped"}
    assert world.fix()["plan"]["files"] == []
    assert (world.version_at("node_modules/vul"), world.version_at("node_modules/dropped")) == ("1.0.1", None)


def test_what_the_user_added_or_edited_is_still_there_after_a_fix(world):
    world.publish("tool@1.0.0", bin="index.js")
    world.publish("@extra/one@1.0.0", bin="index.js")
    world.publish("vul@1.0.0")
    world.install({"vul": "^1.0.0", "tool": "1.0.0"})
    world.sandbox.install("--no-save", "@extra/one")
    world.release_fix()
    # Without its command npm reinstalls a package, and the edit would be gone.
    (world.root / "node_modules/.bin/tool").unlink()
    world.write({"node_modules/tool/index.js": "edited", "node_modules/.cache/kept": "kept"})
    before = world.fingerprint()
    world.fix()
    lost = {path for path, _ in before.items() - world.fingerprint().items()}
    assert {path for path in lost if "/vul/" not in path} == {"package-lock.json", "node_modules/.package-lock.json"}
    world.advise("@extra/one", "*")
    assert world.left()["reason"] == "extraneous"


def test_an_excluded_workspace_is_installed_only_when_named_and_then_left_alone(world):
    world.monorepo("-w", "web")
    world.write({"notes.py": "# safefix: exclude apps/desktop\n"})
    assert world.refused("run", "--yes", "--", "npm", "ci")["excluded-workspace"]["sources"][0]["file"] == "notes.py"
    world.expect(1, "run", "--yes", "--", "npm", "install", "-w", "apps/desktop")
    assert world.version_at("node_modules/heavy") == "1.0.0"
    assert "prunes-installed" in world.refused("run", "--yes", "--", "npm", "ci", "-w", "web")
    world.release_fix("heavy")
    assert "excluded-workspace" in world.refused("run", "--yes", "--", "npm", "audit", "fix")
    world.fix()
    assert (world.version_at("node_modules/vul"), world.version_at("node_modules/heavy")) == ("1.0.1", "1.0.0")


def test_a_named_install_really_installs_and_may_add_what_it_names(world):
    world.monorepo("--package-lock-only")
    world.publish("fresh@1.0.0")
    world.expect(1, "run", "--yes", "--", "npm", "i", "-D", "fresh", cwd="web")
    assert world.sandbox.read_json("web/package.json")["devDependencies"] == {"fresh": "^1.0.0"}
    assert (world.version_at("node_modules/fresh"), world.version_at("node_modules/heavy")) == ("1.0.0", None)


def test_flag_rules_and_bans_bind_the_fix(world):
    world.vulnerable()
    world.write({"safefix.toml": 'forbid-flag = "--force"\nrequire-flag = "--ignore-scripts"\n'})
    assert world.refused("run", "--yes", "--", "npm", "audit", "fix", "-f").keys() == {"forbidden-flag", "missing-flag"}
    world.write({"safefix.toml": "forbid-fix = true\n"})
    assert world.refused("audit", "--dry-run")["fix-forbidden"]["sources"][0]["line"] == 1
    for words in (["npm", "audit", "fix", "--frobnicate"], ["npm", "i", "-w", "nowhere"], ["npm", "test"], ["make"]):
        assert words[-1] in world.expect(2, "run", "--yes", "--", *words)["error"]


def test_advisories_from_files_serve_every_strategy(world, tmp_path):
    world.vulnerable("--package-lock-only")
    world.registry.advisories.clear()
    ranges = [{"type": "SEMVER", "events": [{"fixed": "1.0.1"}, {"introduced": "0"}]}]
    affected = [{"package": {"ecosystem": "npm", "name": "vul"}, "ranges": ranges}]
    record = {"id": "GHSA-2222-3333-4444", "affected": affected, "database_specific": {"severity": "MODERATE"}}
    (tmp_path / "osv").mkdir()
    (tmp_path / "osv/one.json").write_text(json.dumps(record), encoding="utf-16")
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("one.json", json.dumps(record))
    for source in ("osv", "osv/one.json"):
        assert (
            world.expect(0, "audit", "--audit-level", "high", "--advisories", str(tmp_path / source))["findings"][0][
                "id"
            ]
            == record["id"]
        )
    (tmp_path / "python.json").write_text(json.dumps(record).replace("npm", "PyPI"))
    assert "any npm package" in world.expect(0, "audit", "--advisories", str(tmp_path / "python.json"))["warnings"][0]
    world.fix("--strategy", "native", "--advisories", str(tmp_path / "all.zip"))
    entry = world.sandbox.read_json("package-lock.json")["packages"]["node_modules/vul"]
    assert entry["resolved"] == f"{world.registry.url}vul/-/vul-1.0.1.tgz"
    assert not any(request.is_audit for request in world.registry.requests)


@pytest.mark.parametrize(
    ("line", "workspaces", "omit"),
    [
        ("audit fix", {ROOT, "web", "apps/desktop"}, set()),
        ("audit fix --workspaces=false", {ROOT}, set()),
        ("--no-workspaces i --production", {ROOT}, {"dev"}),
        ("ci --ws --omit optional --omit=dev --include dev", {"web", "apps/desktop"}, {"optional"}),
        ("up -w apps --iwr", {ROOT, "apps/desktop"}, set()),
        ("audit fix -fw desktop --workspace=./web/", {"web", "apps/desktop"}, set()),
    ],
)
def test_the_scope_of_a_command(world, line, workspaces, omit):
    world.write({"web/package.json": {"name": "web"}, "apps/desktop/package.json": {"name": "desktop"}})
    world.write({"package.json": {"workspaces": ["web", "apps/*"], "dependencies": {"tool": "1"}}})
    command = manager_of(world).commands.parse(["npm", *line.split()], ROOT, ambient=True)
    assert (command.scope.workspaces, command.scope.omit, command.unknown) == (workspaces, omit, ())


@pytest.mark.parametrize("seed", range(6, 6 + int(os.environ.get("SAFEFIX_TEST_SEEDS", 4))))
def test_the_installed_set_is_what_npm_installs(world, seed):
    chance = random.Random(seed)
    names, members = [f"p{index}" for index in range(12)], ["a", "b", "b/inner", "c"]

    def some(pool, most):
        return {
            name: f"^{chance.choice([1, 1, 2])}.0.0"
            for name in chance.sample(pool, chance.randint(0, min(most, len(pool))))
        }

    world.publish("foreign@1.0.0", os=["aix"], dependencies={"p11": "^2.0.0"})
    for index, name in enumerate(names):
        for major in (1, 2):
            below = names[index + 1 :]
            peers = dict.fromkeys(some(below, 1), "*")
            optional = some(below, 1) | ({"foreign": "1.0.0"} if chance.random() < 0.2 else {})
            meta = {peer: {"optional": True} for peer in peers if chance.random() < 0.5}
            fields = {"peerDependencies": peers, "peerDependenciesMeta": meta, "optionalDependencies": optional}
            world.publish(f"{name}@{major}.0.0", dependencies=some(below, 2), **fields)
    for index, folder in enumerate(members):
        links = {other.replace("/", "-"): "*" for other in members[index + 1 :] if chance.random() < 0.3}
        manifest = {"dependencies": some(names[:6], 2) | links, "devDependencies": some(names[6:], 2)}
        world.write({f"{folder}/package.json": {"name": folder.replace("/", "-"), "version": "1.0.0", **manifest}})
    flags = [f"--workspace={folder.replace('/', '-')}" for folder in chance.sample(members, chance.randint(0, 2))]
    flags = (flags or ["--workspaces=false"]) + chance.choice([[], [], ["--omit=dev"], ["--omit=optional"]])
    world.lock(some(names, 2), workspaces=members)
    world.sandbox.npm("ci", "--no-audit", *flags)

    manager = manager_of(world)
    graph = manager.reader.read_graph(manager.reader.read_files())
    installed = manager.reader.read_installed(graph)
    on_disk = installed.packages.keys() | installed.links if installed else set()
    scopes = [
        manager.commands.parse(["npm", "ci", *flags], ROOT, ambient=True).scope,
        *([installed.scope] if installed else []),
    ]
    for scope in scopes:
        assert {key for key in manager.reader.select(graph, scope) if "node_modules/" in key} == on_disk
