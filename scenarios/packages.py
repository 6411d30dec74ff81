"""Packages and advisories made from short descriptions. The same description always gives the same bytes."""

import base64
import gzip
import hashlib
import io
import json
import random
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

import nodesemver

Content = str | bytes | int
"""A file's content, or the size of one that does not compress."""

_INSTALL_SCRIPTS = frozenset({"preinstall", "install", "postinstall"})
_ID_LETTERS = "23456789cfghjmpqrvwx"


@dataclass(frozen=True)
class Package:
    manifest: Mapping[str, Any]
    files: Mapping[str, bytes]
    published: datetime

    @property
    def name(self) -> str:
        return str(self.manifest["name"])

    @property
    def version(self) -> str:
        return str(self.manifest["version"])

    @property
    def path(self) -> str:
        """Where a registry serves the archive."""
        return f"/{self.name}/-/{self.name.rpartition('/')[2]}-{self.version}.tgz"

    @property
    def has_install_script(self) -> bool:
        return not _INSTALL_SCRIPTS.isdisjoint(self.manifest.get("scripts", ()))

    @cached_property
    def archive(self) -> bytes:
        programs = _programs(self.manifest)
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w") as tar:
            for path, content in self.files.items():
                entry = tarfile.TarInfo(f"package/{path}")
                entry.size, entry.mode = len(content), 0o755 if path in programs else 0o644
                tar.addfile(entry, io.BytesIO(content))
        return gzip.compress(buffer.getvalue(), compresslevel=1, mtime=0)

    @cached_property
    def integrity(self) -> str:
        return "sha512-" + base64.b64encode(hashlib.sha512(self.archive).digest()).decode()


def make_package(spec: str, fields: Mapping[str, Any], files: Mapping[str, Content], published: datetime) -> Package:
    name, _, version = spec.rpartition("@")
    if not name or not nodesemver.valid(version, False):
        raise ValueError(f"{spec!r} is not NAME@VERSION")
    manifest = {"name": name, "version": version, **fields}
    if isinstance(manifest.get("bin"), str):
        manifest["bin"] = {name.rpartition("/")[2]: manifest["bin"]}
    # A deprecation is the registry's note, made after the archive was.
    packed = {key: value for key, value in manifest.items() if key != "deprecated"}
    contents: dict[str, Content] = {
        "package.json": json.dumps(packed, indent=2) + "\n",
        "index.js": f"module.exports = {json.dumps(spec)};\n",
        **dict.fromkeys(_programs(manifest), f"#!/usr/bin/env node\nconsole.log({json.dumps(spec)});\n"),
        **files,
    }
    return Package(manifest, {path: as_bytes(item, f"{spec}/{path}") for path, item in contents.items()}, published)


def _programs(manifest: Mapping[str, Any]) -> list[str]:
    return [path.removeprefix("./") for path in manifest.get("bin", {}).values()]


def as_bytes(content: Content, seed: str) -> bytes:
    if isinstance(content, int):
        return random.Random(seed).randbytes(content)
    return content.encode() if isinstance(content, str) else content


@dataclass(frozen=True)
class Advisory:
    id: str
    package: str
    affected: str
    severity: str
    title: str

    def hits(self, version: str) -> bool:
        # Given as text, the library would put 1.0.1-beta outside <1.0.1 when prereleases are included.
        parsed = nodesemver.parse(version, loose=True)
        return parsed is not None and bool(nodesemver.satisfies(parsed, self.affected, True, include_prerelease=True))

    def as_bulk_entry(self) -> dict[str, object]:
        return {
            "id": random.Random(f"{self.id} {self.package} {self.affected}").randrange(10**6, 10**8),
            "url": f"https://advisories.invalid/{self.id}",
            "title": self.title,
            "severity": self.severity,
            "vulnerable_versions": self.affected,
            "cwe": [],
            "cvss": {"score": 0, "vectorString": None},
        }


def advisory_id(seed: str) -> str:
    generator = random.Random(seed)
    return "-".join(["GHSA", *("".join(generator.choices(_ID_LETTERS, k=4)) for _ in range(3))])
