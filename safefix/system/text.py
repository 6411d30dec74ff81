"""Text files as people save them, and written back the same way."""

import codecs
import json
import math
import re
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from safefix.model.errors import InputError
from safefix.model.units import MB, format_size

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

MAX_FILE_BYTES = 100 * MB
# Latin-1 reads any bytes, so there is always a result.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "latin_1"]
_CONFLICT = re.compile(r"^<{7}(?: |\r?$)", re.MULTILINE)


def read_bytes(path: Path, label: str | None = None, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        status = path.stat()
        if stat.S_ISREG(status.st_mode) and status.st_size > limit:
            data = None
        else:
            with path.open("rb") as file:
                data = file.read() if stat.S_ISREG(status.st_mode) else file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{label or path}: {error.strerror or error}") from error
    if data is None or len(data) > limit:
        raise InputError(f"{label or path}: larger than the limit of {format_size(limit)}")
    return data


def decode(data: bytes) -> str:
    return str(_read(data))


def _read(data: bytes) -> "CharsetMatch":
    from charset_normalizer import from_bytes

    # Without a NUL it is no UTF-16, for which the library takes some short texts of punctuation.
    encodings = [name for name in _ENCODINGS if b"\0" in data or not name.startswith("utf_16_")]
    return from_bytes(data, cp_isolation=encodings, threshold=math.inf)[0]


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def check_is_whole(text: str, label: str) -> None:
    """Names the two commonest reasons why a file does not parse."""
    if not text.strip("\0 \t\r\n"):
        raise InputError(f"{label}: the file is empty")
    if conflict := _CONFLICT.search(text):
        raise InputError(f"{label}:{line_at(text, conflict.start())}: unresolved merge conflict markers")


@dataclass(frozen=True)
class Style:
    """How a file was saved."""

    encoding: str
    newline: str
    indent: str
    ending: str

    @classmethod
    def of(cls, data: bytes) -> "Style":
        text = str(read := _read(data))
        opening = re.match(r"\s*[{\[][ \t]*(?:\r?\n)+([ \t]*)", text)
        newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
        encoding = "utf_8_sig" if data.startswith(codecs.BOM_UTF8) else read.encoding
        return cls(encoding, newline, opening[1] if opening else "", text[len(text.rstrip()) :])

    def encode(self, text: str) -> bytes:
        return text.encode(self.encoding, errors="backslashreplace")

    def with_newlines(self, text: str) -> bytes:
        """Encodes text that another program wrote, with this file's line ends."""
        return self.encode(text.replace("\r\n", "\n").replace("\n", self.newline))

    def dump_json(self, document: object) -> bytes:
        if self.indent:
            text = json.dumps(document, indent=self.indent, ensure_ascii=False).replace("\n", self.newline)
        else:
            text = json.dumps(document, separators=(",", ":"), ensure_ascii=False)
        return self.encode(text + self.ending)
