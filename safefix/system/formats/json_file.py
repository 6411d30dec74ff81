"""Finds where values stand in JSON text, to cite them or to edit them in place."""

import json
import re
from collections.abc import Iterator, Mapping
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


def with_strings(text: str, values: Mapping[KeyPath, str]) -> str:
    """The text with some strings replaced, and every other character as it was."""
    for path, span in reversed(list(spans(text))):
        if path in values:
            text = text[: span.start] + json.dumps(values[path], ensure_ascii=False) + text[span.end :]
    return text
