"""Takes safefix's section, with its line numbers, out of a TOML, JSON or YAML file."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from safefix.model.errors import InputError
from safefix.model.units import MB
from safefix.system.formats.json_file import KeyPath, spans
from safefix.system.text import check_is_whole, decode, parse_json, read_bytes

_MAX_BYTES = 10 * MB
_MAX_YAML_DEPTH = 100
# `- safefix` in a list of plugins, or a script that calls safefix, is no reason to parse a file.
_MENTION = re.compile(r"""safefix["']?\s*[:=.\]]""")

_Lines = Mapping[KeyPath, int]


@dataclass(frozen=True)
class Section:
    values: Mapping[str, object]
    lines: _Lines = field(default_factory=dict)


def read_section(path: Path, label: str, under: tuple[str, ...]) -> Section | None:
    """None where the file or the section is absent."""
    if not os.path.isfile(path):
        if not under and os.path.lexists(path):
            raise InputError(f"{label}: not a regular file, or a link to nothing")
        return None
    data = read_bytes(path, label, _MAX_BYTES)
    if under and not _MENTION.search(decode(data, label)):
        return None
    document, lines = _READERS[path.suffix](data, label)
    for key in under:
        document = document.get(key) if isinstance(document, dict) else None
    if document in (None, "", "null", "~"):
        return None
    if not isinstance(document, dict):
        raise InputError(f"{label}:{lines.get(under, 1)}: {'.'.join(under)} must be a table of settings")
    return Section(document, {at[len(under) :]: line for at, line in lines.items() if at[: len(under)] == under})


def _read_toml(data: bytes, label: str) -> tuple[Any, _Lines]:
    from safefix.system.formats.toml_file import parse_toml, value_lines

    return parse_toml(data, label), value_lines(decode(data, label))


def _read_json(data: bytes, label: str) -> tuple[Any, _Lines]:
    return parse_json(data, label), {path: span.line for path, span in spans(decode(data, label))}


def _read_yaml(data: bytes, label: str) -> tuple[Any, _Lines]:
    import yaml

    text, loader = decode(data, label), getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        # libyaml's composer recurses without a limit, and would crash the interpreter.
        depth = 0
        for event in yaml.parse(text, loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _MAX_YAML_DEPTH:
                raise InputError(f"{label}: YAML nested too deeply")
        return yaml.load(text, loader), dict(_yaml_lines(yaml.compose(text, loader), ()))
    except yaml.YAMLError as error:
        check_is_whole(text, label)
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        place = f"{label}:{mark.line + 1}" if mark else label
        raise InputError(f"{place}: not valid YAML: {problem or str(error).splitlines()[0]}") from error


def _yaml_lines(node: Any, path: KeyPath) -> Iterator[tuple[KeyPath, int]]:
    """Down to the items of a setting's list, and no further: aliases can make a small file's tree huge."""
    if node is None or len(path) > 2 or path[:1] not in ((), ("safefix",)):
        return
    if node.id == "mapping":
        for key, value in node.value:
            yield (*path, key.value), key.start_mark.line + 1
            yield from _yaml_lines(value, (*path, key.value))
    elif node.id == "sequence":
        yield from (((*path, index), item.start_mark.line + 1) for index, item in enumerate(node.value))


_READERS: dict[str, Callable[[bytes, str], tuple[Any, _Lines]]] = {
    ".toml": _read_toml,
    ".json": _read_json,
    ".yaml": _read_yaml,
}
