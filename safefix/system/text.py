"""Text and JSON files as people save them, and written back the same way."""

import codecs
import json
import re
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safefix.model.errors import InputError
from safefix.model.units import MB, format_size

MAX_FILE_BYTES = 100 * MB
_STRAY_NULS = 2
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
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


def sniff_encoding(data: bytes) -> tuple[bytes, str]:
    """The byte-order mark, if any, and the Unicode encoding that the first bytes point to."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return mark, encoding
    if len(data) >= 4 and data[0] and data[2] and not data[1] and not data[3]:
        return b"", "utf-16-le"
    if len(data) >= 4 and data[1] and data[3] and not data[0] and not data[2]:
        return b"", "utf-16-be"
    return b"", "utf-8"


def decode(data: bytes, label: str) -> str:
    """Unicode in any form, or else Windows-1252, which keeps the ASCII of every legacy encoding intact."""
    mark, encoding = sniff_encoding(data)
    try:
        return data[len(mark) :].decode(encoding)
    except UnicodeDecodeError as error:
        if mark or encoding != "utf-8":
            raise InputError(f"{label}: not valid {encoding.upper()} at byte {error.start}") from error
        return data.decode("cp1252", errors="replace")


def as_utf8(data: bytes) -> bytes:
    """A text file in any encoding as UTF-8, with `\\n` for every line end. Empty for a binary."""
    mark, encoding = sniff_encoding(data)
    if encoding == "utf-8" and data.count(b"\0", 0, 4096) > _STRAY_NULS:
        return b""
    try:
        text = str(memoryview(data)[len(mark) :], encoding)
        data = data[len(mark) :] if encoding == "utf-8" else text.encode()
    except UnicodeDecodeError:
        from charset_normalizer import from_bytes

        best = from_bytes(data).best()
        data = best.output() if best else data
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def check_is_whole(text: str, label: str) -> None:
    """Names the two commonest reasons why a file does not parse."""
    if not text.strip("\0 \t\r\n"):
        raise InputError(f"{label}: the file is empty")
    if conflict := _CONFLICT.search(text):
        raise InputError(f"{label}:{line_at(text, conflict.start())}: unresolved merge conflict markers")


def parse_json(data: bytes, label: str) -> Any:
    text = decode(data, label)
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        check_is_whole(text, label)
        cut_short = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        cause = "the file ends too early (truncated?)" if cut_short else f"{error.msg} (column {error.colno})"
        raise InputError(f"{label}:{error.lineno}: not valid JSON: {cause}") from error
    except MemoryError as error:
        raise InputError(f"{label}: too large for the memory that is available") from error
    except RecursionError as error:
        raise InputError(f"{label}: JSON nested too deeply") from error
    except ValueError as error:
        raise InputError(f"{label}: not valid JSON: {error}") from error


def parse_json_object(data: bytes, label: str) -> dict[str, Any]:
    document = parse_json(data, label)
    if not isinstance(document, dict):
        raise InputError(f"{label}: expected a JSON object")
    return document


@dataclass(frozen=True)
class Style:
    """How a file was saved."""

    mark: bytes
    encoding: str
    newline: str
    indent: str
    ending: str

    @classmethod
    def of(cls, data: bytes) -> "Style":
        mark, encoding = sniff_encoding(data)
        text = data[len(mark) :].decode(encoding, errors="replace")
        opening = re.match(r"\s*[{\[][ \t]*(?:\r?\n)+([ \t]*)", text)
        newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
        return cls(mark, encoding, newline, opening[1] if opening else "", text[len(text.rstrip()) :])

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.encoding, errors="backslashreplace")

    def dump_json(self, document: object) -> bytes:
        if self.indent:
            text = json.dumps(document, indent=self.indent, ensure_ascii=False).replace("\n", self.newline)
        else:
            text = json.dumps(document, separators=(",", ":"), ensure_ascii=False)
        return self.encode(text + self.ending)
