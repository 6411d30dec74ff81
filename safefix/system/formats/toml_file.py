"""TOML: tomli loads it. tomlkit keeps the layout but is far slower, so it only finds lines and edits."""

import re
from collections.abc import Mapping
from functools import reduce
from operator import getitem
from typing import Any

import tomli

from safefix.model.errors import InputError
from safefix.model.project import KeyPath
from safefix.system.text import check_is_whole, decode


def parse_toml(data: bytes, label: str) -> dict[str, Any]:
    text = decode(data)
    try:
        return tomli.loads(text)
    except RecursionError as error:
        raise InputError(f"{label}: TOML nested too deeply") from error
    except ValueError as error:
        check_is_whole(text, label)
        line = re.search(r"\(at line (\d+), ", str(error))
        cause = str(error).replace(line[0], "(") if line else error
        raise InputError(f"{label}{f':{line[1]}' if line else ''}: not valid TOML: {cause}") from error


def value_lines(text: str) -> dict[KeyPath, int]:
    """tomlkit keeps no positions, so each value gets a numbered mark, which is then found in its output."""
    document, paths = parse_layout(text), list[KeyPath]()
    _mark(document, (), paths)
    lines: dict[KeyPath, int] = {}
    for number, line in enumerate(document.as_string().split("\n"), 1):
        for path in (paths[int(index)] for index in re.findall(r"\0(\d+)\0", line)):
            lines = {path[: depth + 1]: number for depth in range(len(path))} | lines
    return lines


def _mark(item: Any, path: KeyPath, paths: list[KeyPath]) -> None:
    from tomlkit import items

    def mark(marked: KeyPath) -> str:
        paths.append(marked)
        return f"\0{len(paths) - 1}\0"

    if isinstance(item, list):
        for index, child in enumerate(list(item)):
            if isinstance(child, items.Table):
                child.trivia.indent += mark((*path, index))
            if isinstance(item, items.AoT) or (child and isinstance(child, list | dict)):
                _mark(child, (*path, index), paths)
            else:
                written = mark((*path, index)) + items.item(child).as_string()
                item[index] = items.String(items.StringType.SLL, "", written, items.Trivia())
    elif isinstance(item, dict):
        container: Any = item.value if isinstance(item, items.AbstractTable) else item
        for key, child in container.body:
            if key is not None:
                child.trivia.indent += mark((*path, key.key))
                _mark(child, (*path, key.key), paths)


def with_strings(text: str, values: Mapping[KeyPath, str]) -> str:
    """In the quotes that they had."""
    import tomlkit

    document = parse_layout(text)
    for (*parents, key), value in values.items():
        holder = reduce(getitem, parents, document)
        holder[key] = tomlkit.string(value, literal=holder[key].as_string().startswith("'") and "'" not in value)
    return str(document.as_string())


def with_item(text: str, path: KeyPath, item: str) -> str:
    """The text with a string added to a list, which is made if it is not there."""
    import tomlkit

    holder = document = parse_layout(text)
    *parents, key = path
    for parent in parents:
        holder = holder.setdefault(parent, tomlkit.table(is_super_table=parent != parents[-1]))
    holder.setdefault(key, tomlkit.array()).append(item)
    return str(document.as_string())


def with_table(text: str, path: KeyPath, index: int | None, fields: Mapping[str, Any]) -> str:
    """The text with a table added to a list of tables, or with these fields in the one at `index`.

    tomlkit would put new lines after the comment that introduces the next table, so they are placed by hand.
    """
    import tomlkit
    from tomlkit import items

    document = parse_layout(text)
    *parents, key = path
    holder = reduce(getitem, parents, document)
    tables, header = holder.get(key), f"[[{'.'.join(map(str, path))}]]\n"
    if index is not None:
        table, place = (tables[index], (*path, index)) if isinstance(tables, list) else (tables, path)
        for name in table.keys() - fields.keys():
            del table[name]
        added = {} if isinstance(table, items.InlineTable) else {k: v for k, v in fields.items() if k not in table}
        table.update({name: value for name, value in fields.items() if table.get(name) != value and name not in added})
        return _after(document.as_string(), place, tomlkit.dumps(added)) if added else str(document.as_string())
    if tables is None and not isinstance(holder, items.InlineTable):
        return _after(text, (), f"\n{header}{tomlkit.dumps(fields)}")
    if isinstance(tables, items.Table):
        lines, at = text.split("\n"), value_lines(text)[path] - 1
        lines[at] = re.sub(r"^(\s*)(\[.*?\])", r"\1[\2]", lines[at])
        text = "\n".join(lines) if "[[" in lines[at] else text
    if isinstance(reduce(getitem, path[:-1], parse_layout(text)).get(key), items.AoT):
        return _after(text, path, f"\n{header}{tomlkit.dumps(fields)}")
    (inline := tomlkit.inline_table()).update(fields)
    if isinstance(tables, list):
        tables.append(inline)
    else:
        holder[key] = [*([tables.unwrap()] if tables else []), dict(fields)]
    return str(document.as_string())


def _after(text: str, path: KeyPath, addition: str) -> str:
    """The text with lines added after all that lies at a path, and before the comments on what follows."""
    lines, places = text.removesuffix("\n").split("\n"), value_lines(text) if path else {}
    last = max((line for place, line in places.items() if place[: len(path)] == path), default=len(lines))
    end = min((line - 1 for line in places.values() if line > last), default=len(lines))
    while end > last and lines[end - 1].strip()[:1] in ("", "#") and _is_whole(lines[: end - 1]):
        end -= 1
    return "".join(f"{line}\n" for line in (*lines[:end], addition.removesuffix("\n"), *lines[end:]))


def _is_whole(lines: list[str]) -> bool:
    """Not if they end inside a string, where a line can look like a comment."""
    try:
        tomli.loads("\n".join([*lines, ""]))
    except ValueError:
        return False
    return True


def parse_layout(text: str) -> Any:
    """A document that can be edited, and keeps its comments and layout."""
    import tomlkit

    return tomlkit.parse(text)


load = parse_toml
