"""`.yarn-integrity`, Yarn's record of the last install, which it trusts without looking at the tree."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safefix.ecosystems.node.project.manifest import Manifest, strings, table, text_of
from safefix.ecosystems.node.tree.paths import MODULES
from safefix.managers.yarn.lockfile.parse import YarnLockfile
from safefix.model.errors import InputError
from safefix.system.files import write_atomically
from safefix.system.formats.json_file import parse_json_object
from safefix.system.text import read_bytes

RECORD = f"{MODULES}/.yarn-integrity"


def read_record(root: Path) -> dict[str, Any]:
    try:
        return parse_json_object(read_bytes(root / RECORD), RECORD)
    except InputError:
        return {}


def _update(root: Path, **fields: object) -> None:
    if record := read_record(root):
        write_atomically(root / RECORD, json.dumps(record | fields, indent=2).encode())


def outdate_record(root: Path) -> None:
    """Deleting it would lose the list of built files."""
    _update(root, topLevelPatterns=[], lockfileEntries={"": ""})


def correct_record(root: Path, old: Manifest, lockfile: YarnLockfile, *, runs_scripts: bool) -> None:
    """Makes it that of the real lockfile and the user's own flags, so that Yarn's next install has nothing to do."""
    with_scripts = "ignoreScripts" not in strings(old.get("flags")) if old else runs_scripts
    flags = [flag for flag in strings(read_record(root).get("flags")) if flag != "ignoreScripts" or not with_scripts]
    resolved = {each: text_of(entry.fields, "resolved") for each, entry in sorted(lockfile.by_descriptor.items())}
    _update(root, flags=flags, lockfileEntries=resolved)


def record_built_files(root: Path, built: Mapping[str, list[str]]) -> None:
    """By `name@version`. Yarn's next install deletes whatever is neither in the archive nor listed here."""
    _update(root, artifacts={**table(read_record(root), "artifacts"), **built})
