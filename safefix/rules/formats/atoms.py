"""Lexes source code into whole strings, comments, names and punctuation."""

import re
from dataclasses import dataclass
from enum import Enum, auto

_PREFIX = r"(?<!\w)[A-Za-z]{0,2}"
_ONE_LINE = rf"""{_PREFIX}\#*"(?:[^"\\\n]|\\.)*+"\#* | {_PREFIX}'(?:[^'\\\n]|\\.)*+'"""
_HASH_LITERALS = rf"""(?P<comment>\#[^\n]*) | (?P<long>{_PREFIX}(?:"{{3}}.*?"{{3}}|'{{3}}.*?'{{3}})) | {_ONE_LINE}"""
_SLASH_LITERALS = rf"(?P<comment>//[^\n]* | /\*.*?(?:\*/|\Z)) | (?P<long>`(?:[^`\\]|\\.)*+`) | {_ONE_LINE}"
_QUOTED = re.compile(r"""[A-Za-z]{0,2}#*("{3}|'{3}|["'`])(.*)\1#*""", re.DOTALL)
_HASH_LANGUAGES = ("py", "pyw", "rb")
_DEFINITION = re.compile(r"\n(?:async )?(?:def|class|function|export|func|fn) ")
_LONGEST_DEFINITION = 100_000


class AtomKind(Enum):
    STRING = auto()
    COMMENT = auto()
    NAME = auto()
    MARK = auto()


@dataclass(frozen=True)
class Atom:
    kind: AtomKind
    text: str
    """A string without its quotes; a comment or a docstring whole."""
    start: int
    end: int


def lex(text: str, start: int, end: int, language: str) -> list[Atom]:
    """`start` must lie outside strings and comments."""
    literals = _HASH_LITERALS if language in _HASH_LANGUAGES else _SLASH_LITERALS
    pattern = re.compile(rf"(?P<literal>{literals}) | (?P<name>\w+) | \S", re.DOTALL | re.VERBOSE)
    return [_atom(match) for match in pattern.finditer(text, start, end)]


def _atom(match: re.Match[str]) -> Atom:
    if not match["literal"]:
        return Atom(AtomKind.NAME if match["name"] else AtomKind.MARK, match[0], *match.span())
    if match["comment"] or _is_docstring(match):
        return Atom(AtomKind.COMMENT, match[0], *match.span())
    quoted = _QUOTED.fullmatch(match[0])
    return Atom(AtomKind.STRING, quoted[2] if quoted else "", *match.span())


def _is_docstring(match: re.Match[str]) -> bool:
    indent = match.string[match.string.rfind("\n", 0, match.start()) + 1 : match.start()]
    return bool(match["long"]) and match[0].lstrip("rRuU")[0] in "\"'" and not indent.strip()


def widened(text: str, start: int, end: int, language: str) -> tuple[int, int]:
    """A stretch, with the whole of any string or comment that its ends would cut."""
    # Lexing from the top of a long file is slow, and a definition at the margin is hardly ever inside a string.
    definitions = _DEFINITION.finditer(text, max(0, start - _LONGEST_DEFINITION), start)
    origin = max((definition.start() for definition in definitions), default=0)
    literals = (_HASH_LITERALS if language in _HASH_LANGUAGES else _SLASH_LITERALS).replace(_PREFIX, "")
    # With a look at its first character, the search passes quickly over all that is no literal.
    for match in re.compile(rf"""(?=[\#/"'`])(?:{literals})""", re.DOTALL | re.VERBOSE).finditer(text, origin):
        if match.start() >= end:
            break
        if match.start() < start < match.end():
            start = text.rfind("\n", 0, match.start()) + 1
        end = max(end, match.end())
    return start, end
