"""A lockfile's text, cut into its entries, so that some can be swapped and the rest stay byte for byte."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

_SECTION = re.compile(r"^(?:(\w+):|---)", re.MULTILINE)
_KEY = re.compile(
    r"""^  (?:\? )?(?:'((?:[^'\n]|'')*)'|"([^"\n]*)"|([^\s:#][^\n]*?))(?::(?: |\r?$)|\r?$)""", re.MULTILINE
)


class Block(NamedTuple):
    section: str
    key: str
    start: int
    end: int
    """Before the blank lines that follow it."""


def main_document_start(text: str) -> int:
    return max((match.end() for match in re.finditer(r"^---\r?\n", text, re.MULTILINE)), default=0)


def blocks(text: str) -> Iterator[Block]:
    """Those of `packages` and `snapshots`, where they are laid out as pnpm writes them."""
    heads = list(_SECTION.finditer(text, main_document_start(text)))
    for head, limit in zip(heads, [*(each.start() for each in heads[1:]), len(text)], strict=False):
        if head[1] in ("packages", "snapshots"):
            keys = list(_KEY.finditer(text, head.end(), limit))
            for key, end in zip(keys, [*(each.start() for each in keys[1:]), limit], strict=False):
                name = key[1].replace("''", "'") if key[1] else key[2] or key[3]
                yield Block(head[1], name, key.start(), key.start() + len(text[key.start() : end].rstrip()))


def texts_of(text: str, section: str) -> dict[str, str]:
    return {block.key: text[block.start : block.end] for block in blocks(text) if block.section == section}


def with_blocks(text: str, section: str, replacements: Mapping[str, str]) -> str:
    """An empty replacement drops the entry."""
    parts, position = [], 0
    for block in blocks(text):
        if block.section == section and block.key in replacements:
            parts += [text[position : block.start], replacements[block.key]]
            position = block.end
            while not replacements[block.key] and text[position : position + 1] in ("\r", "\n"):
                position += 1
    return "".join([*parts, text[position:]])


def snapshot_lines(text: str) -> dict[str, int]:
    lines, line, counted_to = {}, 1, 0
    for block in blocks(text):
        line, counted_to = line + text.count("\n", counted_to, block.start), block.start
        lines[block.key] = line
    return lines
