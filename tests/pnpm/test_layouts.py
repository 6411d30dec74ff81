"""Trees and lockfiles that are not where pnpm puts them by default."""

import os
import shutil

import pytest

from scenarios.pnpm import version


@pytest.fixture
def project(registry, sandbox, pnpm):
    registry.publish("vul@1.0.0")
    registry.publish("top@1.0.0", dependencies={"vul": "^1.0.0"})
    sandbox.write({"package.json": {"name": "app", "dependencies": {"top": "^1.0.0"}}})
    registry.advise("vul", "<1.0.1")
    return sandbox


def found(result):
    return [(finding["package"], finding["version"]) for finding in result.json["findings"]]


def assert_only_audited(project, words):
    before = project.fingerprint()
    result = project.safefix("audit", "--yes")
    assert (result.refusals, found(result)) == (["unsupported-layout"], [("vul", "1.0.0")]), result
    assert words in result.stdout and "not supported" in result.stdout
    assert project.fingerprint() == before
    return result


@pytest.mark.parametrize(
    ("setting", "oldest"),
    [
        ("virtualStoreType: global", 12),
        ("nodeLinker: {type: loaded}", 12),
        ("include: {./more.yaml: '*'}", 12),
        ("nodeLinker: pnp", 10),
        ("modulesDir: modules", 10),
        ("lockfile: false", 10),
    ],
)
def test_another_layout_is_audited_and_its_fix_refused(setting, oldest, since, registry, project, pnpm):
    since(oldest)
    project.write({"pnpm-workspace.yaml": setting, "more.yaml": "overrides: {top: 1.0.0}"})
    pnpm.install()
    registry.publish("vul@1.0.1")
    assert_only_audited(project, setting.partition(":")[0])


def test_a_tree_is_judged_by_itself_and_not_by_the_lockfile_or_the_settings(registry, project, pnpm, locked):
    pnpm.install("--config.virtual-store-dir=.store")
    registry.publish("vul@1.0.1")
    tree = project.root / "node_modules"
    tree.rename(project.root / "aside")
    assert project.safefix("audit", "--yes").code == 0
    (project.root / "aside").rename(tree)
    assert "vul@1.0.1" in locked()
    assert_only_audited(project, ".store")

    shutil.rmtree(tree)
    project.write({f"node_modules/{name}/package.json": {"name": name, "version": "1.0.0"} for name in ("top", "vul")})
    assert_only_audited(project, "node_modules/top")


def test_each_workspaces_own_lockfile_is_audited(registry, project, pnpm):
    settings = "packages: [old, new]\nsharedWorkspaceLockfile: false\n"
    uses = {"dependencies": {"top": "^1.0.0"}}
    project.write({"package.json": {"name": "app"}, "old/package.json": uses, "pnpm-workspace.yaml": settings})
    pnpm.install("--lockfile-only")
    registry.publish("vul@1.0.1")
    project.write({"new/package.json": uses})
    assert "new/pnpm-lock.yaml is missing" in project.safefix("audit").stdout
    pnpm.install("--lockfile-only")
    (project.root / "pnpm-lock.yaml").unlink(missing_ok=True)
    (finding,) = assert_only_audited(project, "sharedWorkspaceLockfile").json["findings"]
    assert finding["workspaces"] == ["old"] and "old/pnpm-lock.yaml" in str(finding)


def test_the_lockfile_of_the_branch_is_audited(registry, project, pnpm):
    if not shutil.which("git"):
        pytest.skip("git is not on the PATH")
    project.run("git", "init", "-b", "Fix/it_1.x")
    project.write({"pnpm-workspace.yaml": "gitBranchLockfile: true"})
    pnpm.install("--lockfile-only")
    assert_only_audited(project, "gitBranchLockfile")


def test_an_old_version_that_a_dependent_still_loads_is_found_and_replaced(registry, project, pnpm):
    registry.publish("vul@1.0.1")
    pnpm.install()
    elsewhere = project.temp / "node_modules/.pnpm/vul@1.0.1/node_modules/vul"
    elsewhere.mkdir(parents=True)
    (elsewhere / "package.json").write_text('{"name": "vul", "version": "1.0.0"}')
    slot = "node_modules/.pnpm/top@1.0.0/node_modules/vul"
    os.unlink(project.root / slot)
    try:
        os.symlink(elsewhere, project.root / slot)
    except OSError:
        pytest.skip("links cannot be made here")
    fixed = project.safefix("audit", "--yes")
    assert (fixed.code, found(fixed), project.version_at(slot)) == (0, [("vul", "1.0.0")], "1.0.1"), fixed
    assert (elsewhere / "package.json").exists()


def test_grouped_settings_of_pnpm_12(since, registry, project, pnpm):
    since(12, 30)
    settings = (
        "nodeLinker: {type: hoisted}\npermissions:\n  vul: {build: true}\nallowBuilds: {vul: false}\n"
        "catalog:\n  entries:\n    top: ^1.0.0\noverrides:\n  unused: ignore\n  rules:\n    vul: 1.0.0 # why\n"
    )
    project.write({"pnpm-workspace.yaml": settings, "package.json": {"dependencies": {"top": "catalog:"}}})
    pnpm.install()
    registry.publish("vul@1.0.1", scripts={"install": "node -e \"require('fs').writeFileSync('built', '')\""})
    fixed = project.safefix("audit", "--yes", "--bump-pins")
    assert fixed.code == 0 and (project.root / "node_modules/vul/built").exists(), fixed
    assert (project.root / "pnpm-workspace.yaml").read_text() == settings.replace("1.0.0 #", "1.0.1 #")


@pytest.mark.parametrize(
    ("manifest", "settings"),
    [
        ({"engines": {"node": ">=999"}}, "engineStrict: true"),
        ({"engines": {"pnpm": ">=999"}}, ""),
        ({"devEngines": {"runtime": {"name": "node", "version": ">=999", "onFail": "error"}}}, ""),
        ({"devEngines": {"runtime": {"name": "node", "version": ">=999"}}}, ""),
    ],
    ids=["strict", "pnpm", "devEngines", "lenient"],
)
def test_a_wrong_engine_is_said_before_the_question_where_pnpm_would_stop(manifest, settings, registry, project, pnpm):
    pnpm.install()
    registry.publish("vul@1.0.1")
    project.write({"package.json": {**project.read_json("package.json"), **manifest}, "pnpm-workspace.yaml": settings})
    result = project.safefix("audit")
    stops = pnpm("install", "--frozen-lockfile", "--config.optimistic-repeat-install=false", check=False).code
    assert result.refusals == (["wrong-engine"] if stops else []), (version(), result)


@pytest.mark.parametrize("setting", ["autoInstallPeers: false", "packageExtensions: {top: {dependencies: {vul: '*'}}}"])
def test_a_lockfile_that_a_frozen_install_rejects_is_reported_with_its_cure(setting, project, pnpm):
    pnpm.install("--lockfile-only")
    project.write({"pnpm-workspace.yaml": setting})
    (warning,) = project.safefix("audit").json["warnings"]
    assert "`pnpm install --frozen-lockfile` rejects" in warning
    pnpm(*warning.split("`")[3].split()[1:])
    assert not project.safefix("audit").json["warnings"]


def test_links_to_agent_skills_survive_a_rollback_and_can_be_renewed(since, registry, project, pnpm):
    since(12, 30)
    skill = {"skills/guide/SKILL.md": "---\nname: guide\ndescription: How to use it\n---\n"}
    registry.publish("vul@1.0.0", files=skill)
    project.write({"package.json": {"dependencies": {"vul": "^1.0.0"}}, ".claude/skills/own": ""})
    project.write({"pnpm-workspace.yaml": "permissions: {vul: {skills: true, build: true}}"})
    pnpm.install()
    registry.publish("vul@1.0.1", files=skill, scripts={"install": 'node -e "process.exit(1)"'})
    before = project.fingerprint()
    assert (project.safefix("audit", "--yes").code, project.fingerprint()) == (5, before)

    registry.publish("vul@1.0.2", files=skill)
    registry.advise("vul", "<1.0.2")
    pnpm.forget_metadata()
    (note,) = (note for note in project.safefix("audit", "--yes").json["notes"] if "agent skills" in note)
    pnpm(*note.split("`")[1].split()[1:])
    assert (project.root / ".claude/skills/guide/SKILL.md").exists()


def test_what_lies_beside_the_virtual_store_is_audited_and_a_bundle_is_named(registry, project, pnpm):
    registry.publish("bundler@1.0.0", dependencies={"vul": "^1.0.0"}, bundleDependencies=["vul"])
    project.write({"package.json": {"dependencies": {"top": "^1.0.0", "bundler": "^1.0.0"}}})
    pnpm.install()
    project.write({"node_modules/vul/package.json": {"name": "vul", "version": "1.0.0"}})
    registry.publish("vul@1.0.1")
    result = project.safefix("audit", "--yes")
    assert (result.code, result.json["status"]) == (1, "applied"), result
    assert [each["paths"] for each in result.json["plan"]["remaining"]] == [["node_modules/vul"]]
    assert "bundled in bundler" in result.json["warnings"][0]
