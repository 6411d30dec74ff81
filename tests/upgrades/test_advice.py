"""Each command that a report suggests is run, and has to clear what the report said."""

import os
import re
import shlex
from contextlib import ExitStack

import pytest

from scenarios.managers import why_missing
from scenarios.stage import obstacle, staged
from scenarios.story import load_stories
from tests.quick.sandbox import QuickSandbox
from tests.recorded.test_generated import set_up

STORIES = load_stories()


def identities(findings):
    return {(each["package"], each["id"]) for each in findings}


def follow(sandbox, command, *more):
    program, verb, *words = shlex.split(command)
    assert program == "safefix"
    return sandbox.safefix(verb, *more, *words).json


def check_suggestion(sandbox, report):
    """Only the tests may keep back some of what was promised."""
    suggestion = report["suggestion"]
    then = follow(sandbox, suggestion["command"], "--yes")
    assert then["status"] == "applied", then
    left = [each for each in then["plan"]["remaining"] if each["reason"] != "tests-failed"]
    expected = identities([*report["plan"]["remaining"], *suggestion["costs"]]) - identities(suggestion["clears"])
    assert identities(left) <= expected, suggestion
    made = {(each["name"], each["to"]) for each in then["plan"]["upgrades"]}
    assert {(each["name"], each["to"]) for each in suggestion["upgrades"] if each["kind"] == "major"} <= made


@pytest.mark.parametrize("seed", range(int(os.environ.get("SAFEFIX_TEST_SEEDS", 2))))
@pytest.mark.parametrize("manager", ["npm", "pnpm", "yarn", "berry", "bun", "uv"])
@pytest.mark.slow
def test_on_a_generated_project(manager, seed, sandbox, registry):
    if reason := why_missing(manager):
        pytest.skip(reason)
    with ExitStack() as stack:
        set_up(manager, sandbox, registry, seed, stack)
        report = sandbox.safefix("audit").json
        by_options = {}
        for each in report["plan"]["remaining"]:
            if options := re.search(r" Try (?:`safefix audit)?(.*?)`?\.$", each["advice"]):
                by_options.setdefault(options[1], set()).add((each["package"], each["id"]))
        assert set().union(*by_options.values()) == identities((report["suggestion"] or {"clears": ()})["clears"])
        for options, promised in by_options.items():
            assert promised.isdisjoint(identities(follow(sandbox, f"safefix audit {options}")["plan"]["remaining"])), (
                options
            )
        if report["suggestion"]:
            check_suggestion(sandbox, report)
            assert sandbox.safefix("undo").code == 0
            if (applied := sandbox.safefix("audit", "--yes").json)["suggestion"]:
                check_suggestion(sandbox, applied)


@pytest.mark.parametrize("name", STORIES)
@pytest.mark.slow
def test_in_a_story(name, tmp_path):
    if reason := obstacle(STORIES[name]):
        pytest.skip(reason)
    if not any(step.refusals or step.suggests for step in STORIES[name].steps):
        pytest.skip("no report of this story suggests a command")
    with staged(STORIES[name], tmp_path, QuickSandbox) as stage:
        for step in stage.story.steps:
            report = stage.play(step).report
            assert bool(report["suggestion"]) == bool(step.suggests)
            if report["suggestion"]:
                check_suggestion(stage.sandbox, report)
                assert stage.sandbox.safefix("undo").code == 0
            for command in dict.fromkeys(each["instead"] for each in report["refusals"] if each["instead"]):
                then = follow(stage.sandbox, command, "--yes")
                assert (then["status"], then["refusals"]) == ("applied", []), command
                assert stage.sandbox.safefix("undo", "--ignore-scripts").code == 0


def test_left_has_one_row_for_a_dependency_and_offers_the_projects_tests(npm_app):
    app = npm_app
    app.publish("axios@0.21.2", "form@2.3.3", "dicer@0.2.5", "pinned@1.0.0")
    app.publish("request@2.88.2", needs={"form": "2.3.3"})
    dependencies = {"axios": "^0.21.2", "request": "^2.88.2", "dicer": "^0.2.5", "pinned": "1.0.0"}
    app.install(dependencies, scripts={"test": "node --version"})
    app.publish("axios@0.28.0", "axios@0.30.0", "axios@0.33.0", "form@2.5.6", "pinned@1.0.1")
    for affected in ("<0.28.0", "<0.30.0", "<0.33.0"):
        app.advise("axios", affected)
    app.advise("form", "<2.5.6", "critical")
    app.advise("pinned", "<1.0.1", "low")
    unfixed = app.advise("dicer", "*")
    assert app.text("audit").splitlines()[2:9] == [
        "Left: 6 advisories",
        "  critical  form    2.3.3 → 2.5.6    clears 1, an override past request",
        "  high      axios   0.21.2 → 0.33.0  clears 3, a major step",
        "  low       pinned  1.0.0 → 1.0.1    clears 1, a pin",
        f"  high  dicer 0.2.5  {unfixed.id}: no fix is published",
        "To clear 5 more, keeping only what passes your tests:",
        '  safefix audit --bump-pins --allow-major axios --overrides compatible --test "npm test"',
    ]
    quiet = app.expect(1, "audit", "--no-suggest")
    assert (quiet["suggestion"], [each for each in quiet["plan"]["remaining"] if "Try" in each["advice"]]) == (None, [])
    assert "Breaking" not in app.text("audit", "--bump-pins")
    assert "Breaking    axios ^0.21.2 → ^0.33.0" in app.text("audit", "--allow-major", "axios")
    check_suggestion(app.sandbox, app.expect(1, "audit", "--dry-run"))


def test_the_path_that_is_shown_runs_through_the_dependency_that_the_advice_names(npm_app):
    app = npm_app
    app.publish("vul@1.0.0")
    app.publish("near@1.0.0", "middle@1.0.0", needs={"vul": "^1.0.0"})
    app.publish("far@1.0.0", needs={"middle": "^1.0.0"})
    app.install({"near": "^1.0.0", "far": "^1.0.0"})
    app.publish("vul@2.0.0")
    app.publish("near@2.0.0", needs={"vul": "^2.0.0"})
    app.advise("vul", "<2.0.0")
    (left,) = app.expect(1, "audit")["plan"]["remaining"]
    assert "no release of far" in left["advice"]
    assert left["dependency_path"] == ["app", "far", "middle", "vul"]
