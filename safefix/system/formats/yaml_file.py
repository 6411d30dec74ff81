"""YAML: loads a document, finds the place of a value, and edits it there."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import yaml

from safefix.model.errors import InputError
from safefix.model.project import KeyPath
from safefix.system.formats.json_file import Span
from safefix.system.text import check_is_whole, decode

MAX_NESTING = 50
# Numbers stay text: `1.10` is a version.
_WORDS = {"": None, "~": None, "null": None, "true": True, "True": True, "false": False, "False": False}
_STRANGERS = {"\t": "a tab", "\xa0": "a no-break space", "```": "a Markdown fence"}
_NO_KEY: Any = object()
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


@dataclass
class _Open:
    value: Any
    key: Any = _NO_KEY

    @property
    def step(self) -> Any:
        return len(self.value) if isinstance(self.value, list) else self.key

    def add(self, value: Any) -> None:
        if isinstance(self.value, list):
            self.value.append(value)
        elif self.key is _NO_KEY:
            self.key = value if isinstance(value, str) else "?"
        elif self.key == "<<":
            for merged in value if isinstance(value, list) else [value]:
                self.value.update({**merged, **self.value} if isinstance(merged, dict) else {})
            self.key = _NO_KEY
        else:
            self.value[self.key], self.key = value, _NO_KEY


def parse_yaml(data: bytes, label: str, *, typed: bool = False) -> dict[str, Any]:
    """The last document of a file, since a lockfile may begin with another. Numbers stay text unless `typed`."""
    text = decode(data)
    try:
        document = _build(text, None)
        # Only now that the nesting is known to be safe for the library's own builder.
        document = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)) if typed else document
    except (yaml.YAMLError, ValueError) as error:
        check_is_whole(text, label)
        mark = getattr(error, "problem_mark", None)
        place, cause = f":{mark.line + 1}" if mark else "", getattr(error, "problem", None) or str(error)
        near = "\n".join(text.split("\n")[max(0, mark.line - 1) : mark.line + 1]) if mark else ""
        hints = "".join(f" (there is {name} here)" for character, name in _STRANGERS.items() if character in near)
        raise InputError(f"{label}{place}: not valid YAML: {cause.splitlines()[0]}{hints}") from error
    if document is not None and not isinstance(document, dict):
        raise InputError(f"{label}: expected a YAML mapping")
    return document or {}


def parse_nodes(text: str) -> list[yaml.Node] | None:
    """Each document with the styles and places of its values. None if the text is not valid YAML."""
    try:
        # The loader in Python raises on deep nesting, where libyaml's would crash the interpreter.
        return list(yaml.compose_all(text, yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError):
        return None


def dump_yaml(document: object) -> bytes:
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    return yaml.dump(document, Dumper=dumper, sort_keys=False, allow_unicode=True, width=1 << 30).encode()


def value_lines(text: str) -> dict[KeyPath, int]:
    return {path: span.line for path, span in spans(text).items()}


def spans(text: str) -> dict[KeyPath, Span]:
    """Of a valid document. An alias stands where its anchor does. A list or a mapping has its key's line."""
    found: dict[KeyPath, Span] = {}
    _build(text, found)
    return found


def _build(text: str, found: dict[KeyPath, Span] | None) -> Any:
    """From the parser's events: the library's own builder recurses in C, and deep nesting would crash it."""
    stack = [_Open([None])]
    anchors: dict[str, tuple[Any, Span]] = {}
    for event in yaml.parse(text, _LOADER):
        if isinstance(event, yaml.CollectionEndEvent):
            closed = stack.pop()
            stack[-1].add(closed.value)
        elif isinstance(event, yaml.NodeEvent):
            value = _value(event, stack[-1], anchors)
            if found is not None or event.anchor:
                _note_place(event, value, stack, anchors, {} if found is None else found)
            if not isinstance(event, yaml.CollectionStartEvent):
                stack[-1].add(value)
            elif len(stack) > MAX_NESTING:
                raise ValueError(f"nested too deeply (more than {MAX_NESTING} levels)")
            else:
                stack.append(_Open(value))
    return next((document for document in reversed(stack[0].value) if document is not None), None)


def _value(event: Any, holder: _Open, anchors: Mapping[str, tuple[Any, Span]]) -> Any:
    if isinstance(event, yaml.ScalarEvent):
        is_text = event.style or event.value not in _WORDS or holder.step is _NO_KEY
        return event.value if is_text else _WORDS[event.value]
    if isinstance(event, yaml.AliasEvent):
        if event.anchor not in anchors:
            raise ValueError(f"the alias *{event.anchor} has no anchor")
        return anchors[str(event.anchor)][0]
    return {} if isinstance(event, yaml.MappingStartEvent) else []


def _note_place(
    event: Any, value: Any, stack: list[_Open], anchors: dict[str, tuple[Any, Span]], found: dict[KeyPath, Span]
) -> None:
    span = Span(event.start_mark.line + 1, event.start_mark.index, event.end_mark.index)
    path = tuple(each.step for each in stack[1:])
    if isinstance(event, yaml.CollectionStartEvent) and (key := found.get((*path[:-1], _NO_KEY))):
        span = replace(span, line=key.line)
    if isinstance(event, yaml.AliasEvent):
        span = anchors[str(event.anchor)][1]
    elif event.anchor:
        anchors[event.anchor] = value, span
    found[path] = span


def with_strings(text: str, values: Mapping[KeyPath, str]) -> str:
    """The text with some values replaced, in the quotes that they had."""
    places = spans(text)
    edits = {places[path]: value for path, value in values.items() if path in places}
    for span, value in sorted(edits.items(), key=lambda edit: -edit[0].start):
        anchor, written = re.split(r"(?s)\A((?:&\S+\s+)?)", text[span.start : span.end], maxsplit=1)[1:]
        text = text[: span.start] + anchor + _scalar(value, written[:1]) + text[span.end :]
    return text


def with_entries(text: str, path: KeyPath, entries: Mapping[str, Any] | list[str], newline: str) -> str:
    """The text with entries added to a mapping or a list, which is made if it is not there."""
    places = spans(text)
    if path and path not in places:
        return with_entries(text, path[:-1], {str(path[-1]): entries}, newline)
    span, lines = places.get(path), _block(entries)
    if span is None or (not path and not text[span.start : span.end].endswith("{")):
        head, end_mark = re.split(r"(?m)(^\.\.\.\s*|)\Z", text, maxsplit=1)[:2]
        gap = newline * (2 - head.endswith("\n")) if head.strip() else ""
        margin = " " * (span.start - text.rfind("\n", 0, span.start) - 1) if span else ""
        return head + gap + "".join(f"{margin}{line}{newline}" for line in lines) + end_mark
    if text[span.start : span.end].endswith(("{", "[")):
        comma = "" if text[span.end :].lstrip().startswith(("}", "]")) else ", "
        return f"{text[: span.end]}{_flow(entries)[1:-1]}{comma}{text[span.end :]}"
    end = span.end - text[span.start : span.end].endswith("-")
    before = text[text.rfind("\n", 0, end) + 1 : end]
    if before.strip():
        deeper = " " * (len(before) - len(before.lstrip()) + 2)
        return text[: span.start] + "".join(f"{newline}{deeper}{line}" for line in lines) + text[span.end :]
    # Before the first entry, and before any comment that explains it.
    start = end - len(before)
    while text[(above := text.rfind("\n", 0, start - 1) + 1) : start].lstrip().startswith("#"):
        start = above
    return text[:start] + "".join(f"{before}{line}{newline}" for line in lines) + text[start:]


def without_item(text: str, path: KeyPath, item: str) -> str:
    """The text without each entry of a list that is this word."""
    places = spans(text)
    entries = [span for place, span in places.items() if place[:-1] == path and isinstance(place[-1], int)]
    found = next((span for span in entries if text[span.start : span.end].strip("'\"") == item), None)
    if found is None:
        return text
    head, tail, start = text[: found.start], text[found.end :], places[path].start
    if text[start] == "[":
        comma = re.match(r"\s*,[ \t]*", tail)
        text = head + tail[comma.end() :] if comma else re.sub(r",[ \t]*\Z", "", head) + tail
    else:
        text = head[: head.rfind("\n", 0, head.rfind("-")) + 1] + tail.partition("\n")[2]
        if len(entries) == 1:
            key_line = len("".join(text.splitlines(keepends=True)[: places[path].line - 1]))
            at = text.index(":", key_line) + 1
            text = f"{text[:at]} []{text[at:]}"
    return without_item(text, path, item)


def _flow(value: Any) -> str:
    return yaml.safe_dump(value, default_flow_style=True, sort_keys=False, allow_unicode=True, width=1 << 30).strip()


def _block(entries: Mapping[str, Any] | list[str]) -> list[str]:
    if isinstance(entries, list):
        return [f"- {_scalar(item)}" for item in entries]
    lines = []
    for key, value in entries.items():
        if isinstance(value, dict | list):
            lines += [f"{_scalar(key)}:", *(f"  {line}" for line in _block(value))]
        else:
            lines.append(f"{_scalar(key)}: {_scalar(value) if isinstance(value, str) else json.dumps(value)}")
    return lines


def with_changes(text: str, old: Any, new: Any, newline: str, path: KeyPath = ()) -> str | None:
    """The text with the changes that lead from `old`, a part of its document, to `new`. None if one is a removal."""
    if old == new:
        return text
    if isinstance(new, str) and isinstance(old, str):
        return with_strings(text, {path: new})
    if isinstance(new, list) and isinstance(old, list | None) and all(isinstance(item, str) for item in new):
        gone = [index for index, item in enumerate(old or ()) if item not in new]
        added = [item for item in new if item not in (old or ())]
        text = with_strings(text, {(*path, index): item for index, item in zip(gone, added, strict=False)})
        rest = added[len(gone) :]
        return None if len(gone) > len(added) else with_entries(text, path, rest, newline) if rest else text
    if not isinstance(new, dict) or not isinstance(old, dict | None) or (old or {}).keys() - new.keys():
        return None
    for key in old or ():
        if (changed := with_changes(text, old[key], new[key], newline, (*path, key))) is None:  # type: ignore[index]
            return None
        text = changed
    entries = {key: value for key, value in new.items() if key not in (old or ())}
    return with_entries(text, path, entries, newline) if entries else text


def _scalar(value: str, quote: str = "") -> str:
    if quote == "'":
        return "'" + value.replace("'", "''") + "'"
    is_plain = re.fullmatch(r"[\w^~][\w^~@>/+.-]*", value) and not re.fullmatch(r"[\d_]*\.?\d*", value)
    return value if is_plain and value not in _WORDS and quote != '"' else json.dumps(value, ensure_ascii=False)


load = parse_yaml
