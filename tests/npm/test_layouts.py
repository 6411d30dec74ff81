"""Links, isolated trees, engines, and what npm 12 reads."""

import os
import sys

import pytest

# To Python a junction is no symbolic link.
AS_JUNCTIONS = """
import os, pathlib, sys
is_link = os.path.islink
pathlib.Path.is_symlink = lambda path: is_link(path) and not path.is_dir()
from safefix.cli.main import main
sys.exit(main(sys.argv[1:]))
"""
needs_links = pytest.mark.skipif(os.name == "nt", reason="the test makes symbolic links")


@pytest.fixture
def npm12(world):
    if world.npm_major() < 12:
        pytest.skip("needs npm 12")
    return world


@needs_links
def test_a_linked_checkout_is_unlinked_and_never_emptied(world, tmp_path):
    world.vulnerable()
    (world.root / "node_modules/vul").rename(checkout := tmp_path / "checkout")
    world.write({"../checkout/.git/HEAD": "mine"})
    (world.root / "node_modules/vul").symlink_to(checkout)
    (world.root / "node_modules/.package-lock.json").unlink()
    before = sorted(checkout.rglob("*"))
    result = world.sandbox.run(sys.executable, "-c", AS_JUNCTIONS, "audit", "--yes")
    assert (result.code, world.version_at("node_modules/vul")) == (0, "1.0.1"), str(result)
    assert sorted(checkout.rglob("*")) == before


@needs_links
@pytest.mark.parametrize("folder", ["lib", "../lib"])
def test_a_folder_dependency_can_be_replaced_by_a_published_one_and_back(world, folder):
    world.publish("inner@1.0.0")
    world.publish("lib@1.0.0")
    world.write({f"{folder}/package.json": {"name": "lib", "version": "1.0.0", "dependencies": {"inner": "1"}}})
    world.write({f"{folder}/index.js": "module.exports = 'mine'"})
    world.install({"lib": f"file:{folder}"})
    before = sorted((world.root / folder).rglob("*"))
    assert world.expect(0, "run", "--yes", "--", "npm", "install", "lib@1.0.0")["status"] == "applied"
    assert world.sandbox.run("node", "-p", "require('lib')").stdout.strip() == "lib@1.0.0"
    assert sorted((world.root / folder).rglob("*")) == before
    world.expect(0, "undo")
    assert world.sandbox.run("node", "-p", "require('lib')").stdout.strip() == "mine"


@needs_links
def test_a_linked_tree_is_audited_from_the_disk_and_its_fix_refused(world):
    world.publish("vul@1.0.0")
    world.publish("parent@1.0.0", dependencies={"vul": "^1.0.0"})
    world.install({"parent": "1.0.0"}, "--install-strategy=linked")
    assert world.expect(0, "audit")["status"] == "clean"
    world.release_fix()
    world.sandbox.npm("update", "--package-lock-only", "--no-audit")
    assert world.locked()["vul"] == "1.0.1"
    assert "unsupported-layout" in world.refused("audit", "--yes")
    assert [finding["version"] for finding in world.expect(3, "audit")["findings"]] == ["1.0.0"]


@pytest.mark.parametrize(
    "manifest", [{"engines": {"node": "<1"}}, {"devEngines": {"runtime": {"name": "node", "version": "<1"}}}]
)
def test_the_wrong_node_is_said_before_anything_changes(world, manifest):
    world.vulnerable()
    world.edit_json("package.json", lambda own: own.update(manifest))
    world.write({".npmrc": "engine-strict=true\n"})
    assert "node <1" in world.refused("audit", "--yes")["wrong-engine"]["message"]


def test_a_token_in_a_variable_with_an_unusual_name_reaches_npm(world):
    world.vulnerable()
    world.registry.token = "s3cret"
    name = "npm_config_" + world.registry.token_line().partition("=")[0]
    world.fix("--strategy", "native", env={name: "s3cret"})


def test_npm_12_reads_no_shrinkwrap(npm12):
    npm12.vulnerable()
    clean = (npm12.root / "package-lock.json").read_text().replace("1.0.0", "1.0.1")
    npm12.write({"npm-shrinkwrap.json": clean})
    npm12.fix()
    assert npm12.locked() == {"vul": "1.0.1"}
    (npm12.root / "package-lock.json").unlink()
    assert "Rename it to package-lock.json" in npm12.fix(exits=2)["error"]


@pytest.mark.parametrize("strategy", ["minimal", "native"])
def test_a_version_4_lockfile_keeps_its_patches_and_extensions(npm12, strategy):
    for name in ("vul", "forgotten", "patched"):
        npm12.publish(f"{name}@1.0.0")
    patch = '--- a/index.js\n+++ b/index.js\n@@ -1 +1 @@\n-module.exports = "patched@1.0.0";\n+module.exports = 42;\n'
    npm12.write({"fixes/one.patch": patch})
    npm12.install(
        {"vul": "^1.0.0", "patched": "^1.0.0"},
        packageExtensions={"vul@1": {"dependencies": {"forgotten": "^1.0.0"}}},
        patchedDependencies={"patched@1.0.0": "fixes/one.patch"},
    )
    npm12.release_fix()
    npm12.release_fix("patched")
    assert npm12.left("--strategy", strategy)["reason"] == "patched"
    assert npm12.sandbox.read_json("package-lock.json")["lockfileVersion"] == 4
    assert npm12.locked() == {"vul": "1.0.1", "forgotten": "1.0.0", "patched": "1.0.0"}
    assert npm12.sandbox.run("node", "-p", "require('patched')").stdout.strip() == "42"
    npm12.expect(0, "verify")
    npm12.assert_npm_agrees()


def test_the_packages_of_a_folder_outside_the_project_are_named_as_not_audited(world):
    world.write({"../lib/package.json": {"name": "lib"}, "../lib/node_modules/vul/package.json": {"name": "vul"}})
    world.lock({"lib": "file:../lib"})
    assert world.expect(0, "audit")["warnings"][0].startswith("../lib lies outside the project")
