"""What a version requires, without running its build code."""

import re
import tarfile
import threading
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from email.parser import BytesHeaderParser
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

from safefix.ecosystems.python.project.declarations import parse_requirement
from safefix.ecosystems.python.registry.index import IndexFile
from safefix.ecosystems.python.versions import version_key
from safefix.managers.pip.archives import Archives, as_archive, best_file
from safefix.managers.pip.context import PipContext
from safefix.model.errors import NetworkError
from safefix.model.project import Release
from safefix.model.units import MB

_MEASURING_BUDGET = 10 * MB
_LARGEST_METADATA = 4 * MB
_METADATA = re.compile(r"[^/]+\.dist-info/METADATA|[^/]+/PKG-INFO|[^/]+/(?:[^/]+/)?[^/]+\.egg-info/requires\.txt")


class Metadata:
    def __init__(self, context: PipContext, scratch: Path, max_download: int) -> None:
        self._context, self._archives = context, Archives(context.indexes.client, scratch)
        self._limit, self._downloading = max(max_download, _MEASURING_BUDGET), threading.Lock()
        self._known: dict[tuple[str, Version], list[Requirement] | None] = {}

    def requires(self, name: str, version: Version) -> list[Requirement] | None:
        """Under any marker or extra. None if only a build could tell."""
        if (name, version) not in self._known:
            lines = self._lines(name, version)
            self._known[name, version] = None if lines is None else list(filter(None, map(parse_requirement, lines)))
        return self._known[name, version]

    def _lines(self, name: str, version: Version) -> list[str] | None:
        installed, indexes = self._context.held.by_name.get(name), self._context.indexes
        if installed and version_key(installed.version) == version and installed.requirements is not None:
            return installed.requirements
        files = indexes.page(name, version).files.get(version, ())
        wheels = [each for each in files if each.name.endswith(".whl")]
        # Another platform's wheel tells more than the sources do.
        file = best_file(wheels, self._context.machine) or next(iter(wheels), None) or next(iter(files), None)
        try:
            return self._read(Release(name, str(version)), file) if file else None
        except NetworkError as error:
            if error.status and not error.is_refusal:
                raise
            return None

    def _read(self, release: Release, file: IndexFile) -> list[str] | None:
        indexes, is_wheel = self._context.indexes, file.name.endswith(".whl")
        if is_wheel and file.metadata:
            return _requires_dist(indexes.client.request("GET", file.metadata, limit=_LARGEST_METADATA).body)
        if is_wheel and not self._archives.on_hand(file) and (found := indexes.wheels.metadata(as_archive(file))):
            return _requires_dist(found)
        with self._downloading:
            left = self._limit - sum(self._archives.downloaded.values())
            if not self._archives.on_hand(file) and (file.size or 0) > left:
                return None
            members = dict(_metadata_in(self._archives.get(release, file, left)))
        if "requires.txt" in members:
            return list(_egg_requirements(members["requires.txt"].decode(errors="replace")))
        text = members.get("METADATA") or members.get("PKG-INFO", b"")
        # Before version 2.2 of the metadata, sources need not state their requirements.
        is_stated = is_wheel or re.match(rb"Metadata-Version: 2\.[2-9]", text) or b"\nRequires-Dist:" in text
        return _requires_dist(text) if text and is_stated else None


def _requires_dist(metadata: bytes) -> list[str]:
    return [str(line) for line in BytesHeaderParser().parsebytes(metadata).get_all("Requires-Dist", [])]


def _metadata_in(archive: Path) -> Iterator[tuple[str, bytes]]:
    """By the file's own name."""
    with suppress(zipfile.BadZipFile, tarfile.TarError, EOFError, OSError):
        if zipfile.is_zipfile(archive):
            with zipfile.ZipFile(archive) as members:
                for name in filter(_METADATA.fullmatch, members.namelist()):
                    yield name.rpartition("/")[2], members.open(name).read(_LARGEST_METADATA)
        else:
            with tarfile.open(archive) as sources:
                for member in (each for each in sources if each.isfile() and _METADATA.fullmatch(each.name)):
                    stream = sources.extractfile(member)
                    yield member.name.rpartition("/")[2], stream.read(_LARGEST_METADATA) if stream else b""


def _egg_requirements(text: str) -> Iterator[str]:
    """setuptools lists them in sections named `[extra:marker]`."""
    markers: list[str] = []
    for line in filter(None, map(str.strip, text.splitlines())):
        if line.startswith("["):
            extra, _, marker = line.strip("[]").partition(":")
            markers = [*([f"({marker})"] if marker else []), *([f"extra == '{extra}'"] if extra else [])]
        else:
            yield f"{line} ; {' and '.join(markers)}" if markers else line
