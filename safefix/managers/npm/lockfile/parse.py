"""package-lock.json and npm-shrinkwrap.json, versions 1 to 4, as one table of entries by path."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any

from safefix.ecosystems.node.project.manifest import table, text_of
from safefix.ecosystems.node.specs import is_package_name, split_name
from safefix.ecosystems.node.tree.paths import slot, split_slot
from safefix.ecosystems.node.versions import parse_version
from safefix.model.errors import InputError
from safefix.system.formats.json_file import parse_json_object
from safefix.system.text import decode

Entry = dict[str, Any]
Entries = Mapping[str, Entry]

FLAGS = ("dev", "optional", "devOptional", "peer")
MAX_NESTING = 100
_NEWEST = 4
_FIRST_KEYS = ("name", "version", "lockfileVersion", "resolved", "integrity", "requires", "packages", "dependencies")
# The order of npm's collation, where it differs from ASCII.
_COLLATION = str.maketrans("_-.@/+~", "\x01\x02\x03\x04\x05\x06\x07")


@dataclass(frozen=True)
class NpmLockfile:
    label: str
    version: int
    document: Mapping[str, Any]
    entries: Entries
    """In the form of `packages`. The root's path is empty."""

    @classmethod
    def parse(cls, data: bytes, label: str) -> "NpmLockfile":
        document = parse_json_object(decode(data), label)
        version = document.get("lockfileVersion", 1 if "dependencies" in document else None)
        if type(version) is not int or version < 1:
            raise InputError(f'{label}: has no valid "lockfileVersion"; npm did not write this file')
        if version > _NEWEST:
            raise InputError(f"{label}: lockfileVersion {version} is newer than safefix knows (1 to {_NEWEST})")
        entries = _from_version_1(document, label) if version == 1 else document.get("packages")
        if not isinstance(entries, dict):
            raise InputError(f'{label}: lockfileVersion {version} needs a "packages" object')
        for path, entry in entries.items():
            _check_entry(path, entry, label)
        return cls(label, version, document, entries)


def _check_entry(path: str, entry: object, label: str) -> None:
    if not isinstance(entry, dict):
        raise InputError(f'{label}: the entry "{path}" must be an object')
    if path.count("node_modules/") > MAX_NESTING:
        raise InputError(f"{label}: packages are nested more than {MAX_NESTING} levels deep")
    parts = split_slot(path)
    is_plain = not path or (posixpath.normpath(path) == path and "\\" not in path and "\0" not in path)
    if not is_plain or (parts and (not is_package_name(parts[1]) or path.startswith("/") or path[1:2] == ":")):
        raise InputError(f'{label}: "{path}" is not a valid place for a package')


def collated(key: str) -> str:
    return key.lower().translate(_COLLATION)


def in_lockfile_order(entry: Entry) -> Entry:
    """npm's order at every level: plain values before objects, and well-known keys before the rest."""

    def rank(key: str) -> tuple[bool, int, str]:
        return (
            isinstance(entry[key], dict),
            _FIRST_KEYS.index(key) if key in _FIRST_KEYS else len(_FIRST_KEYS),
            collated(key),
        )

    return {
        key: in_lockfile_order(entry[key]) if isinstance(entry[key], dict) else entry[key]
        for key in sorted(entry, key=rank)
    }


def is_outside(path: str) -> bool:
    return path.startswith("..") or (("/" in path[:3]) and bool(PureWindowsPath(path).anchor))


def legacy_entries(document: Mapping[str, Any], label: str) -> Iterator[tuple[str, Entry]]:
    """The nested `dependencies` of versions 1 and 2, each at its path."""
    pending: list[tuple[str, Mapping[str, Any], int]] = [("", document, 0)]
    while pending:
        owner, holder, depth = pending.pop()
        if depth > MAX_NESTING:
            raise InputError(f"{label}: packages are nested more than {MAX_NESTING} levels deep")
        for name, entry in table(holder, "dependencies").items():
            if not isinstance(entry, dict):
                raise InputError(f'{label}: the entry "{name}" must be an object')
            yield slot(owner, name), entry
            pending.append((_linked_folder(entry) or slot(owner, name), entry, depth + 1))


def _linked_folder(legacy: Entry) -> str | None:
    version = text_of(legacy, "version")
    if not version.startswith("file:") or version.endswith((".tgz", ".tar.gz", ".tar")):
        return None
    return posixpath.normpath(version.removeprefix("file:").replace("\\", "/"))


def _from_version_1(document: Mapping[str, Any], label: str) -> dict[str, Entry]:
    entries: dict[str, Entry] = {"": {}}
    for path, legacy in legacy_entries(document, label):
        entry = {key: legacy[key] for key in ("version", "resolved", "integrity", *FLAGS) if key in legacy}
        version = text_of(legacy, "version")
        if requires := table(legacy, "requires"):
            entry["dependencies"] = requires
        if legacy.get("bundled"):
            entry["inBundle"] = True
        if folder := _linked_folder(legacy):
            entries[path] = {"resolved": folder, "link": True}
            entries.setdefault(folder, {"dependencies": requires})
            continue
        if version.startswith("npm:"):
            entry["name"], entry["version"] = split_name(version.removeprefix("npm:"))
        elif version and not parse_version(version):
            entry["resolved"] = entry.pop("version")
        entries[path] = entry
    return entries
