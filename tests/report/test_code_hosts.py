"""SARIF, annotations and Markdown, against what GitHub asks of them."""

import json
import os
from dataclasses import replace
from pathlib import Path

import pytest
from jsonschema.validators import validator_for

from safefix.model.errors import Exit
from safefix.model.finding import Advisory, Severity
from safefix.model.rule import Source
from safefix.report import github, markdown, sarif
from tests.report.samples import APPLIED, BRACES, FAILED, PLANNED, REFUSAL, REFUSED, SAMPLES, large

BLANK = replace(BRACES, advisory=Advisory("", Severity.UNKNOWN), locked_at=None, trail=())


def run_of(report, prefix=""):
    return json.loads(sarif.render(report, prefix))["runs"][0]


def found(*findings):
    return replace(PLANNED, findings=findings, plan=None)


def test_sarif_fits_the_official_schema():
    if not os.environ.get("SAFEFIX_TEST_SARIF_SCHEMA"):
        pytest.skip("SAFEFIX_TEST_SARIF_SCHEMA does not name the SARIF 2.1.0 schema; see docs/reports.md")
    schema = json.loads(Path(os.environ["SAFEFIX_TEST_SARIF_SCHEMA"]).read_bytes())
    validator = validator_for(schema)(schema)
    for report in (*SAMPLES.values(), found(BLANK)):
        validator.validate(json.loads(sarif.render(report, "my app/")))


def test_locations_start_at_the_top_of_the_repository():
    results = run_of(found(BRACES, BLANK), "my app/")["results"]
    assert [result["locations"][0]["physicalLocation"] for result in results] == [
        {"artifactLocation": {"uri": "my%20app/package-lock.json"}, "region": {"startLine": line}} for line in (1, 95)
    ]
    assert "::warning file=a%2Cb%3Ac%25/package-lock.json,line=95," in github.render(found(BRACES), "a,b:c%/")


def test_fingerprints_ignore_lines_and_tell_versions_apart():
    moved = replace(BRACES, locked_at=Source("package-lock.json", 7))
    first, second, other = (
        run_of(found(item))["results"][0]["partialFingerprints"]
        for item in (BRACES, moved, replace(BRACES, version="1.0.0"))
    )
    assert first == second != other


def test_a_failed_audit_is_an_unsuccessful_invocation_without_results():
    failed, clean = run_of(FAILED), run_of(SAMPLES["clean"])
    assert (failed["invocations"][0]["executionSuccessful"], failed.get("results")) == (False, None)
    assert (clean["invocations"][0]["executionSuccessful"], clean["results"]) == (True, [])


def test_results_are_what_stands_when_the_run_ends():
    assert [len(run_of(report)["results"]) for report in (PLANNED, SAMPLES["rolled-back"], APPLIED)] == [4, 4, 1]


def test_sarif_has_no_empty_or_overlong_strings():
    assert '""' not in sarif.render(found(BLANK))
    wordy = replace(BRACES, advisory=replace(BRACES.advisory, title="[" * 5000))
    (rule,) = run_of(found(wordy))["tool"]["driver"]["rules"]
    assert len(rule["shortDescription"]["text"]) == len(rule["fullDescription"]["text"]) == 1024


@pytest.mark.parametrize(
    ("severity", "score", "shown"),
    [("high", 7.5, "7.5"), ("high", 0, "7.0"), ("low", 9.8, "0.1"), ("unknown", None, "9.1"), ("unknown", 5, "5.0")],
)
def test_security_severity_agrees_with_the_severity(severity, score, shown):
    finding = replace(BRACES, advisory=Advisory("GHSA-x", Severity(severity), score=score))
    assert run_of(found(finding))["tool"]["driver"]["rules"][0]["properties"]["security-severity"] == shown


def test_the_least_severe_results_are_left_off_past_the_limit(monkeypatch):
    monkeypatch.setattr(sarif, "_MOST_RESULTS", 2)
    run = run_of(PLANNED)
    assert [result["level"] for result in run["results"]] == ["error", "error"]
    assert "2 least severe" in run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]


def test_a_run_that_passes_has_no_error_annotations():
    assert "::error" not in github.render(replace(PLANNED, exit_code=Exit.CLEAN))


@pytest.mark.parametrize(
    "source", [Source("--exclude", 0), Source("/etc/a.toml", 3), Source("../a.md", 3), Source("~/a", 1)]
)
def test_a_source_outside_the_repository_is_not_a_location(source):
    assert github.render(replace(REFUSED, refusals=(replace(REFUSAL, sources=(source,)),))).startswith("::error title=")


def test_markdown_of_a_huge_report_fits_a_comment_and_says_that_it_is_cut():
    report = replace(large(3000, 400), warnings=tuple(f"{number} {'語' * 3000}" for number in range(50)))
    output = markdown.render(report)
    assert output.startswith("<!-- safefix report -->\n")
    assert len(output.encode()) < 65_536
    assert "cut short" in output
