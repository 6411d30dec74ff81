"""The line on which each lockfile entry starts."""

import re

from safefix.ecosystems.node.tree.paths import MODULES
from safefix.managers.npm.lockfile.parse import NpmLockfile
from safefix.system.formats.json_file import spans
from safefix.system.text import decode

_ENTRY = re.compile(rf'"([^"\n]*{MODULES}/[^"\n]+)"\s*:\s*\{{')


def entry_lines(data: bytes, lockfile: NpmLockfile) -> dict[str, int]:
    text = decode(data)
    lines: dict[str, int] = {}
    if lockfile.version == 1:
        for place, span in spans(text):
            if place and len(place) % 2 == 0 and all(key == "dependencies" for key in place[::2]):
                lines["/".join(f"{MODULES}/{name}" for name in place[1::2])] = span.line
        return lines
    line, counted_to = 1, 0
    for match in _ENTRY.finditer(text):
        line, counted_to = line + text.count("\n", counted_to, match.start()), match.start()
        lines.setdefault(match[1], line)
    return lines
