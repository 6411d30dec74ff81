"""What the steps of the rule reader hand to each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from safefix.model.project import ROOT
from safefix.model.rule import RuleKind, Source
from safefix.system.shell_wrappers import Scripts


class Voice(Enum):
    DOCUMENT = auto()
    HEADING = auto()
    COMMENT = auto()
    MESSAGE = auto()
    """A string that a program shows."""
    SAMPLE = auto()
    """A command in a document's code block."""
    EXECUTED = auto()


@dataclass(frozen=True)
class File:
    path: str
    text: str
    """With `\\n` for every line end."""
    focus: Sequence[int]
    """The lines, in order, that hold an anchor."""
    has_commands: bool
    """Whether it may hold a fix command."""
    scripts: Scripts
    problems: list[str] = field(default_factory=list)

    def lines_near_focus(self, margin: int) -> set[int]:
        return {number for line in self.focus for number in range(line - margin, line + margin)}

    def note_invalid(self, language: str) -> None:
        if self.has_commands:
            self.problems.append(f"{self.path} is not valid {language}, so only its comments were read")


@dataclass(frozen=True)
class Passage:
    """A paragraph, list item, table cell, comment, message or command."""

    text: str
    line: int
    voice: Voice
    words: tuple[str, ...] = ()
    """The command of a sample, or the one that is executed; `text` then only quotes it."""
    folder: str = ROOT
    """Where its commands run. What only the run can tell starts with `$`."""
    lead: str = ""
    """The text that introduces a list or a code block."""
    verdicts: tuple[str, ...] = ()
    """What stands beside it: the other cells of a row, each with its column's title, or a trailing comment."""
    headings: tuple[str, ...] = ()
    """Outermost first."""
    subject: str = ""
    """The first cell of its row."""
    is_item: bool = False
    context: str = ""
    """Names and comments around a piece of code, which tell whose project it works on."""

    @property
    def last_line(self) -> int:
        return self.line + self.text.count("\n")


@dataclass(frozen=True)
class Claim:
    """One statement of a rule."""

    kind: RuleKind
    value: str
    tool: str = ""
    doubt: str = ""
    """Why it is only proposed. Empty if it is enforced."""
    is_about_security: bool = True
    is_vague: bool = False
    """True of a command whose folder only the run can tell, or that a message or a comment names in passing."""
    source: Source = field(default=Source("", 0))
