"""A loopback npm registry. Packages, advisories and switches can change while it runs."""

import gzip
import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import nodesemver

from scenarios.packages import Advisory, Content, Package, advisory_id, make_package
from scenarios.server import Reply, Request, Server, file_reply

_BULK = "/-/npm/v1/security/advisories/bulk"
_ABBREVIATED = "application/vnd.npm.install-v1+json"
# As on the public registry, `scripts` and `libc` are in the full metadata alone.
_ABBREVIATED_FIELDS = frozenset(
    {"name", "version", "dist", "deprecated", "bin", "engines", "os", "cpu", "funding", "directories"}
    | {"dependencies", "devDependencies", "optionalDependencies", "bundleDependencies"}
    | {"peerDependencies", "peerDependenciesMeta", "_hasShrinkwrap"}
)
_METADATA = re.compile(r"/((?:@[^/]+/)?[^/]+)(?:/([^/]+))?/?")
_NOT_FOUND = Reply.json({"error": "Not found"}, 404)
_LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


class Registry(Server):
    def __init__(self, *, sizes: bool = True, ranges: bool = True, token: str | None = None) -> None:
        self.sizes = sizes
        """Whether metadata has `unpackedSize` and `fileCount`."""
        self.ranges = ranges
        self.token = token
        """The bearer token that every request must carry."""
        self.audit_reply: Reply | None = None
        """Sent in place of every audit, such as `Reply(405)`, `Reply.html()` or the empty `Reply()`."""
        self.packages: dict[str, dict[str, Package]] = {}
        self.advisories: list[Advisory] = []
        self._archives: dict[str, Package] = {}
        super().__init__()

    def publish(
        self,
        spec: str,
        /,
        *,
        files: Mapping[str, Content] | None = None,
        published: datetime = _LONG_AGO,
        **fields: Any,
    ) -> Package:
        """Adds `NAME@VERSION` with any manifest fields. It bundles the newest matching versions published so far."""
        contents = dict(files or {})
        for name in fields.get("bundleDependencies", ()):
            contents |= self._bundle(name, fields["dependencies"][name], above=())
        package = make_package(spec, fields, contents, published)
        self._archives[package.path] = package
        # Replaced, not changed: another thread may be reading it.
        self.packages[package.name] = {**self.packages.get(package.name, {}), package.version: package}
        return package

    def advise(self, package: str, affected: str, severity: str = "high", *, id: str = "", title: str = "") -> Advisory:
        id = id or advisory_id(f"{package} {affected} {len(self.advisories)}")
        advisory = Advisory(id, package, affected, severity, title or f"A flaw in {package}")
        self.advisories.append(advisory)
        return advisory

    def bulk(self, asked: Mapping[str, Sequence[str]] | None = None) -> dict[str, list[dict[str, object]]]:
        """The advisories that hit a version asked about, or all of them, in npm's bulk form."""
        found: dict[str, list[dict[str, object]]] = {}
        for advisory in self.advisories:
            if asked is None or any(advisory.hits(version) for version in asked.get(advisory.package, ())):
                found.setdefault(advisory.package, []).append(advisory.as_bulk_entry())
        return found

    def token_line(self) -> str:
        """The line of an `.npmrc` that gives npm this registry's token."""
        return f"{self.url.removeprefix('http:')}:_authToken={self.token}"

    def answer(self, request: Request) -> Reply:
        if self.token and request.headers.get("authorization") != f"Bearer {self.token}":
            return Reply.json({"error": "Unauthorized"}, 401)
        if request.is_audit:
            return self.audit_reply or self._audit(request)
        if request.path in self._archives:
            return file_reply(self._archives[request.path].archive, request, ranges=self.ranges)
        match = _METADATA.fullmatch(request.path)
        if not match or match[1] not in self.packages:
            return _NOT_FOUND
        versions = self.packages[match[1]]
        if match[2] is None:
            return self._metadata(versions, _ABBREVIATED in request.headers.get("accept", ""))
        package = _latest(versions) if match[2] == "latest" else versions.get(match[2])
        return Reply.json(self._version(package, abbreviated=False)) if package else _NOT_FOUND

    def _bundle(self, name: str, wanted: str, above: tuple[Package, ...]) -> dict[str, bytes]:
        versions = self.packages.get(name, {})
        version = nodesemver.max_satisfying(list(versions), wanted)
        if version is None:
            raise ValueError(f"publish {name}@{wanted} before the package that bundles it")
        package = versions[version]
        if package in above:
            return {}
        files = dict(package.files)
        for child, child_range in package.manifest.get("dependencies", {}).items():
            files |= self._bundle(child, child_range, (*above, package))
        return {f"node_modules/{name}/{path}": content for path, content in files.items()}

    def _audit(self, request: Request) -> Reply:
        if (request.method, request.path) != ("POST", _BULK):
            return _NOT_FOUND
        zipped = request.headers.get("content-encoding") == "gzip"
        try:
            asked = json.loads(gzip.decompress(request.body) if zipped else request.body)
        except (ValueError, OSError):
            asked = None
        if not isinstance(asked, dict) or not all(isinstance(versions, list) for versions in asked.values()):
            return Reply.json({"error": "Expected {name: [versions]}"}, 400)
        return Reply.json(self.bulk(asked))

    def _metadata(self, versions: Mapping[str, Package], abbreviated: bool) -> Reply:
        latest = _latest(versions)
        times = {version: _timestamp(package.published) for version, package in versions.items()}
        document = {
            "name": latest.name,
            "dist-tags": {"latest": latest.version},
            "versions": {version: self._version(package, abbreviated) for version, package in versions.items()},
        }
        if abbreviated:
            return Reply.json({**document, "modified": max(times.values())}, content_type=_ABBREVIATED)
        return Reply.json(
            {**document, "time": {"created": min(times.values()), "modified": max(times.values()), **times}}
        )

    def _version(self, package: Package, abbreviated: bool) -> dict[str, object]:
        dist: dict[str, object] = {
            "tarball": self.url + package.path.lstrip("/"),
            "integrity": package.integrity,
            "shasum": hashlib.sha1(package.archive, usedforsecurity=False).hexdigest(),
        }
        if self.sizes:
            dist |= {"unpackedSize": sum(map(len, package.files.values())), "fileCount": len(package.files)}
        fields = {**package.manifest, "dist": {**package.manifest.get("dist", {}), **dist}}
        if not abbreviated:
            return fields
        kept = {key: value for key, value in fields.items() if key in _ABBREVIATED_FIELDS}
        return {**kept, "hasInstallScript": True} if package.has_install_script else kept


def _latest(versions: Mapping[str, Package]) -> Package:
    return versions[nodesemver.max_satisfying(list(versions), "*") or next(reversed(list(versions)))]


def _timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")
