"""Sizes and counts as people type and read them."""

import re
from dataclasses import dataclass

from safefix.model.errors import InputError

KB, MB, GB, TB = (1000**power for power in range(1, 5))
_SIZE = re.compile(r"(\d{1,20}(?:\.\d*)?|\.\d+)\s*(?:([kmgtp])(i?)b?|b|bytes?)?", re.IGNORECASE | re.ASCII)
_PERCENT = re.compile(r"(\d{1,3}(?:\.\d*)?|\.\d+)\s*%", re.ASCII)


def parse_size(text: str) -> int:
    """Reads `0`, `500MB`, `1.5 GiB` or `2g`. Units are decimal unless they have an `i`."""
    match = _SIZE.fullmatch(" ".join(text.split()))
    if not match:
        raise InputError(f"{text!r} is not a size; write it like 500MB, 1.5 GiB or 0")
    number, prefix, binary = match.groups()
    power = "kmgtp".index(prefix.lower()) + 1 if prefix else 0
    unit: int = (1024 if binary else 1000) ** power
    return round(float(number) * unit) if "." in number else int(number) * unit


def format_size(size: int, *, signed: bool = False) -> str:
    sign = "-" if size < 0 else "+" if signed else ""
    for unit, name in ((TB, "TB"), (GB, "GB"), (MB, "MB"), (KB, "kB")):
        if abs(size) >= unit * 0.9995:
            amount = abs(size) / unit
            return f"{sign}{amount:.{1 if amount < 9.95 else 0}f} {name}"
    return f"{sign}{abs(size)} B"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: list[str], most: int = 4) -> str:
    rest = len(names) - most
    return ", ".join(names) if rest <= 1 else f"{', '.join(names[:most])} and {rest} more"


@dataclass(frozen=True)
class Threshold:
    """Space that must stay free: a size, a share of the filesystem, or the smaller of the two."""

    size: int | None = None
    percent: float | None = None

    @classmethod
    def parse(cls, text: str) -> "Threshold":
        if "%" not in text:
            return cls(size=parse_size(text))
        match = _PERCENT.fullmatch(text.strip())
        if not match or float(match[1]) > 100:
            raise InputError(f"{text!r} is not a share of a disk; write it like 5%")
        return cls(percent=float(match[1]))

    def on(self, total_bytes: int) -> int:
        share = None if self.percent is None else int(total_bytes * self.percent / 100)
        return min((limit for limit in (self.size, share) if limit is not None), default=0)

    def __str__(self) -> str:
        size = "" if self.size is None else format_size(self.size)
        share = "" if self.percent is None else f"{self.percent:g}%"
        return f"the smaller of {size} and {share}" if size and share else size or share
