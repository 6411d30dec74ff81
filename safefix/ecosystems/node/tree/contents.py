"""Compares an installed package with its archive."""

import os
import posixpath
import stat
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import IO

from safefix.ecosystems.node.registry.archive import CHUNK_BYTES, reading
from safefix.model.units import counted
from safefix.system.disk import long_path, walk

_ON_WINDOWS = str.maketrans({character: chr(0xF000 + ord(character)) for character in "|<>?:"})


class FileFault(StrEnum):
    MISSING = "missing"
    TRUNCATED = "truncated"
    ALTERED = "altered"


@dataclass(frozen=True)
class Difference:
    path: str
    fault: FileFault


def compare_with_archive(archive: Path, folder: Path, label: str) -> list[Difference]:
    faults: dict[str, FileFault | None] = {}
    folder = long_path(folder)
    with reading(archive, label) as members:
        for member in members:
            # Of two entries with one path, the later is the one on disk.
            faults[member.path] = _fault(member.open(), folder / name_on_disk(member.path))
    return as_differences(faults)


def compare_with_folder(original: Path, folder: Path) -> list[Difference]:
    """For a cache that keeps packages unpacked."""
    faults = {}
    for file in (parent / name for parent, names in walk(original) for name in names):
        if file.is_file():
            path = file.relative_to(long_path(original)).as_posix()
            with file.open("rb") as whole:
                faults[path] = _fault(whole, long_path(folder / path))
    return as_differences(faults)


def compare_with_zip(archive: Path, prefix: str, folder: Path) -> list[Difference]:
    """`prefix` is the package's folder in the archive."""
    faults = {}
    with zipfile.ZipFile(archive) as members:
        for member in (each for each in members.infolist() if each.filename.startswith(prefix) and not each.is_dir()):
            if not stat.S_ISLNK(member.external_attr >> 16):
                path = member.filename.removeprefix(prefix)
                with members.open(member) as whole:
                    faults[path] = _fault(whole, long_path(folder / path))
    return as_differences(faults)


def as_differences(faults: Mapping[str, FileFault | None]) -> list[Difference]:
    spellings = Counter(unicodedata.normalize("NFC", path).casefold() for path in faults)
    return [
        Difference(path, fault)
        for path, fault in faults.items()
        # npm renames `.gitignore`, and some filesystems fold names that differ only in case.
        if fault
        and posixpath.basename(path) not in (".gitignore", ".npmignore")
        and spellings[unicodedata.normalize("NFC", path).casefold()] == 1
    ]


def name_on_disk(path: str) -> str:
    return path.translate(_ON_WINDOWS) if os.name == "nt" else path


def _fault(packed: IO[bytes], file: Path) -> FileFault | None:
    try:
        installed = open(file, "rb")  # noqa: SIM115
    except OSError:
        return FileFault.MISSING
    with installed:
        return _first_fault(packed, installed)


def _first_fault(packed: IO[bytes], installed: IO[bytes]) -> FileFault | None:
    expected = packed.read(CHUNK_BYTES)
    first_line, newline, rest = expected.partition(b"\n")
    # npm rewrites a program's `#!` line that ends in CRLF.
    if first_line.startswith(b"#!") and first_line.endswith(b"\r") and b"\r" not in installed.read(len(first_line)):
        expected = first_line[:-1] + newline + rest
    installed.seek(0)
    while expected:
        found = installed.read(len(expected))
        if found != expected:
            # A crash can leave a file at its full length, with zeros where the data never arrived.
            return FileFault.TRUNCATED if expected.startswith(found.rstrip(b"\0")) else FileFault.ALTERED
        expected = packed.read(CHUNK_BYTES)
    return FileFault.ALTERED if installed.read(1) else None


def describe_differences(differences: list[Difference]) -> str:
    counts = Counter(difference.fault for difference in differences)
    if len(differences) == 1:
        return f"{differences[0].path} is {differences[0].fault}"
    return (
        ", ".join(f"{counted(n, 'file')} {fault}" for fault, n in counts.items()) + f", such as {differences[0].path}"
    )
