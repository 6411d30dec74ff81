"""Writes yarn.lock as Yarn would, and leaves every byte of the entries that do not change."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from safefix.managers.yarn.lockfile.parse import LockEntry, YarnLockfile

_NEEDS_QUOTES = re.compile(r'^(?:true|false|[^a-zA-Z]|$)|[:\s\\",\[\]]')


def dump_lockfile(old: YarnLockfile, locked: Mapping[str, LockEntry]) -> bytes:
    """`locked` has every descriptor of the new file."""
    descriptors: dict[LockEntry, list[str]] = {}
    for descriptor in sorted(locked):
        descriptors.setdefault(locked[descriptor], []).append(descriptor)
    entries = [each for each in old.entries if each in descriptors and min(each.descriptors) == descriptors[each][0]]
    for entry in sorted(descriptors.keys() - set(entries), key=lambda each: descriptors[each]):
        later = (index for index, each in enumerate(entries) if descriptors[each] > descriptors[entry])
        entries.insert(next(later, len(entries)), entry)
    newline, blocks = old.style.newline, [old.head]
    for entry in entries:
        if blocks[1:]:
            blocks.append("" if blocks[-1].endswith("\n") else newline)
            blocks.append(entry.lead if entry.line and entry is not old.entries[0] else newline)
        is_same = entry.header and sorted(entry.descriptors) == descriptors[entry]
        blocks.append(entry.header if is_same else f"{', '.join(map(_quoted, descriptors[entry]))}:{newline}")
        blocks.append(entry.body or "".join(line + newline for line in _lines(entry.fields, "  ")))
    return old.style.encode("".join([*blocks, old.tail]))


def _lines(fields: Mapping[str, Any], indent: str) -> Iterator[str]:
    for key, value in fields.items():
        if isinstance(value, dict):
            yield from (f"{indent}{key}:", *_lines(dict(sorted(value.items())), indent + "  ")) if value else ()
        else:
            yield f"{indent}{_quoted(key)} {_quoted(value)}"


def _quoted(word: str) -> str:
    return json.dumps(word, ensure_ascii=False) if _NEEDS_QUOTES.search(word) else word
