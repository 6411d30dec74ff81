"""The effective settings, as text and as JSON."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console

from safefix.model.choice import Explained, Layer, SettingValue
from safefix.model.settings import Ignore, RecordedSource
from safefix.model.units import Threshold, format_size
from safefix.report.json import SCHEMA_VERSION, Document, dumps
from safefix.report.page import Page, Part


def show(settings: Sequence[Explained], notes: Sequence[str], console: Console) -> None:
    page = Page(console)
    page.table([row for setting in settings for row in _rows(setting)], indent=0)
    page.gap()
    for setting in settings:
        for choice in setting.held_back:
            asked = f" {setting.key} = {_words(choice.value)} ({choice.source}): {setting.why_held_back}"
            page.say(("Held back:", "yellow"), asked, hang=2)
    for note in notes:
        page.say(note, hang=2)


def render(settings: Sequence[Explained], notes: Sequence[str]) -> str:
    documents = [
        {
            "key": setting.key,
            **_choice_document(setting.choices[-1]),
            "value": _data(setting.value),
            "sources": [_choice_document(choice) for choice in setting.choices],
            "held_back": [{**_choice_document(choice), "why": setting.why_held_back} for choice in setting.held_back],
        }
        for setting in settings
    ]
    return dumps({"schema": SCHEMA_VERSION, "settings": documents, "notes": list(notes)})


def _rows(setting: Explained) -> Iterator[list[Part]]:
    for index, choice in enumerate(setting.choices):
        is_set = choice.layer is not Layer.BUILT_IN
        yield [
            "" if index else setting.key,
            (_words(choice.value), "bold" if is_set else ""),
            (f"{choice.layer} {choice.source}", "cyan") if is_set else (choice.layer, "dim"),
        ]


def _words(value: object) -> str:
    match value:
        case None | ():
            return "none"
        case bool():
            return str(value).lower()
        case int():
            return format_size(value)
        case Ignore():
            path = f" via {'>'.join(value.path)}" if value.path else ""
            return f"{value.id}{path}{f' until {value.expires}' if value.expires else ''}"
        case RecordedSource():
            return f"{value.kind} {value.value}".strip() + f" in {value.file}"
    return str(value)


def _choice_document(choice: SettingValue) -> Document:
    """A variable or a flag has a name in place of a file and a line."""
    source, in_file = choice.source, choice.layer not in (Layer.VARIABLE, Layer.FLAG)
    return {
        "value": _data(choice.value),
        "layer": choice.layer.value,
        "file": source.file if source and in_file else None,
        "line": source.line if source and in_file else None,
        "name": source.file if source and not in_file else None,
    }


def _data(value: object) -> object:
    match value:
        case tuple():
            return [_data(item) for item in value]
        case Path():
            return str(value)
        case Threshold():
            return {"bytes": value.size, "percent": value.percent}
        case Ignore():
            expires = value.expires and value.expires.isoformat()
            return {"id": value.id, "reason": value.reason, "path": ">".join(value.path) or None, "expires": expires}
        case RecordedSource():
            return {"kind": value.kind.value, "value": value.value, "file": value.file, "text": value.text}
    return value
