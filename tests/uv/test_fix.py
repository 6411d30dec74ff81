"""`safefix audit` on uv projects: what it chooses, and what it leaves alone."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from scenarios.uv_project import pyproject

WORKSPACE = '[tool.uv.workspace]\nmembers = ["packages/*"]\n'


def left(result):
    assert result.json["plan"], result.json["error"]
    return {each["package"]: each["reason"] for each in result.json["plan"]["remaining"]}


def test_takes_the_lowest_safe_version_and_undoes_it(behind, safefix):
    before = behind.sandbox.fingerprint()
    assert safefix("audit", "--dry-run").code == 1
    assert behind.sandbox.fingerprint() == before
    result = safefix("audit", "--yes")
    assert (result.code, result.json["status"]) == (0, "applied"), result
    assert behind.installed() == {"vul": "1.1"}
    assert not (behind.site() / "vul/old.py").exists()
    behind.uv("sync", "--locked", "--check")
    assert safefix("undo", "--yes").code == 0
    assert behind.sandbox.fingerprint() == before


def test_takes_the_newest_patch_that_is_past_the_cooldown(behind, safefix):
    behind.index.publish("vul@1.1.1")
    behind.index.publish("vul@1.1.2", published=datetime.now(UTC) - timedelta(days=1))
    for words, version in (((), "1.1.1"), (("--cooldown", "0"), "1.1.2")):
        assert [change["to"] for change in safefix("audit", *words).json["plan"]["changes"]] == [version]


def test_native_takes_the_newest_and_a_saved_plan_applies(behind, safefix):
    assert safefix("audit", "--strategy", "native", "--save-plan", "../plan.json").code == 1
    result = safefix("apply", "../plan.json", "--yes")
    assert result.code == 0, result
    assert behind.installed() == {"vul": "1.2"}


def test_absent_parts_stay_absent_and_nothing_is_pruned(box, safefix):
    for spec in ("vul@1.0", "heavy@1.0", "gpu-kit@1.0", "linter@1.0", "by-hand@1.0", "web-extra@1.0"):
        box.index.publish(spec)
    more = '[project.optional-dependencies]\ngpu = ["gpu-kit"]\n[dependency-groups]\ndev = ["linter"]\n'
    box.sandbox.write(
        {
            "pyproject.toml": pyproject("app", [], more + WORKSPACE),
            "packages/web/pyproject.toml": pyproject(
                "web", ["vul"], '[project.optional-dependencies]\ngpu = ["web-extra"]'
            ),
            "packages/ml/pyproject.toml": pyproject("ml", ["vul", "heavy"]),
        }
    )
    box.uv("sync", "--package", "web", "--extra", "gpu")
    box.uv("pip", "install", "by-hand", "--python", ".venv")
    for name in ("vul", "heavy", "web-extra"):
        box.index.publish(f"{name}@1.1")
        box.osv.advise(name, "<1.1")

    refused = safefix("run", "--yes", "--exclude", "ml", "--", "uv", "sync", "--all-packages", "--all-extras")
    assert refused.refusals == ["excluded-workspace", "uninstalled-workspace"], refused
    assert ".[gpu]" in refused.json["refusals"][1]["message"]
    assert safefix("run", "--yes", "--", "uv", "sync", "--no-dev").refusals == ["prunes-installed"]

    result = safefix("audit", "--yes", cwd="packages/web")
    assert result.code == 0, result
    assert result.json["projects"][0]["left_out"] == [".[gpu]", ".[group:dev]", "packages/ml"]
    assert box.installed() == {"vul": "1.1", "web-extra": "1.1", "by-hand": "1.0"}
    assert box.locked()["heavy"] == "1.0"

    assert safefix("audit", "--yes", "--include-uninstalled").code == 0
    assert (box.locked()["heavy"], "heavy" in box.installed()) == ("1.1", False)
    assert safefix("run", "--yes", "--", "uv", "sync", "--inexact", "--no-dev", "--extra", "gpu").code == 0
    assert box.installed().keys() == {"vul", "web-extra", "by-hand", "gpu-kit"}


def test_a_parent_moves_up_as_little_as_it_can(box, safefix):
    box.index.publish("vul@1.0")
    box.index.publish("calm@1.0")
    box.index.publish("parent@0.5", ["vul"])
    box.index.publish("parent@1.0", ["vul<2"])
    box.sandbox.write({"pyproject.toml": pyproject("app", ["parent", "calm"])})
    box.uv("lock")
    for spec in ("vul@2.1", "vul@2.2", "calm@1.1"):
        box.index.publish(spec)
    box.index.publish("vul@2.0", yanked=True)
    box.index.publish("vul@2.1rc1")
    for minor in range(1, 7):
        box.index.publish(f"parent@1.{minor}", ["vul<2" if minor < 3 else "vul<3"])
    box.osv.advise("vul", "<2")
    result = safefix("audit", "--yes")
    assert result.code == 0, result
    assert box.locked() == {"app": "1.0", "vul": "2.1", "parent": "1.3", "calm": "1.0"}
    assert not (box.sandbox.root / ".venv").exists()


def test_each_advisory_that_is_left_has_its_reason(box, safefix):
    names = ["pinned", "capped", "forced", "held", "under-pin", "unfixed", "young", "modern", "unbuilt", "free"]
    for name in names:
        box.index.publish(f"{name}@1.0")
    box.index.publish("stuck@1.0", ["held<2"])
    box.index.publish("owner@1.0", ["under-pin<2"])
    wanted = ["pinned == 1.0", "capped>=1,<2", "forced", "stuck", "owner==1.0", *names[5:]]
    settings = "# Kept.\n[tool.uv]\noverride-dependencies = ['forced==1.0']\nexclude-newer = \"7 days\"\n"
    box.sandbox.write({"pyproject.toml": pyproject("app", wanted, settings)})
    box.uv("lock")
    for spec in ("pinned@1.5", "capped@2.5", "forced@1.5", "held@2.5", "under-pin@2.5", "free@1.5"):
        box.index.publish(spec)
    box.index.publish("owner@1.1", ["under-pin"])
    box.index.publish("young@1.5", published=datetime.now(UTC) - timedelta(days=1))
    box.index.publish("modern@1.5", python=">=3.99")
    box.index.publish("unbuilt@1.5", source_only=True)
    for name in names:
        box.osv.advise(name, "<1.5")

    result = safefix("audit", "--yes")
    lasting = {"held": "held-by-parent", "unfixed": "no-fix", "young": "too-young", "modern": "engine"}
    lasting["unbuilt"] = "needs-build"
    by_range = {"pinned": "pinned", "capped": "needs-major", "forced": "overridden", "under-pin": "pinned"}
    assert left(result) == lasting | by_range, result
    assert box.locked()["free"] == "1.5"

    result = safefix("audit", "--yes", "--bump-pins", "--allow-major", "Capped")
    assert left(result) == lasting, result
    wanted[:5] = ["pinned == 1.5", "capped>=2.5,<3", "forced", "stuck", "owner==1.1"]
    text = (box.sandbox.root / "pyproject.toml").read_text()
    assert text == pyproject("app", wanted, settings.replace("==1.0", "==1.5"))
    box.uv("lock", "--check")


def test_only_narrows_the_fix(behind, safefix):
    later = behind.osv.advise("vul", "<1.2")
    assert safefix("audit", "--yes", "--only", behind.osv.records[0]["id"]).code == 1
    assert behind.installed() == {"vul": "1.1"}
    assert safefix("audit", "--yes", "--only", later["id"]).code == 0


def test_an_older_python_keeps_the_version_that_it_can_have(box, safefix):
    box.index.publish("vul@1.0")
    box.sandbox.write({"pyproject.toml": pyproject("app", ["vul"]).replace("3.11", "3.8")})
    box.uv("sync")
    box.index.publish("vul@2.0", python=">=3.10")
    box.index.publish("vul@2.1", python=">=3.10")
    box.osv.advise("vul", "<2")
    result = safefix("audit", "--yes")
    assert (box.installed(), left(result)) == ({"vul": "2.0"}, {"vul": "engine"}), result
    box.uv("sync", "--locked", "--check")


def test_a_group_for_a_newer_python_is_not_asked_for(behind, safefix):
    more = '[dependency-groups]\nnew = ["vul"]\n[tool.uv.dependency-groups]\nnew = { requires-python = ">=3.99" }'
    behind.sandbox.write({"pyproject.toml": pyproject("app", ["vul>=1"], more)})
    behind.uv("lock")
    result = safefix("audit", "--yes")
    assert (result.code, behind.installed()) == (0, {"vul": "1.1"}), result


def test_conflicting_extras_are_told_apart(box, safefix):
    for spec in ("vul@1.0", "vul@2.0"):
        box.index.publish(spec)
    more = '[project.optional-dependencies]\nold = ["vul<2"]\nnew = ["vul>=2"]\n'
    more += '[tool.uv]\nconflicts = [[{extra = "old"}, {extra = "new"}]]'
    box.sandbox.write({"pyproject.toml": pyproject("app", [], more)})
    box.uv("sync", "--extra", "new")
    for spec in ("vul@1.1", "vul@2.1", "vul@2.2"):
        box.index.publish(spec)
    box.osv.advise("vul", ">=2,<2.1")
    result = safefix("audit", "--yes")
    assert (result.code, box.installed()) == (0, {"vul": "2.1"}), result
    assert [(each["from"], each["to"]) for each in result.json["plan"]["changes"]] == [("2.0", "2.1")]


def test_the_lockfile_keeps_its_index_its_mode_and_its_line_ends(box, safefix):
    for spec in ("vul@1.0", "calm@1.0", "calm@1.1"):
        box.index.publish(spec)
    box.sandbox.write({"pyproject.toml": pyproject("app", ["vul>=1", "calm>=1"])})
    box.uv("lock", "--resolution", "lowest", "--exclude-newer", "2021-01-01")
    lockfile = box.sandbox.root / "uv.lock"
    lockfile.write_bytes(lockfile.read_bytes().replace(b"\n", b"\r\n"))
    box.index.publish("vul@1.1", published=datetime(2022, 1, 1, tzinfo=UTC))
    box.osv.advise("vul", "<1.1")
    result = safefix("audit", "--yes", env={"UV_DEFAULT_INDEX": f"{box.index.url}elsewhere"})
    assert box.locked() == {"app": "1.0", "vul": "1.1", "calm": "1.0"}, result
    assert "--exclude-newer" in json.dumps(result.json["notes"])
    data = lockfile.read_bytes()
    assert b'resolution-mode = "lowest"' in data
    assert data.count(b"\n") == data.count(b"\r\n")


def test_a_documented_command_is_planned(behind, safefix):
    behind.sandbox.write({"SECURITY.md": "To fix a vulnerability, run `uv lock --upgrade-package vul`.\n"})
    result = safefix("audit", "--yes", "--strategy", "documented")
    assert (result.code, behind.installed()) == (0, {"vul": "1.2"}), result


def test_add_goes_through_the_gates_and_is_undone(behind, safefix):
    behind.index.publish("tool@1.0", files={"tool/big.bin": 300_000})
    before, words = behind.sandbox.fingerprint(), ("--", "uv", "add", "--group", "lint", "tool")
    assert safefix("run", "--yes", "--max-download", "100kB", *words).refusals == ["download-limit"]
    result = safefix("run", "--yes", *words)
    assert behind.installed() == {"vul": "1.0", "tool": "1.0"}, result
    manifest = (behind.sandbox.root / "pyproject.toml").read_text()
    assert "tool>=1.0" in manifest
    assert "index" not in manifest
    behind.uv("lock", "--check")
    assert safefix("undo", "--yes").code == 0
    assert behind.sandbox.fingerprint() == before


@pytest.mark.parametrize("is_flat", [False, True])
def test_other_kinds_of_index(box, safefix, is_flat):
    def publish(spec):
        wheel = box.index.publish(spec)
        box.sandbox.write({f"wheels/{wheel.filename}": wheel.data} if is_flat else {})

    box.index.json = box.index.ranges = False
    settings = '[tool.uv]\nno-index = true\nfind-links = ["wheels"]' if is_flat else ""
    publish("vul@1.0")
    box.sandbox.write({"pyproject.toml": pyproject("app", ["vul"], settings)})
    box.uv("sync")
    publish("vul@1.1")
    publish("vul@1.2")
    box.osv.advise("vul", "<1.1")
    result = safefix("audit", "--yes")
    assert (box.installed(), result.json["estimate"]["exact"]) == ({"vul": "1.1"}, True), result
