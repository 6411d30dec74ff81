"""Markdown: paragraphs, list items, table cells and code blocks, each with what introduces it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

from safefix.rules.formats.comments import paragraphs
from safefix.rules.formats.samples import code_block
from safefix.rules.passage import File, Passage, Voice

_FRONT_MATTER = re.compile(r"\A(---|\+\+\+)\n(.*?)\n\1\n", re.DOTALL)
_POST = re.compile(r"(?im)^(?:(?:date|pub\w*date|published\w*)\s*[:=]|layout\s*[:=]\W*post)")
_RETIRED = re.compile(
    r"(?im)(?:^\W*status\W+|\bthis (?:document|page|guide|file|policy|decision) (?:is|has been|was) (?:now )?)"
    r"(?:supersed|deprecat|reject|withdrawn|obsolete|outdated|out of date|archived|proposed|draft|kept for)"
)
_HTML_COMMENT = re.compile(r"<!--(.*?)(?:-->|\Z)", re.DOTALL)
_STRUCK_OUT = re.compile(r"~~[^~]+~~|<(del|s|strike)>.*?</\1>|^\[[xX]\] .*", re.DOTALL)
_TAG = re.compile(
    r"</?(?:a|b|i|p|em|br|div|kbd|li|ul|ol|td|tr|strong|span|details|summary|pre)\b[^>]*>|(?<=\])\([^)\s]*\)"
)
_ALERT = re.compile(r"(?m)^\[!(\w+)\]|^:::(\w*)")
_BOLD = re.compile(r"(?<![\w`])__([^\n]+?)__(?![\w`])")
_LABEL = re.compile(r"(\*\*|__)[^\n]{1,60}\1:?")
_STRUCTURE = re.compile(r"#|\s*(?:```|~~~|<!--)|===|---|.*-->")
_MARGIN = 40
_SHORT_CELL = 4


def markdown(file: File) -> Iterator[Passage]:
    return document(file, file.text)


def document(file: File, text: str) -> Iterator[Passage]:
    if _RETIRED.search(text, 0, 500):
        return iter(())
    if front := _FRONT_MATTER.match(text):
        if _POST.search(front[2]) and not re.search(r"(?im)^status\b", front[2]):
            return iter(())
        title = re.search(r"(?m)^title\s*[:=](.*)", front[2])
        text = (f"# {title[1]}" if title else "") + "\n" * front[0].count("\n") + text[front.end() :]
    return _BlockWalk(file).passages(_parser().parse(_near(text, file)))


def _near(text: str, file: File) -> str:
    """Blanks what is far from the lines in focus, but for its headings and fences, since parsing is slow."""
    lines = text.split("\n")
    wanted = file.lines_near_focus(_MARGIN)
    for number, line in enumerate(lines, 1):
        if _STRUCTURE.match(line):
            wanted |= {number, number - 1} if line.startswith(("=", "-")) else {number}
    return "\n".join(line if number in wanted else "" for number, line in enumerate(lines, 1))


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark").enable("table").disable("inline")


def _clean(text: str) -> str:
    for pattern in (_HTML_COMMENT, _STRUCK_OUT, _TAG):
        text = pattern.sub(lambda match: "\n" * match[0].count("\n"), text)
    return re.sub(r"</?(?:code|tt)>", "`", _ALERT.sub(r"\1\2.", _BOLD.sub(r"**\1**", text)))


def _verdicts(cell: str, title: str) -> tuple[str, ...]:
    """A cell such as "no" or "never, it is huge" answers its column's title, or speaks for itself."""
    answer = re.split(r"[,:;(]| [-–—] ", cell)[0]
    return (f"{answer} {title}", cell) if len(answer.split()) <= _SHORT_CELL else (cell,)


class _BlockWalk:
    def __init__(self, file: File) -> None:
        self._file = file
        self._headings: dict[int, str] = {}
        self._last = ""
        self._quoting = ""
        self._leads: list[str] = []
        self._titles: list[str] = []
        self._row: list[str] | None = None

    def passages(self, tokens: list[Token]) -> Iterator[Passage]:
        line = 1
        for index, token in enumerate(tokens):
            line = token.map[0] + 1 if token.map else line
            for passage in self._read(token, tokens[index - 1], line):
                yield replace(passage, headings=tuple(self._headings.values()))

    def _read(self, token: Token, previous: Token, line: int) -> Iterator[Passage]:
        match token.type:
            case "bullet_list_open" | "ordered_list_open":
                self._leads.append(self._last)
            case "bullet_list_close" | "ordered_list_close":
                self._leads.pop()
                self._last = ""
            case "blockquote_open" | "blockquote_close":
                self._quoting = self._last if token.nesting > 0 else ""
            case "thead_open":
                self._titles = []
            case "tr_open":
                self._row = []
            case "tr_close":
                yield from self._cells(line)
            case "fence" | "code_block":
                first_line = line + (token.type == "fence")
                yield from code_block(self._file, token.content, first_line, token.info, self._last)
            case "inline" | "html_block":
                yield from self._text(token.content, previous, line)

    def _text(self, source: str, opening: Token, line: int) -> Iterator[Passage]:
        for comment in _HTML_COMMENT.finditer(re.sub(r"`[^`\n]*`", "", source)):
            # Text that is commented out is withdrawn, so that only a directive counts there.
            lines = enumerate(comment[1].split("\n"), line + source.count("\n", 0, comment.start()))
            yield from paragraphs((number, text) for number, text in lines if "safefix:" in text)
        text = _clean(source)
        if self._row is not None:
            self._row.append(text)
        elif opening.type == "heading_open" or (not self._leads and _LABEL.fullmatch(text)):
            level = int(opening.tag[1]) if opening.type == "heading_open" else 7
            self._headings = {depth: title for depth, title in self._headings.items() if depth < level} | {level: text}
            self._last = ""
            yield Passage(text, line, Voice.HEADING)
        elif text.strip():
            self._last = text
            yield Passage(
                text, line, Voice.DOCUMENT, lead="".join(self._leads[-1:]) or self._quoting, is_item=bool(self._leads)
            )

    def _cells(self, line: int) -> Iterator[Passage]:
        row, self._row = self._row or [], None
        if not self._titles:
            self._titles = row
            return
        cells = list(zip(row, self._titles, strict=False))
        for index, (text, title) in enumerate(cells):
            others = (pair for at, pair in enumerate(cells) if at != index)
            verdicts = tuple(verdict for other in others for verdict in _verdicts(*other))
            cell = Passage(text, line, Voice.DOCUMENT, lead=self._last, verdicts=(*verdicts, title), is_item=True)
            yield replace(cell, subject=row[0]) if index else cell
