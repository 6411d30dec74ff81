import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from safefix.model.errors import InputError
from safefix.report.config import render
from safefix.settings.loader import explain_settings
from safefix.settings.options import OPTIONS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\nmin_free = 1", "safefix.toml:2: unknown key 'min_free'; did you mean 'min-free'"),
        ("[tool.safefix]\nonly = []", "safefix.toml:1: unknown key 'tool'; write the settings without a heading"),
        ("novelty = 1\nversion = 2", "safefix.toml:2: these settings have version 2.*upgrade safefix"),
        ("version = true", "must be 1"),
        ('strategy = "fast"', "safefix.toml:1: strategy: 'fast' is not one of auto, documented"),
        ('audit-level = "unknown"', "not one of info"),
        ('bump-pins = "maybe"', "expected true or false"),
        ("max-download = -1", "'-1' is not a size"),
        ("max-download = true", "expected text, not true"),
        ('min-free = "120%"', "not a share"),
        ('exclude = [\n"a",\n3]', "safefix.toml:3: exclude: expected text, not 3"),
        ('forbid-flag = "force"', "'force' is not a flag"),
        ('osv-url = "user:secret@osv.invalid"', "osv-url: expected an http:// or https:// address"),
        ('ignore = ["GHSA-1"]', "expected a table with the keys id, reason"),
        ('[[ignore]]\nid = "x"', "safefix.toml:1: ignore: missing 'reason'"),
        ('[[ignore]]\nid = "x"\nreason = "y"\nexpiry = 2030-01-01', "did you mean 'expires'"),
        ('[[ignore]]\nid = "x"\nreason = "y"\nexpires = "01/02/2030"', "expires: '01/02/2030' is not a date"),
        ('[[ignore]]\nid = "x"\nreason = "y"\npath = "a>>b"', "not a dependency path"),
        ("\nstrategy = auto", r"safefix.toml:2: not valid TOML: Invalid value \(column 12\)"),
        ("<<<<<<< HEAD\n", "safefix.toml:1: unresolved merge conflict markers"),
        pytest.param("only = " + "[" * 5000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(machine, content, message):
    machine.write("safefix.toml", content)
    with pytest.raises(InputError, match=message):
        machine.load()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("safefix:\n  only: [a\n", r"config.yaml:3: not valid YAML"),
        ("model: x\nsafefix: yes", "config.yaml:2: safefix must be a table"),
        ("safefix:\n  stratgy: auto", "config.yaml:2: unknown key 'stratgy'; did you mean 'strategy'"),
        pytest.param("safefix: " + "[" * 150, "nested too deeply", id="deep"),
    ],
)
def test_bad_hermes_settings(machine, content, message):
    machine.write(machine.hermes / "config.yaml", content)
    with pytest.raises(InputError, match=message):
        machine.load()


def test_bad_flags_and_variables_are_named(machine, monkeypatch):
    with pytest.raises(InputError, match=r"^--omit: 'test' is not one of dev"):
        machine.load({"omit": ["dev,test"]})
    monkeypatch.setenv("SAFEFIX_MINFREE", "1GB")
    with pytest.raises(InputError, match="SAFEFIX_MINFREE: unknown variable; did you mean SAFEFIX_MIN_FREE"):
        machine.load()


def test_a_settings_file_that_is_no_file_is_not_passed_over(machine):
    (machine.root / "safefix.toml").mkdir()
    with pytest.raises(InputError, match="not a regular file"):
        machine.load()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("safefix.toml", '# é\r\n\texclude = "café"\r\n'),
        ("package.json", '{"safefix":\r\n\t{"exclude": "café"}}\r\n'),
        ("../home/.hermes/config.yaml", "safefix:\r\n  exclude: café\r\n"),
    ],
)
def test_files_as_people_save_them(machine, path, content, encoding):
    machine.write(path, content.encode(encoding))
    (rule,) = machine.load().rules
    assert (rule.value, rule.sources[0].line) == ("café", 2)


KEYS = st.sampled_from([*OPTIONS, "version", "id", "reason", "path", "expires", "kind"])
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text("a1.%,>-~\0\n{", max_size=5)
VALUES = st.recursive(SCALARS, lambda v: st.lists(v, max_size=2) | st.dictionaries(KEYS, v, max_size=3), max_leaves=4)


@settings(derandomize=True, max_examples=150, deadline=None, suppress_health_check=list(HealthCheck))
@given(KEYS, VALUES)
def test_any_value_is_shown_or_rejected(machine, key, value):
    machine.write("package.json", json.dumps({"safefix": {key: value}}))
    with suppress(InputError):
        shown = json.loads(render(explain_settings(machine.root, {}), []))
        assert [setting["key"] for setting in shown["settings"]] == list(OPTIONS)
