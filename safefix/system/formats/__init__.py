"""One module for each file format: load it, find the line of a value, and edit it in place."""

import re
from collections.abc import Mapping
from functools import lru_cache
from importlib import import_module
from typing import Protocol, cast

from safefix.model.project import Files, KeyPath
from safefix.model.rule import Source
from safefix.system.connection import redact
from safefix.system.text import Style, decode

_MODULES = {"json": "json", "toml": "toml", "yaml": "yaml", "yml": "yaml"}


class Format(Protocol):
    """What each module here offers. Lines and edits are for a text that loads without error."""

    def load(self, data: bytes, label: str) -> object: ...

    def value_lines(self, text: str) -> dict[KeyPath, int]: ...

    def with_strings(self, text: str, values: Mapping[KeyPath, str]) -> str:
        """Replaces some values, and keeps every other character."""


def format_of(file: str) -> Format:
    """By the file's suffix. Imported late, since most runs need only JSON."""
    suffix = file.rpartition(".")[2]
    return cast(Format, import_module(f"{__name__}.{_MODULES.get(suffix, 'txt')}_file"))


def cite(files: Files, file: str, place: KeyPath) -> Source:
    """The line on which a value stands."""
    lines, numbers = _lines(file, files[file])
    number = numbers.get(place)
    return Source(file, number, redact(lines[number - 1].strip())[:200]) if number else Source(file, 1)


@lru_cache(maxsize=32)
def _lines(file: str, data: bytes) -> tuple[list[str], dict[KeyPath, int]]:
    text = decode(data)
    return re.split("\r\n?|\n", text), format_of(file).value_lines(text)


def edited(file: str, data: bytes, values: Mapping[KeyPath, str]) -> bytes:
    return Style.of(data).encode(format_of(file).with_strings(decode(data), values))
