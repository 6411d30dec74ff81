"""JSON: loads a document, finds the place of a value, and edits it there."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from safefix.model.errors import InputError
from safefix.model.project import KeyPath
from safefix.system.text import check_is_whole, decode

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_TOKEN = re.compile(_STRING + r'|[{}\[\],\n]|[^\s{}\[\],:"]+')


@dataclass(frozen=True)
class Span:
    line: int
    start: int
    end: int
    """For an object or an array, the span covers the opening bracket alone."""


def parse_json(data: bytes | str, label: str) -> Any:
    """A file that people edit can be in Windows-1252, so it is passed as `decode` gives it."""
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        check_is_whole(error.doc, label)
        cut_short = error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated")
        cause = "the file ends too early (truncated?)" if cut_short else f"{error.msg} (column {error.colno})"
        raise InputError(f"{label}:{error.lineno}: not valid JSON: {cause}") from error
    except MemoryError as error:
        raise InputError(f"{label}: too large for the memory that is available") from error
    except RecursionError as error:
        raise InputError(f"{label}: JSON nested too deeply") from error
    except ValueError as error:
        raise InputError(f"{label}: not valid JSON: {error}") from error


def parse_json_object(data: bytes | str, label: str) -> dict[str, Any]:
    document = parse_json(data, label)
    if not isinstance(document, dict):
        raise InputError(f"{label}: expected a JSON object")
    return document


def as_plain_json(text: str) -> str:
    """With spaces in place of comments and trailing commas, so that every line and column stays."""
    for extra in (r"//[^\n]*|/\*.*?\*/", r",(?=\s*[}\]])"):
        text = re.sub(rf"(?s)({_STRING})|{extra}", lambda found: found[1] or re.sub(r"\S", " ", found[0]), text)
    return text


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


def value_lines(text: str) -> dict[KeyPath, int]:
    return {path: span.line for path, span in spans(text)}


def span_of(text: str, path: KeyPath) -> Span | None:
    return dict(spans(text)).get(path)


def with_strings(text: str, values: Mapping[KeyPath, str]) -> str:
    """The text with some strings replaced, and every other character as it was."""
    for path, span in reversed(list(spans(text))):
        if path in values:
            text = text[: span.start] + json.dumps(values[path], ensure_ascii=False) + text[span.end :]
    return text


def with_member(text: str, key: str, value: object, indent: str, newline: str) -> str:
    """The text of an object with one member replaced or added at its end, and every other character as it was."""
    margin, colon = (newline + indent, ": ") if indent else ("", ":")
    written = json.dumps(value, indent=indent or None, separators=(",", colon), ensure_ascii=False).replace(
        "\n", margin
    )
    if span := span_of(text, (key,)):
        return text[: span.start] + written + text[json.JSONDecoder().raw_decode(text, span.start)[1] :]
    head = text[: text.rindex("}")].rstrip()
    return f"{head}{'' if head.endswith('{') else ','}{margin}{json.dumps(key)}{colon}{written}{text[len(head) :]}"


def load(data: bytes, label: str) -> object:
    return parse_json(decode(data), label)
