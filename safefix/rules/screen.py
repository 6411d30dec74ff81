"""Finds the few lines of a file that are worth parsing, by searching its bytes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count

from safefix.model.project import ROOT, Workspace
from safefix.rules import tools

_DOCUMENT = re.compile(r"(?i).*\.(?:md[xc]?|markdown|re?st|te?xt|a(?:scii)?doc)|\.?[^.]+")
_FIX = re.compile(rb"udit(?:[^a-z].{0,160}?)?\bfix(?![a-z])", re.DOTALL)
_TOOL = re.compile(rb"(?i)npm|yarn|\bbun\b|\buv\b|pip.audit|audit fix")
_TOPIC = re.compile(rb"(?i)depend|deps|pa[ck]+[aeo]|paque|lock ?file|instal|vulnerab|advisor|--(?:legacy|ignore|omit)")
_FLAG = re.compile(tools.FLAG_PATTERN.encode())
_INSTALL = re.compile(
    rb"instal|npm|yarn|audit|pull|bring|brought|drag|resolv|fetch|download|expand|advisor|vulnerab"
    rb"|sync|node_modules|on disk|maint|upkeep|secur|[\xc3-\xd1\xe3-\xed]"
)
_INSTALL_IN_OTHER_SCRIPTS = [
    word.encode() for word in ("安装", "安裝", "インストール", "설치", "станов", "станав", "тавь", "тавит")
]
_CODE = re.compile(
    rb"""[ \t]*(?:(?:import|from|export|\} from) .*["';{]|[\w.\[\]"']+ ?[-+|:]?= """
    rb"""|[^#/*]*[({\[;]$|(?:if|elif|def|for) .*:$)"""
)
_NOUN = (
    rb"(?:workspace|instal\w*|pa[ck]+\w+|apps?|shell|wrapper|client|deps|member|extra|group|balic\w+|apl\w+|anwendung)"
)
_NOUN_BEFORE, _NOUN_AFTER = re.compile(_NOUN + b" $"), re.compile(b" " + _NOUN)
_OPENS_ITEM, _CLOSES_ITEM = re.compile(rb"(?:[-*|#]|\n) *$"), re.compile(rb"\** *(?:[|:(\n]|must|should|is |$)")
_FRAMED = re.compile(rb"[ \t]*(?:[-*+|#]|\d+[.)]|\S+[ \t]*$)")
_FOREIGN_LETTER = re.compile(rb"[\xc3-\xd1\xe3-\xed]")
_STANCES = frozenset({"never", "not", "banned", "always", "needs", "must", "without", "instead", "every", "omit"})
_NEGATIONS = frozenset(
    {
        "never",
        "not",
        "denies",
        "banned",
        "prevent",
        "omit",
        "without",
        "only",
        "except",
        "particle",
    }
)
_INSTALLING = frozenset({"install", "installed", "touch", "security"})
_NEAR = 9
_MOST_CHECKS = 500


@dataclass(frozen=True)
class Focus:
    lines: list[int]
    """In order. Empty for a file that says nothing."""
    has_commands: bool


class Screen:
    def __init__(self, workspaces: Iterable[Workspace], managers: frozenset[str], aliases: Iterable[str]) -> None:
        members = [workspace for workspace in workspaces if workspace.folder != ROOT]
        parents = {w.folder.partition("/")[0] + "/" for w in members if "/" in w.folder}
        short = {re.split(r"[/\[:]", name.rstrip("]"))[-1] for w in members for name in (w.folder, w.name)}
        held = {word for w in members for kind in tools.kinds_of_app(w) for word in tools.APP_WORDS[kind]}
        self._names = (
            _any_of({*short, *held, *parents, *(parent[:-1] + "\\" for parent in parents)}) if members else None
        )
        self._anchors = _encoded(
            ("nstal", "orkspace", *parents, *(verb for name in managers for verb in tools.OWN_VERBS.get(name, ())))
        )
        self._aliases = _encoded((*aliases, *(word for name in managers for word in tools.UPGRADE_WORDS.get(name, ()))))
        self._managers = _encoded({"npm", *managers})
        self._readmes = {f"{workspace.folder}/README.md" for workspace in members}

    def focus(self, path: str, data: bytes) -> Focus:
        is_document = bool(_DOCUMENT.fullmatch(path.rpartition("/")[2]))
        text = data.lower() if is_document else data
        commands = list(self._commands(text))
        places = {*commands, *_find(text, b"safefix:"), *self._flags(data, is_document)}
        if path in self._readmes:
            places.update(_find(text, b"nstal"))
        if self._names:
            places.update(self._workspaces(data, text, self._names, is_document))
        lines, line, counted = [], 1, 0
        for place in sorted(places):
            line += data.count(b"\n", counted, place)
            counted = place
            lines.append(line)
        return Focus(list(dict.fromkeys(lines)), bool(commands))

    def _commands(self, text: bytes) -> Iterator[int]:
        fixes = [place for place in _find(text, b"udit") if _FIX.match(text, place)]
        if fixes and _TOOL.search(text):
            yield from fixes
        for alias in self._aliases:
            yield from (place for place in _find(text, alias) if _TOOL.search(text, max(0, place - 60), place + 8))

    def _flags(self, data: bytes, is_document: bool) -> Iterator[int]:
        if not is_document and not any(manager in data for manager in self._managers):
            return
        for match in _FLAG.finditer(data):
            around = _around(data, match.start(), is_document)
            is_on_topic = is_document and (not around.isascii() or _TOPIC.search(around))
            is_ours = is_on_topic or match[0].decode() in tools.OWN_FLAGS or _TOOL.search(around)
            if is_ours and _is_remark(data, match.start(), is_document) and not _tags(around).isdisjoint(_STANCES):
                yield match.start()

    def _workspaces(self, data: bytes, text: bytes, names: re.Pattern[bytes], is_document: bool) -> Iterator[int]:
        anchors = [place for anchor in self._anchors for place in _find(text, anchor)]
        if not data.isascii():
            words = (word for word in _INSTALL_IN_OTHER_SCRIPTS if word[:1] in data)
            anchors += [place for word in words for place in _find(data, word)]
        if not anchors:
            return
        checked, is_said, checks = -1, False, count()
        for start, end in _stretches(anchors, 900 if is_document else 160):
            stretch = data[start:end].lower()
            for name in names.finditer(stretch):
                place = start + name.start()
                if not (_is_a_name(stretch, name, is_document) and _is_remark(data, place, is_document)):
                    continue
                if place > checked and next(checks) < _MOST_CHECKS:
                    is_said, checked = _may_keep_out(data, place, is_document), place + 40
                if is_said:
                    yield place


def _encoded(words: Iterable[str]) -> list[bytes]:
    return [word.encode(errors="replace") for word in words if word]


def _any_of(names: Iterable[str]) -> re.Pattern[bytes]:
    return re.compile(b"|".join(re.escape(name.lower()) for name in sorted(_encoded(names), key=len, reverse=True)))


def _find(data: bytes, word: bytes) -> Iterator[int]:
    place = data.find(word)
    while place >= 0:
        yield place
        place = data.find(word, place + len(word))


def _stretches(places: list[int], reach: int) -> Iterator[tuple[int, int]]:
    start = end = 0
    for place in sorted(places):
        if place - reach > end:
            yield start, end
            start = place - reach
        end = place + reach
    yield start, end


def _is_a_name(text: bytes, name: re.Match[bytes], is_document: bool) -> bool:
    """Whether it stands as a workspace's name would, and not inside another word or a file's path."""
    before, after = text[max(0, name.start() - 24) : name.start()], text[name.end() : name.end() + 24]
    if name[0].endswith((b"/", b"\\")):
        return not after[:1].isalnum()
    if not name[0].isascii() or (not before[-1:].isalnum() and _FOREIGN_LETTER.search(before + after)):
        return True
    if before[-1:].isalnum() or re.match(rb"[\w-]|[/.]\w", after) or before.endswith((b"_", b"-")):
        return False
    is_ticked = before.endswith(b"`") and after.startswith(b"`")
    if is_ticked or before.endswith((b"/", b"\\")) or b"-" in name[0]:
        return True
    is_item = is_document and bool(_OPENS_ITEM.search(before) and _CLOSES_ITEM.match(after))
    return is_item or bool(_NOUN_BEFORE.search(before) or _NOUN_AFTER.match(after))


def _line(data: bytes, place: int) -> bytes:
    return data[max(0, place - 400) : place].rpartition(b"\n")[2] + data[place : place + 400].partition(b"\n")[0]


def _is_remark(data: bytes, place: int, is_document: bool) -> bool:
    line = _line(data, place)
    return is_document or b" # " in line or b" // " in line or not _CODE.match(line)


def _around(data: bytes, place: int, is_framed: bool) -> bytes:
    """A document's heading, lead-in or table may lie further above than a comment's first words."""
    return data[max(0, place - (900 if is_framed else 160)) : place + 200]


def _may_keep_out(data: bytes, place: int, is_document: bool) -> bool:
    """Whether a negation stands near a word for installing. For a table or a list it may stand anywhere above."""
    is_framed = is_document and bool(_FRAMED.match(_line(data, place)))
    text = _around(data, place, is_framed)
    if not _INSTALL.search(text.lower()):
        return False
    from safefix.rules.vocabulary import table_for

    words = text.decode(errors="ignore")
    table = table_for(words)
    for sentence in [words] if is_document else words.split(". "):
        tags = [word.tags for word in table.scan(sentence)]
        verbs = [index for index, word in enumerate(tags) if not word.isdisjoint(_INSTALLING)]
        cues = [index for index, word in enumerate(tags) if not word.isdisjoint(_NEGATIONS)]
        reach = len(tags) if is_framed or not table.is_spaced else _NEAR
        if any("keepout" in word for word in tags) or any(abs(cue - verb) <= reach for cue in cues for verb in verbs):
            return True
    return False


def _tags(text: bytes) -> frozenset[str]:
    from safefix.rules.vocabulary import tags_of

    return tags_of(text.decode(errors="ignore"))
