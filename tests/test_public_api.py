"""Names and start-up costs that other programs depend on."""

import dataclasses
import inspect
import json
import sys
from importlib.metadata import entry_points

import pytest

import safefix

LIST_IMPORTS = """
import atexit, sys
known = set(sys.modules)
atexit.register(lambda: print(*set(sys.modules) - known, file=sys.stderr))
from safefix.cli.main import main
main(sys.argv[1:])
"""


def imported_by(sandbox, *words, command=""):
    event = {"hook_event_name": "pre_tool_call", "tool_name": "terminal", "tool_input": {"command": command}}
    result = sandbox.run(sys.executable, "-c", LIST_IMPORTS, *words, stdin=json.dumps(event))
    return set(result.stderr.split()), result.stdout


def test_the_public_names():
    assert safefix.__all__ == ["Check", "Diagnosis", "Health", "Topic", "doctor"]
    parameters = inspect.signature(safefix.doctor).parameters
    assert " ".join(parameters) == "path timeout min_free audit_level omit advisories exclude manager fail_on"
    assert inspect.signature(safefix.doctor).return_annotation is safefix.Diagnosis
    fields = [" ".join(field.name for field in dataclasses.fields(each)) for each in (safefix.Check, safefix.Diagnosis)]
    assert fields == ["id status message remedy subject source manager", "checks projects rules findings not_audited"]
    assert not hasattr(safefix, "surgeon")


def test_hermes_finds_the_plugin():
    assert callable(entry_points(group="hermes_agent.plugins")["safefix"].load().register)


@pytest.mark.parametrize("words", [["--help"], ["doctor", "--help"], ["guard", "--help"]])
def test_help_imports_neither_requests_nor_rich(sandbox, words):
    modules, output = imported_by(sandbox, *words)
    assert "usage: safefix" in output
    assert not modules & {"requests", "rich"}


def test_the_guard_blocks_without_requests_or_rich(sandbox):
    sandbox.write({"package.json": {"name": "a"}, "safefix.toml": "forbid-fix = true\n"})
    modules, output = imported_by(sandbox, "guard", command="npm audit fix")
    assert "block" in output
    assert not modules & {"requests", "rich"}


def test_an_unrelated_command_costs_the_guard_almost_no_import(sandbox):
    modules, output = imported_by(sandbox, "guard", command="cat .npmrc ~/.npm/x | grep libuv")
    assert output == ""
    assert not modules & {"argparse", "dataclasses", "pathlib", "typing", "safefix.model"}
    assert "safefix.hosts.hooks" in modules
