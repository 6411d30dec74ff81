"""Lays out untrusted text on a console. Lines break only between words, so commands and paths can be copied."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from safefix.report.sanitize import plain, plain_lines

Part = str | tuple[str, str]
"""Text, or text and its style."""

_WIDEST = 110
_LABEL_WIDTH = 12
_NARROW = 50
_RULE_WIDTH = 80
_ASCII = {
    "→": "->",
    "·": "|",
    "›": ">",
    "█": "#",
    "▒": "+",
    "░": ".",
    "…": "...",
    "“": '"',
    "”": '"',
    "—": "--",
    "─": "-",
}
_WORD = re.compile(
    r"""(?:
        `[^`]+` | (?<!\S)'[a-z][^']*'                             # a quoted command
      | \bsafefix\ (?=[a-z]) | \w\ (?=audit\ (?:fix\b|--))
      | \baudit\ (?=fix\b)                                        # the start of a bare one
      | (?<!\S)--[\w-]*\ (?=[^\s(]) | (?<=\w)\ (?=--)             # its options and their values
      | \d\ (?=[kMGT]?B\b)                                        # a size
      | \S
    )+""",
    re.VERBOSE,
)


class Row(NamedTuple):
    cells: Sequence[Part]
    """A label, a name and its versions."""
    remarks: Sequence[str]
    """The same in several lengths, the longest first."""
    below: Sequence[Part] = ()


class Page:
    def __init__(self, console: Console) -> None:
        self._console = console
        self.width = min(console.width, _WIDEST)
        self._fallbacks = {
            ord(symbol): fallback
            for symbol, fallback in _ASCII.items()
            if not symbol.encode(console.encoding, "ignore")
        }
        self._is_empty = True
        self._owes_gap = False

    def gap(self, *, always: bool = False) -> None:
        """A blank line, if there is something after it and, unless `always`, before it."""
        self._owes_gap = self._owes_gap or always or not self._is_empty

    def text(self, *parts: Part) -> Text:
        pairs = ((part, "") if isinstance(part, str) else part for part in parts)
        return Text.assemble(*((self._printable(words), style) for words, style in pairs))

    def say(self, *parts: Part, indent: int = 0, hang: int = 0) -> None:
        """A paragraph, whose later lines are indented by `hang` more."""
        self._flow(Text(" " * indent), _words(self.text(*parts)), indent + hang)

    def field(self, label: Part, *parts: Part, command: str = "", aside: str = "", indent: int = 0) -> None:
        """A label, then an unbroken command, a paragraph, and an aside at the right edge."""
        lead = self.text(" " * indent, label)
        margin = indent + _LABEL_WIDTH
        if self.width < _NARROW:
            margin = indent + 2
            if lead.plain.strip():
                self._print(lead)
            lead = Text()
        lead.pad_right(max(1, margin - lead.cell_len))
        words = [self.text((command, "bold"))] if command else []
        self._flow(lead, words + _words(self.text(*parts)), margin, self.text((aside, "dim")))

    def table(self, rows: Sequence[Sequence[Part]], indent: int = 2) -> None:
        """Aligned columns where they fit. Cells are not broken; one that does not fit moves to the next line."""
        cells = [[self.text(part) for part in row] for row in rows]
        widths = [max(cell.cell_len for cell in column) for column in zip(*cells, strict=True)]
        is_aligned = indent + sum(width + 2 for width in widths[:-1]) <= self.width
        for row in cells:
            line = Text(" " * indent)
            for cell, width in zip(row, widths, strict=True):
                if cell.plain and line.plain.strip() and line.cell_len + cell.cell_len > self.width:
                    self._print(line)
                    fits_column = is_aligned and indent + widths[0] + 2 + cell.cell_len <= self.width
                    line = Text(" " * (indent + 2 + (widths[0] if fits_column else 0)))
                if width and (is_aligned or cell.plain):
                    line.append_text(cell).append(" " * (2 + (width - cell.cell_len if is_aligned else 0)))
            self._print(line)

    def rows(self, rows: Sequence[Row], indent: int = 2) -> None:
        """Each with the longest remark that fits its line. Names get a column of their own where there is room."""
        labels = max((self.text(row.cells[0]).cell_len for row in rows), default=0)
        margin = indent + (labels + 2 if labels and self.width >= _NARROW else 2)

        def has_room(heads: list[Text], shortest: int) -> bool:
            lengths = (self.text(*row.remarks[-shortest:][:1]).cell_len for row in rows)
            return all(head.cell_len + length <= self.width for head, length in zip(heads, lengths, strict=True))

        # Alignment is worth more than the longest remarks, and less than the last but one.
        layouts = [self._heads(rows, indent, layout) for layout in range(3)]
        heads = next((heads for heads in layouts[:2] if has_room(heads, 2)), None)
        heads = heads or (layouts[1] if has_room(layouts[1], 1) else layouts[2])
        for head, row in zip(heads, rows, strict=True):
            fitting = (each for each in row.remarks if head.cell_len + self.text(each).cell_len <= self.width)
            remark = self.text((next(fitting, "".join(row.remarks[-1:])), "dim"))
            self._flow(head, _words(remark), margin)
            for part in row.below:
                self.say(part, indent=margin, hang=2)

    def _heads(self, rows: Sequence[Row], indent: int, layout: int) -> list[Text]:
        """Layout 0 aligns every column, 1 takes the name and its versions as one, and 2 aligns only the labels."""
        cells = [[self.text(part) for part in row.cells] for row in rows]
        if layout:
            cells = [[label, Text(" ").join(filter(None, rest))] for label, *rest in cells]
        widths = [max(cell.cell_len for cell in column) for column in zip(*cells, strict=True)]
        heads = [Text(" " * indent) for _ in rows]
        for head, own in zip(heads, cells, strict=True):
            for index, (cell, width) in enumerate(zip(own, widths, strict=True)):
                padding = 0 if layout == 2 and index else width - cell.cell_len
                head.append_text(cell).append(" " * (padding + 2 if width else 0))
        return heads

    def items(self, label: str, items: Sequence[str], indent: int = 2) -> None:
        """A list that breaks only between its items."""
        words = [self.text(f"{item}," if index < len(items) else item) for index, item in enumerate(items, 1)]
        self._flow(self.text(" " * indent, (f"{label} ", "dim")), words, indent + 2)

    def rule(self, title: str) -> None:
        """A heading, on a line across the page."""
        line = self.text(("── ", "dim"), (title, "bold"), " ")
        self._print(line.append_text(self.text(("─" * (min(self.width, _RULE_WIDTH) - line.cell_len), "dim"))))

    def command(self, line: str) -> None:
        """On a line of its own and unbroken, so that it can be pasted."""
        self._print(self.text("  ", (line, "bold")))

    def quote(self, output: str) -> None:
        """Another program's lines, as they are."""
        for line in plain_lines(output):
            self._print(self.text(("  | ", "dim"), line))

    def _printable(self, words: str) -> str:
        encoding = self._console.encoding
        return plain(words).translate(self._fallbacks).encode(encoding, "replace").decode(encoding)

    def _flow(self, line: Text, words: list[Text], margin: int, aside: Text | None = None) -> None:
        for index, word in enumerate(words):
            if index and line.cell_len + cell_len(word.plain.rstrip()) > self.width:
                self._print(line)
                line = Text(" " * margin)
            line.append_text(word)
            if not word.plain.endswith(" "):
                line.append(" ")
        if aside:
            if line.cell_len + 1 + aside.cell_len > self.width:
                self._print(line)
                line = Text()
            line.pad_right(self.width - line.cell_len - aside.cell_len)
            line.append_text(aside)
        self._print(line)

    def _print(self, line: Text) -> None:
        if self._owes_gap:
            self._console.line()
        self._is_empty = self._owes_gap = False
        line.rstrip()
        self._console.print(line, soft_wrap=True)


def _words(text: Text) -> list[Text]:
    """Each word with the spaces that follow it."""
    starts = [match.start() for match in _WORD.finditer(text.plain)]
    return list(text.divide(starts))[1:]
