"""Pieces of Markdown in which untrusted text stays text."""

import re
from collections.abc import Iterable, Iterator, Sequence

from safefix.model.finding import Advisory
from safefix.model.rule import Source
from safefix.report.sanitize import clipped, plain, plain_lines, web_address

Block = Sequence[str]

MOST_ROWS = 50
_LONGEST = 2000
_SPECIAL = re.compile(r"[\\`*\[\]<>&~$#]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_MARKER = re.compile(r"^(\d*)([-+=|]|(?<=\d)[.)](?= |$))")
# Code hosts make links, mentions and emoji of these even when they are escaped, but not in code.
_LINKABLE = re.compile(r"@|://|www\.|[#!]\d|:[\w+-]+:", re.IGNORECASE)


def text(words: str) -> str:
    pieces = clipped(plain(words), _LONGEST).split()
    escaped = " ".join(map(_word, pieces))
    return _BLOCK_MARKER.sub(r"\1\\\2", escaped)


def _word(word: str) -> str:
    bare = word.rstrip(",;")
    return code(bare) + word[len(bare) :] if _LINKABLE.search(word) else _SPECIAL.sub(r"\\\g<0>", word)


def prose(sentence: str) -> str:
    """One of safefix's own sentences, whose quoted commands are shown as code."""
    pieces = re.split(r"(?<!\S)`([^`]+)`([.,;:)]{0,2})(?!\S)", plain(sentence))
    parts = [text(pieces[0])]
    for command, stop, rest in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        parts += [code(command) + stop, text(rest)]
    return " ".join(filter(None, parts))


def code(words: str) -> str:
    content = clipped(plain(words), _LONGEST).strip()
    fence = "`" * (max(map(len, re.findall("`+", content)), default=0) + 1)
    padding = " " if "`" in content else ""
    return f"{fence}{padding}{content}{padding}{fence}" if content else ""


def block(output: str) -> list[str]:
    """The lines of a fenced block, which no line of the output can end."""
    lines = [clipped(line, _LONGEST) for line in plain_lines(output)]
    fence = "`" * max([3, *(len(run) + 1 for line in lines for run in re.findall("`+", line))])
    return [fence, *lines, fence]


def link(label: str, address: str) -> str:
    target = web_address(address)
    return f"[{text(label)}]({target})" if 0 < len(target) <= _LONGEST else text(label)


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """Its lines, from cells that are Markdown already."""
    lines = (heads, ["---"] * len(heads), *rows)
    return ["| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |" for cells in lines]


def bullets(items: Sequence[str], heading: str = "") -> Iterator[Block]:
    if items and heading:
        yield [f"### {heading}"]
    rest = len(items) - MOST_ROWS
    yield [*items[:MOST_ROWS], f"- and {rest:,} more"] if rest > 0 else items


def advisory_links(advisories: Sequence[Advisory], most: int = 30) -> str:
    links = ", ".join(link(advisory.id, advisory.url) for advisory in advisories[:most])
    rest = len(advisories) - most
    return f"{links} and {rest:,} more" if rest > 0 else links


def place(source: Source | None = None) -> str:
    return f" ({code(str(source))})" if source else ""
