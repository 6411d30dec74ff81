"""Splits comments and messages into paragraphs and list items, and drops the code that was commented out."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from safefix.rules.passage import File, Passage, Voice
from safefix.rules.tools import PROGRAM

_HASH = re.compile(r"""^(?:[^#"'\\]|\\.|"(?:[^"\\]|\\.)*"|'[^']*'|["']|(?<=\S)#)*+#+(?!!)(.*)""")
_ANY_LEADER = re.compile(r"^\s*(?://+!?|/\*+|\*(?!\*)|--(?=\s)|;+|<!--|%+)(.*?)(?:\*/|-->)?\s*$")
_BULLET = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s+")
_DEAD_CODE = re.compile(
    r"""\s*(?:[\w.]+\(\s*["'`\[{]|[\w.]+!?\(.*\);\s*$|(?:await|const|let|var|return) .*[(=]"""
    r"""|[\w.$][\w.$-]*\s*[:+?]?=\s*\S|RUN |CMD |(?:- )?(?:run|name|script|uses): |"[^"]*"\s*[:,])"""
)
_COMMAND_LINE = re.compile(rf"\s*(?:[$>@] ?)?(?:sudo )?(?:(?:cd|rm|git) |(?:{PROGRAM}) [a-z-])")
_BREAK = re.compile(r"\s*(?:[-=*#~_─━]{3,}.*|```.*|\.[A-Z]+|@\w+|[A-Z][a-z]+:)?\s*")
_MARGIN = 14

Line = tuple[int, str]


def line_comments(file: File) -> Iterator[Passage]:
    """For a file of any other kind."""
    wanted = file.lines_near_focus(_MARGIN)
    lines = [(number, line) for number, line in enumerate(file.text.split("\n"), 1) if number in wanted]
    yield from paragraphs((number, match[1]) for number, line in lines if (match := _ANY_LEADER.match(line)))
    yield from _hash_comments(lines)
    # Nothing says what a command does in such a file, so it counts as named and no more.
    if file.has_commands and not file.path.endswith(".json"):
        yield from (Passage(line.strip(), number, Voice.COMMENT) for number, line in lines if _COMMAND_LINE.match(line))


def hash_comment(line: str) -> str | None:
    match = _HASH.match(line) if "#" in line else None
    return match[1] if match else None


def hash_comments(text: str, first_line: int = 1) -> Iterator[Passage]:
    return _hash_comments(enumerate(text.split("\n"), first_line))


def _hash_comments(source: Iterable[Line]) -> Iterator[Passage]:
    lines: list[Line] = []
    for number, line in source:
        if (comment := hash_comment(line)) is not None:
            # A comment that trails a command is about that command, and does not go on from the line above.
            lines += [(number, comment)] if line.lstrip().startswith("#") else [(number, ""), (number, comment)]
    return paragraphs(lines)


def paragraphs(lines: Iterable[Line], voice: Voice = Voice.COMMENT) -> Iterator[Passage]:
    lead, end = "", 0
    for passage in _blocks(lines, voice):
        if passage.line > end + 2:
            lead = ""
        end = passage.last_line
        if passage.is_item:
            yield replace(passage, lead=lead)
        else:
            is_target = re.fullmatch(r"[a-z][\w.-]*:", passage.text) and passage.text != "usage:"
            lead = passage.text if passage.text.endswith((":", "：")) and not is_target else ""
            yield passage


def _blocks(lines: Iterable[Line], voice: Voice) -> Iterator[Passage]:
    block: list[str] = []
    start, is_item, is_closed = 0, False, False
    for number, line in lines:
        bullet = _BULLET.match(line)
        is_blank = bool(voice is Voice.COMMENT and _DEAD_CODE.match(line)) or not line.strip()
        stands_alone = bool(_BREAK.fullmatch(line) or line.lstrip().startswith("safefix:"))
        is_open = bool(block) and not is_closed and number == start + len(block)
        is_command = bool(_COMMAND_LINE.match(line)) and (not is_open or is_item or block[-1].endswith((":", ".")))
        if block and (not is_open or is_blank or bullet or is_command or stands_alone):
            yield Passage("\n".join(block), start, voice, is_item=is_item)
            block = []
        if is_blank:
            continue
        if not block:
            start, is_item = number, bool(bullet) or is_command
        is_closed = stands_alone or (is_command and len(line.split()) < 7 and not line.endswith("\\"))
        block.append(line[bullet.end() if bullet else 0 :].strip())
    if block:
        yield Passage("\n".join(block), start, voice, is_item=is_item)
