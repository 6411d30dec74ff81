"""Reads what `--advisories` names: a JSON file, a folder of them, or a zip."""

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from safefix.model.errors import InputError
from safefix.model.units import GB, format_size
from safefix.system.formats.json_file import parse_json
from safefix.system.text import MAX_FILE_BYTES, decode, read_bytes

MAX_ZIP_EXPANSION = 4 * GB


def documents(path: Path) -> Iterator[tuple[str, Any]]:
    """Each JSON document after its name, one at a time: a whole database is large."""
    found = False
    for label, data in _contents(path):
        found = True
        yield label, parse_json(decode(data), label)
    if not found:
        raise InputError(f"{path}: holds no .json file of advisories")


def _is_document(name: str) -> bool:
    # macOS adds `._name` files to archives and to foreign disks.
    return name.lower().endswith(".json") and not name.rpartition("/")[2].startswith(".")


def _contents(path: Path) -> Iterator[tuple[str, bytes]]:
    if path.is_dir():
        for file in sorted(path.rglob("*")):
            if _is_document(file.name) and file.is_file():
                yield str(file), read_bytes(file)
    elif path.is_file() and (path.suffix.lower() == ".zip" or zipfile.is_zipfile(path)):
        try:
            yield from _zip_contents(path)
        except (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{path}: not a readable zip file: {error}") from error
    else:
        yield str(path), read_bytes(path)


def _zip_contents(path: Path) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if _is_document(member.filename)]
        if sum(member.file_size for member in members) > MAX_ZIP_EXPANSION:
            raise InputError(f"{path}: expands beyond the limit of {format_size(MAX_ZIP_EXPANSION)}")
        for member in members:
            label = f"{path}: {member.filename}"
            if member.file_size > MAX_FILE_BYTES:
                raise InputError(f"{label}: larger than the limit of {format_size(MAX_FILE_BYTES)}")
            with archive.open(member) as file:
                yield label, file.read(member.file_size)
