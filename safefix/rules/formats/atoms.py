"""Lexes a stretch of source code into whole strings, comments, names and punctuation."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from importlib import import_module

from pygments.lexer import Lexer
from pygments.token import Comment, String, _TokenType, is_token_subtype

_LEXERS = {
    "py": ("python", "PythonLexer"),
    "go": ("go", "GoLexer"),
    "rs": ("rust", "RustLexer"),
    "rb": ("ruby", "RubyLexer"),
    "js": ("javascript", "TypeScriptLexer"),
}
_LITERAL = re.compile(r"""[A-Za-z]{0,2}#*("{3}|'{3}|["'`])(.*)\1#*""", re.DOTALL)
_WORD = re.compile(r"\w+|\S")


class Kind(Enum):
    STRING = auto()
    COMMENT = auto()
    NAME = auto()
    MARK = auto()


@dataclass(frozen=True)
class Atom:
    kind: Kind
    text: str
    """A string without its quotes; a comment or a docstring whole."""
    start: int
    end: int


def lex(text: str, start: int, end: int, language: str) -> list[Atom]:
    atoms: list[Atom] = []
    for kind, first, last in _runs(text[start:end] + "\n", language):
        first, last = start + first, min(start + last, end)
        source = text[first:last]
        if kind is Kind.STRING:
            literal = _LITERAL.fullmatch(source)
            atoms.append(Atom(kind, literal[2] if literal else "", first, last))
        elif kind is Kind.COMMENT:
            atoms.append(Atom(kind, source.rstrip("\n"), first, last))
        else:
            for word in _WORD.finditer(source):
                kind = Kind.NAME if word[0][0].isalnum() or word[0][0] == "_" else Kind.MARK
                atoms.append(Atom(kind, word[0], first + word.start(), first + word.end()))
    return atoms


@cache
def _lexer(language: str) -> Lexer:
    module, name = _LEXERS.get(language, _LEXERS["js"])
    lexer: Lexer = getattr(import_module(f"pygments.lexers.{module}"), name)()
    return lexer


def _runs(source: str, language: str) -> Iterator[tuple[Kind, int, int]]:
    """Joins the lexer's pieces of each string, the expressions inside it included."""
    current, start, depth = Kind.MARK, 0, 0
    for offset, token, value in _lexer(language).get_tokens_unprocessed(source):
        kind = Kind.STRING if depth else _kind(token)
        if token is String.Interpol and not value.startswith("%"):
            depth = max(0, depth + value.count("{") - value.count("}"))
        if kind is not current:
            yield current, start, offset
            current, start = kind, offset
    yield current, start, len(source)


@cache
def _kind(token: _TokenType) -> Kind:
    if token is String.Doc or (is_token_subtype(token, Comment) and token is not Comment.Preproc):
        return Kind.COMMENT
    return Kind.STRING if is_token_subtype(token, String) and token is not String.Regex else Kind.MARK
