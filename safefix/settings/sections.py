"""Takes safefix's section, with its line numbers, out of a TOML, JSON or YAML file."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from safefix.model.errors import InputError
from safefix.model.project import KeyPath
from safefix.model.units import MB
from safefix.system.formats import format_of
from safefix.system.text import decode, read_bytes

_MAX_BYTES = 10 * MB
# `- safefix` in a list of plugins, or a script that calls safefix, is no reason to parse a file.
_MENTION = re.compile(r"""safefix["']?\s*[:=.\]]""")

_Lines = Mapping[KeyPath, int]


@dataclass(frozen=True)
class Section:
    values: Mapping[str, object]
    lines: _Lines = field(default_factory=dict)


def read_section(path: Path, label: str, under: tuple[str, ...]) -> Section | None:
    """None where the file or the section is absent."""
    if not os.path.isfile(path):
        if not under and os.path.lexists(path):
            raise InputError(f"{label}: not a regular file, or a link to nothing")
        return None
    data = read_bytes(path, label, _MAX_BYTES)
    if under and not _MENTION.search(decode(data)):
        return None
    document: Any = format_of(path.name).load(data, label)
    for key in under:
        document = document.get(key) if isinstance(document, dict) else None
    if document in (None, ""):
        return None
    lines = format_of(path.name).value_lines(decode(data))
    if not isinstance(document, dict):
        raise InputError(f"{label}:{lines.get(under, 1)}: {'.'.join(under)} must be a table of settings")
    return Section(document, {at[len(under) :]: line for at, line in lines.items() if at[: len(under)] == under})
