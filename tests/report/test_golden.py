"""Whole reports against the files in golden/. SAFEFIX_TEST_UPDATE_GOLDEN=1 rewrites them."""

import os
from pathlib import Path

import pytest

from safefix import __version__
from safefix.report import github, json, markdown, sarif, text
from tests.report.samples import SAMPLES

RENDERERS = {"txt": text, "md": markdown, "json": json, "sarif": sarif, "github": github}
FILES = [
    *(f"{name}.txt" for name in SAMPLES),
    *(f"{name}.{kind}" for name in ("everything", "refused", "failed-audit") for kind in ("md", "github")),
    *("lockfile-only.md", "tested.md", "planned.json", "planned.sarif", "failed-audit.sarif"),
]


@pytest.mark.parametrize("file", FILES)
def test_report_matches_its_golden_file(file):
    name, kind = file.split(".")
    output = RENDERERS[kind].render(SAMPLES[name]).replace(f'Version": "{__version__}"', 'Version": "VERSION"')
    golden = Path(__file__).parent / "golden" / file
    if os.environ.get("SAFEFIX_TEST_UPDATE_GOLDEN"):
        golden.write_bytes(output.encode())
    assert output == golden.read_text(encoding="utf-8")
