"""Reads the lists of advisories that a manager's own audit leaves out."""

import re
from collections.abc import Iterator
from dataclasses import replace

from safefix.model.project import KeyPath
from safefix.model.rule import Authority
from safefix.model.settings import Ignore
from safefix.system.formats import cite, format_of


def listed_ignores(
    file: str, data: bytes, place: KeyPath, *, of_packages: bool = False, patterns: bool = False
) -> Iterator[Ignore]:
    """An entry's comment is its reason. With `of_packages`, the entries name packages and not advisories."""
    value = format_of(file).load(data, file)
    for key in place:
        value = value.get(key) if isinstance(value, dict) else None
    for index, entry in enumerate(value if isinstance(value, list) else [value]):
        if isinstance(entry, str) and entry.strip():
            source = cite({file: data}, file, (*place, index) if isinstance(value, list) else place)
            comment = re.search(r"\s#\s*(\S.*)", source.text)
            yield Ignore(
                "*" if of_packages else entry.strip(),
                comment[1] if comment else f"listed in {'.'.join(map(str, place))}",
                source=replace(source, authority=Authority.SETTING),
                package=entry.strip() if of_packages else "",
                is_pattern=patterns or of_packages,
            )
