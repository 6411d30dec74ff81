import json
from dataclasses import replace
from importlib.resources import files

import pytest
from jsonschema import Draft202012Validator

from safefix.model.finding import Severity
from safefix.model.report import Status
from safefix.model.rule import Authority, RuleKind
from safefix.report.json import render
from tests.report.samples import BRACES, FAILED, PLANNED, SAMPLES

SCHEMA = json.loads(files("safefix.report").joinpath("report.schema.json").read_bytes())


def undescribed(value, schema):
    """Keys that the schema allows, as it must for later releases, but does not describe."""
    schema = schema.get("anyOf", [schema])[0]
    base = SCHEMA["$defs"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else {}
    if isinstance(value, list):
        for item in value:
            yield from undescribed(item, (base | schema)["items"])
    elif isinstance(value, dict):
        inherited = SCHEMA["$defs"]["finding"]["properties"] if "$ref" in base else {}
        known = inherited | base.get("properties", {}) | schema.get("properties", {})
        for key, item in value.items():
            yield from undescribed(item, known[key]) if key in known else [key]


def test_the_schema_is_one():
    Draft202012Validator.check_schema(SCHEMA)


@pytest.mark.parametrize("name", SAMPLES)
def test_every_state_fits_the_schema(name):
    document = json.loads(render(SAMPLES[name]))
    Draft202012Validator(SCHEMA).validate(document)
    assert list(undescribed(document, SCHEMA)) == []


def test_closed_lists_of_the_schema_match_the_model():
    assert SCHEMA["properties"]["status"]["enum"] == list(Status)
    for name, key, values in (
        ("finding", "severity", Severity),
        ("rule", "kind", RuleKind),
        ("source", "authority", Authority),
    ):
        assert SCHEMA["$defs"][name]["properties"][key]["enum"] == list(values)


def test_a_failure_has_every_key_and_no_plan():
    document = json.loads(render(FAILED))
    assert document.keys() == json.loads(render(PLANNED)).keys()
    assert (document["plan"], document["estimate"], document["audited"]) == (None, None, False)


def test_text_is_escaped_and_not_changed():
    note = "é\n\x1b[0m ###[x] \\## \x7f"
    assert json.loads(render(replace(FAILED, notes=(note,))))["notes"] == [note]


def test_a_registry_cannot_supply_a_bad_score_or_link():
    bad = replace(BRACES, advisory=replace(BRACES.advisory, score=float("nan"), url="javascript:1"))
    (finding,) = json.loads(render(replace(PLANNED, findings=(bad,))))["findings"]
    assert (finding["score"], finding["url"]) == (None, "")
