"""A loopback registry through which `npm audit fix` sees safefix's advisories.

npm has no setting for a separate audit address, so its metadata requests come here too, and are passed on.
"""

import gzip
import json
from contextlib import AbstractContextManager

from safefix.ecosystems.node.registry.client import Registry
from safefix.model.finding import Severity
from safefix.model.project import Release
from safefix.model.resolution import Request
from safefix.system.loopback import Asked, serving


def audit_proxy(registry: Registry, request: Request) -> AbstractContextManager[str]:
    def answer(asked: Asked) -> bytes | None:
        if asked.body is None:
            return registry.client.request("GET", registry.main + asked.path, headers={"Accept": asked.accept}).body
        return _bulk_answer(request, asked.body) if asked.path.endswith("/advisories/bulk") else None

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
