"""Reads bun.lock. It lists folders, but Bun gives each version one set of dependencies and lays the tree out anew."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from safefix.ecosystems.node.project.manifest import Manifest, dependencies, strings, table
from safefix.ecosystems.node.specs import path_segments, split_name
from safefix.ecosystems.node.tree.popular_first import Nesting
from safefix.ecosystems.node.versions import parse_version
from safefix.managers.bun.kind import LOCKFILE
from safefix.managers.bun.lockfile.hoist import lookups
from safefix.model.errors import InputError
from safefix.model.graph import EdgeKind
from safefix.model.project import ROOT, Release
from safefix.system.formats.json_file import as_plain_json, parse_json_object
from safefix.system.text import Style, decode

_NEWEST_VERSION = 3
_ROW = re.compile(r'\s*"(.+?)": (\[".*\]),?\s*')


@dataclass(frozen=True, eq=False)
class LockEntry:
    """For a published package, the row is `[name@version, address, fields, integrity]`."""

    row: list[Any]
    text: str = ""
    """As it is written, if that is one line."""
    line: int = 1

    @cached_property
    def release(self) -> Release:
        """In place of a version, others have a reference such as `workspace:web`."""
        return Release(*split_name(self.row[0]))

    @cached_property
    def key(self) -> str:
        protocol, _, folder = self.release.version.partition(":")
        return folder if protocol == "workspace" else ROOT if protocol == "root" else str(self.row[0])

    @property
    def is_published(self) -> bool:
        return parse_version(self.release.version) is not None

    @cached_property
    def fields(self) -> Manifest:
        return next((each for each in self.row if isinstance(each, dict)), {})

    @property
    def address(self) -> str:
        return "".join(strings(self.row[1:2]))

    @property
    def integrity(self) -> str:
        return "".join(strings(self.row[3:4]))

    def dependencies(self) -> Iterator[tuple[str, str, EdgeKind]]:
        optional = {name: {"optional": True} for name in strings(self.fields.get("optionalPeers"))}
        return dependencies({**self.fields, "peerDependenciesMeta": optional})


@dataclass(frozen=True)
class BunLockfile:
    document: Manifest
    rows: Mapping[Nesting, LockEntry]
    style: Style

    @classmethod
    def parse(cls, data: bytes) -> "BunLockfile":
        document = parse_json_object(as_plain_json(text := decode(data)), LOCKFILE)
        if document.get("lockfileVersion") not in range(_NEWEST_VERSION + 1):
            raise InputError(f'{LOCKFILE}: safefix reads a "lockfileVersion" up to {_NEWEST_VERSION}, and not this one')
        if not isinstance(document.get("packages", {}), dict) or not isinstance(document.get("workspaces"), dict):
            raise InputError(f'{LOCKFILE}: "workspaces" and "packages" must be objects')
        lines = enumerate(map(_ROW.fullmatch, text.split("\n")), 1)
        written, rows = {found[1]: (found[2], number) for number, found in lines if found}, {}
        for path, row in table(document, "packages").items():
            if not (isinstance(row, list) and strings(row[:1]) and split_name(row[0])[1] and path_segments(path)):
                raise InputError(f'{LOCKFILE}: the entry "{path}" does not start with a name and a version')
            rows[tuple(path_segments(path))] = LockEntry(row, *written.get(path, ("", 1)))
        return cls(document, rows, Style.of(data))

    @property
    def version(self) -> int:
        return int(self.document["lockfileVersion"])

    @cached_property
    def _places(self) -> dict[str, Nesting]:
        """Each key's highest."""
        highest_last = sorted(self.rows, key=len)[::-1]
        return {self.rows[place].key: place for place in highest_last} | {ROOT: ()}

    @cached_property
    def entries(self) -> dict[str, LockEntry]:
        return {key: self.rows[place] for key, place in self._places.items() if place}

    @property
    def lines(self) -> dict[str, int]:
        return {key: entry.line for key, entry in self.entries.items()}

    def target(self, owner: str, name: str) -> LockEntry | None:
        """What a package or a workspace gets for a name."""
        place = self._places.get(owner)
        paths = lookups(place, name) if place is not None else ()
        return next((self.rows[path] for path in paths if path in self.rows), None)

    @cached_property
    def bundled(self) -> set[tuple[str, str]]:
        """The key of each package whose archive holds a dependency, with that one's name."""
        inside = (place for place, entry in self.rows.items() if entry.fields.get("bundled"))
        return {(self.rows[place[:-1]].key, place[-1]) for place in inside if place[:-1] in self.rows}
