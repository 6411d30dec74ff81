"""A small disk cache for metadata. Every use asks the server first, so it saves bytes and is never stale."""

import os
import threading
import zlib
from contextlib import suppress
from pathlib import Path

from safefix.model.errors import NetworkError
from safefix.model.units import MB
from safefix.system.files import digest
from safefix.system.http import Client

MAX_CACHE_BYTES = 20 * MB


class RevalidatingCache:
    def __init__(self, client: Client, folder: Path, limit: int = MAX_CACHE_BYTES) -> None:
        self._client, self._folder, self._limit = client, folder, limit
        self._writing = threading.Lock()

    def get(self, url: str, accept: str) -> bytes:
        file = self._folder / digest(f"{accept} {url}".encode(errors="replace"))
        tag, body = self._load(file)
        try:
            reply = self._client.request(
                "GET", url, headers={"Accept": accept, **({"If-None-Match": tag} if tag else {})}
            )
        except NetworkError as error:
            if error.status != 304 or not tag:
                raise
            with suppress(OSError):
                file.touch()
            return body
        if new_tag := reply.headers.get("ETag"):
            with suppress(OSError):
                self._store(file, zlib.compress(new_tag.encode("latin-1") + b"\n" + reply.body, 1))
        return reply.body

    @staticmethod
    def _load(file: Path) -> tuple[str, bytes]:
        """The checksum of the compression catches an entry that was cut short."""
        try:
            tag, _, body = zlib.decompress(file.read_bytes()).partition(b"\n")
        except (OSError, zlib.error):
            return "", b""
        return tag.decode("latin-1"), body

    def _store(self, file: Path, data: bytes) -> None:
        if len(data) > self._limit // 4:
            return
        with self._writing:
            self._folder.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
            kept = 0
            for entry in sorted(os.scandir(self._folder), key=lambda entry: -entry.stat().st_mtime):
                kept += entry.stat().st_size
                if kept > self._limit:
                    os.unlink(entry.path)
