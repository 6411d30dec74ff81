"""What has gone wrong for users of `npm audit fix`, and what safefix does instead."""

import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from scenarios.registry import Registry
from scenarios.server import Hang, Reply


def test_a_bare_fix_that_would_install_an_absent_workspace_is_refused_even_without_an_audit(world):
    world.monorepo("-w", "web")
    world.registry.requests.clear()
    refusal = world.refused("run", "--yes", "--", "npm", "audit", "fix")["uninstalled-workspace"]
    assert "apps/desktop" in refusal["message"]
    assert refusal["instead"] == "safefix audit"
    assert "kB to download" in refusal["cost"]
    assert world.registry.archive_bytes_served < 100

    world.registry.audit_reply = Reply(405)
    result = world.safefix("run", "--yes", "--", "npm", "audit", "fix")
    assert (result.code, result.refusals) == (4, ["uninstalled-workspace"])


def test_an_audit_that_failed_is_never_clean(world):
    world.vulnerable("--package-lock-only")
    replies = [Reply(404), Reply(410), Reply(503), Reply.html(), Reply(), Reply.json({"error": "no"}), Reply.json([])]
    for reply in [*replies, Hang()]:
        world.registry.fault = lambda _, reply=reply: reply
        report = world.fix(exits=4, env={"npm_config_fetch_retries": "0", "npm_config_fetch_timeout": "300"})
        assert world.registry.url.rstrip("/") in report["error"]
        assert "--advisories" in report["error"]


def test_a_documented_command_that_fixes_nothing_is_said_to(world):
    world.publish("tool@1.0.0")
    world.monorepo("-w", "web", "--include-workspace-root", root={"tool": "1.0.0"})
    world.edit_json("package.json", lambda m: m.update(scripts={"fix": "npm audit fix --workspaces=false"}))
    text = world.safefix("audit", "--yes", "--strategy", "documented", "--format", "text")
    assert text.code == 1
    assert "fixes nothing" in text.stdout
    assert "To address" not in text.stdout + text.stderr


def test_omit_filters_advisories_and_prunes_nothing(world):
    world.publish("linter@1.0.0")
    world.vulnerable(devDependencies={"linter": "^1.0.0"})
    world.release_fix("linter")
    production = {"NODE_ENV": "production"}
    assert "prunes-installed" in world.refused("run", "--yes", "--", "npm", "audit", "fix", "--omit=dev")
    assert "prunes-installed" in world.refused("run", "--yes", "--", "npm", "install", env=production)
    report = world.fix("--omit", "dev", env=production)
    assert [finding["package"] for finding in report["out_of_scope"]] == ["linter"]
    assert (world.version_at("node_modules/vul"), world.version_at("node_modules/linter")) == ("1.0.1", "1.0.0")
    world.fix("--strategy", "native", env=production)
    assert world.version_at("node_modules/linter") == "1.0.1"


def test_a_production_tree_gains_no_development_tools(world):
    world.publish("linter@1.0.0")
    world.vulnerable("--omit=dev", devDependencies={"linter": "^1.0.0"})
    world.expect(0, "run", "--yes", "--", "npm", "audit", "fix")
    assert (world.version_at("node_modules/vul"), world.version_at("node_modules/linter")) == ("1.0.1", None)


def test_force_may_not_downgrade_even_by_a_zero_minor(world):
    world.publish("vul@1.0.0")
    world.publish("parent@0.1.0")
    world.publish("parent@0.2.0", dependencies={"vul": "1.0.0"})
    world.lock({"parent": "^0.2.0"})
    world.advise("vul", "*")
    refusal = world.refused("run", "--yes", "--allow-major", "parent", "--", "npm", "audit", "fix", "--force")
    assert "downgraded from 0.2.0 to 0.1.0" in refusal["breaking-change"]["message"]


def test_force_may_not_edit_any_workspace_unasked(world):
    world.publish("vul@1.0.0")
    world.write({"a/package.json": {"name": "a", "dependencies": {"vul": "^1.0.0"}}, "b/package.json": {"name": "b"}})
    world.lock({}, workspaces=["a", "b"])
    world.release_fix(version="2.0.0")
    refusal = world.refused("run", "--yes", "--", "npm", "audit", "fix", "--force")["breaking-change"]
    assert "a/package.json" in [source["file"] for source in refusal["sources"]]


def test_a_pin_is_cited_with_the_smallest_bump_and_keeps_its_style(world):
    world.publish("vul@1.0.0")
    world.lock({"vul": "1.0.0"})
    world.release_fix()
    world.publish("vul@1.2.0")
    manifest = (
        b'\xef\xbb\xbf{\r\n\t"name": "app",  "author": "Zo\xc3\xab",\r\n\t"dependencies": { "vul" : "1.0.0" }\r\n}'
    )
    world.write({"package.json": manifest})
    left = world.left()
    assert (left["reason"], left["source"]["file"], left["source"]["line"]) == ("pinned", "package.json", 3)
    assert "1.0.1" in left["advice"]
    world.fix("--bump-pins")
    assert (world.root / "package.json").read_bytes() == manifest.replace(b"1.0.0", b"1.0.1")
    assert world.locked() == {"vul": "1.0.1"}


def test_an_override_is_cited_and_bumped_without_jumping_a_major(world):
    world.publish("vul@1.0.0")
    world.publish("parent@1.0.0", dependencies={"vul": ">=1.0.0"})
    world.lock({"parent": "^1.0.0"}, overrides={"parent": {"vul": "1.0.0"}})
    world.release_fix()
    world.publish("vul@2.0.0")
    left = world.left()
    assert left["reason"] == "overridden"
    assert left["source"]["text"] == '"vul": "1.0.0"'
    world.fix("--bump-pins")
    assert world.sandbox.read_json("package.json")["overrides"] == {"parent": {"vul": "1.0.1"}}
    assert world.locked()["vul"] == "1.0.1"
    world.assert_npm_agrees()


def test_an_older_safe_version_is_named_but_not_taken(world):
    world.publish("vul@1.0.0")
    world.publish("vul@1.0.1")
    world.lock({"vul": "^1.0.0"})
    world.advise("vul", ">=1.0.1")
    assert world.left()["reason"] == "only-older"
    assert world.locked() == {"vul": "1.0.1"}


def test_a_bundled_copy_is_fixed_by_its_parent_alone(world):
    bundling = {"dependencies": {"vul": "^1.0.0"}, "bundleDependencies": ["vul"]}
    world.publish("vul@1.0.0")
    world.publish("parent@1.0.0", **bundling)
    world.install({"parent": "^1.0.0"})
    world.publish("parent@1.0.1", **bundling)
    world.release_fix()
    left = world.left()
    assert left["reason"] == "bundled"
    assert "parent@1.0.0" in left["advice"]
    assert "override" not in left["advice"]
    world.publish("parent@1.0.2", **bundling)
    world.fix()
    assert world.locked() == {"parent": "1.0.2", "parent/vul": "1.0.1"}
    assert world.version_at("node_modules/parent/node_modules/vul") == "1.0.1"


def test_a_release_that_is_too_young_waits_while_the_others_go_ahead(world):
    for name in ("vul", "old", "@own/exempt"):
        world.publish(f"{name}@1.0.0")
    world.lock({"vul": "^1.0.0", "old": "^1.0.0", "@own/exempt": "^1.0.0"})
    world.write({".npmrc": "min-release-age=7\nmin-release-age-exclude[]=@own/*\n"})
    now = datetime.now(UTC)
    world.release_fix("vul", published=now)
    world.release_fix("@own/exempt", published=now)
    world.release_fix("old")
    left = world.left()
    assert left["reason"] == "too-young"
    assert f"{now + timedelta(days=7):%Y-%m-%d}" in left["advice"]
    assert world.locked() == {"vul": "1.0.0", "old": "1.0.1", "@own/exempt": "1.0.1"}


def test_a_bump_that_clears_nothing_is_labelled_and_left_out(world):
    world.publish("vul@2.0.0")
    world.lock({"vul": "^2.0.0"})
    world.publish("vul@2.0.1")
    world.release_fix(version="3.0.1")
    plan = world.expect(1, "run", "--dry-run", "--", "npm", "update", "--package-lock-only")["plan"]
    assert [(change["to"], change["clears"]) for change in plan["changes"]] == [("2.0.1", [])]
    assert world.left()["reason"] == "needs-major"
    assert world.locked() == {"vul": "2.0.0"}
    world.fix("--allow-major", "vul")
    assert world.sandbox.read_json("package.json")["dependencies"] == {"vul": "^3.0.1"}


def test_a_peer_conflict_holds_back_one_change_only(world):
    world.publish("host@1.0.0")
    world.publish("plugin@1.0.0", peerDependencies={"host": "1.0.0"})
    world.publish("vul@1.0.0")
    world.lock({"host": "^1.0.0", "plugin": "^1.0.0", "vul": "^1.0.0"})
    world.release_fix("host")
    world.release_fix("vul")
    left = world.left()
    assert (left["package"], left["reason"]) == ("host", "peer-conflict")
    assert "plugin@1.0.0" in left["advice"]
    assert world.locked() == {"host": "1.0.0", "plugin": "1.0.0", "vul": "1.0.1"}

    world.publish("plugin@1.0.1", peerDependencies={"host": "1.0.1"})
    world.fix()
    assert world.locked() == {"host": "1.0.1", "plugin": "1.0.1", "vul": "1.0.1"}
    world.assert_npm_agrees()


def test_entries_for_other_platforms_survive_and_follow(world):
    def release(version):
        world.publish(f"tool-aix@{version}", os=["aix"], cpu=["ppc64"], libc=["glibc"])
        world.publish(f"tool@{version}", optionalDependencies={"tool-aix": version})

    release("1.0.0")
    world.install({"tool": "^1.0.0"})
    release("1.0.1")
    world.advise("tool", "<1.0.1")
    world.fix()
    entry = world.sandbox.read_json("package-lock.json")["packages"]["node_modules/tool-aix"]
    assert (entry["version"], entry["os"], entry["libc"], entry["optional"]) == ("1.0.1", ["aix"], ["glibc"], True)
    assert world.version_at("node_modules/tool-aix") is None


@pytest.mark.parametrize(("version", "strategy"), [(1, "minimal"), (1, "native"), (2, "minimal"), (3, "native")])
def test_the_lockfile_changes_in_the_fixed_entry_alone(world, version, strategy):
    world.publish("bystander@1.0.0", dependencies={"vul": "^1.0.0"})
    old = world.publish("vul@1.0.0")
    world.install({"bystander": "^1.0.0"}, f"--lockfile-version={version}")
    world.release_fix()
    before = json.dumps(world.sandbox.read_json("package-lock.json"), indent="\t").replace("\n", "\r\n")
    world.write({"package-lock.json": before})
    world.fix("--strategy", strategy)
    after = (world.root / "package-lock.json").read_bytes().decode()
    new = world.registry.packages["vul"]["1.0.1"]
    assert after.replace("1.0.1", "1.0.0").replace(new.integrity, old.integrity) == before
    assert world.version_at("node_modules/vul") == "1.0.1"


@pytest.mark.parametrize("address", ["https://first.invalid/npm/", None])
def test_new_entries_follow_the_lockfiles_addresses(world, address):
    world.publish("other@1.0.0")
    world.publish("vul@1.0.0")
    flags = [] if address else ["--omit-lockfile-registry-resolved"]
    world.install({"vul": "^1.0.0", "other": "1.0.0"}, *flags)
    world.release_fix()
    lockfile = world.root / "package-lock.json"
    lockfile.write_bytes(lockfile.read_bytes().replace(world.registry.url.encode(), (address or "").encode()))
    world.registry.requests.clear()
    report = world.fix()
    entry = world.sandbox.read_json("package-lock.json")["packages"]["node_modules/vul"]
    assert entry.get("resolved") == (address and f"{address}vul/-/vul-1.0.1.tgz")
    assert world.registry.url not in lockfile.read_text()
    assert abs(world.registry.archive_bytes_served - report["estimate"]["download_bytes"]) <= 4


def test_no_lockfile_is_made_unasked(world):
    world.vulnerable("--no-package-lock")
    assert "npm install --package-lock-only" in world.fix(exits=2)["error"]
    assert not (world.root / "package-lock.json").exists()


def test_a_fix_can_be_written_as_a_patch(world):
    world.vulnerable("--package-lock-only")
    subprocess.run(["git", "init", "-q"], cwd=world.root, check=True)
    assert world.safefix("audit", "--format", "patch", "--output", "fix.patch").code == 1
    assert world.locked() == {"vul": "1.0.0"}
    subprocess.run(["git", "apply", "fix.patch"], cwd=world.root, check=True)
    assert world.locked() == {"vul": "1.0.1"}


def test_ignores_have_a_path_and_an_expiry(world):
    world.publish("vul@1.0.0")
    world.publish("parent@1.0.0", dependencies={"vul": "1.0.0"})
    world.lock({"parent": "1.0.0"})
    advisory = world.advise("vul", "*").id

    def audit(code, *lines):
        world.write(
            {"safefix.toml": "\n".join(["[[ignore]]", f'id = "{advisory}"', 'reason = "never called"', *lines])}
        )
        return world.expect(code, "audit")

    assert len(audit(0, 'path = "parent>vul"')["ignored"]) == 1
    assert "unused" in audit(1, 'path = "stranger>vul"')["warnings"][0]
    assert "expired on 2020-01-01" in audit(1, "expires = 2020-01-01")["warnings"][0]


def test_no_token_follows_a_redirect_to_another_host(world):
    world.vulnerable()
    world.registry.token = "secret-token"
    world.sandbox.user_npmrc.write_text(world.registry.token_line())
    with Registry() as storage:
        storage.publish("vul@1.0.1")
        world.registry.fault = lambda request: Reply.redirect(storage, request) if request.is_archive else None
        assert "secret-token" not in json.dumps(world.fix())
    assert storage.archive_bytes_served
    assert not any("authorization" in request.headers for request in storage.requests)
