"""What a wheel holds, from its zip directory alone. Nothing is unpacked."""

import io
import re
import struct
import threading
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from safefix.model.errors import NetworkError
from safefix.model.project import Release
from safefix.model.units import KB, MB
from safefix.system.http import Client

DIRECTORY_ALLOWANCE = 4 * MB
"""For all zip directories together. They are metadata, so they may be read even where no archive may."""
_FIRST_TAIL_BYTES = 2 * KB
_END_MARK = b"PK\x05\x06"
_END_RECORDS_BYTES = 98
_LONGEST_COMMENT = 65535
# A member starts with a header that ends in the lengths of its name and of its extra fields.
_LOCAL_HEADER, _ROOM_FOR_EXTRA = struct.Struct("<26xHH"), 256


@dataclass(frozen=True)
class Archive:
    address: str
    """A URL, or a path on this machine."""
    digest: str = ""
    size: int | None = None

    @property
    def is_remote(self) -> bool:
        return self.address.startswith(("http://", "https://"))

    @property
    def filename(self) -> str:
        path = unquote(urlsplit(self.address).path) if self.is_remote else self.address
        return re.split(r"[\\/]", path)[-1]


@dataclass(frozen=True)
class WheelListing:
    archive_bytes: int | None
    files: dict[str, int] | None = None
    """Unpacked sizes by path. None where they could not be had."""
    metadata: tuple[int, zipfile.ZipInfo] | None = None
    """The METADATA file, after its place in the archive. Only where the server serves ranges."""


@dataclass(frozen=True)
class WheelSource:
    """How a package of an install is come by."""

    release: Release
    is_wheel: bool
    download_bytes: int | None
    """None where the size is not known."""
    files: dict[str, int] | None = None
    """Unpacked sizes by path in the wheel."""
    is_cached: bool = False
    skips_cache: bool = False
    runs_code: bool = False


def list_zip(source: Path | io.BytesIO) -> dict[str, int] | None:
    try:
        with zipfile.ZipFile(source) as archive:
            return {member.filename: member.file_size for member in archive.infolist() if not member.is_dir()}
    except (OSError, ValueError, NotImplementedError, struct.error, zipfile.BadZipFile):
        return None


class WheelReader:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._known: dict[str, WheelListing] = {}
        self._spent = 0
        self._spending = threading.Lock()

    def known(self, wheel: Archive) -> WheelListing:
        return self._known.get(wheel.address) or WheelListing(wheel.size)

    def read(self, wheel: Archive, budget: int) -> WheelListing:
        """A server without Range requests sends the whole wheel, which `budget` must cover, over all calls."""
        if self.known(wheel).files is None:
            try:
                self._known[wheel.address] = self._fetch(wheel, budget)
            except NetworkError:
                return self.known(wheel)
        return self.known(wheel)

    def metadata(self, wheel: Archive) -> bytes | None:
        """The METADATA file alone. None where only the whole wheel can be had."""
        if not (found := self.read(wheel, 0).metadata):
            return None
        start, member = found
        length = _LOCAL_HEADER.size + len(member.filename.encode()) + _ROOM_FOR_EXTRA + member.compress_size
        headers = {"Range": f"bytes={start}-{start + length - 1}", "Accept-Encoding": "identity"}
        body = self._client.request("GET", wheel.address, headers=headers, limit=min(length, DIRECTORY_ALLOWANCE)).body
        try:
            data = body[_LOCAL_HEADER.size + sum(_LOCAL_HEADER.unpack_from(body)) :][: member.compress_size]
            text = (
                zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, DIRECTORY_ALLOWANCE)
                if member.compress_type
                else data
            )
        except (struct.error, zlib.error):
            return None
        return text if zlib.crc32(text) == member.CRC else None

    def status_of(self, wheel: Archive) -> int:
        """That of the server's refusal to send it, or else 0."""
        try:
            if wheel.is_remote:
                self._tail(wheel, 1)
        except NetworkError as error:
            return error.status or 0
        return 0

    def _fetch(self, wheel: Archive, budget: int) -> WheelListing:
        if not wheel.is_remote:
            return WheelListing(0, list_zip(Path(wheel.address)))
        size, tail, has_ranges = self._tail(wheel, _FIRST_TAIL_BYTES)
        if not has_ranges:
            size = size or wheel.size
            if not tail and size and self._spend(size, budget):
                tail = self._client.request("GET", wheel.address, limit=size).body
        elif (needed := min(_directory_bytes(tail), size or 0)) > len(tail):
            if not self._spend(needed, max(budget, DIRECTORY_ALLOWANCE)):
                return WheelListing(size)
            tail = self._tail(wheel, needed)[1]
        # `zipfile` finds the directory by its distance from the end, so the start of the file is not missed.
        files = list_zip(io.BytesIO(tail))
        members = zipfile.ZipFile(io.BytesIO(tail)).infolist() if files and has_ranges and size else []
        found = next((each for each in members if re.fullmatch(r"[^/]+\.dist-info/METADATA", each.filename)), None)
        return WheelListing(size, files, (found.header_offset + (size or 0) - len(tail), found) if found else None)

    def _tail(self, wheel: Archive, length: int) -> tuple[int | None, bytes, bool]:
        # Some servers take no range that is counted from the end.
        span = f"{max(0, wheel.size - length)}-{wheel.size - 1}" if wheel.size else f"-{length}"
        headers = {"Range": f"bytes={span}", "Accept-Encoding": "identity"}
        reply = self._client.request("GET", wheel.address, headers=headers, limit=length, cut_short=True)
        has_ranges = reply.status == 206
        total = reply.headers.get("Content-Range" if has_ranges else "Content-Length", "").rpartition("/")[2]
        return int(total) if total.isdecimal() else wheel.size, reply.body, has_ranges

    def _spend(self, size: int, limit: int) -> bool:
        with self._spending:
            is_affordable = self._spent + size <= limit
            self._spent += size * is_affordable
            return is_affordable


def _directory_bytes(tail: bytes) -> int:
    """How much of the file's end holds the whole directory."""
    at = tail.rfind(_END_MARK)
    if at < 0 or len(tail) - at < 22:
        return _LONGEST_COMMENT + _END_RECORDS_BYTES
    size: int = struct.unpack_from("<I", tail, at + 12)[0]
    return size + len(tail) - at + _END_RECORDS_BYTES
