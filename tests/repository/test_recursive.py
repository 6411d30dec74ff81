"""`--recursive`: one report, one question, one budget and one undo."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time

import pytest

from scenarios.pnpm import Pnpm
from scenarios.sandbox import SAFEFIX, why_no_workspaces
from scenarios.uv_project import pyproject, uv_project
from scenarios.yarn import Yarn
from tests.upgrades.test_choosing import answering, needs_terminal


def results(report):
    return {row["project"]: (row["status"], row["exit_code"]) for row in report["results"]}


@pytest.fixture
def two(repo):
    """client/ and server/ lock the same vulnerable package, and have nothing installed."""
    repo.project("client", "vul")
    repo.copy("client", "server")
    repo.release_fix("vul")
    return repo


def test_a_folder_of_projects_is_fixed_and_undone_as_one(repo):
    repo.project("client", "vul", installed=True)
    repo.project("server", "vul", "other")
    repo.project("tools/lint", "safe")
    repo.write({"package.json": {"scripts": {"dev": "start both"}}})
    repo.release_fix("vul", "other")
    before = repo.fingerprint()
    report = repo.expect(1, "audit", "--dry-run")
    assert results(report) == {"client": ("planned", 1), "server": ("planned", 1), "tools/lint": ("clean", 0)}
    assert [(f["project"], f["locked_at"]["file"]) for f in report["findings"] if f["package"] == "vul"] == [
        ("client", "client/package-lock.json"),
        ("server", "server/package-lock.json"),
    ]
    assert report["plan"]["files"] == ["client/package-lock.json", "server/package-lock.json"]
    assert "3 projects. 3 advisories (3 high). Nothing was changed." in repo.shown("text", "audit")
    assert repo.fingerprint() == before
    assert repo.expect(0, "audit", "--yes")["status"] == "applied"
    assert (repo.version_at("client/node_modules/vul"), repo.locked("server", "other")) == ("1.0.1", "1.0.1")
    assert not (repo.root / "server/node_modules").exists()
    # A run that changes nothing does not take the undo away.
    repo.expect(0, "audit", "--yes")
    assert results(repo.expect(0, "undo")) == {"client": ("applied", 0), "server": ("applied", 0)}
    assert repo.fingerprint() == before
    assert repo.expect(0, "undo")["status"] == "clean"


@pytest.mark.skipif(not all(map(shutil.which, ("pnpm", "yarn", "uv"))), reason="needs pnpm, Yarn and uv")
def test_any_mix_of_managers(repo):
    sandbox = repo.sandbox
    repo.project(".", "vul", installed=True)
    for name, program in (("pnpm", Pnpm(sandbox)), ("yarn", Yarn(sandbox))):
        repo.write({f"{name}/package.json": {"name": name, "version": "1.0.0", "dependencies": {"vul": "^1.0.0"}}})
        program("install", "--ignore-scripts", cwd=name)
    repo.release_fix("vul")
    Pnpm(sandbox).forget_metadata()
    with uv_project(sandbox) as python:
        python.index.publish("vul@1.0")
        repo.write({"api/pyproject.toml": pyproject("api", ["vul>=1"])})
        python.uv("sync", cwd="api")
        python.index.publish("vul@1.1")
        python.osv.advise("vul", "<1.1")
        only_uv = repo.expect(1, "audit", "--recursive", "--manager", "uv")
        assert (list(results(only_uv)), len(only_uv["not_audited"])) == (["api"], 3)
        repo.expect(0, "audit", "--recursive", "--yes")
        assert [repo.version_at(f"{each}/node_modules/vul") for each in (".", "pnpm", "yarn")] == ["1.0.1"] * 3
        assert python.installed("api/.venv") == {"vul": "1.1"}
        repo.expect(0, "undo")
        assert [repo.version_at(f"{each}/node_modules/vul") for each in (".", "pnpm", "yarn")] == ["1.0.0"] * 3
        assert python.installed("api/.venv") == {"vul": "1.0"}


def test_rules_and_ignores_belong_to_their_own_project(two):
    two.copy("client", "docs")
    shutil.copytree(two.root / "client", two.root, dirs_exist_ok=True)
    two.write({"safefix.toml": "forbid-fix = true\n"})
    two.expect(0, "ignore", two.registry.advisories[0].id, "docs", "--reason", "never served")
    report = two.expect(3, "audit", "--recursive", "--yes")
    expected = {".": ("refused", 3), "client": ("applied", 0), "docs": ("clean", 0), "server": ("applied", 0)}
    assert (report["status"], results(report)) == ("applied", expected)
    assert [two.locked(each, "vul") for each in expected] == ["1.0.0", "1.0.1", "1.0.0", "1.0.1"]
    assert [each["project"] for each in report["plan"]["remaining"]] == ["."]
    assert report["ignored"][0]["source"]["file"] == "docs/safefix.toml"


def test_one_that_fails_hides_no_other(two):
    two.copy("client", "broken", "conflict")
    two.write({"broken/package.json": "{", "conflict/package-lock.json": "<<<<<<< HEAD\n"})
    two.write({"unlocked/package.json": {"name": "unlocked", "dependencies": {"vul": "1"}}})
    report = two.expect(2, "audit", "--dry-run")
    assert (report["audited"], [each["project"] for each in report["findings"]]) == (False, ["client", "server"])
    expected = ["broken/package-lock.json", "conflict/package-lock.json", "unlocked/package.json"]
    assert [row["file"] for row in report["not_audited"]] == expected
    assert "conflict/: package-lock.json:1: unresolved merge conflict" in report["error"]
    shown = two.shown("text", "audit", "--yes")
    assert "Of 4 projects, 2 failed. Fixed 2 advisories." in shown
    assert (two.locked("client", "vul"), two.locked("server", "vul")) == ("1.0.1", "1.0.1")


def test_a_project_that_cannot_be_read_is_never_clean_unless_it_is_excluded(repo):
    repo.project(".", "safe")
    repo.write({"ml/a b/poetry.lock": ""})
    report = repo.expect(4, "audit", "--recursive")
    assert repo.expect(0, "audit", "--recursive", *shlex.split(report["error"])[-2:])["warnings"] == []
    repo.expect(2, "audit", "--recursive", "ml")
    repo.commit()
    repo.expect(0, "audit", "--recursive", "--baseline", "HEAD")
    repo.write({"ml/a b/poetry.lock": "changed"})
    repo.expect(4, "audit", "--recursive", "--baseline", "HEAD")
    repo.write({"safefix.toml": 'exclude = ["ml"]\n'})
    report = repo.expect(0, "audit", "--recursive")
    assert (report["warnings"], report["not_audited"][0]["reason"]) == ([], "excluded (safefix.toml:1)")


def test_of_two_lockfiles_in_one_folder_one_can_be_excluded(two):
    two.write({"client/yarn.lock": "# yarn lockfile v1\n"})
    assert results(two.expect(2, "audit"))["client"] == ("error", 2)
    (row,) = two.expect(0, "audit", "--yes", "--exclude", "**/yarn.lock")["not_audited"]
    assert (row["file"], "excluded" in row["reason"], two.locked("client", "vul")) == (
        "client/yarn.lock",
        True,
        "1.0.1",
    )


def test_an_install_that_fails_is_rolled_back_and_undo_leaves_its_earlier_fix(repo):
    repo.project("a", "old", "bad", installed=True)
    repo.project("b", "vul")
    repo.release_fix("old")
    repo.expect(0, "audit", "a", "--yes")
    repo.release_fix("vul")
    repo.release_fix("bad", scripts={"postinstall": "exit 1"})
    repo.write({"a/.npmrc": "dangerously-allow-all-scripts=true\n"})
    before = repo.fingerprint()
    assert results(repo.expect(5, "audit", "--yes")) == {"a": ("rolled-back", 5), "b": ("applied", 0)}
    assert list(results(repo.expect(0, "undo"))) == ["b"]
    assert repo.fingerprint() == before


def test_the_budget_is_for_the_sum_and_a_shared_download_counts_once(repo):
    repo.project("a", "one", installed=True)
    repo.project("c", "two", installed=True)
    repo.copy("a", "b")
    repo.release_fix("one", "two", files={"blob": 100_000})
    assert 200_000 < repo.expect(1, "audit", "--dry-run")["estimate"]["download_bytes"] < 210_000
    before = repo.fingerprint()
    report = repo.expect(3, "audit", "--yes", "--max-download", "150kB")
    assert ([each["code"] for each in report["refusals"]], repo.fingerprint()) == (["download-limit"], before)
    assert repo.shown("patch", "audit", "--max-download", "150kB") == ""
    repo.write({"safefix.toml": 'min-free = "100%"\n'})
    assert {each["code"] for each in repo.expect(3, "audit", "--yes")["refusals"]} == {"low-disk"}
    repo.write({"safefix.toml": "forbid-fix = true\n"})
    assert [each["code"] for each in repo.expect(3, "audit", "--yes")["refusals"]] == ["fix-forbidden"]


def test_each_suggested_command_works_from_where_the_run_began(repo):
    repo.project("apps/a", "pinned", dependencies={"pinned": "1.0.0"})
    repo.project("apps/b", "safe")
    repo.release_fix("pinned")
    report = repo.expect(1, "audit", "--skip", "safe", "apps", "--recursive", "--only", "pinned", "--only", "absent")
    assert [warning.partition(":")[0] for warning in report["warnings"]] == ["--only absent"]
    _, *words = shlex.split(report["results"][0]["suggestion"]["command"])
    assert (words[1], "--recursive" in words) == ("apps/a", False)
    repo.expect(0, *words, "--yes")


@pytest.mark.skipif(bool(why_no_workspaces()), reason=why_no_workspaces() or "")
def test_a_workspace_is_named_from_the_top_or_within_its_project(two):
    two.write({"mono/web/package.json": {"name": "web", "dependencies": {"vul": "1.0.0"}}})
    two.project("mono", workspaces=["web"])
    for word in ("web", "mono/web"):
        report = two.expect(1, "audit", "--exclude", word, "--exclude", "server")
        assert (results(report), report["warnings"]) == ({"client": ("planned", 1), "mono": ("clean", 0)}, [])
    two.copy("client", "web")
    assert results(two.expect(1, "audit", "--exclude", "web"))["mono"] == ("planned", 1)
    two.write({"safefix.toml": 'exclude = ["mono/web"]\n'})
    assert results(two.expect(1, "audit"))["mono"] == ("clean", 0)
    assert "none of these projects" in two.expect(2, "audit", "--allow", "desktop")["error"]


def test_the_formats_give_paths_from_the_top_of_the_repository(two):
    two.commit()
    files = ["client/package-lock.json", "server/package-lock.json"]
    found = json.loads(two.shown("sarif", "audit"))["runs"][0]["results"]
    assert [each["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for each in found] == files
    assert all(f"::error file={file}," in two.shown("github", "audit") for file in files)
    assert "| `server/` | npm | 1 advisory, 1 to fix |" in two.shown("markdown", "audit")
    two.sandbox.safefix("audit", "--format", "patch", "--output", "fix.patch")
    two.git("apply", "fix.patch")
    two.expect(0, "audit")
    assert "one project" in two.expect(2, "audit", "--save-plan", "plan.json")["error"]


def test_a_later_fix_of_one_project_is_not_undone_with_the_run(two):
    shutil.copytree(two.root / "client", two.root, dirs_exist_ok=True)
    two.expect(0, "audit", "--recursive", "--yes")
    two.publish("vul@1.0.2")
    two.advise("vul", "<1.0.2")
    for folder in (".", "client"):
        two.expect(0, "audit", folder, "--yes")
    assert two.expect(0, "undo")["results"] == []
    report = two.expect(0, "undo")
    assert (list(results(report)), report["notes"][0].endswith("since: ./, client/.")) == (["server"], True)
    assert [two.locked(each, "vul") for each in (".", "client", "server")] == ["1.0.1", "1.0.2", "1.0.0"]


def test_undo_passes_over_a_project_that_was_deleted(two):
    two.commit()
    two.expect(0, "audit", "--yes")
    two.git("rm", "-rqf", "client")
    assert list(results(two.expect(0, "undo"))) == ["server"]


@pytest.mark.skipif(not shutil.which("pnpm") or bool(why_no_workspaces()), reason="needs pnpm and its links")
def test_a_pnpm_project_below_a_workspace_that_it_is_not_part_of(repo):
    pnpm = Pnpm(repo.sandbox)
    repo.publish("vul@1.0.0")
    repo.write({"package.json": {"name": "top"}, "pnpm-workspace.yaml": "packages: [libs/*]\n"})
    repo.write({"site/package.json": {"name": "site", "dependencies": {"vul": "^1.0.0"}}})
    pnpm.install("--lockfile-only")
    pnpm("install", "--ignore-workspace", cwd="site")
    pnpm.forget_metadata()
    repo.release_fix("vul")
    before = {path for path in repo.fingerprint() if not path.startswith("site/")}
    repo.expect(0, "audit", "site", "--yes")
    assert repo.version_at("site/node_modules/vul") == "1.0.1"
    assert {path for path in repo.fingerprint() if not path.startswith("site/")} == before


def test_a_record_that_came_with_the_clone_is_not_acted_on(two):
    two.expect(0, "audit", "--yes")
    two.commit()
    two.git("add", "--force", ".safefix/recursive.json")
    assert "came with the repository" in two.expect(2, "undo")["error"]


@needs_terminal
def test_there_is_one_question_at_which_upgrades_can_be_chosen(two):
    assert answering(two, ["n"], "audit").count("Apply?") == 1
    assert two.locked("client", "vul") == "1.0.0"
    shown = answering(two, ["choose", "1", "", "y"], "audit")
    assert "[ ] 1 high client/: vul" in shown
    assert (two.locked("client", "vul"), two.locked("server", "vul")) == ("1.0.0", "1.0.1")


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize("number", [signal.SIGINT, getattr(signal, "SIGKILL", None)], ids=["interrupt", "kill"])
def test_after_a_signal_in_the_second_project_one_undo_gives_back_the_start(repo, tmp_path, number):
    repo.project("a", "vul", installed=True)
    repo.copy("a", "b", "c")
    repo.release_fix("vul")
    before, mark, script = repo.fingerprint(), tmp_path / "mark", tmp_path / "hang.py"
    script.write_text(
        "import os, time\n"
        "if os.getcwd().endswith('b') and '1.0.1' in open('node_modules/vul/package.json').read():\n"
        f"    open({str(mark)!r}, 'w'), time.sleep(100)\n"
    )
    argv = [*SAFEFIX, "audit", "--yes", "--format", "json", "--test", shlex.join([sys.executable, "-S", str(script)])]
    with subprocess.Popen(argv, cwd=repo.root, env=repo.sandbox.env, stdout=subprocess.PIPE) as child:
        while not mark.exists():
            assert child.poll() is None, child.stdout.read()
            time.sleep(0.02)
        child.send_signal(number)
        printed = child.communicate()[0]
    if number == signal.SIGINT:
        assert results(json.loads(printed)) == {"a": ("applied", 0), "b": ("rolled-back", 5), "c": ("incomplete", 4)}
    repo.expect(0, "undo")
    # A kill leaves the lock's file in a project that was still waiting.
    assert {path: value for path, value in repo.fingerprint().items() if not path.startswith("c/.safefix")} == before
