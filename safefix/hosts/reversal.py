"""Remembers the lines that `hook install` replaced, so that `hook uninstall` can restore a file byte for byte.

Without a record, or once the file has been edited, uninstalling takes out just the entry.
"""

import os
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path

from platformdirs import user_state_path

from safefix.hosts.edits import FileEdit
from safefix.model.errors import InputError
from safefix.system.files import digest, write_atomically
from safefix.system.state import dump_record, load_record

_KIND, _FORMAT = "hook record", 1


def _record_of(path: Path) -> Path:
    return user_state_path("safefix", appauthor=False) / "hooks" / f"{digest(os.fsencode(os.path.realpath(path)))}.json"


def _lines(data: bytes | None) -> list[str]:
    return [line.decode("latin-1") for line in (data or b"").splitlines(keepends=True)]


def remember(edit: FileEdit) -> None:
    original = before_install(edit.path, edit.before)
    old = _lines(original)
    steps = SequenceMatcher(None, _lines(edit.after), old, autojunk=False).get_opcodes()
    hunks = [[start, end, old[first:last]] for tag, start, end, first, last in steps if tag != "equal"]
    fields = {"digest": digest(edit.after or b""), "existed": original is not None, "hunks": hunks}
    with suppress(OSError):
        # Private, since a replaced line may hold a key.
        _record_of(edit.path).parent.mkdir(0o700, parents=True, exist_ok=True)
        write_atomically(_record_of(edit.path), dump_record(_KIND, _FORMAT, fields))


def forget(edit: FileEdit) -> None:
    with suppress(OSError):
        _record_of(edit.path).unlink()


def before_install(path: Path, present: bytes | None) -> bytes | None:
    """The file as it was, if it is still as the install left it. Otherwise, as it is."""
    with suppress(InputError, KeyError, TypeError, ValueError):
        record, lines = load_record(_record_of(path), _KIND, _FORMAT), _lines(present)
        if present is not None and record["digest"] == digest(present):
            for start, end, old in reversed(record["hunks"]):
                lines[start:end] = old
            return "".join(lines).encode("latin-1") if record["existed"] else None
    return present
