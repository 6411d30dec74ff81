"""Compares what safefix reports and writes with a record of an earlier run.

SAFEFIX_TEST_RECORD=1 writes the records anew. SAFEFIX_TEST_RECORDS names another folder for them. Its records are taken
to be of this machine, so their sizes are compared too.
"""

import difflib
import json
import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

_OWN_FOLDER = os.environ.get("SAFEFIX_TEST_RECORDS")
_FOLDER = Path(_OWN_FOLDER or Path(__file__).with_name("records"))
_PROJECT_FILES = re.compile(r"package(-lock)?\.json|pnpm-\w+\.yaml|yarn\.lock|pyproject\.toml|uv\.lock")
_MASKS = [
    (r"127\.0\.0\.1:\d+", "registry.invalid"),
    # An archive's bytes depend on the build of zlib.
    (r"sha512-[\w+/=]{88}|sha256:\w{64}|#\w{40}|(?<=size = )\d+", "…"),
    (r"(?<![\w.])[+-]?\d+(\.\d)? ?[kMGT]?B\b", "… B"),
]


@cache
def why_no_records():
    """The reason not to compare, if there is one: other systems and versions differ in details."""
    version = subprocess.run([shutil.which("npm"), "--version"], capture_output=True, text=True, check=True).stdout
    return (
        None
        if sys.platform == "linux" and int(version.split(".")[0]) < 12
        else "the records are of Linux, and npm before 12"
    )


def project_files(sandbox):
    paths = (path.relative_to(sandbox.root) for path in sorted(sandbox.root.rglob("*")))
    own = (path for path in paths if {"node_modules", ".venv", ".safefix"}.isdisjoint(path.parts))
    return {
        path.as_posix(): _masked((sandbox.root / path).read_text("utf-8"))
        for path in own
        if _PROJECT_FILES.fullmatch(path.name)
    }


class Record:
    def __init__(self, name, sandbox):
        self._file, self._sandbox, self._lines = _FOLDER / f"{name}.txt", sandbox, []
        self._files = project_files(sandbox)

    def add(self, command, report):
        """A line for each item of the report, and then the lines that the run changed in the project's files."""
        self._lines += [f"$ {command}", *(_masked(line) for line in _flattened("", _portable(report)))]
        before, self._files = self._files, project_files(self._sandbox)
        for name, text in self._files.items():
            changes = difflib.unified_diff(before.get(name, "").splitlines(), text.splitlines(), n=0)
            self._lines += [f"{name} {line}" for line in list(changes)[2:] if not line.startswith("@@")]

    def check(self):
        text = "".join(f"{line}\n" for line in self._lines).replace(str(self._sandbox.root.parent), "SANDBOX")
        if os.environ.get("SAFEFIX_TEST_RECORD"):
            self._file.parent.mkdir(exist_ok=True)
            self._file.write_bytes(text.encode())
        changes = list(difflib.unified_diff(self._file.read_text("utf-8").splitlines(), text.splitlines(), n=0))
        assert not changes, "\n".join(changes)


def _masked(text):
    for pattern, mask in _MASKS:
        text = re.sub(pattern, mask, text)
    return text


def _portable(report):
    if plan := report.get("plan"):
        # The changes stand in the plan's own list too.
        upgrades = [each | {"changes": [change["path"] for change in each["changes"]]} for each in plan["upgrades"]]
        report = report | {"plan": plan | {"upgrades": upgrades}}
    if not (estimate := report.get("estimate")):
        return report
    sizes = ("download_bytes", "net_bytes", "peak_bytes", "upper_bytes") if _OWN_FOLDER else ()
    return report | {"estimate": {key: estimate[key] for key in ("exact", "unknown", "hypothetical", *sizes)}}


def _flattened(name, value):
    if isinstance(value, dict):
        return [line for key, item in value.items() for line in _flattened(f"{name}.{key}".lstrip("."), item)]
    items = value if isinstance(value, list) else [value]
    return [f"{name}: {json.dumps(_brief(item), ensure_ascii=False)}" for item in items if item is not None]


def _brief(item):
    """Without what is empty, and without the advisory's own text, which the registry makes up."""
    if not isinstance(item, dict):
        return item
    dropped = ("title", "url", "authority")
    return {key: _brief(value) for key, value in item.items() if key not in dropped and value not in (None, "", [])}
