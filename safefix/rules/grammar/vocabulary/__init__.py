"""The words that state a rule, as data: one table for each language. en.toml explains the form."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import tomli

from safefix.rules.grammar.tags import Tag

LATIN = ("en", "cs", "de", "es", "fr", "pt", "it", "pl", "nl")
INSTALL_STEMS = ("nstal", "станов", "станав", "安装", "安裝", "インストール", "설치")
"""One of these is in every word that has the tag INSTALL."""

_SCRIPTS = (("ja", "[\u3040-\u30ff]"), ("ko", "[\uac00-\ud7a3]"), ("zh", "[\u4e00-\u9fff]"), ("ru", "[\u0400-\u04ff]"))
_SYLLABLES = "\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7a3"
# Chinese, Japanese and Korean are matched by the character, since their endings are not set off by spaces.
_UNIT = re.compile(rf"[^\W{_SYLLABLES}]+(?:[./\\][^\W{_SYLLABLES}]+)*|(?<=\s)--?(?=\s)|[^\s*_`\"“”„«»「」'’\ufe0f-]")
_PLAIN_WORD = re.compile(r"(?<![\w/.@-])[^\W\d_]+(?![\w/])")
_SAMPLE_WORDS = 40
_ENGLISH_ONLY = frozenset({"the", "and", "with", "not", "never", "this", "that", "it", "if", "when", "from", "are"})
"""No other table's language has these, so that most text needs no other table to be loaded."""
_VERBS = (Tag.USE, Tag.REPAIR)
_NO_TAGS: frozenset[Tag] = frozenset()

_Phrases = list[tuple[tuple[str, ...], frozenset[Tag]]]


class Word(NamedTuple):
    start: int
    end: int
    tags: frozenset[Tag]
    """Empty for a word that the table does not hold."""


class Table:
    def __init__(self, language: str) -> None:
        self.is_english = language == "en"
        own = _load(language)
        self.is_verb_last: bool = own.get("verb-last", False)
        self.negates_late: bool = own.get("negates-late", self.is_verb_last)
        self.is_spaced: bool = own.get("spaced", True)
        tags: dict[tuple[str, ...], set[Tag]] = defaultdict(set)
        for source in (_load("common"), own, *(() if language in LATIN else (_load("en"),))):
            for names, phrases in source["words"].items():
                meaning = [Tag(name) for name in names.split()]
                for phrase in phrases.split(",") if isinstance(phrases, str) else phrases:
                    tags[_units(phrase.strip())].update(meaning)
        self._endings = [(re.compile(pattern), Tag(tag)) for tag, pattern in own.get("endings", {}).items()]
        self._opened: dict[str, _Phrases] = {}
        self._by_start: dict[str, _Phrases] = defaultdict(list)
        for units in sorted(filter(None, tags), key=_exactness, reverse=True):
            self._by_start[units[0][:3]].append((units, frozenset(tags[units])))

    def scan(self, text: str, start: int = 0, end: int | None = None) -> Iterator[Word]:
        """The longest known phrase at each place, or else the next word."""
        matches = list(_UNIT.finditer(text, start, len(text) if end is None else end))
        units = [_fold(match[0]) for match in matches]
        index = 0
        while index < len(units):
            length, tags = self._longest(units, index)
            if self._endings and not tags.isdisjoint(_VERBS):
                last = matches[index + length - 1][0].lower()
                tags = tags.union(tag for ending, tag in self._endings if ending.search(last))
            yield Word(matches[index].start(), matches[index + length - 1].end(), tags)
            index += length

    def _longest(self, units: list[str], index: int) -> tuple[int, frozenset[Tag]]:
        for rest, tags in self._opened_by(units[index]):
            here = units[index + 1 : index + 1 + len(rest)]
            if len(here) == len(rest) and all(map(_fits, rest, here)):
                return 1 + len(rest), tags
        return 1, _NO_TAGS

    def _opened_by(self, unit: str) -> _Phrases:
        """What must follow, and the tags, for each phrase that can start with a word."""
        if unit not in self._opened:
            candidates = self._by_start.get(unit[:3], ())
            self._opened[unit] = [(phrase[1:], tags) for phrase, tags in candidates if _fits(phrase[0], unit)]
        return self._opened[unit]


@cache
def table(language: str) -> Table:
    return Table(language)


@lru_cache(maxsize=256)
def table_for(text: str) -> Table:
    """By the script, and among Latin ones by which vocabulary has the most of its words."""
    if not text.isascii():
        for language, letters in _SCRIPTS:
            if len(re.findall(letters, text)) > 1:
                # A Japanese heading may have no kana.
                candidates = map(table, ("zh", "ja") if language == "zh" else (language,))
                return max(candidates, key=lambda own: sum(w.end - w.start for w in own.scan(text[:80]) if w.tags))
    words = _PLAIN_WORD.findall(re.sub(r"`[^`]*`", " ", text[:800]).lower())[:_SAMPLE_WORDS]
    if len(_ENGLISH_ONLY.intersection(words)) > 1:
        return table("en")
    folded = [_fold(word) for word in words]
    return table(max(LATIN, key=lambda language: _count_known(language, folded)))


def _count_known(language: str, words: list[str]) -> int:
    whole, stems = _words_of(language)
    return sum(word in whole or word.startswith(stems) for word in words)


@cache
def _words_of(language: str) -> tuple[frozenset[str], tuple[str, ...]]:
    """Whole words and stems. They tell the languages apart, and are many times faster to gather than a table."""
    words = re.findall(r"\w+\*?", _fold(" ".join(_load(language)["words"].values())))
    return frozenset(words), tuple(word[:-1] for word in words if word.endswith("*"))


@lru_cache(maxsize=256)
def tags_of(text: str) -> frozenset[Tag]:
    return frozenset().union(*(word.tags for word in table_for(text).scan(text)))


@cache
def _load(name: str) -> dict[str, Any]:
    return tomli.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


def _units(phrase: str) -> tuple[str, ...]:
    if phrase.isascii() and (phrase.replace("*", "").replace(" ", "").isalpha() or not phrase.strip("-")):
        return tuple(phrase.split())
    return tuple(_fold(match[0]) + "*" * phrase.startswith("*", match.end()) for match in _UNIT.finditer(phrase))


def _exactness(units: tuple[str, ...]) -> tuple[int, int, bool]:
    return len(units), len("".join(units).replace("*", "")), "*" not in units[-1]


def _fits(pattern: str, unit: str) -> bool:
    return unit == pattern or (pattern[-1] == "*" and unit.startswith(pattern[:-1]))


@lru_cache(maxsize=4096)
def _fold(unit: str) -> str:
    """Lower case and, in Latin and Cyrillic, without accents, which people often leave off."""
    if unit.isascii() or ord(unit[0]) > 0x4FF:
        return unit.lower()
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", unit.casefold()))
