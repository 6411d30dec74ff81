"""Choosing upgrades: at the question, and with `--only` and `--skip`."""

import os
import subprocess

import pytest

from scenarios.sandbox import SAFEFIX
from tests.upgrades.reports import left, upgrades

needs_terminal = pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")


def answering(app, answers, *words):
    """All that a terminal shows while these lines are typed."""
    import pty

    leader, follower = pty.openpty()
    env = app.sandbox.env | {"TERM": "dumb", "NO_COLOR": "1", "COLUMNS": "80"}
    with subprocess.Popen([*SAFEFIX, *words], cwd=app.root, env=env, stdin=follower, stdout=follower, stderr=follower):
        os.close(follower)
        os.write(leader, "".join(f"{line}\n" for line in answers).encode())
        shown = b""
        try:
            while chunk := os.read(leader, 4096):
                shown += chunk
        except OSError:
            pass
    os.close(leader)
    return " ".join(shown.decode().split())


@needs_terminal
def test_what_is_ticked_is_applied_and_the_estimate_follows(app):
    app.behind("a", "b", "c")
    app.publish("b@1.0.2", files={"b/blob": 900_000})
    shown = answering(app, ["choose", "2 nothing", "", "y"], "audit")
    whole, narrowed = shown.split("[ ] 2 high b")
    assert "Apply? [y/N/choose]" in whole
    assert "[x] 2 high b 1.0.0 → 1.0.2" in whole
    assert ("Download 90" in whole, "Download 90" in narrowed) == (True, False)
    assert "no upgrade here is called nothing" in narrowed
    assert "Fixed 2 advisories. 1 advisory left" in narrowed
    assert app.loaded() == {"a@1.0.1", "b@1.0.0", "c@1.0.1"}


@needs_terminal
def test_an_upgrade_goes_with_those_that_it_needs(app):
    app.publish("base@1.0.0")
    app.publish("lib@1.0.0", "other@1.0.0", needs={"base": "^1.0.0"})
    app.install({"lib": "^1.0.0", "base": "^1.0.0", "other": "^1.0.0"})
    app.publish("base@1.0.1")
    app.publish("lib@1.0.1", needs={"base": "^1.0.1"})
    app.publish("other@1.0.1", needs={"base": "^1.0.0"})
    for name in ("base", "lib", "other"):
        app.advise(name, "<1.0.1")
    assert "Unticked too, for needing one that is not ticked: lib." in answering(app, ["c", "ba*", "", "y"], "audit")
    assert app.loaded() == {"base@1.0.0", "lib@1.0.0", "other@1.0.1"}
    app.expect(0, "undo")
    answering(app, ["c", "none", "lib", "", "y"], "audit")
    assert app.loaded() == {"base@1.0.1", "lib@1.0.1", "other@1.0.0"}


@needs_terminal
@pytest.mark.parametrize("answers", [["choose", "none", ""], ["choose", "1", "", "n"], ["choose", "1", "\x04"]])
def test_a_choice_that_is_not_approved_changes_nothing(npm_app, answers):
    npm_app.behind("a", "b")
    before = npm_app.fingerprint()
    assert answering(npm_app, answers, "audit").endswith("Nothing was changed.")
    assert npm_app.fingerprint() == before


@needs_terminal
def test_what_was_unticked_stays_out_when_the_tests_fail_and_in_the_next_command(npm_app):
    app = npm_app
    app.behind("bad", "good", "unwanted")
    app.publish("good@2.0.0")
    app.advise("good", "<2.0.0")
    shown = answering(app, ["choose", "unwanted", "", "y"], "audit", *app.test("bad@1.0.1"))
    assert app.loaded() == {"bad@1.0.0", "good@1.0.1", "unwanted@1.0.0"}
    assert "safefix audit --allow-major good --skip unwanted --test" in shown.rpartition("Left:")[2]


def test_skip_takes_an_alias(npm_app):
    app = npm_app
    app.publish("real@1.0.0")
    app.install({"alias": "npm:real@^1.0.0"})
    app.publish("real@1.0.1")
    app.advise("real", "<1.0.1")
    report = app.expect(1, "audit", "--skip", "alias")
    assert (left(report), report["warnings"]) == ({"real": "not-selected"}, [])


def test_skip_leaves_a_package_as_it_is_whichever_advisory_would_move_it(app):
    app.publish("vul@1.0.0", "a@1.0.0", "ab@1.0.0", "c@1.0.0")
    app.publish("parent@1.0.0", needs={"vul": "1.0.0"})
    app.install(dict.fromkeys(("parent", "a", "ab", "c"), "^1.0.0"))
    app.publish("vul@1.0.1", "a@1.0.1", "ab@1.0.1", "c@1.0.1")
    app.publish("parent@1.0.1", needs={"vul": "1.0.1"})
    for name in ("vul", "a", "ab", "c"):
        app.advise(name, "<1.0.1")
    assert [each[0] for each in upgrades(app.expect(1, "audit", "--only", "a*"))] == ["a", "ab"]
    assert {each["package"] for each in app.expect(1, "audit", "--only", "parent")["plan"]["fixed"]} == {"vul"}
    report = app.expect(1, "audit", "--yes", "--skip", "parent", "--skip", "a*")
    assert left(report) == dict.fromkeys(("vul", "a", "ab"), "not-selected")
    assert {each for each in app.loaded() if each.endswith("1.0.1")} == {"c@1.0.1"}


def test_a_name_that_matches_nothing_gets_a_warning(npm_app):
    app = npm_app
    app.publish("inner@1.0.0")
    app.publish("marked@1.0.0", needs={"inner": "^1.0.0"})
    app.install({"marked": "^1.0.0"})
    advisory = app.advise("marked", "<2.0.0")
    words = ("--allow-major", "markd,inner,mark*", "--skip", f"@none/*,inner,{advisory.id}", "--only", "marke,marked")
    assert app.expect(1, "audit", *words)["warnings"] == [
        "--only marke: no advisory in scope has that name or is in that package. Did you mean marked?",
        "--skip @none/*: no package or advisory here has that name.",
        "--allow-major markd: the project declares no dependency of that name. Did you mean marked?",
        "--allow-major inner: the project declares no dependency of that name. For an indirect one, use --overrides.",
    ]


def test_audit_fix_works_unless_a_folder_has_that_name(npm_app):
    app = npm_app
    app.behind("a")
    app.publish("a@2.0.0")
    app.advise("a", "<2.0.0")
    assert app.expect(1, "audit", "fix")["suggestion"]["command"] == "safefix audit --allow-major a"
    app.sandbox.write(
        {"fix/package.json": {"name": "nested"}, "fix/package-lock.json": {"lockfileVersion": 3, "packages": {}}}
    )
    assert app.expect(0, "audit", "fix")["projects"][0]["name"] == "nested"
