"""`--test`: what stays on disk has passed the user's tests."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time

import jsonschema
import pytest

from scenarios.sandbox import SAFEFIX
from tests.contract.test_fixing import SCHEMA
from tests.upgrades.reports import left, upgrades


def without_log(fingerprint):
    return {path: entry for path, entry in fingerprint.items() if path != "runs.log" and "__pycache__" not in path}


def test_the_upgrade_at_fault_is_left_and_one_undo_reverts_the_rest(app):
    app.behind("a", "b", "c")
    manifests = {path: path.read_bytes() for path in app.root.iterdir() if path.is_file()}
    report = app.expect(1, "audit", "--yes", *app.test("b@1.0.1"))
    jsonschema.validate(report, SCHEMA)
    assert (report["status"], left(report)) == ("applied", {"b": "tests-failed"})
    assert upgrades(report, "test") == [("a", "passed"), ("b", "failed"), ("c", "passed")]
    output = next(each["test_output"] for each in report["plan"]["upgrades"] if each["name"] == "b")
    assert output.endswith("line 99\nTypeError: b@1.0.1 is not a function")
    assert "line 50" not in output
    assert app.runs()[0] == {"a@1.0.0", "b@1.0.0", "c@1.0.0"}
    assert app.loaded() == {"a@1.0.1", "b@1.0.0", "c@1.0.1"} == app.runs()[-1]
    assert report["tests"]["runs"] == len(app.runs())

    app.expect(0, "undo")
    assert app.loaded() == app.runs()[0]
    assert {path: path.read_bytes() for path in manifests} == manifests


def test_where_a_major_fails_the_fixes_below_it_are_taken(app):
    app.publish("inner@1.0.0")
    app.publish("lib@1.0.0", needs={"inner": "^1.0.0"})
    app.install({"lib": "^1.0.0"})
    app.publish("inner@1.0.1")
    app.publish("lib@1.1.0", needs={"inner": "^1.0.0"})
    app.publish("lib@2.0.0", "lib@3.0.0")
    for affected in ("<1.1.0", "<2.0.0", "<3.0.0"):
        app.advise("lib", affected)
    app.advise("inner", "<1.0.1")
    report = app.expect(1, "audit", "--yes", "--allow-major", "*", *app.test("lib@2.0.0", "lib@3.0.0"))
    assert app.loaded() == {"lib@1.1.0", "inner@1.0.1"}
    assert app.loaded() == app.runs()[-1]
    assert [each["reason"] for each in report["plan"]["remaining"]] == ["tests-failed"] * 2
    assert {each for each in upgrades(report, "to", "test") if each[0] == "lib"} == {
        ("lib", "1.1.0", "passed"),
        ("lib", "2.0.0", "failed"),
        ("lib", "3.0.0", "failed"),
    }
    assert report["plan"]["edits"] == []


def test_an_override_that_fails_is_not_written(app):
    if app.manager == "pip":
        pytest.skip("pip has no overrides")
    app.publish("a@1.0.0", "b@1.0.0")
    app.publish("parent@1.0.0", needs={"a": "1.0.0", "b": "1.0.0"})
    app.install({"parent": "^1.0.0"})
    for name in "ab":
        app.publish(f"{name}@1.0.1")
        app.advise(name, "<1.0.1")
    report = app.expect(1, "audit", "--yes", "--overrides", "compatible", *app.test("a@1.0.1"))
    assert (left(report), len(report["plan"]["edits"])) == ({"a": "tests-failed"}, 1)
    assert app.loaded() == {"parent@1.0.0", "a@1.0.0", "b@1.0.1"}


def test_majors_are_tried_downwards_until_one_passes(npm_app):
    app = npm_app
    app.publish("lib@1.0.0", deprecated="Old")
    app.install({"lib": "^1.0.0"})
    for major in range(2, 6):
        app.publish(f"lib@{major}.0.0", **({"deprecated": "Old"} if major < 5 else {}))
        app.advise("lib", f"<{major}.0.0")
    app.expect(1, "audit", "--yes", "--allow-major", "lib", *app.test("lib@3.0.0", "lib@4.0.0", "lib@5.0.0"))
    assert app.loaded() == {"lib@2.0.0"}


@pytest.mark.slow
def test_copies_on_two_majors_are_tested_apart_and_an_earlier_patch_is_tried(npm_app):
    app = npm_app
    app.publish("vul@1.0.0", "vul@2.0.0")
    app.publish("parent@1.0.0", needs={"vul": "^1.0.0"})
    app.install({"parent": "^1.0.0", "vul": "^2.0.0"})
    app.publish("vul@1.0.1", "vul@1.0.2", "vul@2.0.1")
    app.advise("vul", "<1.0.1 || >=2.0.0 <2.0.1")
    app.advise("vul", "<1.0.2")
    (remaining,) = app.expect(1, "audit", "--yes", *app.test("vul@1.0.2"))["plan"]["remaining"]
    assert "fails with vul 1.0.2." in remaining["advice"]
    assert app.loaded() == {"parent@1.0.0", "vul@1.0.1", "vul@2.0.1"}


def test_after_a_failure_another_way_is_suggested(npm_app):
    app = npm_app
    app.publish("vul@1.0.0")
    app.publish("parent@1.0.0", needs={"vul": "1.0.0"})
    app.install({"parent": "^1.0.0"})
    app.publish("vul@1.0.1")
    app.publish("parent@1.1.0", needs={"vul": "1.0.1"})
    app.advise("vul", "<1.0.1")
    command = app.expect(1, "audit", "--yes", *app.test("parent@1.1.0"))["suggestion"]["command"]
    assert shlex.split(command) == ["safefix", "audit", "--overrides", "compatible", *app.test("parent@1.1.0")]
    app.expect(0, *shlex.split(command)[1:], "--yes")
    assert app.loaded() == {"parent@1.0.0", "vul@1.0.1"}


def test_a_lockfile_that_is_ahead_of_the_disk_is_blamed_in_place_of_the_upgrades(npm_app):
    app = npm_app
    app.behind("ahead", "good")
    app.sandbox.npm("update", "ahead", "--package-lock-only", "--no-audit", "--prefer-online")
    assert "differs from it in ahead." in app.expect(5, "audit", "--yes", *app.test("ahead@1.0.1"))["error"]
    assert "any install brings that" in app.expect(1, "audit", "--skip", "ahead")["warnings"][0]


def test_with_nothing_installed_it_says_how_to_install(app):
    app.behind("a")
    shutil.rmtree(app.root / (".venv" if app.manager in ("uv", "pip") else "node_modules"))
    before, program = app.fingerprint(), app.manager.replace("berry", "yarn")
    assert f"First install with `{program} " in app.expect(2, "audit", "--yes", *app.test())["error"]
    assert "First install" in app.expect(1, "audit", "--dry-run", *app.test())["warnings"][0]
    assert app.fingerprint() == before


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize("number", [signal.SIGINT, getattr(signal, "SIGKILL", None)], ids=["interrupt", "kill"])
def test_a_signal_after_some_upgrades_have_passed_ends_in_the_old_project(app, number):
    app.behind("a", "b", "c")
    before = without_log(app.fingerprint())
    argv = [*SAFEFIX, "audit", "--yes", "--format", "json", *app.test("b@1.0.1", "a@1.0.1+b@1.0.0+c@1.0.1!")]
    with subprocess.Popen(argv, cwd=app.root, env=app.sandbox.env, stdout=subprocess.PIPE) as child:
        while not (app.root / "runs.log").exists() or app.runs()[-1:] != [{"a@1.0.1", "b@1.0.0", "c@1.0.1"}]:
            assert child.poll() is None, child.stdout.read()
            time.sleep(0.02)
        child.send_signal(number)
        assert child.wait() == (5 if number == signal.SIGINT else -number)
    if number != signal.SIGINT:
        app.expect(0, "undo")
    assert without_log(app.fingerprint()) == before
    assert len(app.runs()) == 5


def test_tests_that_pass_run_twice_and_a_dry_run_runs_none(npm_app):
    app = npm_app
    app.behind("a", "b")
    assert upgrades(app.expect(1, "audit", "--dry-run", *app.test()), "test") == [("a", None), ("b", None)]
    assert not (app.root / "runs.log").exists()
    assert upgrades(app.expect(0, "audit", "--yes", *app.test()), "test") == [("a", "passed"), ("b", "passed")]
    assert app.runs() == [{"a@1.0.0", "b@1.0.0"}, {"a@1.0.1", "b@1.0.1"}]


def test_the_saved_packages_are_hidden_from_a_runner_that_searches_the_project(npm_app):
    app = npm_app
    app.behind("a")
    found = "[p for p in pathlib.Path().rglob('index.js') if 'node_modules' not in p.parts]"
    app.sandbox.write({"search.py": f"import pathlib, sys\nsys.exit(len({found}))"})
    app.expect(0, "audit", "--yes", "--test", f'"{sys.executable}" search.py')


def test_tests_that_fail_already_change_nothing(npm_app):
    app = npm_app
    app.behind("a")
    before = app.fingerprint()
    report = app.expect(4, "audit", "--yes", *app.test("a@1.0.0"))
    assert "fails before any change" in report["error"]
    assert report["error"].endswith("a@1.0.0 is not a function")
    assert without_log(app.fingerprint()) == before


@pytest.mark.slow
def test_a_hang_is_a_failure_and_with_no_upgrade_left_nothing_changes(npm_app):
    app = npm_app
    app.behind("a")
    before = app.fingerprint()
    text = " ".join(app.text("audit", "--yes", "--test-timeout", "3", *app.test("a@1.0.1!")).split())
    assert "Failed the tests: a 1.0.0 → 1.0.1 | line 80" in text
    assert "did not finish within 3 seconds" in text
    assert text.endswith("No upgrade passed the tests, and nothing was changed.")
    assert without_log(app.fingerprint()) == before
    assert not (app.root / ".safefix").exists()


@pytest.mark.slow
def test_an_install_script_that_fails_counts_against_its_upgrade(npm_app):
    app = npm_app
    app.behind("a", "b")
    app.sandbox.write({"package.json": app.sandbox.read_json("package.json") | {"allowScripts": {"a": True}}})
    app.publish("a@1.0.1", scripts={"postinstall": "exit 7"})
    assert left(app.expect(1, "audit", "--yes", *app.test())) == {"a": "tests-failed"}
    assert app.loaded() == {"a@1.0.0", "b@1.0.1"}


def test_a_lower_version_with_a_risk_that_was_not_shown_is_not_taken(npm_app):
    app = npm_app
    app.behind("lib")
    app.publish("lib@1.0.1", scripts={"postinstall": "exit 0"})
    app.publish("lib@2.0.0")
    app.advise("lib", "<2.0.0")
    report = app.expect(1, "audit", "--yes", "--allow-major", "lib", *app.test("lib@2.0.0"))
    assert report["notes"] == ["lib@1.0.1 was not tried: it has a risk that the plan did not show."]
    assert app.runs() == [{"lib@1.0.0"}, {"lib@2.0.0"}]


@pytest.mark.slow
def test_tests_that_pass_only_once_are_not_taken_for_failing_upgrades(npm_app):
    app = npm_app
    app.behind("a", "b", "c", "d")
    report = app.expect(4, "audit", "--yes", "--test", "mkdir made-by-the-tests")
    assert "fails before any change" in report["error"]
    assert (app.root / "made-by-the-tests").is_dir()


def test_a_manifest_that_is_edited_while_the_tests_run_is_kept(npm_app):
    app = npm_app
    app.behind("a")
    app.install({"a": "1.0.0"})
    before = (app.root / "package.json").read_bytes()
    script = "import os\nif os.path.exists('ran'): open('package.json', 'a').write('edit')\nopen('ran', 'w')"
    app.sandbox.write({"edit.py": script})
    report = app.expect(5, "audit", "--yes", "--bump-pins", "--test", f'"{sys.executable}" edit.py')
    assert ".safefix/edited" in report["error"]
    assert (app.root / ".safefix/edited/package.json").read_bytes().endswith(b"edit")
    assert ((app.root / "package.json").read_bytes(), app.loaded()) == (before, {"a@1.0.0"})


def test_a_command_of_the_users_own_is_kept_or_rolled_back_whole(npm_app):
    app = npm_app
    app.behind("a", "b")
    report = app.expect(5, "run", "--yes", *app.test("b@1.0.1"), "--", "npm", "update")
    assert "b@1.0.1 is not a function" in report["error"]
    assert app.loaded() == {"a@1.0.0", "b@1.0.0"}


def test_a_project_cannot_name_the_test_command(npm_app):
    app = npm_app
    app.behind("a")
    app.sandbox.write({"safefix.toml": f"test = {json.dumps(app.test()[1])}\n"})
    assert app.expect(0, "audit", "--yes")["tests"] is None
    assert not (app.root / "runs.log").exists()
