"""What Bun installs for a fix, and what it leaves alone."""

import shutil

import pytest

from tests.hosts.fixtures import reason_for

MEMBERS = {"web": {"vul": "^1.0.0"}, "desktop": {"heavy": "^1.0.0"}}
POSTINSTALL = {"postinstall": "node -e \"require('fs').writeFileSync('built', '')\""}


@pytest.mark.parametrize("linker", ["hoisted", "isolated"])
def test_the_trap_is_refused_by_run_and_by_the_guard(world, linker, monkeypatch):
    world.publish("heavy@1.0.0")
    world.configure(f'linker = "{linker}"')
    world.install({}, "--filter", "web", members=MEMBERS)
    shutil.rmtree(world.bun.cache)
    world.publish_fix()
    before = world.sandbox.fingerprint()
    assert world.sandbox.safefix("run", "--yes", "--", "bun", "audit", "fix").refusals == ["uninstalled-workspace"]
    for name, value in world.sandbox.env.items():
        monkeypatch.setenv(name, value)
    assert all("desktop" in reason_for(line, world.root) for line in ("bun audit fix", "bun install", "bun i"))
    assert not reason_for("bun install --filter web; bun audit; bun test; bun run build", world.root)
    assert world.sandbox.fingerprint() == before

    world.fix()
    assert (world.loaded("vul", "web"), world.loaded("heavy", "desktop")) == ("vul@1.0.1", "")
    assert not list(world.bun.cache.glob("heavy@*")) + list(world.root.glob("node_modules/.bun/vul@1.0.0"))


@pytest.mark.parametrize("trusted", [["vul"], []])
def test_only_a_trusted_dependency_runs_its_script(world, trusted):
    world.install({"vul": "^1.0.0"}, trustedDependencies=trusted)
    world.publish_fix(scripts=POSTINSTALL)
    world.fix()
    assert (world.root / "node_modules/vul/built").exists() == bool(trusted)


def test_a_production_install_stays_one(world):
    world.publish("tool@1.0.0")
    world.install({"vul": "^1.0.0"}, "--lockfile-only", devDependencies={"tool": "^1.0.0"})
    world.bun.install("--production")
    world.publish_fix()
    world.fix()
    assert (world.loaded("vul"), world.version_at("node_modules/tool")) == ("vul@1.0.1", None)


def test_a_command_of_the_users_own_is_planned_and_run(world):
    world.install({"vul": "^1.0.0"})
    world.publish("other@1.0.0")
    world.expect(0, "run", "--yes", "--", "bun", "add", "other")
    assert (world.loaded("other"), "other" in world.sandbox.read_json("package.json")["dependencies"]) == (
        "other@1.0.0",
        True,
    )
    world.assert_bun_agrees()
