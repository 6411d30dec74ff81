"""The labelled projects under cases/, and the single passages of passages.txt.

Of the rules that a case states, `rules` are enforced, `proposed` are only proposed, and `missed` are beyond the
reader. Nothing but `rules` may be enforced.
"""

from pathlib import Path

import pytest
import yaml

from safefix.managers.discovery import find_projects
from safefix.model.settings import Settings
from safefix.rules.reader import read_rules
from tests.rules.projects import write_project

HERE = Path(__file__).parent
LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
CASES = [case for path in sorted(HERE.glob("cases/*.yaml")) for case in yaml.load(path.read_bytes(), LOADER)]
PASSAGES = [line for line in (HERE / "passages.txt").read_text(encoding="utf-8").splitlines() if " => " in line]


def check(rules, enforced, proposed):
    def unordered(labels):
        return {" ".join(sorted(label.split())) for label in labels}

    assert unordered(rule.label for rule in rules.rules) == unordered(enforced)
    assert unordered(rule.label for rule in rules.proposals) >= unordered(proposed)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_project(case, tmp_path):
    write_project(tmp_path, case["files"], case.get("workspaces", ()), case.get("manager", "npm"))
    check(read_rules(find_projects(tmp_path), Settings()), case.get("rules", ()), case.get("proposed", ()))


@pytest.mark.parametrize("line", PASSAGES, ids=range(len(PASSAGES)))
def test_passage(line, read):
    text, _, expected = line.rpartition(" => ")
    name, _, text = text.removeprefix("@").partition(" ") if text.startswith("@") else ("README.md", "", text)
    labels = set(expected.split("; ")) - {"nothing"}
    rules = read({name: text.replace("\\n", "\n").replace("\\t", "\t") + "\n"})
    check(rules, [label for label in labels if label[0] != "?"], [label[1:] for label in labels if label[0] == "?"])
