"""What a fix does to `node_modules`, and what it leaves alone."""

import json
import shutil

import pytest

from safefix.system.disk import occupied_by
from scenarios.sandbox import SAFEFIX, why_no_workspaces

BUILD = {"postinstall": "node -e \"require('fs').writeFileSync('built', '')\""}


def downloads(world):
    return sorted({each.path for each in world.registry.requests if each.path.endswith(".tgz")})


def test_patches_built_files_and_extras_survive_a_cold_cache(world):
    world.publish("other@1.0.0")
    world.install({"other": "^1.0.0", "vul": "^1.0.0"})
    own = {"other/index.js": "patched", "other/built.node": "built", ".marker": "", "extra/index.js": "extra"}
    own["extra/package.json"] = '{"name": "extra", "version": "1.0.0"}'
    world.write({f"node_modules/{path}": text for path, text in own.items()})
    shutil.rmtree(world.yarn.cache)
    world.publish_fix()
    world.fix()
    assert {path: (world.root / "node_modules" / path).read_text("utf-8") for path in own} == own


def test_a_package_that_is_hoisted_anew_keeps_its_built_files(world):
    world.publish("shared@1.0.0")
    world.publish("shared@2.0.0")
    world.publish("aaa@1.0.0", dependencies={"shared": "1"})
    world.publish("other@1.0.0", dependencies={"shared": "2"})
    world.install({"aaa": "^1.0.0", "other": "^1.0.0"})
    world.write({"node_modules/other/node_modules/shared/built.node": "built"})
    world.publish_fix("aaa")
    world.fix()
    assert world.version_at("node_modules/shared") == "2.0.0"
    assert (world.root / "node_modules/shared/built.node").exists()


def test_yarn_finds_nothing_to_do_afterwards_and_keeps_what_a_script_built(world):
    world.write({"package.json": {"name": "app", "dependencies": {"vul": "^1.0.0"}}})
    world.yarn("install")
    world.publish_fix(scripts=BUILD)
    world.fix()
    assert "Already up-to-date" in world.yarn("install").stdout
    world.yarn.install("--check-files")
    assert (world.root / "node_modules/vul/built").exists()


def test_scripts_stay_off_where_the_project_says_so(world):
    world.install({"vul": "^1.0.0"})
    world.write({".yarnrc": "ignore-scripts true\n"})
    world.publish_fix(scripts=BUILD)
    assert "did not run, for vul" in str(world.fix()["notes"])
    assert not (world.root / "node_modules/vul/built").exists()


def test_another_platforms_package_is_locked_but_not_downloaded(world):
    world.install({"vul": "^1.0.0"})
    world.publish("elsewhere@1.0.0", os=["aix"])
    world.publish("here@1.0.0")
    world.publish_fix(optionalDependencies={"elsewhere": "1.0.0", "here": "1.0.0"})
    world.fix()
    assert not [path for path in downloads(world) if "elsewhere" in path]
    assert [world.version_at(f"node_modules/{name}") for name in ("elsewhere", "here")] == [None, "1.0.0"]
    world.expect(0, "verify")
    world.assert_yarn_agrees()


def test_a_production_tree_stays_one(world):
    world.publish("tool@1.0.0")
    world.install({"vul": "^1.0.0"}, "--production", devDependencies={"tool": "1"})
    world.publish_fix()
    world.fix()
    assert [world.version_at(f"node_modules/{name}") for name in ("tool", "vul")] == [None, "1.0.1"]


def test_an_absent_workspace_is_neither_installed_nor_downloaded(world):
    world.publish("heavy@1.0.0")
    world.install({}, members={"web": {"vul": "^1.0.0", "lib": "1.0.0"}, "lib": {}, "desktop": {"heavy": "1"}})
    world.yarn.keep_only("web", "lib")
    shutil.rmtree(world.yarn.cache)
    world.publish_fix()
    world.registry.requests.clear()
    manifest = (world.root / "package.json").read_bytes()
    world.fix()
    assert downloads(world) == ["/vul/-/vul-1.0.1.tgz"]
    assert not (world.root / "node_modules/desktop").exists()
    assert (world.root / "package.json").read_bytes() == manifest
    assert b"heavy@1:" in world.lockfile
    blocked = world.sandbox.run(
        *SAFEFIX, "guard", stdin=json.dumps({"tool_name": "Bash", "tool_input": {"command": "yarn add -W vul"}})
    )
    assert "yarn installs every workspace at once" in blocked.stdout


def test_local_dependencies_stay_in_place(world):
    world.write({f"libs/{name}/package.json": {"name": name, "version": "1.0.0"} for name in ("copied", "linked")})
    own = {"copied": "file:../libs/copied", "linked": "link:../libs/linked", "vul": "^1.0.0"}
    world.install({}, members={"web": own})
    world.publish_fix()
    world.fix()
    assert [world.version_at(f"node_modules/{name}") for name in own] == ["1.0.0", "1.0.0", "1.0.1"]
    world.assert_yarn_agrees()


def test_the_estimate_counts_each_copy(world):
    world.publish("vul@2.0.0")
    for name in ("one", "two"):
        world.publish(f"{name}@1.0.0", dependencies={"vul": "^1.0.0"})
    world.install({"one": "1", "two": "1", "vul": "2"})
    world.publish("vul@1.0.1", files={"blob": 1_000_000})
    world.advise("vul", "<1.0.1")
    before = occupied_by([world.root / "node_modules"]).bytes
    estimate = world.fix()["estimate"]
    assert estimate["net_bytes"] == pytest.approx(occupied_by([world.root / "node_modules"]).bytes - before, rel=0.05)
    assert estimate["download_bytes"] == len(world.registry.packages["vul"]["1.0.1"].archive)
    world.expect(0, "undo", "--yes")
    assert world.fix()["estimate"]["download_bytes"] == 0


def test_another_layout_is_audited_but_not_installed(world):
    world.install({"vul": "^1.0.0"})
    world.write({".yarnrc": "--modules-folder lib\n"})
    world.publish_fix()
    assert [each["code"] for each in world.fix(exits=3)["refusals"]] == ["unsupported-layout"]


def test_a_version_that_is_installed_elsewhere_is_put_where_it_is_needed(world):
    world.install({"vul": "^1.0.0"})
    world.expect(0, "run", "--yes", "--", "yarn", "add", "other@npm:vul@^1.0.0")
    assert world.version_at("node_modules/other") == "1.0.0"
    shutil.rmtree(world.root / "node_modules/other")
    assert "is not what app loads as other" in str(world.expect(1, "verify")["damage"])
    world.expect(0, "verify", "--repair", "--yes")
    assert world.version_at("node_modules/other") == "1.0.0"


def test_omitted_optional_packages_stay_omitted(world):
    world.publish("extra@1.0.0")
    world.install({"vul": "^1.0.0"}, "--ignore-optional", optionalDependencies={"extra": "1"})
    world.publish_fix()
    world.fix()
    assert world.version_at("node_modules/extra") is None


def test_what_yarnclean_deletes_is_no_damage(world):
    world.write({".yarnclean": "*.md\n"})
    world.install({"vul": "^1.0.0"})
    world.publish_fix(files={"README.md": 10})
    world.fix()
    assert not (world.root / "node_modules/vul/README.md").exists()
    world.expect(0, "verify")


def test_a_checkout_of_the_users_stays_linked(world):
    if reason := why_no_workspaces():
        pytest.skip(reason)
    world.install({"vul": "^1.0.0"})
    world.write({"../checkout/package.json": {"name": "vul", "version": "9.0.0"}})
    world.yarn("link", "--link-folder", "../links", cwd="../checkout")
    world.yarn("link", "--link-folder", "../links", "vul")
    world.publish_fix()
    assert "yarn link" in world.sandbox.safefix("audit", "--yes").stdout
    assert (world.version_at("node_modules/vul"), b'"1.0.1"' in world.lockfile) == ("9.0.0", True)
