"""The labelled projects under cases/, and the single passages of passages.txt."""

from pathlib import Path

import pytest

from benchmarks.rules_score import load_cases, read_case

HERE = Path(__file__).parent
CASES = [case for path in sorted(HERE.glob("cases/*.yaml")) for case in load_cases(path)]
PASSAGES = [line for line in (HERE / "passages.txt").read_text(encoding="utf-8").splitlines() if " => " in line]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_project(case, tmp_path, request):
    if reason := case.get("misread"):
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    expected, read = read_case(case, tmp_path)
    assert sorted(read) == sorted(expected)


@pytest.mark.parametrize("line", PASSAGES, ids=range(len(PASSAGES)))
def test_passage(line, labels):
    text, _, expected = line.rpartition(" => ")
    name, _, text = text.removeprefix("@").partition(" ") if text.startswith("@") else ("README.md", "", text)
    files = {name: text.replace("\\n", "\n").replace("\\t", "\t") + "\n"}
    assert labels(files) == set(expected.split("; ")) - {"nothing"}, text
