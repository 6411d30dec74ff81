"""Reads yarn.lock. An entry is one version, and the descriptors that get it: `name@range`, as a dependent asks."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import parse_qs, unquote

from safefix.ecosystems.node.project.manifest import Manifest, table, text_of
from safefix.ecosystems.node.specs import split_name
from safefix.ecosystems.node.versions import parse_range
from safefix.managers.yarn.kind import LOCKFILE
from safefix.model.errors import InputError, UnsupportedError
from safefix.model.project import Release
from safefix.system.formats.yaml_file import parse_yaml
from safefix.system.text import check_is_whole, decode

METADATA = "__metadata"


def descriptor_of(name: str, spec: str) -> str:
    """As the lockfile spells a dependency. For a patch, that of the package which is patched."""
    while spec.startswith("patch:"):
        name, spec = split_name(unquote(spec.removeprefix("patch:").partition("#")[0]))
    if spec.startswith("jsr:"):
        package, wanted = split_name(spec[4:]) if spec[4:5] == "@" else (name, spec[4:])
        spec = f"npm:@jsr/{package[1:].replace('/', '__')}@{wanted or 'latest'}"
    if spec.startswith(("./", "../", "/")):
        spec = f"file:{spec}"
    return f"{name}@{spec}" if re.search("[:/]", spec) else f"{name}@npm:{spec or '*'}"


def spec_of(written: str) -> str:
    """As package.json would have it."""
    plain = written.removeprefix("npm:")
    return plain if parse_range(plain) or re.fullmatch(r"[\w.-]+", plain) else written


@dataclass(frozen=True, eq=False)
class LockEntry:
    fields: Manifest

    @property
    def resolution(self) -> str:
        return text_of(self.fields, "resolution")

    @cached_property
    def release(self) -> Release:
        return Release(split_name(self.resolution)[0], text_of(self.fields, "version"))

    @cached_property
    def protocol(self) -> str:
        return split_name(self.resolution)[1].partition(":")[0]

    @cached_property
    def key(self) -> str:
        if self.protocol == "workspace":
            return self.resolution.partition("@workspace:")[2]
        return str(self.release) if self.protocol == "npm" else self.resolution

    @property
    def address(self) -> str | None:
        """Yarn records one only where the registry does not have the archive in the usual place."""
        return next(iter(parse_qs(self.resolution.partition("::")[2]).get("__archiveUrl", ())), None)

    @property
    def checksum(self) -> str:
        """The SHA-512 of Yarn's own zip, in hex."""
        return text_of(self.fields, "checksum").rpartition("/")[2]

    def as_manifest(self) -> Manifest:
        own = {
            name: spec_of(spec) for name, spec in table(self.fields, "dependencies").items() if isinstance(spec, str)
        }
        meta = table(self.fields, "dependenciesMeta")
        optional = {name: spec for name, spec in own.items() if table(meta, name).get("optional")}
        return {**self.fields, "name": self.release.name, "dependencies": own, "optionalDependencies": optional}


@dataclass(frozen=True)
class BerryLockfile:
    metadata: Manifest
    by_descriptor: Mapping[str, LockEntry]
    text: str

    @classmethod
    def parse(cls, data: bytes) -> "BerryLockfile":
        if not (text := decode(data)).strip():
            # It marks a project's root until the first install.
            return cls({"version": "8"}, {}, text)
        if "# yarn lockfile v1" in text:
            raise UnsupportedError(f"{LOCKFILE}: is Yarn 1's, but the project names a later Yarn. Run 'yarn install'")
        check_is_whole(text, LOCKFILE)
        document, entries = parse_yaml(data, LOCKFILE), dict[str, LockEntry]()
        if not text_of(metadata := table(document, METADATA), "version").isdecimal():
            raise InputError(f"{LOCKFILE}: has no version in {METADATA}")
        for key in document.keys() - {METADATA}:
            entry = LockEntry(table(document, key))
            if not (entry.protocol and entry.release.version and "linkType" in entry.fields):
                raise InputError(f'{LOCKFILE}: the entry "{key[:80]}" is not whole. The file may be cut short')
            entries |= dict.fromkeys(re.split(" *, *", key), entry)
        return cls(metadata, dict(sorted(entries.items())), text)

    @property
    def version(self) -> int:
        return int(self.metadata["version"])

    @cached_property
    def entries(self) -> dict[str, LockEntry]:
        """By key."""
        return {entry.key: entry for entry in self.by_descriptor.values()}

    @cached_property
    def patches(self) -> dict[Release, LockEntry]:
        """The second entry of each version that the project, or Yarn itself, patches."""
        return {entry.release: entry for entry in self.entries.values() if entry.protocol == "patch"}

    @cached_property
    def _unbound(self) -> dict[str, str]:
        """A relative path is bound to its dependent by `::locator=`. Yarn 3 writes no `npm:` for a workspace."""
        return {
            descriptor_of(*split_name(each.partition("::")[0])): each
            for each in self.by_descriptor
            if "@patch:" not in each
        }

    def find(self, descriptor: str) -> str | None:
        """The descriptor as it is locked."""
        return descriptor if descriptor in self.by_descriptor else self._unbound.get(descriptor)

    @property
    def lines(self) -> dict[str, int]:
        """That of the descriptors, which stand two lines above the resolution."""
        found = (re.match(r' +resolution: "(.*)"', line) for line in self.text.split("\n"))
        numbers = {each[1]: number - 2 for number, each in enumerate(found, 1) if each}
        return {key: numbers.get(entry.resolution, 1) for key, entry in self.entries.items()}
