"""pnpm-lock.yaml, version 9."""

import os
import posixpath
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

from safefix.ecosystems.node.project.manifest import table, text_of
from safefix.ecosystems.node.specs import is_package_name, split_name
from safefix.ecosystems.node.versions import parse_version
from safefix.managers.pnpm.names import LOCKFILE, package_id, snapshot_of, split_prefix
from safefix.model.errors import InputError
from safefix.model.graph import EdgeKind
from safefix.model.project import Release
from safefix.system.connection import redact
from safefix.system.formats.yaml_file import parse_yaml
from safefix.system.text import check_is_whole, decode

Entry = dict[str, Any]
VERSION = 9
SECTIONS = {"devDependencies": EdgeKind.DEV, "dependencies": EdgeKind.PROD, "optionalDependencies": EdgeKind.OPTIONAL}
_PARTS = ("importers", "packages", "snapshots")
_PEERS_BELOW = "transitivePeerDependencies"
REWRITE = "Run 'pnpm install --lockfile-only' to bring it in step"


@dataclass(frozen=True)
class PnpmLockfile:
    document: Mapping[str, Any]
    importers: Mapping[str, Entry]
    """By workspace folder."""
    packages: Mapping[str, Entry]
    """What is published, by `name@version`."""
    snapshots: Mapping[str, Entry]
    """Each package's dependencies, once for each set of peers."""
    files: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """Where several lockfiles are read as one: each snapshot's file, and its key in that."""

    @classmethod
    def parse(cls, data: bytes, label: str = LOCKFILE) -> "PnpmLockfile":
        check_is_whole(decode(data), label)
        document = parse_yaml(data, label)
        major = text_of(document, "lockfileVersion").partition(".")[0]
        if not major.isdecimal() or len(major) > 4:
            raise InputError(f'{label}: has no valid "lockfileVersion"; pnpm did not write this file')
        if int(major) > VERSION:
            raise InputError(f"{label}: lockfileVersion {major} is newer than safefix knows ({VERSION})")
        if int(major) < VERSION:
            raise InputError(
                f"{label}: lockfileVersion {major} is from pnpm 8 or earlier, and safefix needs {VERSION}. "
                "Run 'pnpm install --lockfile-only' with pnpm 10 or later"
            )
        lockfile = cls.of(document, label)
        lockfile._check(label)
        return lockfile

    @classmethod
    def of(cls, document: Mapping[str, Any], label: str = LOCKFILE) -> "PnpmLockfile":
        importers, packages, snapshots = (_entries(document, section, label) for section in _PARTS)
        return cls(document, importers, packages, snapshots)

    def release(self, snapshot: str) -> Release:
        name, source = split_name(identifier := package_id(snapshot))
        version = split_prefix(source)[1]
        return Release(name, version if parse_version(version) else text_of(self.packages[identifier], "version"))

    @cached_property
    def prefixes(self) -> Mapping[str, set[str]]:
        """By package name, the named registries that it comes from. An empty name stands for a plain version."""
        found: dict[str, set[str]] = {}
        for name, source in map(split_name, self.packages):
            prefix, version = split_prefix(source)
            if parse_version(version):
                found.setdefault(name, set()).add(prefix)
        return found

    @property
    def namesakes(self) -> frozenset[str]:
        """The names that are locked from more than one registry."""
        return frozenset(name for name, prefixes in self.prefixes.items() if len(prefixes) > 1)

    def unread(self, is_declared: Callable[[str], bool]) -> Iterator[str]:
        """What cannot be audited, and why. `is_declared` knows the names of registries."""
        for identifier, entry in self.packages.items():
            prefix, shown = split_prefix(split_name(identifier)[1])[0], f'"{redact(identifier)}" in {LOCKFILE}'
            is_folder = "directory" in table(entry, "resolution")
            if prefix and not is_declared(prefix):
                yield f'{shown} is from the registry "{prefix}", which no setting declares'
            elif not is_folder and not parse_version(self.release(identifier).version):
                yield f"{shown} has no version that safefix can read"
        for owner, entry in (*self.importers.items(), *self.snapshots.items()):
            for section in (key for key in entry if key.endswith("ependencies") and key != _PEERS_BELOW):
                if section not in SECTIONS or not isinstance(entry[section], dict | None):
                    yield f'"{redact(owner)}" in {LOCKFILE} has "{section}" that safefix cannot read'

    def _check(self, label: str) -> None:
        for folder in self.importers:
            if posixpath.normpath(folder) != folder or folder.split("/")[0] == ".." or PureWindowsPath(folder).anchor:
                raise InputError(f'{label}: the workspace "{folder}" lies outside the project')
        for snapshot in self.snapshots:
            if package_id(snapshot) not in self.packages or not is_package_name(split_name(snapshot)[0]):
                raise InputError(f'{label}: "{snapshot}" is not among its packages. {REWRITE}')
        for owner, entry in (*self.importers.items(), *self.snapshots.items()):
            for alias, reference, _ in references(entry):
                if not is_package_name(alias) or "\0" in alias + reference:
                    raise InputError(f'{label}: "{alias}" in "{owner}" is not a package name')
                if (target := snapshot_of(alias, reference)) and target not in self.snapshots:
                    raise InputError(f'{label}: has no entry for "{target}" (truncated, or badly merged?). {REWRITE}')


def _entries(document: Mapping[str, Any], section: str, label: str) -> dict[str, Entry]:
    entries = document.get(section) or {}
    if not isinstance(entries, dict) or not all(isinstance(entry, dict | None) for entry in entries.values()):
        raise InputError(f'{label}: "{section}" must map names to entries')
    return {key: entry or {} for key, entry in entries.items()}


def as_one(root: Path, lockfiles: Mapping[str, tuple[str, PnpmLockfile]]) -> PnpmLockfile:
    """Takes, by file, the folder that its workspaces are relative to and its contents.

    A snapshot can have other dependencies in each file, so the file's number is added to its key, like a peer.
    """
    head, importers, packages, snapshots, files = Entry(), {}, dict[str, Entry](), {}, {}
    for index, (file, (folder, lockfile)) in enumerate(lockfiles.items()):
        packages |= lockfile.packages
        head |= lockfile.document
        for name, entry in lockfile.importers.items():
            importers[Path(os.path.relpath(root / folder / name, root)).as_posix()] = _marked(entry, f"({index})")
        for name, entry in lockfile.snapshots.items():
            snapshots[f"{name}({index})"], files[f"{name}({index})"] = _marked(entry, f"({index})"), (file, name)
    document = {**head, "importers": importers, "packages": packages, "snapshots": snapshots}
    return replace(PnpmLockfile.of(document), files=files)


def _marked(entry: Entry, mark: str) -> Entry:
    marked = {**entry, **{section: dict(entry[section]) for section in SECTIONS if table(entry, section)}}
    for section, kind in SECTIONS.items():
        for alias, reference, _ in (each for each in references(entry) if each[2] is kind):
            if snapshot_of(alias, reference):
                details = table(entry[section], alias)
                marked[section][alias] = {**details, "version": reference + mark} if details else reference + mark
    return marked


def references(entry: Entry) -> Iterator[tuple[str, str, EdgeKind]]:
    """The dependencies of an importer or a snapshot: the name, what it resolves to, and its section's kind."""
    for section, kind in SECTIONS.items():
        for alias, value in table(entry, section).items():
            reference = value.get("version") if isinstance(value, dict) else value
            yield alias, reference if isinstance(reference, str) else "", kind
