"""`uv.lock`, read into records."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from packaging.version import Version

from safefix.ecosystems.python.project.pyproject import table
from safefix.ecosystems.python.versions import parse_version, version_key
from safefix.managers.uv.workspace import LOCKFILE
from safefix.model.errors import InputError
from safefix.model.project import Release
from safefix.system.formats.toml_file import parse_toml
from safefix.system.text import check_is_whole, decode

FORMAT = 1
_FOLDER_KINDS = ("editable", "directory", "virtual")
_KINDS = ("registry", "git", "url", "path", *_FOLDER_KINDS)
_KEYS = {
    "name", "version", "source", "resolution-markers", "dependencies", "optional-dependencies", "dev-dependencies",
    "dependency-groups", "default-groups", "group-requires-python", "sdist", "wheels", "metadata",
}  # fmt: skip
_NAME = re.compile(r"[a-z0-9][a-z0-9-]*")


class Place(NamedTuple):
    """Where a package comes from."""

    kind: str
    """`registry`, `git`, `url`, `path`, `editable`, `directory` or `virtual`."""
    address: str


class Dependency(NamedTuple):
    name: str
    version: str | None
    """Given, like the place, only where the name has several entries."""
    place: Place | None
    extras: tuple[str, ...]
    marker: str


@dataclass(frozen=True, eq=False)
class Entry:
    name: str
    version: str
    """Empty for a member whose version is dynamic."""
    place: Place
    markers: tuple[str, ...]
    """Where the name has several entries, this one is for the environments that match any of these."""
    dependencies: tuple[Dependency, ...]
    extras: Mapping[str, tuple[Dependency, ...]]
    groups: Mapping[str, tuple[Dependency, ...]]
    wheels: tuple[dict[str, Any], ...] = field(repr=False)
    sdist: dict[str, Any] = field(repr=False)
    metadata: dict[str, Any] | None = field(repr=False)

    @property
    def folder(self) -> str | None:
        return posixpath.normpath(self.place.address) if self.place.kind in _FOLDER_KINDS else None

    @property
    def is_from_index(self) -> bool:
        return self.place.kind == "registry"

    @property
    def release(self) -> Release:
        return Release(self.name, self.version)

    @property
    def parsed_version(self) -> Version:
        return version_key(self.version)


@dataclass(frozen=True, eq=False)
class UvLockfile:
    document: dict[str, Any] = field(repr=False)
    entries: tuple[Entry, ...]
    root_groups: Mapping[str, tuple[Dependency, ...]]
    """Those of a workspace root that is not a project itself."""

    @cached_property
    def by_name(self) -> dict[str, list[Entry]]:
        names: dict[str, list[Entry]] = {}
        for entry in self.entries:
            names.setdefault(entry.name, []).append(entry)
        return names

    def versions_of(self, name: str) -> frozenset[Version]:
        return frozenset(entry.parsed_version for entry in self.by_name.get(name, ()) if entry.is_from_index)

    def targets(self, dependency: Dependency) -> list[Entry]:
        return [
            entry
            for entry in self.by_name.get(dependency.name, ())
            if dependency.version in (None, entry.version) and dependency.place in (None, entry.place)
        ]

    @cached_property
    def unread(self) -> list[str]:
        """A sentence, without its full stop, for each entry that is not understood."""
        problems = zip(self.entries, map(_problem, self.entries, self.document.get("package", ())), strict=True)
        return [f"{entry.name} in {LOCKFILE} {problem}" for entry, problem in problems if problem]

    @property
    def indexes(self) -> frozenset[str]:
        return frozenset(entry.place.address for entry in self.entries if entry.is_from_index)

    @property
    def requires_python(self) -> str:
        return str(self.document.get("requires-python", ""))

    @property
    def options(self) -> dict[str, Any]:
        return table(self.document, "options")


def parse_lockfile(data: bytes) -> UvLockfile:
    document = parse_toml(data, LOCKFILE)
    if not document:
        check_is_whole(decode(data), LOCKFILE)
    if type(document.get("version")) is not int:
        raise InputError(f"{LOCKFILE}: has no format version, so it is not a lockfile of uv's")
    if document["version"] != FORMAT:
        raise InputError(f"{LOCKFILE}: has format version {document['version']}, and safefix reads version {FORMAT}")
    if "package" not in document and "distribution" in document:
        raise InputError(f"{LOCKFILE}: has the layout of an early uv. Run 'uv lock' to rewrite it")
    try:
        entries = tuple(map(_entry, document.get("package", ())))
        lockfile = UvLockfile(document, entries, _sections(table(document, "manifest", "dependency-groups")))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{LOCKFILE}: a package's entry is malformed ({type(error).__name__}: {error})") from error
    for entry in entries:
        for section in (entry.dependencies, *entry.extras.values(), *entry.groups.values()):
            if missing := next((each.name for each in section if not lockfile.targets(each)), None):
                raise InputError(f"{LOCKFILE}: {entry.name} needs {missing}, which has no entry (truncated?)")
    return lockfile


def _entry(row: dict[str, Any]) -> Entry:
    if not _NAME.fullmatch(row["name"]):
        raise ValueError(f"{row['name']!r} is not a package name")
    return Entry(
        row["name"],
        str(row.get("version", "")),
        _place(row["source"]),
        tuple(map(str, row.get("resolution-markers", ()))),
        tuple(map(_dependency, row.get("dependencies", ()))),
        _sections(row.get("optional-dependencies", {})),
        _sections(row.get("dev-dependencies") or row.get("dependency-groups", {})),
        tuple(map(dict, row.get("wheels", ()))),
        dict(row.get("sdist", {})),
        dict(row["metadata"]) if "metadata" in row else None,
    )


def _problem(entry: Entry, row: dict[str, Any]) -> str:
    if kinds := sorted(row["source"].keys() - {*_KINDS, "subdirectory"}):
        return f"has a source with the key {kinds[0]}, which safefix does not know"
    if entry.folder is None and parse_version(entry.version) is None:
        return "has no valid version"
    # Only a list or a table can name further packages.
    keys = sorted(key for key in row.keys() - _KEYS if isinstance(row[key], list | dict))
    return f"has the key {keys[0]}, which safefix does not know" if keys else ""


def _place(source: dict[str, Any]) -> Place:
    keys = [key for key in dict(source) if key != "subdirectory"]
    kinds = [key for key in keys if key in _KINDS] or keys[:1]
    if len(kinds) != 1:
        raise ValueError("it must have one source")
    return Place(kinds[0], str(source[kinds[0]]))


def _sections(rows: dict[str, Any]) -> dict[str, tuple[Dependency, ...]]:
    return {name: tuple(map(_dependency, own)) for name, own in rows.items()}


def _dependency(row: dict[str, Any]) -> Dependency:
    place = _place(row["source"]) if "source" in row else None
    extras = tuple(map(str, row.get("extra") or row.get("extras") or ()))
    return Dependency(str(row["name"]), row.get("version"), place, extras, str(row.get("marker", "")))


def entry_lines(data: bytes, lockfile: UvLockfile) -> dict[Entry, int]:
    """The line of each entry's name."""
    lines = decode(data).split("\n")
    headers = (number for number, line in enumerate(lines, 1) if line.strip() == "[[package]]")
    return {entry: header + 1 for entry, header in zip(lockfile.entries, headers, strict=False)}
