"""Finds the few lines of a file that are worth parsing, by searching its bytes."""

import re
from collections.abc import Callable, Iterable, Iterator

from safefix.model.project import ROOT, Workspace
from safefix.rules.tools import FLAG_PATTERN

_REACH = 320
_FIX = re.compile(rb"audit(?:[^a-z].{0,160}?)?\bfix(?![a-z])", re.DOTALL)
_TOOL = re.compile(rb"npm|yarn|bun\b|pip.audit|audit fix")
_UPGRADE = re.compile(rb"\buv\b.{1,60}?(?:-upgrade|\s-[pu]\b)|\byarn up\b", re.DOTALL)
_FLAG = re.compile(FLAG_PATTERN.encode())
_INSTALL_IN_OTHER_SCRIPTS = ("安装", "安裝", "インストール", "설치", "станов", "станав", "ставь", "ставит")
_KINDS_OF_APP = rb"electron|tauri|expo\b|desktop|mobil|escritorio|bureau|native"
_REMARK = re.compile(rb"(?m)^(?![ \t]*(?:import|from|export|\} from|use|const|let|var|return)\b.*[\"';{]).+")


class Screen:
    def __init__(self, workspaces: Iterable[Workspace], aliases: Iterable[str]) -> None:
        members = [workspace for workspace in workspaces if workspace.folder != ROOT]
        names = {part for w in members for part in (*w.folder.split("/"), *w.name.split("/"))} - {""}
        spelled = b"|".join(re.escape(name.lower().encode(errors="replace")) for name in sorted(names))
        self._names = re.compile(rb"(?<![a-z])(?:%s|%s|workspace)" % (spelled, _KINDS_OF_APP)) if members else None
        parents = {w.folder.partition("/")[0] + "/" for w in members if "/" in w.folder}
        self._anchors = [word.lower().encode(errors="replace") for word in ("instal", "npm", "workspace", *parents)]
        self._aliases = [alias.lower().encode(errors="replace") for alias in aliases]

    def focus(self, data: bytes) -> list[int]:
        """Line numbers, in order. An empty list means that the file says nothing."""
        lower = data.lower()
        places = {*self._commands(lower), *_find(lower, b"safefix:"), *self._flags(data, lower)}
        places.update(self._workspaces(data, lower))
        lines, line, counted = [], 1, 0
        for place in sorted(places):
            line += data.count(b"\n", counted, place)
            counted = place
            lines.append(line)
        return list(dict.fromkeys(lines))

    def _commands(self, lower: bytes) -> Iterator[int]:
        fixes = [place for place in _find(lower, b"audit") if _FIX.match(lower, place)]
        if fixes and _TOOL.search(lower):
            yield from fixes
        if any(word in lower for word in (b"uv.lock", b"uv lock", b"uv sync", b'uv", ', b"yarn up")):
            yield from (match.start() for match in _UPGRADE.finditer(lower))
        for alias in self._aliases:
            yield from (place for place in _find(lower, alias) if _TOOL.search(lower, max(0, place - 40), place))

    def _flags(self, data: bytes, lower: bytes) -> Iterator[int]:
        places = [match.start() for match in _FLAG.finditer(lower)]
        return _where_said(data, places, lambda tags: "topic" in tags and not tags.isdisjoint(_STANCES))

    def _workspaces(self, data: bytes, lower: bytes) -> Iterator[int]:
        if not (names := self._names):
            return iter(())
        places = [place for anchor in self._anchors for place in _find(lower, anchor)]
        places = [place for place in places if names.search(lower, max(0, place - _REACH), place + _REACH)]
        if not data.isascii():
            places += [place for word in _INSTALL_IN_OTHER_SCRIPTS for place in _find(data, word.encode())]
        return _where_said(data, places, _keeps_out)


_STANCES = frozenset({"never", "not", "banned", "always", "needs", "must", "without", "instead"})


def _keeps_out(tags: frozenset[str]) -> bool:
    negates = not tags.isdisjoint(("never", "not", "denies", "banned", "prevent", "omit", "without", "only", "except"))
    return "keepout" in tags or (negates and not tags.isdisjoint(("install", "installed", "topic")))


def _find(data: bytes, word: bytes) -> Iterator[int]:
    place = data.find(word)
    while place >= 0:
        yield place
        place = data.find(word, place + len(word))


def _where_said(data: bytes, places: list[int], says: Callable[[frozenset[str]], bool]) -> Iterator[int]:
    """The places near which the words could make a rule, judged without parsing."""
    if not places:
        return
    from safefix.rules.vocabulary import tags_of

    end, is_said = -1, False
    for place in sorted(places):
        if place > end:
            start, end = data.rfind(b"\n", 0, max(0, place - _REACH)) + 1, place + _REACH // 2
            lines = _REMARK.findall(data[max(start, place - 2 * _REACH) : place + _REACH + _REACH // 2])
            is_said = says(tags_of(b" ".join(lines).decode(errors="ignore")))
        if is_said:
            yield place
