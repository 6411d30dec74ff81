"""Turns text into tokens: the commands, flags and workspaces that it mentions, and the tagged words between them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from safefix.managers.kind import script_runners
from safefix.model.project import ROOT, without_suffix
from safefix.rules import tools
from safefix.rules.commands import Flag, ManagerCall, parse_command, parse_flag
from safefix.rules.grammar.tags import Tag
from safefix.rules.grammar.vocabulary import Table
from safefix.rules.names import Names
from safefix.system.shell_wrappers import Scripts, script_call

_PROGRAMS = "|".join({*tools.ECOSYSTEMS, *tools.SPELLINGS, *(launcher[0] for launcher in tools.LAUNCHERS)})
_CANDIDATE = re.compile(
    r"(?P<ticks>`+)(?P<code>[^`]+)(?P=ticks)|https?://\S+"
    rf"|(?<![\w/.@-])(?P<command>(?:cd\s+(?P<folder>\S+)\s*(?:&&|;)\s*)?"
    rf"(?=(?:(?i:{_PROGRAMS})(?:\.cmd|@\S+)?(?![\w/-])|audit fix)))"
    r"|(?<![\w-])(?P<flag>--[a-z][\w-]*(?:=[\w,]*\w)?)|(?P<name>[\w@.](?:[\w@./\\-]|(?<=[/-])\*|\{[\w,-]+\})*)",
    re.ASCII,
)
_ARGUMENT = re.compile(
    r"""\s*(?:\\\n\s*)?(<[\w -]+>|'[!@\w./*-]+'|"[!@\w./*-]+"|"""
    r"""(?!\d>)[\w@$./\\=:!{}*^~-]*(?:[\w}/]|(?<=[/-])\*\*?)|--|\.(?= -))""",
    re.ASCII,
)
_QUOTING = re.compile(r"""(?:git|gh|echo|grep|rg) [^&;|]*["'][^&;|]*""")
"""A command whose quoted argument is only text."""
_MAX_WORDS = 30


@dataclass(frozen=True)
class Token:
    start: int
    end: int
    tags: frozenset[Tag] = frozenset()
    """Empty for a word that the vocabulary does not hold."""
    command: ManagerCall | None = None
    """A fix or an install."""
    flag: Flag | None = None
    workspaces: frozenset[str] = frozenset()
    name: str = ""
    """How the workspaces were written. Empty for a nickname, such as "the desktop app"."""

    def has(self, *tags: Tag) -> bool:
        return not self.tags.isdisjoint(tags)


def command_token(command: ManagerCall, start: int, end: int) -> Token:
    if command.form:
        return Token(start, end, frozenset({Tag.FIX, Tag.DEPENDENCIES}), command)
    if not command.verbs and not command.flags:
        return Token(start, end, frozenset({Tag.MANAGER, Tag.DEPENDENCIES}))
    if command.installs:
        return Token(start, end, frozenset({Tag.INSTALLER, Tag.DEPENDENCIES}), command)
    tags = {Tag.DEPENDENCIES, Tag.SECURITY} if "audit" in command.verbs else {Tag.OTHER_TOOL}
    return Token(start, end, frozenset(tags))


def flag_token(flag: Flag, start: int, end: int) -> Token:
    return Token(start, end, frozenset({Tag.FLAG}), flag=flag)


def folders_of(tokens: Iterable[Token]) -> frozenset[str]:
    return frozenset(folder for token in tokens for folder in token.workspaces)


class Mentions:
    def __init__(self, names: Names, scripts: Scripts, home: frozenset[str]) -> None:
        """`home` is the workspace that holds the file, if one does."""
        self._names, self._scripts, self._home = names, scripts, home

    def tokens(self, text: str, table: Table) -> list[Token]:
        tokens: list[Token] = []
        done = 0
        for mention in self._scan(text, 0, len(text), in_code=False):
            tokens += [Token(*word) for word in table.scan(text, done, mention.start)]
            tokens.append(mention)
            done = mention.end
        tokens += [Token(*word) for word in table.scan(text, done)]
        return [self._beside_a_noun(text, tokens, index) or token for index, token in enumerate(tokens)]

    def _scan(self, text: str, start: int, end: int, in_code: bool) -> Iterator[Token]:
        while match := _CANDIDATE.search(text, start, end):
            found: Sequence[Token] = ()
            if match["code"]:
                found = self._code_span(text, match)
            elif match["command"] is not None:
                found = self._command(text, match, end, in_code)
            elif match["flag"]:
                found = [_flag(text, match.start(), end)]
            elif not match["name"]:
                found = [Token(*match.span())]
            elif re.search(r"[/\\@-]", name := match["name"].rstrip(".")) and (folders := self._names.spelled(name)):
                found = [_workspaces(match.start(), match.start() + len(name), folders, name)]
            yield from found
            start = max([match.end(), match.start() + 1, *(token.end for token in found)])

    def _code_span(self, text: str, match: re.Match[str]) -> list[Token]:
        code = match["code"].strip()
        if code == "node_modules":
            # Left to the vocabulary, whose phrases hold it.
            return []
        if folders := self._names.spelled(code):
            return [_workspaces(*match.span(), folders, code)]
        if code == "-f":
            return [flag_token(Flag("--force"), *match.span())]
        inner = [] if _QUOTING.fullmatch(code) else list(self._scan(text, *match.span("code"), in_code=True))
        found = (
            [token for token in inner if token.has(Tag.FIX)]
            or [token for token in inner if token.command]
            or [token for token in inner if code.startswith("-") or token.has(Tag.DEPENDENCIES)]
            or [Token(0, 0, frozenset({Tag.OTHER_TOOL} if " " in code else ()))]
        )
        return [replace(token, start=match.start(), end=match.end()) for token in found]

    def _command(self, text: str, match: re.Match[str], end: int, in_code: bool) -> list[Token]:
        words, ends = _words(text, match.end(), end)
        if words[:2] == ["audit", "fix"]:
            # Without its program it is a command only in a code span or with a flag: "every audit fix" is not.
            is_command = (in_code and text[match.start() - 1] == "`") or words[2:3] == ["--force"]
            if not is_command or re.search(r"(?:cargo|composer)\s$", text[: match.start()]):
                return []
            words, ends = ["npm", *words], [match.end(), *ends]
        if not (parsed := parse_command(words, in_prose=not in_code)):
            return []
        command, length = parsed
        call = words if in_code else words[:3]
        if fix := self._fix_behind(call):
            command, length = fix, len(call)
        if match["folder"]:
            command = replace(command, folder=match["folder"].strip("\"'"))
        return [command_token(command, match.start(), ends[length - 1])]

    def _fix_behind(self, words: list[str]) -> ManagerCall | None:
        """The fix that `npm run NAME` stands for."""
        call = script_call(words, script_runners())
        if not call or call.name not in self._scripts(call.folder):
            return None
        from safefix.system.shell import simple_commands

        for command in simple_commands(" ".join(words), ROOT, scripts=self._scripts, runners=script_runners()):
            if (parsed := parse_command(command.words)) and parsed[0].form:
                return replace(parsed[0], folder=command.folder)
        return None

    def _beside_a_noun(self, text: str, tokens: list[Token], index: int) -> Token | None:
        """A plain word names a workspace only beside a noun, as in "the web workspace"."""
        token = tokens[index]
        if token.workspaces or token.command:
            return None
        word = text[token.start : token.end].strip("`")
        if self._home and text[token.start : token.end + 10].lower() == "this workspace":
            return _workspaces(token.start, token.end, self._home, "")
        for noun in (other for other in tokens[max(0, index - 1) : index + 2] if other.has(Tag.NOUN)):
            if folders := self._names.called(word, text[noun.start : noun.end]):
                is_exact = all(folder == word or folder != without_suffix(folder) for folder in folders)
                return _workspaces(token.start, token.end, folders, min(folders) if is_exact else "")
        return None


def _workspaces(start: int, end: int, folders: frozenset[str], name: str) -> Token:
    return Token(start, end, frozenset({Tag.WORKSPACE}), workspaces=folders, name=name)


def _flag(text: str, start: int, end: int) -> Token:
    words, ends = _words(text, start, end)
    # In prose the word after a flag is its value only if it looks like one.
    has_value = len(words) > 1 and (
        text[end : end + 1] == "`" or re.search(r"[/@<-]|^(?:dev|false|optional)$", words[1])
    )
    flag, length = parse_flag(words[: 2 if has_value else 1])
    return flag_token(flag, start, ends[length - 1])


def _words(text: str, start: int, end: int) -> tuple[list[str], list[int]]:
    words: list[str] = []
    ends: list[int] = []
    while len(words) < _MAX_WORDS and (match := _ARGUMENT.match(text, start, end)):
        words.append(match[1].strip("\"'"))
        ends.append(start := match.end())
    return words, ends
