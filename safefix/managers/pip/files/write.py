"""Moves and adds pins in a requirements file. Every other byte stays."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from packaging.version import Version

from safefix.managers.pip.files.parse import ALSO_INSTALLED, Line, RequirementsFile
from safefix.system.formats.txt_file import lines_of
from safefix.system.text import Style

_HASHES = re.compile(r"([\s\\]+)(--hash[=\s]+)\S+(?:([\s\\]+)--hash[=\s]+\S+)*")


class Pin(NamedTuple):
    version: Version
    hashes: Sequence[str]
    """SHA-256, in hex."""


class NewLine(NamedTuple):
    name: str
    pin: Pin
    parent: str
    marker: str = ""
    was_installed: bool = False


def with_pins(data: bytes, file: RequirementsFile, moved: Mapping[Line, Pin], added: Sequence[NewLine]) -> bytes:
    style, lines = Style.of(data), lines_of(file.text)
    for line, pin in moved.items():
        text = re.sub(r"(===?\s*)[\w.!+-]+", rf"\g<1>{pin.version}", "".join(lines[line.start : line.end]), count=1)
        # Emptied and not removed, so that the other lines keep their places.
        lines[line.start : line.end] = [_with_hashes(text, pin.hashes), *[""] * (line.end - line.start - 1)]
    if added and lines and not file.text.endswith(("\n", "\r")):
        last = max(index for index, text in enumerate(lines) if text)
        lines[last] += style.newline
    lines.append("")
    for new in sorted(added, reverse=True):
        at = _place_for(file, lines, new.name)
        lines[at] = _written(file, new, style.newline) + lines[at]
    return style.encode("".join(lines))


def _with_hashes(text: str, hashes: Sequence[str]) -> str:
    """Laid out as the old ones were."""

    def replacement(old: re.Match[str]) -> str:
        return old[1] + (old[3] or old[1]).join(f"{old[2]}sha256:{digest}" for digest in sorted(hashes))

    return _HASHES.sub(replacement, text, count=1)


def _written(file: RequirementsFile, new: NewLine, newline: str) -> str:
    text = f"{new.name}=={new.pin.version}" + (f" ; {new.marker}" if new.marker else "")
    text += "".join(f" \\{newline}    --hash=sha256:{digest}" for digest in sorted(new.pin.hashes))
    gap = f"{newline}    " if new.pin.hashes or re.search(r"(?m)^ +# via", file.text) else "  "
    return f"{text}{gap}# {ALSO_INSTALLED if new.was_installed else 'via'} {new.parent}{newline}"


def _place_for(file: RequirementsFile, lines: list[str], name: str) -> int:
    """In order where the file is sorted, as a compiled one is up to its "unsafe" packages. Or else at the end."""
    names = [line.name for line in file.lines]
    count = next((index for index in range(1, len(names)) if names[index] < names[index - 1]), len(names))
    if not names or (count < len(names) and not file.is_complete):
        return len(lines) - 1
    before = [line for line in file.lines[:count] if line.name < name]
    at = before[-1].end if before else file.lines[0].start
    while before and re.match(r"[ \t]+#", lines[at]):
        at += 1
    return at
