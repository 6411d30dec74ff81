"""What a fix does to bun.lock and the manifests."""

import os
import re
from datetime import UTC, datetime, timedelta

import pytest

from scenarios.registry import Registry
from tests.node.world import marking, patch_of, reasons
from tests.recorded.generated import node_project


@pytest.mark.parametrize("has_addresses", [True, False])
def test_only_the_moved_entry_changes_and_the_lockfile_keeps_its_addresses(world, has_addresses):
    world.publish("other@1.0.0")
    world.install({"other": "^1.0.0", "vul": "^1.0.0"})
    if not has_addresses:
        world.write({"bun.lock": re.sub(rb'"http://[^"]*"', b'""', world.lockfile)})
    before = world.lockfile
    world.publish_fix()
    world.fix()
    (new,) = set(world.lockfile.splitlines()) - set(before.splitlines())
    assert (b'"vul@1.0.1"' in new, b"http://" in new, world.loaded("vul")) == (True, has_addresses, "vul@1.0.1")
    world.bun.install("--frozen-lockfile")


def test_a_copy_splits_an_alias_follows_and_dependencies_come_and_go(world):
    world.publish("old@1.0.0")
    world.publish("vul@1.0.0", dependencies={"old": "1"})
    world.publish("parent@1.0.0", dependencies={"vul": "~1.0.0"})
    world.install({"parent": "1.0.0", "vul": "^1.0.0", "alias": "npm:vul@^1.0.0"})
    world.publish("@scope/new@2.0.0")
    world.publish("native@1.0.0", os=["aix"])
    world.publish_fix(dependencies={"@scope/new": ">=1 <3"}, optionalDependencies={"native": "1"})
    world.advise("vul", "1.0.1", "low")
    assert reasons(world.fix(exits=1)) == {"vul": "held-by-parent"}
    assert [world.version_at(f"node_modules/{name}") for name in ("vul", "alias", "old")] == ["1.1.0", "1.1.0", None]
    assert world.version_at("node_modules/parent/node_modules/vul") == "1.0.1"
    world.assert_bun_agrees()


def test_a_pin_in_a_catalog_is_raised_there(world):
    workspaces = {"packages": ["web"], "catalog": {"vul": "1.0.0"}}
    world.install({}, members={"web": {"vul": "catalog:"}}, workspaces=workspaces)
    world.publish_fix()
    assert reasons(world.fix(exits=1)) == {"vul": "pinned"}
    world.fix("--bump-pins")
    assert world.sandbox.read_json("package.json")["workspaces"]["catalog"] == {"vul": "1.0.1"}
    assert (world.sandbox.read_json("web/package.json")["dependencies"], world.loaded("vul", "web")) == (
        {"vul": "catalog:"},
        "vul@1.0.1",
    )
    world.assert_bun_agrees()


@pytest.mark.parametrize("field", ["overrides", "resolutions"])
def test_an_override_holds_until_pins_may_be_raised(world, field):
    world.publish("parent@1.0.0", dependencies={"vul": "^1.0.0"})
    world.install({"parent": "^1.0.0"}, **{field: {"vul": "1.0.0"}})
    world.publish_fix()
    assert reasons(world.fix(exits=1)) == {"vul": "overridden"}
    world.fix("--bump-pins")
    assert world.sandbox.read_json("package.json")[field] == {"vul": "1.0.1"}
    world.assert_bun_agrees()


def test_a_patched_package_stays(world):
    world.write({"patches/vul.patch": patch_of("vul@1.0.0")})
    world.install({"vul": "^1.0.0"}, patchedDependencies={"vul@1.0.0": "patches/vul.patch"})
    world.publish_fix()
    assert (reasons(world.fix(exits=1)), world.loaded("vul")) == ({"vul": "patched"}, "mended")
    world.expect(0, "verify")


def test_the_release_age_holds_but_for_its_exceptions(world):
    world.configure("minimumReleaseAge = 259200")
    world.install({"vul": "^1.0.0"})
    world.publish_fix(published=datetime.now(UTC) - timedelta(days=2))
    assert reasons(world.fix(exits=1)) == {"vul": "too-young"}
    world.configure("minimumReleaseAge = 259200", 'minimumReleaseAgeExcludes = ["vul"]')
    world.fix()


def test_no_scanner_preload_or_script_of_the_project_runs(world):
    mark = world.sandbox.home / "ran"
    world.install({"vul": "^1.0.0"}, scripts={"postinstall": "node code.js"})
    world.write(
        {
            "code.js": marking(mark),
            "bunfig.toml": 'preload = ["./code.js"]\n[install.security]\nscanner = "./code.js"\n',
        }
    )
    world.publish_fix()
    assert len(world.expect(1, "audit", "--dry-run")["plan"]["fixed"]) == 1
    for words in (("doctor",), ("verify",), ("why", "vul"), ("run", "--dry-run", "--", "bun", "update", "vul")):
        world.sandbox.safefix(*words)
    assert not mark.exists()


def test_the_registry_is_the_one_that_bun_uses(world):
    """A scope of bunfig.toml, with its token, beside a registry that .npmrc names too."""
    with Registry(token="s3cret-token") as private:
        private.publish("@own/vul@1.0.0")
        del world.sandbox.env["npm_config_registry"]
        world.write({".npmrc": f"registry={world.registry.url}\n"})
        world.write({"bunfig.toml": f'[install.scopes]\nown = {{ url = "{private.url}", token = "$TOKEN" }}\n'})
        world.sandbox.env["TOKEN"] = private.token
        world.install({"@own/vul": "^1.0.0"})
        private.publish("@own/vul@1.0.1")
        for each in (world.registry, private):
            each.advise("@own/vul", "<1.0.1")
        assert "s3cret" not in str(world.fix())
    assert world.loaded("@own/vul") == "@own/vul@1.0.1"
    assert not any("authorization" in each.headers for each in world.registry.requests)


def test_a_binary_lockfile_gets_the_command_that_converts_it(world):
    world.configure("saveTextLockfile = false")
    world.install({"vul": "^1.0.0"})
    world.publish_fix()
    world.configure()
    command = re.search(r"[`'](bun install.*?)[`']", world.expect(2, "audit")["error"])[1]
    world.bun(*command.split()[1:])
    (world.root / "bun.lockb").unlink(missing_ok=True)
    world.fix()


@pytest.mark.parametrize("linker", ["hoisted", "isolated"])
@pytest.mark.parametrize("seed", range(int(os.environ.get("SAFEFIX_TEST_SEEDS", 2))))
def test_bun_agrees_with_the_fix_of_a_generated_project(world, seed, linker):
    world.configure(f'linker = "{linker}"')
    node_project(world.sandbox, world.registry, seed, world.bun.install)
    result = world.sandbox.safefix("audit", "--yes", "--bump-pins", "--allow-major", "*")
    assert result.json["status"] == "applied", result.json["error"]
    assert world.expect(0, "verify")["damage"] == []
    world.assert_bun_agrees()
