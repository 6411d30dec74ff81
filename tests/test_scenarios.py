import json
import subprocess
import sys
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest

from scenarios.stage import obstacle, staged
from scenarios.story import load_stories
from tests.quick.sandbox import QuickSandbox
from tests.recorded.records import Record, why_no_records

STORIES = load_stories()


def scenarios(*words):
    argv = [sys.executable, "-m", "scenarios", *words]
    return subprocess.run(argv, cwd=Path(__file__).parents[1], capture_output=True, encoding="utf-8", errors="replace")


@pytest.mark.parametrize("name", STORIES)
def test_story(name, tmp_path):
    if reason := obstacle(STORIES[name]):
        pytest.skip(reason)
    schema = json.loads(files("safefix.report").joinpath("report.schema.json").read_bytes())
    with staged(STORIES[name], tmp_path, QuickSandbox) as stage:
        record = Record(name, stage.sandbox)
        for step in stage.story.steps:
            outcome = stage.play(step)
            assert not outcome.problems, f"{step.run}: {outcome.problems}\n{outcome.result}"
            jsonschema.validate(outcome.report, schema)
            record.add(step.run, outcome.report)
        if not why_no_records():
            record.check()


def test_unmet_expectations_are_noticed(tmp_path):
    with staged(STORIES["clean"], tmp_path) as stage:
        wrong = replace(
            stage.story.steps[0],
            exit=5,
            status="rolled-back",
            refusals=["busy"],
            mentions=["no such words"],
            installed={"node_modules/router": "9.0.0"},
            absent=["package.json"],
            max_download=-1,
        )
        assert len(stage.play(wrong).problems) == 7


def test_the_runner_lists_and_replays():
    assert [line.split()[0] for line in scenarios().stdout.splitlines()] == list(STORIES)
    replay = scenarios("clean")
    assert replay.returncode == 0, replay.stdout + replay.stderr
    assert "$ safefix audit" in replay.stdout
    assert scenarios("no-such-story").returncode == 2
