"""Adds a word to a list in YAML text, or takes it out, and leaves every other character as it is."""

import re
from collections.abc import Sequence

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode


def with_item(text: str, path: Sequence[str], item: str) -> str:
    """Makes the keys that are missing. Aliases and merges can defeat it, so the caller checks what the result means."""
    newline = "\r\n" if "\r\n" in text else "\n"
    node, key, rest = _descend(text, path)
    if isinstance(node, MappingNode | SequenceNode):
        if node.flow_style:
            at = text.index("{" if isinstance(node, MappingNode) else "[", node.start_mark.index) + 1
            return f"{text[:at]}{_flow(rest, item)[1:-1]}{', ' if node.value else ''}{text[at:]}"
        if key is not None:
            first = node.value[0][0] if isinstance(node, MappingNode) else node.value[0]
            at = _line_start(text, first) if rest else _dash_line_start(text, first)
            margin = len(text[at:]) - len(text[at:].lstrip(" "))
            return text[:at] + _block(rest, item, margin, newline) + text[at:]
    if key is None:
        end = re.search(r"^\.\.\.\s*\Z", text, re.MULTILINE)
        head, tail = (text[: end.start()], end[0]) if end else (text, "")
        margin = node.start_mark.column if isinstance(node, MappingNode) else 0
        return head + (newline if head and not head.endswith("\n") else "") + _block(rest, item, margin, newline) + tail
    assert node is not None
    start, end_at = node.start_mark.index, node.end_mark.index
    return f"{text[:start]}{' ' if text[start - 1] == ':' else ''}{_flow(rest, item)}{text[end_at:]}"


def without_item(text: str, path: Sequence[str], item: str) -> str:
    while True:
        node, key, rest = _descend(text, path)
        if rest or key is None or not isinstance(node, SequenceNode):
            return text
        found = next((each for each in node.value if isinstance(each, ScalarNode) and each.value == item), None)
        if found is None:
            return text
        head, tail = text[: found.start_mark.index], text[found.end_mark.index :]
        if node.flow_style:
            comma = re.match(r"\s*,[ \t]*", tail)
            text = head + tail[comma.end() :] if comma else re.sub(r",[ \t]*\Z", "", head) + tail
        else:
            text = text[: _dash_line_start(text, found)] + tail.partition("\n")[2]
            if len(node.value) == 1:
                at = text.index(":", key.end_mark.index) + 1
                text = f"{text[:at]} []{text[at:]}"


def _descend(text: str, path: Sequence[str]) -> tuple[Node | None, Node | None, list[str]]:
    """The deepest value on the path, its key, and the keys that are missing below it."""
    node, key, rest = yaml.compose(text, yaml.SafeLoader), None, list(path)
    while rest and isinstance(node, MappingNode):
        # Of a repeated key, the last one holds.
        pair = next((pair for pair in reversed(node.value) if pair[0].value == rest[0]), None)
        if pair is None:
            break
        (key, node), rest = pair, rest[1:]
    return node, key, rest


def _line_start(text: str, node: Node) -> int:
    return text.rfind("\n", 0, node.start_mark.index) + 1


def _dash_line_start(text: str, entry: Node) -> int:
    return text.rfind("\n", 0, text.rfind("-", 0, entry.start_mark.index)) + 1


def _flow(keys: Sequence[str], item: str) -> str:
    return f"{{{keys[0]}: {_flow(keys[1:], item)}}}" if keys else f"[{item}]"


def _block(keys: Sequence[str], item: str, margin: int, newline: str) -> str:
    lines = [*(f"{key}:" for key in keys), f"- {item}"]
    return "".join(f"{' ' * (margin + 2 * depth)}{line}{newline}" for depth, line in enumerate(lines))
