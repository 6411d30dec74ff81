"""Reads the index rows of store version 11: MessagePack, with the record extension of msgpackr.

A record's field names are given once, and later bytes from 0x40 up stand for them, which no Python library follows.
"""

import struct
from typing import Any

_CONSTANTS = {0xC0: None, 0xC2: False, 0xC3: True}
_NUMBERS = dict(zip(range(0xCA, 0xD4), "fdBHIQbhiq", strict=True))
_LENGTHS = {
    0xC4: "B",
    0xC5: "H",
    0xC6: "I",
    0xD9: "B",
    0xDA: "H",
    0xDB: "I",
    0xDC: "H",
    0xDD: "I",
    0xDE: "H",
    0xDF: "I",
}
_EXTENSION, _RECORD = 0xD4, ord("r")


def unpack(data: bytes) -> Any:
    """None for what is not such a row."""
    try:
        return _Unpacker(data).value()
    except (struct.error, KeyError, TypeError, ValueError, RecursionError):
        return None


class _Unpacker:
    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0
        self._shapes: dict[int, list[str]] = {}

    def value(self) -> Any:
        code = self._number("B")
        if code in self._shapes:
            return {name: self.value() for name in self._shapes[code]}
        if code < 0x80 or code >= 0xE0:
            return code if code < 0x80 else code - 0x100
        if code in _NUMBERS:
            return self._number(_NUMBERS[code])
        if code == _EXTENSION:
            return self._extension()
        return _CONSTANTS[code] if code in _CONSTANTS else self._sized(code)

    def _extension(self) -> Any:
        """The only other one in use stands for `undefined`."""
        kind, shape = self._number("B"), self._number("B")
        if kind != _RECORD:
            return None
        names = self._shapes[shape] = self.value()
        return {name: self.value() for name in names}

    def _sized(self, code: int) -> Any:
        length = code & (0x0F if code < 0xA0 else 0x1F) if code < 0xC0 else self._number(_LENGTHS[code])
        if code < 0x90 or code in (0xDE, 0xDF):
            return {self.value(): self.value() for _ in range(length)}
        if code < 0xA0 or code in (0xDC, 0xDD):
            return [self.value() for _ in range(length)]
        self._at += length
        return self._data[self._at - length : self._at].decode(errors="replace")

    def _number(self, kind: str) -> Any:
        (number,) = struct.unpack_from(f">{kind}", self._data, self._at)
        self._at += struct.calcsize(f">{kind}")
        return number
