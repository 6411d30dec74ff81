"""Reads yarn.lock, and keeps each entry's text so that it can be written back."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from safefix.ecosystems.node.project.manifest import dependencies, text_of
from safefix.ecosystems.node.specs import Spec, parse_spec, split_name
from safefix.managers.yarn.kind import LOCKFILE
from safefix.model.errors import InputError
from safefix.model.graph import EdgeKind
from safefix.model.project import Release
from safefix.system.text import Style, decode

_WORD = re.compile(r'"(?:[^"\\]|\\.)*"|#.*|[^\s,"]+')
_ENTRY = re.compile(r"((?:[ \t]*(?:#.*)?\r?\n)*)([^\s#].*\n?)((?:(?:[ \t]*(?:#.*)?\r?\n)*[ \t]+[^\s#].*\n?)*)")
_CONFLICT = re.compile(r"^(?:<{7}|>{7}) ", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class LockEntry:
    """One version, and the descriptors that get it. A descriptor is `name@range`, as a dependent asks."""

    descriptors: tuple[str, ...]
    fields: Mapping[str, Any]
    lead: str = ""
    """The blank lines and comments above it. This and the rest are empty for a new entry."""
    header: str = ""
    body: str = ""
    line: int = 0

    @cached_property
    def specs(self) -> list[Spec]:
        return [parse_spec(*split_name(descriptor)) for descriptor in self.descriptors]

    @cached_property
    def names(self) -> list[str]:
        """Those that it is installed under."""
        return list(dict.fromkeys(split_name(descriptor)[0] for descriptor in self.descriptors))

    @cached_property
    def release(self) -> Release:
        aliased = (spec.name for spec, each in zip(self.specs, self.descriptors, strict=True) if "@npm:" in each)
        return Release(next(aliased, self.names[0]), text_of(self.fields, "version"))

    @property
    def is_published(self) -> bool:
        return not self.is_link and all(spec.range is not None or spec.tag for spec in self.specs)

    @property
    def is_link(self) -> bool:
        return self.fields.get("uid") == ""

    def dependencies(self) -> Iterator[tuple[str, str, EdgeKind]]:
        return dependencies(self.fields)


@dataclass(frozen=True)
class YarnLockfile:
    head: str
    entries: Sequence[LockEntry]
    tail: str
    style: Style

    @classmethod
    def parse(cls, data: bytes) -> "YarnLockfile":
        text, entries, line, end = decode(data), list[LockEntry](), 1, 0
        if _CONFLICT.search(text):
            raise InputError(f"{LOCKFILE}: has an unresolved merge conflict. Run 'yarn install', which resolves it")
        while match := _ENTRY.match(text, end):
            lead, header, body = match.groups()
            line, end = line + lead.count("\n"), match.end()
            fields, descriptors = _fields(body), words_of(header.rstrip().removesuffix(":"))
            if not (header.rstrip().endswith(":") and descriptors and text_of(fields, "version")):
                raise InputError(f"{LOCKFILE}:{line}: expected a package with its version. The file may be cut short")
            entries.append(LockEntry(tuple(descriptors), fields, lead, header, body, line))
            line += (header + body).count("\n")
        if re.search(r"^[ \t]*[^\s#]", text[end:], re.MULTILINE):
            raise InputError(f"{LOCKFILE}:{line}: expected a package with its version")
        return cls(entries[0].lead if entries else text, entries, text[end:] if entries else "", Style.of(data))

    @cached_property
    def by_descriptor(self) -> dict[str, LockEntry]:
        return {descriptor: entry for entry in self.entries for descriptor in entry.descriptors}

    @cached_property
    def by_release(self) -> dict[Release, LockEntry]:
        """Of an alias and its package, the first."""
        return {entry.release: entry for entry in reversed(self.entries)}

    @property
    def lines(self) -> dict[str, int]:
        return {str(release): entry.line for release, entry in self.by_release.items()}

    def below(
        self, descriptors: Iterable[str], follow: Callable[[LockEntry, EdgeKind], bool] = lambda *_: True
    ) -> dict[str, LockEntry]:
        """These, and all that they need, as far as they are locked."""
        found = {each: self.by_descriptor[each] for each in descriptors if each in self.by_descriptor}
        pending = list(found.values())
        while pending:
            for name, spec, kind in pending.pop().dependencies():
                entry = self.by_descriptor.get(descriptor := f"{name}@{spec}")
                if entry and descriptor not in found and follow(entry, kind):
                    found[descriptor] = entry
                    pending.append(entry)
        return found


def words_of(line: str) -> list[str]:
    """One line of the syntax that yarn.lock and .yarnrc share."""
    return [_unquoted(word) for word in _WORD.findall(line) if not word.startswith("#")]


def _unquoted(word: str) -> str:
    if word.startswith('"') and "\\" in word:
        with suppress(ValueError):
            return str(json.loads(word))
    return word.strip('"')


def _fields(body: str) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    section, depth = fields, 0
    for line in body.splitlines():
        words, indent = words_of(line), len(line) - len(line.lstrip())
        if len(words) == 1:
            section, depth = {}, indent
            fields[words[0].removesuffix(":")] = section
        elif words:
            (section if indent > depth else fields)[words[0]] = " ".join(words[1:])
    return fields
