"""What Yarn 3 and 4 install for a fix, and what they leave alone."""

import shutil

import pytest

from scenarios.berry import why_no_focus
from tests.hosts.fixtures import reason_for
from tests.node.world import marking

MEMBERS = {"web": {"vul": "^1.0.0"}, "desktop": {"heavy": "^1.0.0"}}


def focus_on_web(world, linker="node-modules"):
    if reason := why_no_focus():
        pytest.skip(reason)
    world.publish("heavy@1.0.0")
    world.yarn.configure(linker)
    world.describe({}, MEMBERS)
    world.yarn.lock()
    shutil.rmtree(world.yarn.cache)
    world.yarn("workspaces", "focus", "web")
    world.publish_fix()
    world.registry.requests.clear()


@pytest.mark.parametrize("linker", ["node-modules", "pnp"])
def test_no_package_of_an_absent_workspace_arrives(world, linker):
    focus_on_web(world, linker)
    world.publish_fix("heavy")
    report = world.fix("--max-download", "1MB")
    assert [each["package"] for each in report["out_of_scope"]] == ["heavy"]
    assert "heavy-1.0.1.tgz" not in world.archives()
    assert not list(world.yarn.cache.glob("heavy*"))
    assert world.loaded("vul", "web") == "vul@1.0.1"
    world.assert_yarn_agrees()


def test_the_guard_stops_what_would_leave_the_focus(world, monkeypatch):
    focus_on_web(world)
    for name, value in world.sandbox.env.items():
        monkeypatch.setenv(name, value)
    assert all("desktop" in reason_for(line, world.root) for line in ("yarn", "yarn install", "yarn up -R vul"))
    assert not reason_for("yarn workspaces focus web; yarn npm audit; yarn test; yarn why vul", world.root)


def test_a_command_of_the_users_own_is_planned_and_kept_to_its_scope(world):
    world.install({"vul": "^1.0.0"})
    world.publish_fix()
    world.expect(0, "run", "--yes", "--", "yarn", "up", "-R", "vul")
    assert world.loaded("vul") == "vul@1.1.0"
    world.assert_yarn_agrees()


def test_a_committed_cache_follows_the_fix_and_its_undoing(world):
    world.yarn.configure("pnp", "enableGlobalCache: false\n")
    world.install({"vul": "^1.0.0"})
    before = world.sandbox.fingerprint()
    world.publish_fix()
    world.fix()
    assert [file.name[:13] for file in (world.root / ".yarn/cache").glob("*.zip")] == ["vul-npm-1.0.1"]
    world.yarn.install("--immutable", "--immutable-cache")
    world.expect(0, "undo")
    after = world.sandbox.fingerprint()
    assert {path for path in before | after if before.get(path) != after.get(path)} <= {".yarn/install-state.gz"}


def test_the_projects_own_scripts_do_not_run_and_its_manifest_keeps_its_layout(world):
    mark = world.sandbox.home / "ran"
    world.install({"vul": "^1.0.0"})
    manifest = '{"name": "app",   "scripts": {"postinstall": "node own.js"}, "dependencies": {"vul": "^1.0.0"}}'
    world.write({"package.json": manifest, "own.js": marking(mark)})
    world.publish_fix()
    world.fix()
    assert ((world.root / "package.json").read_text("utf-8"), mark.exists()) == (manifest, False)


def test_a_token_goes_to_its_registry_and_is_never_printed(world):
    world.install({"vul": "^1.0.0"})
    world.publish_fix()
    world.registry.token = "s3cret-token"
    world.yarn.configure(more='npmAlwaysAuth: true\nnpmAuthToken: "${TOKEN}"\n')
    refused = world.sandbox.safefix("audit", "--yes", env={"TOKEN": "wrong-token"})
    assert (refused.code, "wrong-token" in str(refused)) == (4, False)
    result = world.sandbox.safefix("audit", "--yes", env={"TOKEN": "s3cret-token"})
    assert (result.code, "s3cret" in str(result)) == (0, False), str(result)


def test_the_pnpm_linker_is_audited_and_its_fix_refused(world):
    world.yarn.configure("pnpm")
    world.install({"vul": "^1.0.0"})
    world.publish_fix()
    report = world.fix(exits=3)
    assert (len(report["findings"]), report["refusals"][0]["code"]) == (1, "unsupported-layout")
    assert "node_modules/.store" in report["refusals"][0]["message"]
