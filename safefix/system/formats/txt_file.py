"""A text with one value on each line, such as a requirements file. A value's place is its line's index."""

import re
from collections.abc import Mapping

from safefix.model.project import KeyPath
from safefix.system.text import decode

_VALUE = re.compile(r"(\s*).*?(\s+(?:#|--|\\).*|\s*)", re.DOTALL)


def lines_of(text: str) -> list[str]:
    """With their ends. Unlike `splitlines`, it does not break at a form feed."""
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


def load(data: bytes, label: str) -> list[str]:
    return lines_of(decode(data))


def value_lines(text: str) -> dict[KeyPath, int]:
    return {(index,): index + 1 for index in range(len(lines_of(text)))}


def with_strings(text: str, values: Mapping[KeyPath, str]) -> str:
    """A line keeps its indentation, its options and its comment."""
    around = ((line, values.get((index,)), _VALUE.fullmatch(line)) for index, line in enumerate(lines_of(text)))
    return "".join(f"{found[1]}{value}{found[2]}" if value and found else line for line, value, found in around)
