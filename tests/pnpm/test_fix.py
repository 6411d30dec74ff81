"""Whole runs with the real pnpm. Each start of pnpm is slow, so a test follows one project through several steps."""

import os
from datetime import UTC, datetime

import pytest

WORKSPACES = """\
packages:
  - web
  - desktop
  - shared
# One version for all.
catalog:
  core: ^1.0.0 # keep
"""


def entries(sandbox):
    return {name for name in os.listdir(sandbox.root / "node_modules/.pnpm") if "@" in name}


def du(folder):
    paths = (os.path.join(top, name) for top, folders, files in os.walk(folder) for name in folders + files)
    return sum({status.st_ino: getattr(status, "st_blocks", 0) * 512 for status in map(os.lstat, paths)}.values())


def loads(sandbox, folder, *chain):
    """What Node loads along a chain of dependencies."""
    script = (
        "let p = process.cwd(); for (const n of process.argv.slice(1)) p = require.resolve(n, {paths: [p]}); require(p)"
    )
    return sandbox.run("node", "-p", script, *chain, cwd=folder).stdout.strip()


def allowing(name):
    return f"onlyBuiltDependencies: [{name}]\nallowBuilds: {{{name}: true}}\n"


def reasons(result):
    return {left["package"]: left["reason"] for left in result.json["plan"]["remaining"]}


@pytest.fixture
def monorepo(registry, sandbox, pnpm):
    registry.publish("deep@1.0.0", bin="cli.js")
    registry.publish("@acme/mid@1.0.0", dependencies={"deep": "^1.0.0"}, scripts={"install": "node index.js"})
    # pnpm skips `unfit`, but before 12 it installs `spare`, which the desktop keeps from being optional.
    registry.publish("spare@1.0.0")
    registry.publish("unfit@1.0.0", engines={"node": ">=999"}, dependencies={"spare": "^1.0.0"})
    registry.publish("top@1.0.0", dependencies={"@acme/mid": "^1.0.0"}, optionalDependencies={"unfit": "^1.0.0"})
    registry.publish("core@1.0.0")
    registry.publish("plugin@1.0.0", peerDependencies={"core": "1.0.0"})
    registry.publish("theme@1.0.0", peerDependencies={"core": "^1.0.0"})
    registry.publish("heavy@1.0.0", dependencies={"spare": "^1.0.0"})
    registry.publish("extra@1.0.0")
    web = {"top": "^1.0.0", "core": "catalog:", "plugin": "^1.0.0", "theme": "^1.0.0", "shared": "workspace:*"}
    sandbox.write(
        {
            "package.json": {"name": "root"},
            "pnpm-workspace.yaml": WORKSPACES,
            "web/package.json": {"name": "web", "dependencies": web},
            "desktop/package.json": {"name": "desktop", "dependencies": {"heavy": "^1.0.0", "core": "catalog:"}},
            "shared/package.json": {"name": "shared", "dependencies": {"extra": "^1.0.0"}},
        }
    )
    pnpm.install("--filter", "web")
    registry.publish("helper@1.0.0", files={"data.bin": 300_000})
    registry.publish("deep@1.0.1", bin="cli.js", dependencies={"helper": "^1.0.0"}, files={"lib/big.bin": 500_000})
    for spec in ("core@1.0.1", "core@1.9.0", "top@1.9.0", "heavy@1.0.1"):
        registry.publish(spec)
    registry.publish("deep@1.9.0", dependencies={"helper": "^1.0.0"})
    registry.publish("plugin@1.0.1", peerDependencies={"core": "1.0.1"})
    for name in ("deep", "core", "heavy"):
        registry.advise(name, "<1.0.1")


def test_a_filtered_tree_is_fixed_and_the_fix_undone(monorepo, registry, sandbox, pnpm, locked):
    built = "node_modules/.pnpm/@acme+mid@1.0.0/node_modules/@acme/mid/built.node"
    sandbox.write({built: "made by an earlier script"})
    before, size, served = sandbox.fingerprint(), du(sandbox.root), registry.archive_bytes_served
    refused = sandbox.safefix("run", "--yes", "--", "pnpm", "install", cwd="web")
    assert (refused.code, refused.refusals) == (3, ["uninstalled-workspace"])
    assert sandbox.fingerprint() == before

    fixed = sandbox.safefix("audit", "--yes")
    assert (fixed.code, fixed.json["status"]) == (0, "applied"), fixed
    moves = {(change["name"], change["from"], change["to"]) for change in fixed.json["plan"]["changes"]}
    assert moves == {("helper", None, "1.0.0")} | {(name, "1.0.0", "1.0.1") for name in ("deep", "core", "plugin")}
    assert not {entry for entry in entries(sandbox) if entry.startswith(("heavy", "extra", "deep@1.0.0", "core@1.0.0"))}
    assert "heavy@1.0.0" in locked()
    assert ("spare@1.0.0" in entries(sandbox)) == ("node_modules/.pnpm/spare@1.0.0" in before)
    assert (sandbox.root / built).exists()
    assert loads(sandbox, "web", "top", "@acme/mid", "deep") == "deep@1.0.1"
    assert loads(sandbox, "web", "theme", "core") == "core@1.0.1"
    assert sandbox.version_at("node_modules/.pnpm/node_modules/deep") == "1.0.1"
    assert (sandbox.root / "pnpm-workspace.yaml").read_text() == WORKSPACES
    estimate = fixed.json["estimate"]
    assert estimate["download_bytes"] == pytest.approx(registry.archive_bytes_served - served, rel=0.01)
    if size:
        grown = du(sandbox.root) - size - du(sandbox.root / ".safefix")
        assert estimate["net_bytes"] == pytest.approx(grown, rel=0.05)
    assert sandbox.safefix("verify").code == 0

    undone = sandbox.safefix("undo", "--yes")
    assert (undone.json["status"], undone.json["estimate"]["download_bytes"]) == ("applied", 0), undone
    assert sandbox.fingerprint()["pnpm-lock.yaml"] == before["pnpm-lock.yaml"]
    assert loads(sandbox, "web", "top", "@acme/mid", "deep") == "deep@1.0.0"
    assert "helper@1.0.0" not in entries(sandbox)


def test_commands_keep_to_their_workspaces(monorepo, registry, sandbox, locked):
    desktop = sandbox.read_json("desktop/package.json")
    added = sandbox.safefix("run", "--yes", "--", "pnpm", "add", "-D", "deep@1.0.0", cwd="web")
    assert added.json["status"] == "applied", added
    assert (
        sandbox.version_at("web/node_modules/deep") == sandbox.read_json("web/package.json")["devDependencies"]["deep"]
    )
    assert sandbox.read_json("desktop/package.json") == desktop
    assert not [request for request in registry.requests if request.is_archive and "heavy" in request.path]


def test_a_failing_script_rolls_everything_back(monorepo, registry, sandbox):
    registry.publish("deep@1.0.1", scripts={"postinstall": 'node -e "process.exit(1)"'})
    registry.advise("deep", ">1.0.1")
    sandbox.write({"pnpm-workspace.yaml": WORKSPACES + allowing("deep")})
    sandbox.write({"node_modules/.cache/tool": "kept", "node_modules/mine/package.json": {"name": "mine"}})
    before = sandbox.fingerprint()
    result = sandbox.safefix("audit", "--yes")
    assert (result.code, result.json["status"]) == (5, "rolled-back"), result
    assert "install script failed" in result.stdout
    assert sandbox.fingerprint() == before


def test_pins_move_only_when_asked(registry, sandbox, pnpm, locked):
    for name in ("pinned", "listed", "forced", "held", "old", "young", "patched"):
        registry.publish(f"{name}@1.0.0")
        registry.advise(name, "<2.0.0" if name == "old" else "<1.0.1")
    registry.publish("parent@1.0.0", dependencies={"held": "1.0.0", "forced": "^1.0.0"})
    ranges = {
        "pinned": "1.0.0",
        "listed": "catalog:tools",
        **dict.fromkeys(("parent", "old", "young", "patched"), "^1.0.0"),
    }
    settings = (
        "catalogs:\r\n  tools:\r\n    listed: '1.0.0' # tested\r\noverrides:\r\n  forced: 1.0.0\r\n"
        "minimumReleaseAge: 600\r\npatchedDependencies:\r\n  patched@1.0.0: fix.patch\r\n"
    )
    patch = (
        "diff --git a/index.js b/index.js\n--- a/index.js\n+++ b/index.js\n@@ -1 +1 @@\n"
        '-module.exports = "patched@1.0.0";\n+module.exports = "mended";\n'
    )
    sandbox.write({"package.json": {"dependencies": ranges}, "pnpm-workspace.yaml": settings, "fix.patch": patch})
    pnpm.install()
    lockfile = sandbox.root / "pnpm-lock.yaml"
    lockfile.write_bytes(lockfile.read_bytes().replace(b"\n", b"\r\n"))
    for spec in (
        "pinned@1.0.1",
        "listed@1.0.1",
        "forced@1.0.1",
        "held@1.0.1",
        "held@1.5.0",
        "old@2.0.0",
        "patched@1.0.1",
    ):
        registry.publish(spec)
    registry.publish("young@1.0.1", published=datetime.now(UTC))

    plain = sandbox.safefix("audit", "--yes")
    assert reasons(plain) == {
        **dict.fromkeys(("pinned", "listed"), "pinned"),
        "forced": "overridden",
        "held": "held-by-parent",
        "old": "needs-major",
        "young": "too-young",
        "patched": "patched",
    }
    assert "pnpm-workspace.yaml" in str(
        [left for left in plain.json["plan"]["remaining"] if left["package"] == "listed"]
    )

    plan = str(sandbox.temp / "plan.json")
    saved = sandbox.safefix("audit", "--bump-pins", "--allow-major", "old", "--save-plan", plan)
    assert saved.json["status"] == "planned", saved
    bumped = sandbox.safefix("apply", plan, "--yes")
    assert set(reasons(bumped)) == {"young", "patched"}, bumped
    expected = settings.replace("'1.0.0'", "'1.0.1'").replace(
        "  forced: 1.0.0", "  parent@1.0.0>held: 1.0.1\r\n  forced: 1.0.1"
    )
    assert (sandbox.root / "pnpm-workspace.yaml").read_bytes().decode() == expected
    assert sandbox.read_json("package.json")["dependencies"] == {**ranges, "pinned": "1.0.1", "old": "^2.0.0"}
    assert lockfile.read_bytes().count(b"\n") == lockfile.read_bytes().count(b"\r\n")
    assert (loads(sandbox, ".", "parent", "held"), loads(sandbox, ".", "patched")) == ("held@1.0.1", "mended")
    assert sandbox.safefix("verify").code == 0


@pytest.mark.parametrize("linker", ["isolated", "hoisted"])
def test_damage_is_repaired_and_scripts_run_where_allowed(linker, registry, sandbox, pnpm):
    build = {"postinstall": "node -e \"require('fs').writeFileSync('built', '')\""}
    for name in ("allowed", "blocked", "cut", "tool"):
        registry.publish(f"{name}@1.0.0")
    registry.publish("user@1.0.0", dependencies={"cut": "^1.0.0"})
    sandbox.write(
        {
            "package.json": {
                "dependencies": dict.fromkeys(("allowed", "blocked", "user"), "^1.0.0"),
                "devDependencies": {"tool": "^1.0.0"},
            },
            "pnpm-workspace.yaml": f"nodeLinker: {linker}\n{allowing('allowed')}",
        }
    )
    pnpm.install("--prod")
    cut = "node_modules/cut" if linker == "hoisted" else "node_modules/.pnpm/cut@1.0.0/node_modules/cut"
    (sandbox.root / cut / "index.js").write_text("module")
    found = sandbox.safefix("verify")
    assert (found.code, [each["problem"] for each in found.json["damage"]]) == (1, ["index.js is truncated"])
    repaired = sandbox.safefix("verify", "--repair", "--yes")
    assert (repaired.json["status"], loads(sandbox, ".", "user", "cut")) == ("applied", "cut@1.0.0"), repaired

    for name in ("allowed", "blocked"):
        registry.publish(f"{name}@1.0.1", scripts=build)
        registry.advise(name, "<1.0.1")
    pnpm.forget_metadata()
    fixed = sandbox.safefix("audit", "--yes", "--strategy", "native" if linker == "hoisted" else "minimal")
    assert fixed.code == 0, fixed
    assert [(sandbox.root / "node_modules" / name / "built").exists() for name in ("allowed", "blocked")] == [
        True,
        False,
    ]
    assert "pnpm rebuild blocked" in fixed.stdout
    assert sandbox.version_at("node_modules/tool") is None


def test_neither_hooks_nor_another_pnpm_are_run(registry, sandbox, pnpm, locked):
    registry.publish("vul@1.0.0")
    registry.publish("added@1.0.0")
    marker = sandbox.temp / "hook-ran"
    hook = "require('fs').writeFileSync(%r, ''); module.exports = {hooks: {readPackage(p) { %s return p }}}"
    manifest = {"dependencies": {"vul": "^1.0.0"}}
    sandbox.write({"package.json": manifest, ".pnpmfile.cjs": hook % (str(marker), "")})
    version = pnpm.install().stdout.split("pnpm v")[-1].split()[0]
    marker.unlink()
    sandbox.write({"package.json": {**manifest, "packageManager": f"pnpm@{version.partition('.')[0]}.999.0"}})
    registry.publish("vul@1.0.1")
    registry.advise("vul", "<1.0.1")
    fixed = sandbox.safefix("audit", "--yes")
    assert (fixed.code, sandbox.version_at("node_modules/vul")) == (0, "1.0.1"), fixed
    assert "pnpmfile" in fixed.stdout and "downloads no package manager" in fixed.stdout
    assert "pnpmfileChecksum" in (sandbox.root / "pnpm-lock.yaml").read_text()
    assert not marker.exists() and not [request for request in registry.requests if "pnpm" in request.path]

    sandbox.write({"package.json": manifest})
    sandbox.write({".pnpmfile.cjs": hook % (str(marker), "if (p.name == 'vul') p.dependencies = {added: '1.0.0'};")})
    pnpm.install("--lockfile-only")
    marker.unlink()
    registry.publish("vul@1.0.2")
    registry.advise("vul", "<1.0.2")
    stopped = sandbox.safefix("audit", "--yes")
    assert (stopped.refusals, marker.exists()) == (["runs-project-code"], False), stopped
    assert "depends on its pnpmfile" in stopped.stdout


def test_what_a_killed_pnpm_was_unpacking_is_damage(registry, sandbox, pnpm):
    staged = {"left": "left_tmp_4242_1", "right": "right_pacquet-stage_4242_1798282686804515988_8"}
    for name in staged:
        registry.publish(f"{name}@1.0.0")
    sandbox.write({"package.json": {"dependencies": dict.fromkeys(staged, "1.0.0")}})
    pnpm.install()
    sandbox.write({f"node_modules/.pnpm/{name}@1.0.0/node_modules/{each}/file": "" for name, each in staged.items()})
    report = sandbox.safefix("verify", "--repair", "--yes").json
    assert (report["status"], [each["problem"].split()[0] for each in report["damage"]]) == (
        "applied",
        [*staged.values()],
    )
    assert not any(each in path for path in sandbox.fingerprint() for each in staged.values())
