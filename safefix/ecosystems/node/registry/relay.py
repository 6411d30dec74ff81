"""A loopback registry for a manager that plans in a scratch copy.

The manager sees safefix's advisories there, and needs none of the project's settings or tokens.
"""

import gzip
import json
from collections.abc import Callable
from contextlib import AbstractContextManager
from urllib.parse import unquote

from safefix.ecosystems.node.registry.client import Registry
from safefix.model.finding import Severity
from safefix.model.project import Release
from safefix.model.resolution import Request
from safefix.system.loopback import Asked, serving

DIRECT = dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1")
"""Variables that keep a proxy from standing between a manager and loopback."""


def relay(
    registry: Registry, request: Request, edit: Callable[[bytes], bytes] = lambda metadata: metadata
) -> AbstractContextManager[str]:
    """Yields its address. Metadata is passed on through `edit`."""

    def answer(asked: Asked) -> bytes | None:
        if asked.body is not None:
            return _bulk_answer(request, asked.body) if asked.path.endswith("/advisories/bulk") else None
        address = registry.base_for(unquote(asked.path)) + asked.path
        return edit(registry.client.request("GET", address, headers={"Accept": asked.accept}).body)

    return serving(answer)


def _bulk_answer(request: Request, body: bytes) -> bytes:
    asked = json.loads(gzip.decompress(body) if body[:2] == b"\x1f\x8b" else body)
    found = request.advisories.lookup(
        [Release(name, version) for name, versions in asked.items() for version in versions]
    )
    pairs = dict.fromkeys((release.name, advisory) for release, advisories in found.items() for advisory in advisories)
    answer: dict[str, list[dict[str, object]]] = {}
    for number, (name, advisory) in enumerate(pairs, 1):
        if (name, advisory.id) not in request.tolerated:
            severity = Severity.HIGH if advisory.severity is Severity.UNKNOWN else advisory.severity
            row = {"id": number, "url": advisory.url, "title": advisory.title, "severity": severity}
            answer.setdefault(name, []).append(row | {"vulnerable_versions": advisory.affected})
    return json.dumps(answer).encode()
