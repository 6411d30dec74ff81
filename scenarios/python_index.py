"""A loopback Python package index. Packages and switches can change while it runs."""

import base64
import hashlib
import html
import io
import ssl
import zipfile
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from packaging.utils import canonicalize_name

from scenarios.server import Reply, Request, Server, file_reply
from scenarios.wheels import Archive, make_sdist, make_wheel

_JSON = "application/vnd.pypi.simple.v1+json"
_LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


class Index(Server):
    def __init__(self, *, ranges: bool = True, json: bool = True, login: str | None = None) -> None:
        self.metadata = False
        """Serves each wheel's metadata as a file, so that a resolver needs no archive. For what is published later."""
        self.ranges = ranges
        self.json = json
        """Without it, the pages are HTML, which has no sizes and no upload times."""
        self.login = login
        """The `USER:PASSWORD` that every request must carry."""
        self._pages: dict[str, list[dict[str, Any]]] = {}
        self._files: dict[str, bytes] = {}
        super().__init__()
        self.simple = f"{self.url}simple"

    def use_tls(self, context: ssl.SSLContext) -> None:
        """Call it before anything is published."""
        self._listener.socket = context.wrap_socket(self._listener.socket, server_side=True)
        self.url = self.url.replace("http:", "https:")
        self.simple = f"{self.url}simple"

    def publish(
        self,
        spec: str,
        /,
        requires: Sequence[str] = (),
        *,
        published: datetime = _LONG_AGO,
        yanked: bool = False,
        source_only: bool = False,
        provenance: bool = False,
        **fields: Any,
    ) -> Archive:
        """Adds `NAME@VERSION`. The other fields are those of `make_wheel`."""
        name, _, version = spec.partition("@")
        wheel = make_wheel(name, version, requires, **fields)
        archive = make_sdist(wheel) if source_only else wheel
        self._files[f"/files/{archive.filename}"] = archive.data
        if has_metadata := self.metadata and not source_only:
            with zipfile.ZipFile(io.BytesIO(wheel.data)) as members:
                path = next(each for each in members.namelist() if each.endswith("/METADATA"))
                self._files[f"/files/{wheel.filename}.metadata"] = members.read(path)
        self._pages.setdefault(canonicalize_name(name), []).append(
            {
                "filename": archive.filename,
                "url": f"{self.url}files/{archive.filename}",
                "hashes": {"sha256": hashlib.sha256(archive.data).hexdigest()},
                "size": len(archive.data),
                "upload-time": published.isoformat(),
                "requires-python": fields.get("python"),
                "yanked": yanked,
                "provenance": f"{self.url}provenance" if provenance else None,
                "core-metadata": has_metadata,
            }
        )
        return archive

    def hashes(self, name: str, version: str) -> list[str]:
        files = (each for each in self._pages[canonicalize_name(name)] if f"-{version}" in each["filename"])
        return sorted(each["hashes"]["sha256"] for each in files)

    def answer(self, request: Request) -> Reply:
        given = request.headers.get("authorization")
        if self.login and given != f"Basic {base64.b64encode(self.login.encode()).decode()}":
            return Reply(401)
        if request.path in self._files:
            reply = file_reply(self._files[request.path], request, ranges=self.ranges)
            return Reply(reply.status, reply.body, {**reply.headers, "Cache-Control": "max-age=31536000, immutable"})
        name = request.path.removeprefix("/simple/").strip("/")
        if name not in self._pages:
            return Reply(404)
        if self.json and _JSON in request.headers.get("accept", ""):
            page = {"meta": {"api-version": "1.1"}, "name": name, "files": self._pages[name]}
            return Reply.json(page, content_type=_JSON)
        return Reply(200, "\n".join(map(_link, self._pages[name])).encode(), {"Content-Type": "text/html"})


def _link(file: dict[str, Any]) -> str:
    marks = f' data-requires-python="{html.escape(file["requires-python"])}"' if file["requires-python"] else ""
    marks += " data-yanked" if file["yanked"] else ""
    return f'<a href="{file["url"]}#sha256={file["hashes"]["sha256"]}"{marks}>{file["filename"]}</a>'
