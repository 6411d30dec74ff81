"""A short-lived HTTP server on loopback, for what a package manager will only take from a registry."""

import json
import secrets
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from safefix.model.errors import NetworkError, SafefixError

_FAILED_DEPENDENCY = 424


@dataclass(frozen=True)
class Asked:
    path: str
    """Below the server's address, still quoted."""
    accept: str
    body: bytes | None
    """None for a GET."""


@contextmanager
def serving(answer: Callable[[Asked], bytes | Path | None]) -> Iterator[str]:
    """Yields its address. The secret in that keeps other local users from private packages and from the token."""
    prefix = f"/{secrets.token_hex(16)}/"

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def log_message(self, *_: object) -> None:
            pass

        def do_GET(self) -> None:
            try:
                self._reply(200, self._answer())
            except SafefixError as error:
                self.close_connection = True
                status = getattr(error, "status", None) or _FAILED_DEPENDENCY
                self._reply(status, json.dumps({"error": str(error)}).encode())

        do_POST = do_GET

        def _answer(self) -> bytes | Path:
            if self.path.startswith(prefix):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0))) if self.command == "POST" else None
                if found := answer(Asked(self.path.removeprefix(prefix), self.headers.get("Accept", "*/*"), body)):
                    return found
            raise NetworkError("not found", 404)

        def _reply(self, status: int, content: bytes | Path) -> None:
            self.send_response(status)
            self.send_header(
                "Content-Length", str(len(content) if isinstance(content, bytes) else content.stat().st_size)
            )
            self.end_headers()
            if isinstance(content, bytes):
                self.wfile.write(content)
            else:
                with content.open("rb") as file:
                    shutil.copyfileobj(file, self.wfile)

    with _Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{prefix}"
        finally:
            server.shutdown()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_: object) -> None:
        """Managers hang up on requests that they no longer need, and report any real failure themselves."""
