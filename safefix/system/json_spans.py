"""Finds where values stand in JSON text, to cite them or to edit them in place."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[{}\[\],\n]|[^\s{}\[\],:"]+')

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True)
class Span:
    line: int
    start: int
    end: int
    """For an object or an array, the span covers the opening bracket alone."""


def spans(text: str) -> Iterator[tuple[KeyPath, Span]]:
    """Every value of a valid JSON document, in order."""
    path: list[str | int] = []
    line, expects_key = 1, False
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token == "\n":
            line += 1
        elif token in "}]":
            path.pop()
            expects_key = False
        elif token == ",":
            if isinstance(path[-1], int):
                path[-1] += 1
            else:
                expects_key = True
        elif expects_key:
            path[-1], expects_key = json.loads(token) if "\\" in token else token[1:-1], False
        else:
            yield tuple(path), Span(line, match.start(), match.end())
            if token in "{[":
                expects_key = token == "{"
                path.append("" if expects_key else 0)


def span_of(text: str, path: KeyPath) -> Span | None:
    return dict(spans(text)).get(path)


def with_string(text: str, path: KeyPath, value: str) -> str:
    """The text with one string replaced, and every other byte as it was."""
    span = span_of(text, path)
    return text if span is None else text[: span.start] + json.dumps(value, ensure_ascii=False) + text[span.end :]
