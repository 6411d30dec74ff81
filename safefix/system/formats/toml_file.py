"""TOML files as people save them, and the lines on which their values stand."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import tomli

from safefix.model.errors import InputError
from safefix.system.formats.json_file import KeyPath
from safefix.system.text import check_is_whole, decode

_STRING = r""""(?:[^"\\]|\\.)*+"|'[^']*'"""
_KEY_PART = re.compile(rf"{_STRING}|[\w-]+")
_KEY = rf"""(?:{_STRING}|[^"'=\]])++"""
_GAP = re.compile(r"(?:[\s,]|#[^\n]*)*+")
_HEADER = re.compile(rf"\[(\[?)({_KEY})\]+")
_ASSIGNMENT = re.compile(rf"({_KEY})=[ \t]*")
_VALUE = re.compile(rf'"""(?:[^\\]|\\.)*?"{{3,5}}|\'\'\'.*?\'{{3,5}}|{_STRING}|[\[{{]|[^,\]}}\n#]+', re.DOTALL)


def parse_toml(data: bytes, label: str) -> dict[str, Any]:
    text = decode(data, label)
    try:
        return tomli.loads(text)
    except RecursionError as error:
        raise InputError(f"{label}: TOML nested too deeply") from error
    except ValueError as error:
        check_is_whole(text, label)
        line = re.search(r"\(at line (\d+), ", str(error))
        cause = str(error).replace(line[0], "(") if line else error
        raise InputError(f"{label}{f':{line[1]}' if line else ''}: not valid TOML: {cause}") from error


def value_lines(text: str) -> dict[KeyPath, int]:
    """The line of every value and table of a valid TOML document, which tomli does not keep."""
    lines: dict[KeyPath, int] = {}
    line, counted_to = 1, 0
    for path, offset in _values(text):
        line, counted_to = line + text.count("\n", counted_to, offset), offset
        while path and path not in lines:
            lines[path], path = line, path[:-1]
    return lines


def _values(text: str) -> Iterator[tuple[KeyPath, int]]:
    lengths: Counter[KeyPath] = Counter()
    table: KeyPath = ()
    opened: list[tuple[KeyPath, str]] = []
    at = 0
    while (at := _match(_GAP, text, at).end()) < len(text):
        parent, bracket = opened[-1] if opened else (table, "")
        if text[at] in "]}":
            opened.pop()
            at += 1
        elif text[at] == "[" and not opened:
            header = _match(_HEADER, text, at)
            table = _table(_parts(header[2]), bool(header[1]), lengths)
            yield table, at
            at = header.end()
        else:
            if bracket == "[":
                path = (*parent, lengths[parent])
                lengths[parent] += 1
            else:
                assignment = _match(_ASSIGNMENT, text, at)
                path, at = (*parent, *_parts(assignment[1])), assignment.end()
            yield path, at
            value = _match(_VALUE, text, at)
            if value[0] in ("[", "{"):
                opened.append((path, value[0]))
            at = value.end()


def _table(parts: list[str], is_array: bool, lengths: Counter[KeyPath]) -> KeyPath:
    path: KeyPath = ()
    for depth, part in enumerate(parts, 1):
        path += (part,)
        lengths[path] += is_array and depth == len(parts)
        if lengths[path]:
            path += (lengths[path] - 1,)
    return path


def _parts(key: str) -> list[str]:
    return [tomli.loads(f"key = {part}")["key"] if part[0] in "\"'" else part for part in _KEY_PART.findall(key)]


def _match(pattern: re.Pattern[str], text: str, at: int) -> re.Match[str]:
    match = pattern.match(text, at)
    assert match, "the document has been parsed already"
    return match
