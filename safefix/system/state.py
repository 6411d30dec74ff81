"""The `.safefix` folder, and the versioned records in it."""

import json
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any

from safefix.model.errors import InputError
from safefix.system.disk import is_link
from safefix.system.formats.json_file import parse_json_object
from safefix.system.text import read_bytes

STATE_FOLDER = ".safefix"
UNDO_RECORD = f"{STATE_FOLDER}/undo.json"


def make_state_folder(root: Path) -> Path:
    folder = root / STATE_FOLDER
    _check_has_no_link(folder)
    folder.mkdir(exist_ok=True)
    ignore = folder / ".gitignore"
    if not ignore.exists() or not ignore.stat().st_size:
        ignore.write_bytes(b"*\n")
    return folder


def check_state_is_local(root: Path) -> None:
    """Before a record is replayed. safefix has git ignore its state, so what git tracks there is someone else's."""
    from safefix.system.git import tracked

    _check_has_no_link(root / STATE_FOLDER)
    if any(not name.endswith("/.gitignore") for name in tracked(root, [STATE_FOLDER])):
        raise InputError(
            f"{STATE_FOLDER}: came with the repository, so safefix will not act on it. "
            f"Remove it with 'git rm -r {STATE_FOLDER}'. Nothing was changed"
        )


def _check_has_no_link(folder: Path) -> None:
    for path in (folder, *(folder.iterdir() if folder.is_dir() else ())):
        if is_link(path):
            name = path.relative_to(folder.parent).as_posix()
            raise InputError(f"{name}: is a link; remove it, so that safefix can keep its state in the project")


def drop_empty_state_folder(root: Path) -> None:
    folder = root / STATE_FOLDER
    with suppress(OSError):
        if not is_link(folder) and all(child.name == ".gitignore" for child in folder.iterdir()):
            (folder / ".gitignore").unlink(missing_ok=True)
            folder.rmdir()


def dump_record(kind: str, version: int, fields: dict[str, Any]) -> bytes:
    return json.dumps({"safefix": kind, "format": version, **fields}, indent=1).encode() + b"\n"


def load_record(path: Path, kind: str, version: int) -> dict[str, Any]:
    record = parse_json_object(read_bytes(path), str(path))
    if record.get("safefix") != kind or not isinstance(record.get("format"), int):
        raise InputError(f"{path}: not a safefix {kind}")
    if record["format"] > version:
        raise InputError(f"{path}: written by a newer safefix (format {record['format']}); upgrade to use it")
    return record


def inner_path(text: object) -> str:
    """A stored path, checked not to climb out of the project: records can arrive with a checkout."""
    if not isinstance(text, str) or not text or PureWindowsPath(text).anchor or ".." in PureWindowsPath(text).parts:
        raise ValueError(f"{text!r} is not a path inside the project")
    return text
