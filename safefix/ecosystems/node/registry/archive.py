"""Reads package archives in a stream. Nothing is ever unpacked."""

import base64
import gzip
import hashlib
import tarfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

from safefix.model.errors import PlanError
from safefix.model.estimate import Filesystem, Size
from safefix.model.units import GB, MB, format_size

MAX_EXPANDED_BYTES = 4 * GB
MAX_ENTRIES = 500_000
CHUNK_BYTES = MB
_ALGORITHMS = ("sha512", "sha384", "sha256", "sha1")


class ArchiveError(PlanError):
    """An archive is not what the lockfile says, or cannot be read."""


@dataclass(frozen=True)
class Integrity:
    algorithm: str
    digests: tuple[str, ...]
    """In hex. Any one of them will do."""

    @classmethod
    def parse(cls, text: str | None) -> "Integrity | None":
        """The strongest algorithm that the text offers."""
        offered = [word.partition("?")[0].partition("-")[::2] for word in (text or "").split()]
        for algorithm in _ALGORITHMS:
            try:
                digests = tuple(base64.b64decode(value + "==").hex() for name, value in offered if name == algorithm)
            except ValueError:
                continue
            if digests and all(digests):
                return cls(algorithm, digests)
        return None

    def digest_of(self, file: Path) -> str:
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, self.algorithm).hexdigest()

    def matches(self, file: Path) -> bool:
        return self.digest_of(file) in self.digests


@dataclass(frozen=True)
class Member:
    path: str
    size: int
    archive: tarfile.TarFile
    header: tarfile.TarInfo

    def open(self) -> IO[bytes]:
        """Valid until the next member is asked for."""
        return cast(IO[bytes], self.archive.extractfile(self.header))


class _Bounded:
    """tarfile reads a long-name header of any size into memory, and seeks over a file of any length."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.tell = stream.tell

    def read(self, size: int) -> bytes:
        if not 0 <= size <= 16 * CHUNK_BYTES:
            raise tarfile.TarError("it has an oversized header")
        return self._stream.read(size)

    def seek(self, offset: int) -> int:
        if offset > MAX_EXPANDED_BYTES:
            raise tarfile.TarError(f"it expands beyond the limit of {format_size(MAX_EXPANDED_BYTES)}")
        return self._stream.seek(offset)

    def seekable(self) -> bool:
        return True


@contextmanager
def reading(file: Path, label: str) -> Iterator[Iterator[Member]]:
    """The files that npm would unpack, by their paths in the package."""
    try:
        with file.open("rb") as raw:
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
            with tarfile.open(
                fileobj=cast(Any, _Bounded(cast(IO[bytes], stream))), mode="r:", encoding="utf-8"
            ) as archive:
                yield _members(archive)
    except (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile, RecursionError, ValueError) as error:
        raise ArchiveError(f"the archive of {label} cannot be used: {error}") from error


def _members(archive: tarfile.TarFile) -> Iterator[Member]:
    for _ in range(MAX_ENTRIES):
        header = archive.next()
        if header is None:
            return
        archive.members.clear()  # type: ignore[attr-defined]
        parts = [part for part in header.name.split("/")[1:] if part not in ("", ".")]
        if header.isreg() and parts and ".." not in parts:
            yield Member("/".join(parts), header.size, archive, header)
    raise tarfile.TarError(f"it has more than {MAX_ENTRIES:,} entries")


def unpacked_size(file: Path, label: str, disk: Filesystem) -> Size:
    with reading(file, label) as members:
        return size_on_disk({member.path: member.size for member in members}, disk)


def size_on_disk(sizes: Mapping[str, int], disk: Filesystem) -> Size:
    """Of a package with these files."""
    folders = {
        str(parent) for folder in {p.rpartition("/")[0] for p in sizes} for parent in PurePosixPath(folder, "x").parents
    }
    in_files = sum(-(-size // disk.block_bytes) * disk.block_bytes for size in sizes.values())
    in_folders = max(1, len(folders)) * disk.folder_bytes
    # A folder outgrows its first block at about a hundred names.
    in_names = sum(16 + len(path.rpartition("/")[2]) for path in sizes) if disk.folder_bytes else 0
    total = in_files + in_folders
    return Size(
        0, total + in_names // 2, total + 3 * in_names + total // 200, len(sizes) + len(folders), True, len(folders)
    )
