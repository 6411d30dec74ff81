"""pnpm's store, where each file lies once under its digest, and an index lists each package's files."""

import hashlib
import os
import re
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from safefix.ecosystems.node.project.manifest import table, text_of
from safefix.ecosystems.node.registry.archive import Integrity, reading
from safefix.managers.pnpm.install.msgpackr import unpack
from safefix.model.errors import InputError
from safefix.model.graph import Origin, Package
from safefix.system.formats.json_file import parse_json
from safefix.system.text import read_bytes

_ALGORITHM = "sha512"
# pnpm takes a file that has not been written since it was checked to be sound, with this much leeway.
_LEEWAY_MS = 100


class StoredFile(NamedTuple):
    name: str
    """The digest in hex, and `-exec` for a program."""
    size: int
    checked_at_ms: float = 0

    def matches(self, file: str) -> bool:
        with open(file, "rb") as stream:
            return hashlib.file_digest(stream, _ALGORITHM).hexdigest() == self.name.removesuffix("-exec")


Contents = Mapping[str, StoredFile]
"""By path in the package."""


def _name(digest: str, mode: int) -> str:
    return digest + ("-exec" if mode & 0o111 else "")


def contents_of_archive(archive: Path, label: str) -> Contents:
    contents = {}
    with reading(archive, label) as members:
        for member in members:
            digest = hashlib.file_digest(member.open(), _ALGORITHM)  # type: ignore[call-overload]
            contents[member.path] = StoredFile(_name(digest.hexdigest(), member.header.mode), member.size)
    return contents


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def place(self, file: StoredFile) -> str:
        return os.path.join(self.folder, "files", file.name[:2], file.name[2:])

    def status(self, file: StoredFile) -> os.stat_result | None:
        """None if the file is absent or damaged."""
        try:
            status = os.stat(self.place(file))
            is_untouched = not file.checked_at_ms or status.st_mtime * 1000 <= file.checked_at_ms + _LEEWAY_MS
            return status if status.st_size == file.size and (is_untouched or file.matches(self.place(file))) else None
        except OSError:
            return None

    def holds(self, package: Package) -> bool:
        """Whether pnpm can install it with no download."""
        contents = self.contents(package)
        return contents is not None and all(map(self.status, contents.values()))

    def discard_damaged(self, package: Package) -> None:
        """Damage to an installed file is damage to the store's, from which pnpm would link it again."""
        for file in (self.contents(package) or {}).values():
            if self.status(file) is None:
                Path(self.place(file)).unlink(missing_ok=True)

    def contents(self, package: Package) -> Contents | None:
        """What the archive held when pnpm took it in."""
        integrity = Integrity.parse(package.integrity)
        if integrity is None or package.origin is not Origin.REGISTRY:
            return None
        index = self._from_file(package, integrity) if self.folder.name == "v10" else self._from_database(package)
        files = table(index, "files") if isinstance(index, dict) else {}
        try:
            return {
                path: StoredFile(_name(_digest(entry), entry["mode"]), int(entry["size"]), entry.get("checkedAt") or 1)
                for path, entry in files.items()
            } or None
        except (AttributeError, KeyError, TypeError, ValueError):
            return None

    def _from_file(self, package: Package, integrity: Integrity) -> Any:
        digest, identifier = integrity.digests[0][:64], re.sub(r'[\\/:*?"<>|]', "+", str(package.release))
        try:
            return parse_json(read_bytes(self.folder / "index" / digest[:2] / f"{digest[2:]}-{identifier}.json"), "")
        except InputError:
            return None

    def _from_database(self, package: Package) -> Any:
        file, key = self.folder / "index.db", f"{package.integrity}\t{package.release}"
        if not file.is_file():
            return None
        # With no log beside it, opening even to read would make one.
        mode = "mode=ro" if os.path.exists(f"{file}-wal") else "immutable=1"
        try:
            with closing(sqlite3.connect(f"{file.as_uri()}?{mode}", uri=True)) as database:
                row = database.execute("SELECT data FROM package_index WHERE key = ?", (key,)).fetchone()
        except sqlite3.Error:
            return None
        return unpack(row[0]) if row else None


def _digest(entry: Mapping[str, Any]) -> str:
    integrity = Integrity.parse(text_of(entry, "integrity"))
    digest = integrity.digests[0] if integrity else text_of(entry, "digest")
    if not re.fullmatch("[0-9a-f]{128}", digest):
        raise ValueError("not a SHA-512")
    return digest
