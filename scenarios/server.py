"""A loopback HTTP server that logs its requests and can misbehave on demand."""

import json
import re
import socket
import struct
import sys
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import unquote, urlsplit


@dataclass
class Request:
    method: str
    path: str
    """Unquoted, without the query."""
    headers: Mapping[str, str]
    """By lower-case name."""
    body: bytes = b""
    status: int | None = None
    """None until it is answered."""
    bytes_served: int = 0

    @property
    def is_archive(self) -> bool:
        return self.path.endswith((".tgz", ".whl", ".tar.gz"))

    @property
    def is_audit(self) -> bool:
        return self.path.startswith("/-/npm/v1/security/")


@dataclass(frozen=True)
class Reply:
    status: int = 200
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def json(cls, document: object, status: int = 200, content_type: str = "application/json") -> "Reply":
        return cls(status, json.dumps(document).encode(), {"Content-Type": content_type})

    @classmethod
    def html(cls) -> "Reply":
        return cls(200, b"<!doctype html><title>Sign in</title>", {"Content-Type": "text/html"})

    @classmethod
    def too_many_requests(cls, retry_after: int = 1) -> "Reply":
        return cls(429, headers={"Retry-After": str(retry_after)})

    @classmethod
    def redirect(cls, other: "Server", request: Request) -> "Reply":
        return cls(307, headers={"Location": other.url + request.path.lstrip("/")})


def file_reply(data: bytes, request: Request, *, ranges: bool) -> Reply:
    """The file, or the part of it that the request asks for."""
    headers = {"Content-Type": "application/octet-stream", **({"Accept-Ranges": "bytes"} if ranges else {})}
    match = re.fullmatch(r"bytes=(?:(\d+)-(\d*)|-(\d+))", request.headers.get("range", ""))
    if not ranges or not match:
        return Reply(200, data, headers)
    first, last, tail = match.groups()
    start = int(first) if first else max(0, len(data) - int(tail))
    part = data[start : int(last) + 1 if last else None]
    if not part:
        return Reply(416, headers={"Content-Range": f"bytes */{len(data)}"})
    return Reply(206, part, {**headers, "Content-Range": f"bytes {start}-{start + len(part) - 1}/{len(data)}"})


@dataclass(frozen=True)
class Delay:
    """Answers as usual, but late."""

    seconds: float


@dataclass(frozen=True)
class Reset:
    """Resets the connection, at once or after some bytes of the body."""

    after: int | None = None


@dataclass(frozen=True)
class Hang:
    """Goes silent until the server closes, at once or after some bytes of the body."""

    after: int | None = None


Fault = Reply | Delay | Reset | Hang
FaultHook = Callable[[Request], Fault | None]


class Server:
    """Serves from its creation until `close`. Subclasses give `answer`."""

    def __init__(self) -> None:
        self.requests: list[Request] = []
        self.fault: FaultHook | None = None
        """Asked about each request, which is in `requests` by then. None lets it through."""
        self.closed = threading.Event()
        self._listener = _Listener(self)
        self.url = f"http://127.0.0.1:{self._listener.server_address[1]}/"
        threading.Thread(target=self._listener.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, request: Request) -> Reply:
        raise NotImplementedError

    @property
    def archive_bytes_served(self) -> int:
        return sum(request.bytes_served for request in self.requests if request.is_archive)

    def close(self) -> None:
        """From now on, connections are refused."""
        self.closed.set()
        self._listener.shutdown()
        self._listener.server_close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Listener(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, owner: Server) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.owner = owner

    def handle_error(self, request: Any, client_address: Any) -> None:
        # Clients hang up in mid-reply all the time: they are killed, or have read enough.
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Listener

    def _serve(self) -> None:
        owner = self.server.owner
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, unquote(urlsplit(self.path).path), headers, self._read_body())
        owner.requests.append(request)
        fault = owner.fault(request) if owner.fault else None
        if isinstance(fault, Delay):
            owner.closed.wait(fault.seconds)
        if owner.closed.is_set():
            fault = Reset()
        if not isinstance(fault, Reset | Hang):
            self._send(request, fault if isinstance(fault, Reply) else owner.answer(request))
            return
        if fault.after is not None:
            self._send(request, owner.answer(request), fault.after)
        if isinstance(fault, Hang):
            owner.closed.wait()
        self._reset()

    do_GET = do_HEAD = do_POST = _serve

    def _read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    def _send(self, request: Request, reply: Reply, limit: int | None = None) -> None:
        body = b"" if request.method == "HEAD" else reply.body[:limit]
        # Logged first, so that a client that has its answer finds it in the log.
        request.status, request.bytes_served = reply.status, len(body)
        self.send_response(reply.status)
        for name, value in {"Content-Length": str(len(reply.body)), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def _reset(self) -> None:
        linger = struct.pack("hh" if sys.platform == "win32" else "ii", 1, 0)
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        self.close_connection = True
        self.connection.close()

    def log_message(self, format: str, *args: Any) -> None:
        """`Server.requests` is the log."""
