"""How files and scopes are written in undo records and saved plans."""

import base64
import posixpath
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safefix.ecosystems.declarations import edits_only_ranges
from safefix.managers.roles import Manager
from safefix.model.errors import InputError
from safefix.model.project import Files, Scope
from safefix.system.files import digest
from safefix.system.text import MAX_FILE_BYTES


def pack(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, 1)).decode()


def unpack(text: str) -> bytes:
    inflater = zlib.decompressobj()
    data = inflater.decompress(base64.b64decode(text, validate=True), MAX_FILE_BYTES)
    if not inflater.eof:
        raise ValueError("a stored file is cut short or too large")
    return data


def dump_scope(scope: Scope | None) -> dict[str, list[str]] | None:
    return None if scope is None else {"workspaces": sorted(scope.workspaces), "omit": sorted(scope.omit)}


def load_scope(stored: Any) -> Scope | None:
    return None if stored is None else Scope(frozenset(words(stored["workspaces"])), frozenset(words(stored["omit"])))


def words(stored: Any) -> tuple[str, ...]:
    if not isinstance(stored, list) or not all(isinstance(word, str) for word in stored):
        raise TypeError("expected a list of strings")
    return tuple(stored)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (AttributeError, KeyError, TypeError, ValueError, zlib.error) as error:
        raise InputError(f"{path}: is damaged ({type(error).__name__}: {error})") from error


def digests_now(manager: Manager, files: Files, recorded: Collection[str]) -> dict[str, str]:
    """To compare with the `recorded` ones. A record of an earlier release knows of no requirements file."""
    return {path: digest(data) for path, data in files.items() if path in recorded or not manager.kind.is_list(path)}


def is_planned_edit(manager: Manager, path: str, before: bytes | None, after: bytes) -> bool:
    """Whether a stored change keeps to the lockfile and to declared ranges: a clone can bring such a record."""
    if path == manager.project.lockfile or manager.kind.is_list(path):
        return before is not None
    if before is None and posixpath.dirname(path):
        return False
    is_manifest = posixpath.basename(path) in manager.kind.manifests
    return is_manifest and edits_only_ranges(manager.declarations, path, before or b"", after)
