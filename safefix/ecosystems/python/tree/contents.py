"""Compares a distribution's files with the hashes and sizes that its wheel recorded."""

import base64
import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path

from safefix.ecosystems.python.tree.environment import Recorded
from safefix.model.units import counted


def faulty_files(rows: Iterable[Recorded], locate: Callable[[str], Path | None], *, by_hash: bool) -> dict[str, str]:
    """What is wrong, by path. Compiled files come and go, and are left out."""
    located = ((row, locate(row.path)) for row in rows if not row.path.endswith(".pyc"))
    return {row.path: fault for row, file in located if file and (fault := _fault(row, file, by_hash))}


def describe(faults: dict[str, str]) -> str:
    path, fault = min(faults.items())
    more = f", and {counted(len(faults) - 1, 'more file')} damaged" if len(faults) > 1 else ""
    return f"{path} {fault}{more}"


def _fault(row: Recorded, file: Path, by_hash: bool) -> str | None:
    algorithm, _, expected = row.digest.partition("=")
    try:
        size = file.stat().st_size
        if row.size is not None and size != row.size:
            return f"has {size:,} bytes, not {row.size:,}"
        if not by_hash or algorithm not in ("sha256", "sha384", "sha512"):
            return None
        with file.open("rb") as stream:
            digest = hashlib.file_digest(stream, algorithm).digest()
    except FileNotFoundError:
        return "is missing"
    except OSError as error:
        return f"cannot be read ({error.strerror})"
    # The standard asks for the first spelling; some build tools write one of the others.
    spellings = (base64.urlsafe_b64encode(digest).decode(), base64.b64encode(digest).decode(), digest.hex())
    return None if expected.rstrip("=") in (each.rstrip("=") for each in spellings) else "has been changed"
