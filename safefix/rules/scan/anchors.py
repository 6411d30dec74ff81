"""Finds the lines of a file that hold an anchor: a fix, a manager's flag, a workspace near an install, a directive.

It sees the whole project, so it searches bytes for a few fixed strings, and looks closer only at the hits.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from safefix.managers.kind import NODE, kinds
from safefix.rules import tools
from safefix.rules.grammar.tags import Tag
from safefix.rules.grammar.vocabulary import INSTALL_STEMS, tags_of
from safefix.rules.names import Names
from safefix.rules.scan.origins import is_for_end_users, is_one_build, is_product_code

_DOCUMENT = re.compile(r"(?i).*\.(?:md[xc]?|markdown|re?st|te?xt|a(?:scii)?doc|org|html?)|\.?[^.]+")
_AUDIT_FIX = re.compile(rb"udit(?:(?: -\S+)*\W+(?:args?\W+)?fix|.{0,160}?--fix)\b", re.DOTALL)
_UPGRADING = "|".join(" ".join((form.program, *form.verbs)) for form in tools.FIX_FORMS if form.is_general).encode()
_UPGRADE = re.compile(rb"(?:%s)\b(?:\\\n|.){0,120}?(?:--upgrade(?!\w)|--recursive| -[UPR]\b)" % _UPGRADING)
_FLAG = re.compile(b"--(?:%s)(?![a-z-])" % "|".join(sorted(flag[2:] for flag in tools.FLAGS)).encode())
_INSTALL_ARGUMENTS = re.compile(tools.INSTALL_ARGUMENTS.pattern.encode())
_SENTENCE_END = re.compile(rb"[.!?]\s|\n\s*\n|\xe3\x80\x82")
_COMMENT_LEADER = re.compile(rb'#|//|/\*|"""|^\s*(?:[*;]|::|(?i:rem) )')
_CODE = re.compile(rb"""[=$]|\w\(|["']\s*[,;:)\]]|\bfrom ["']""")
_LIST_ITEM = re.compile(rb"[\s#/*]*(?:[-*+|]|\d+[.)]|\S+\s*$)")
_FIRM = frozenset({Tag.NEVER, Tag.BANNED, Tag.LEAVE_OUT, Tag.OMIT, Tag.PREVENT, Tag.ALWAYS})
_WEAK = frozenset({Tag.NOT, Tag.DENIES, Tag.ONLY, Tag.EXCEPT, Tag.EVERY})
_MAKES_FIRM = frozenset({Tag.MUST, Tag.PURPOSE, Tag.ALLOWED, Tag.NEEDS})
_REACH = 320
"""How many bytes may lie between a workspace's name and its anchor: a list has a lead-in, and a comment its code."""
_CLAUSE = 64


@dataclass(frozen=True)
class Focus:
    lines: list[int]
    """In order."""
    has_commands: bool


class Anchors:
    def __init__(self, names: Names, managers: frozenset[str], scripts: Mapping[str, str]) -> None:
        used = {k.vocabulary.sign or k.name: k for k in kinds().values() if k.is_default or k.name in managers}
        self._signs = _encoded(used)
        self._node_signs = _encoded(sign for sign, kind in used.items() if kind.ecosystem is NODE)
        self._aliases = _encoded(_fix_scripts(scripts))
        self._stems = _encoded(INSTALL_STEMS)
        self._spellings = {key.encode(errors="replace"): _pattern(key, each) for key, each in names.spellings().items()}
        self._nicknames = {f" {noun}".encode(): _encoded(words) for noun, words in names.nicknames().items()}
        self._readmes = {f"{folder}/README.md" for folder in names.folders}

    def may_hold_one(self, path: str, data: bytes) -> bool:
        """The first test, which most of a large project fails. A directive counts anywhere."""
        if is_for_end_users(path) or (is_product_code(path) and not self._has_call(path, data)):
            return b"safefix:" in data
        return True

    def _has_call(self, path: str, data: bytes) -> bool:
        signs = self._node_signs if path.endswith(("js", "ts")) else self._signs
        return any(sign in data for sign in signs)

    def focus(self, path: str, data: bytes) -> Focus | None:
        """None for a file that can hold no rule."""
        is_document = bool(_DOCUMENT.fullmatch(path.rpartition("/")[2]))
        calls = [place for sign in self._signs for place in _find(data, sign)]
        commands, places = [], _find(data, b"safefix:")
        if calls or is_document or path.endswith((".toml", ".yml", ".yaml", ".sh")):
            commands = [place for place in _find(data, b"udit") if _AUDIT_FIX.match(data, place)]
            commands += [place for place in calls if _UPGRADE.match(data, place) or self._is_an_alias(data, place)]
            flags = [match for match in _FLAG.finditer(data) if is_document or _is_in_comment(data, match.start())]
            if commands or not is_one_build(path):
                places += [match.start() for match in flags if _may_rule_on_flag(data, match)]
            calls += [match.start() for match in flags]
        if self._spellings or self._nicknames:
            places += self._workspaces(data, calls, is_document)
        if path in self._readmes:
            places += _find(data, b"his workspace")
        return Focus(_line_numbers(data, [*commands, *places]), bool(commands)) if commands or places else None

    def _is_an_alias(self, data: bytes, place: int) -> bool:
        return any(alias in data[place : place + _CLAUSE] for alias in self._aliases)

    def _workspaces(self, data: bytes, calls: list[int], is_document: bool) -> Iterator[int]:
        # The test for a stem's first byte is many times faster than the search for the stem.
        installs = [place for stem in self._stems if stem[0] in data for place in _find(data, stem, _CLAUSE)]
        installs += _find(data, b"NSTAL") if is_document else []
        for start, end in _stretches(calls + installs, _REACH if is_document else _REACH * 2 // 3):
            for place in self._names_in(data[start:end].lower().replace(b"\\", b"/")):
                if (is_document or _is_in_comment(data, start + place)) and self._may_exclude(data, start + place):
                    yield start + place

    def _names_in(self, text: bytes) -> list[int]:
        places = [name.start() for key, each in self._spellings.items() if key in text for name in each.finditer(text)]
        for noun, words in self._nicknames.items():
            for place in _find(text, noun) if noun in text else ():
                before, after = (
                    text[max(0, place - _CLAUSE) : place].rstrip(b"#/* \n").split(),
                    text[place : place + _CLAUSE].split(),
                )
                if any(word.strip(b"`.,") in words for word in (*before[-1:], *after[1:2])):
                    places.append(place)
        return places

    def _may_exclude(self, data: bytes, place: int) -> bool:
        before, after = _statement_at(data, place)
        text = before + after
        is_beside = _INSTALL_ARGUMENTS.search(data, max(0, place - _REACH), place + _REACH)
        if is_beside and _has_words_of_order(before + _SENTENCE_END.split(after)[0]):
            return True
        verbs = [at for stem in self._stems for at in _find(text.lower(), stem)]
        # The order stands near the verb, near the name, or in the heading of a list.
        places = [*verbs, len(before), before.rfind(b"\n#") + 1] if verbs else []
        return any(_has_words_of_order(text[start:end]) for start, end in _stretches(places, _CLAUSE))


def _fix_scripts(scripts: Mapping[str, str]) -> set[str]:
    """The package.json scripts that run a fix, themselves or through another."""
    direct = {name for name, text in scripts.items() if _AUDIT_FIX.search(text.encode(errors="replace"))}
    return direct | {name for name, text in scripts.items() if direct.intersection(text.split())}


def _pattern(key: str, spellings: set[str]) -> re.Pattern[bytes]:
    """Matches a key that is part of a spelling, and not of a longer word or a file's path."""
    # Starting with the key lets the search skip ahead to it.
    parts = (spelling.partition(key) for spelling in sorted(spellings))
    choices = "|".join(f"(?<={re.escape(before + key)}){re.escape(after)}" for before, _, after in parts)
    return re.compile(rf"{re.escape(key)}(?:{choices})(?![/.]?[\w-])".encode(errors="replace"))


def _may_rule_on_flag(data: bytes, flag: re.Match[bytes]) -> bool:
    before, after = _statement_at(data, flag.start())
    is_near_audit = b"audit" in data[max(0, flag.start() - _REACH) : flag.start()]
    is_a_managers = flag[0].decode() in tools.OWN_FLAGS or is_near_audit or b"npm" in before + after
    return is_a_managers and _has_words_of_order(before + after[: 2 * _CLAUSE])


def _is_in_comment(data: bytes, place: int) -> bool:
    """By its line alone: after a comment's leader, or among words with no sign of code, as in a docstring."""
    before = data[max(0, place - _REACH) : place].rpartition(b"\n")[2]
    after = data[place : place + _CLAUSE].partition(b"\n")[0]
    return bool(_COMMENT_LEADER.search(before)) or not _CODE.search(before + after)


def _statement_at(data: bytes, place: int) -> tuple[bytes, bytes]:
    """What stands before a place and after it: its sentence and the next one, and the lead-in of a list's item."""
    before, after = data[max(0, place - _REACH) : place], data[place : place + _REACH]
    if not _LIST_ITEM.match(before.rpartition(b"\n")[2] + after.partition(b"\n")[0]):
        before = _SENTENCE_END.split(before)[-1]
    return before, b". ".join(_SENTENCE_END.split(after)[:2])


def _has_words_of_order(text: bytes) -> bool:
    tags = tags_of(text.decode(errors="ignore"))
    return bool(tags & _FIRM or (tags & _WEAK and tags & _MAKES_FIRM))


def _encoded(words: Iterable[str]) -> set[bytes]:
    return {word.encode(errors="replace") for word in words}


def _find(data: bytes, word: bytes, step: int = 1) -> list[int]:
    """Its places, at least `step` bytes apart."""
    places, place = [], data.find(word)
    while place >= 0:
        places.append(place)
        place = data.find(word, place + step)
    return places


def _stretches(places: list[int], reach: int) -> list[tuple[int, int]]:
    """The bytes within reach of any place, without overlaps."""
    stretches: list[tuple[int, int]] = []
    for place in sorted(places):
        start = stretches.pop()[0] if stretches and place - reach <= stretches[-1][1] else max(0, place - reach)
        stretches.append((start, place + reach))
    return stretches


def _line_numbers(data: bytes, places: list[int]) -> list[int]:
    lines, line, counted = [], 1, 0
    for place in sorted(places):
        line += data.count(b"\n", counted, place)
        counted = place
        lines.append(line)
    return list(dict.fromkeys(lines))
