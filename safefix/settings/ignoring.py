"""Writes an ignore into a project's settings file, and keeps the rest of the file."""

import json
import re
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from safefix.model.errors import InputError
from safefix.model.project import KeyPath
from safefix.model.settings import Ignore
from safefix.settings import values
from safefix.settings.layers import FORMAT_VERSION, PROJECT_FILES, SETTINGS_FILE
from safefix.settings.sections import Section, read_section
from safefix.system.files import write_atomically
from safefix.system.formats import json_file, toml_file
from safefix.system.text import Style, decode, read_bytes

_Fields = Mapping[str, str | date]


class Recorded(NamedTuple):
    file: str
    line: int
    replaces: bool
    """Whether it took the place of an ignore of the same advisory and path."""


def record_ignore(root: Path, ignore: Ignore) -> Recorded:
    """In the file that has it already, or else the strongest that has settings, or else a new safefix.toml."""
    sections = {name: read_section(root / name, name, under) for name, under in reversed(PROJECT_FILES.items())}
    places = {name: _index_of(ignore, section) for name, section in sections.items() if section}
    name = min(places, key=lambda each: places[each] is None, default=SETTINGS_FILE)
    file, under, index = root / name, PROJECT_FILES[name], places.get(name)
    if not file.resolve().is_relative_to(root.resolve()):
        raise InputError(f"{name}: is a link that leaves the project, so safefix will not write to it")
    old = read_bytes(file, name) if file.exists() else f"version = {FORMAT_VERSION}\n".encode()
    given = {"id": ignore.id, "reason": ignore.reason, "path": ">".join(ignore.path), "expires": ignore.expires}
    fields, style = {key: value for key, value in given.items() if value}, Style.of(old)
    if name.endswith(".json"):
        new = style.encode(_in_json(decode(old), under, index, fields, style))
    else:
        new = style.encode(_in_toml(decode(old), under, index, fields, style))
    write_atomically(file, new)
    section = read_section(file, name, under) or Section({})
    line = section.lines.get(("ignore", _index_of(ignore, section) or 0)) or section.lines.get(("ignore",), 1)
    return Recorded(name, line, replaces=index is not None)


def _entries(written: Any) -> list[Any]:
    """A single table stands for a list of one."""
    return written if isinstance(written, list) else [written] if written else []


def _index_of(ignore: Ignore, section: Section) -> int | None:
    known = (values.ignore(entry)[0] for entry in _entries(section.values.get("ignore")))
    same = (at for at, each in enumerate(known) if (each.id.upper(), each.path) == (ignore.id.upper(), ignore.path))
    return next(same, None)


def _in_json(text: str, under: KeyPath, index: int | None, fields: _Fields, style: Style) -> str:
    (key,) = map(str, under)
    section = json.loads(text)[key]
    entries, at = _entries(section.get("ignore")), index
    entry = {name: str(value) for name, value in fields.items()}
    entries = [*entries, entry] if at is None else [*entries[:at], entry, *entries[at + 1 :]]
    return json_file.with_member(text, key, {**section, "ignore": entries}, style.indent, style.newline)


def _in_toml(text: str, under: KeyPath, index: int | None, fields: _Fields, style: Style) -> str:
    edited = toml_file.with_table(text, (*under, "ignore"), index, fields)
    # The new lines end with a line feed alone.
    return re.sub(r"\r?\n", style.newline, edited) if style.newline != "\n" else edited
