"""A client for npm registries: metadata, archive addresses and the bulk audit."""

import gzip
import json
import marshal
import threading
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import quote

from safefix.ecosystems.node.project.manifest import SECTIONS, Manifest, has_install_script, table, text_of
from safefix.ecosystems.node.project.npmrc import Npmrc
from safefix.ecosystems.node.specs import is_package_name
from safefix.ecosystems.node.versions import Range, Version, parse_version, version_key
from safefix.model.errors import InputError, NetworkError
from safefix.model.project import Release
from safefix.system.connection import public_address
from safefix.system.formats.json_file import parse_json_object
from safefix.system.http import MAX_REPLY_BYTES, Client

_ABBREVIATED = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8, */*"
_KEPT_FIELDS = (
    frozenset(
        ("name", "version", "deprecated", "license", "funding", "bin", "engines", "os", "cpu", "libc", "_hasShrinkwrap")
    )
    | {"repository", "gitHead", "directories"}
    | {*SECTIONS, "peerDependenciesMeta", "acceptDependencies", "bundleDependencies", "bundledDependencies"}
    - {"devDependencies"}
)
_KEPT_OF_DIST = ("tarball", "integrity", "shasum", "unpackedSize", "fileCount", "attestations")


@dataclass(frozen=True)
class Packument:
    name: str
    packed: Mapping[str, bytes]
    """Each version's manifest, marshalled, lowest first: a tenth of the memory, and few are ever read."""
    tags: Mapping[str, Any]
    published: Mapping[str, Any]
    """Only full metadata has the times."""
    modified: object = None
    """When anything was last published, which abbreviated metadata tells."""

    @cached_property
    def releases(self) -> list[Release]:
        return [Release(self.name, version) for version in self.packed]

    @cached_property
    def stable(self) -> list[Release]:
        return [release for release, version in zip(self.releases, self._versions, strict=True) if version.is_release]

    @cached_property
    def _versions(self) -> list[Version]:
        return list(map(version_key, self.packed))

    def within(self, wanted: Range | None) -> list[Release]:
        """Lowest first."""
        return [self.releases[index] for index in wanted.among(self._versions)] if wanted else []

    def manifest(self, version: str) -> Manifest:
        """Empty if there is no such version."""
        packed = self.packed.get(version)
        return _trim(marshal.loads(packed) | {"name": self.name, "version": version}) if packed else {}


class Registry:
    def __init__(self, settings: Npmrc, default: Callable[[], str]) -> None:
        """`default` asks the package manager, where no setting names a registry."""
        self.settings = settings
        self.client = Client(settings.connection())
        self._default = default
        # Parsing one document at a time bounds the memory. Threads would not parse faster.
        self._parsing = threading.Lock()
        self._serves_single_versions = True

    @cached_property
    def main(self) -> str:
        return _as_folder(self.settings.text("registry") or self._default())

    @property
    def is_chosen_by_project(self) -> bool:
        users = self.settings.without_project().text("registry")
        return self.settings.text("registry") != users and self.main != _as_folder(users or self._default())

    def base_for(self, name: str) -> str:
        scoped = self.settings.scoped_registry(name)
        return _as_folder(scoped) if scoped else self.main

    def packument(self, name: str, *, full: bool = False) -> Packument | None:
        """None if the registry does not have the package."""
        try:
            url = self._address(name)
            body = self.client.request(
                "GET", url, headers={"Accept": "application/json" if full else _ABBREVIATED}
            ).body
        except NetworkError as error:
            if error.status == 404:
                return None
            raise
        with self._parsing:
            document = _parse(body, url)
            listed = table(document, "versions")
            versions = sorted((v for v in listed if parse_version(v) and isinstance(listed[v], dict)), key=version_key)
            # A full manifest can hold a whole README.
            packed = {v: marshal.dumps(_trim(listed[v]) if full else listed[v]) for v in versions}
            return Packument(
                name, packed, table(document, "dist-tags"), table(document, "time"), document.get("modified")
            )

    def manifest(self, release: Release) -> Manifest | None:
        """One version's full manifest, which is far smaller than a packument. Not every registry serves them."""
        if not self._serves_single_versions:
            return None
        try:
            url = f"{self._address(release.name)}/{quote(release.version)}"
            document = _parse(self.client.request("GET", url, headers={"Accept": "application/json"}).body, url)
        except NetworkError as error:
            if error.status in (400, 405, 501):
                self._serves_single_versions = False
            return None
        return _trim(document) if document.get("version") == release.version else None

    def any_manifest(self, release: Release) -> Manifest:
        """From the package's whole history, if need be. Empty if there is no such version."""
        manifest = self.manifest(release)
        packument = self.packument(release.name) if manifest is None else None
        return packument.manifest(release.version) if packument else manifest or {}

    def usual_address(self, release: Release) -> str:
        file = f"{release.name.rpartition('/')[2]}-{release.version}.tgz"
        return f"{self.base_for(release.name)}{quote(release.name, safe='@/')}/-/{quote(file)}"

    def listed_address(self, release: Release) -> str | None:
        packument = self.packument(release.name)
        if packument is None or release.version not in packument.packed:
            return None
        return text_of(table(packument.manifest(release.version), "dist"), "tarball") or None

    def bulk_audit(self, versions: Mapping[str, list[str]]) -> bytes:
        headers = {"Content-Type": "application/json", "Content-Encoding": "gzip", "Accept": "application/json"}
        body = gzip.compress(json.dumps(versions, separators=(",", ":")).encode(), 3)
        return _unzipped(
            self.client.request(
                "POST", self.main + "-/npm/v1/security/advisories/bulk", headers=headers, body=body
            ).body
        )

    def _address(self, name: str) -> str:
        if not is_package_name(name):
            raise NetworkError(f"{name!r} is not a package name", 404)
        return self.base_for(name) + quote(name, safe="@").replace("%2F", "%2f")


def _as_folder(address: str) -> str:
    if not address.startswith(("http://", "https://")):
        raise InputError(f".npmrc: the registry {public_address(address)!r} is not an http or https address")
    return address.rstrip("/") + "/"


def _unzipped(body: bytes) -> bytes:
    """Registries have been seen to send gzip without saying so. What is cut short then fails as JSON."""
    with suppress(zlib.error):
        return zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(body, MAX_REPLY_BYTES)
    return body


def _parse(body: bytes, url: str) -> dict[str, Any]:
    try:
        return parse_json_object(_unzipped(body), public_address(url))
    except InputError as error:
        raise NetworkError(str(error)) from error


def _trim(manifest: Manifest) -> dict[str, Any]:
    trimmed = {key: value for key, value in manifest.items() if key in _KEPT_FIELDS}
    trimmed["dist"] = {key: value for key, value in table(manifest, "dist").items() if key in _KEPT_OF_DIST}
    if has_install_script(manifest):
        trimmed["hasInstallScript"] = True
    return trimmed
