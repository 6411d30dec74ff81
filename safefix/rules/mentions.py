"""Turns text into tokens: the commands, flags and workspaces that it mentions, and the tagged words between them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from safefix.model.project import ROOT, without_suffix
from safefix.rules import tools
from safefix.rules.commands import Flag, Invocation, parse_command, parse_flag
from safefix.rules.names import Names
from safefix.rules.vocabulary import Table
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
_KIND_OF_PART = re.compile(r"extras?|groups?", re.IGNORECASE)
_MAX_WORDS = 30
_IN_A_LIST = ("mention", "pronoun", "article", "noun", "flagword", "comma", "and", "or")


@dataclass(frozen=True)
class Token:
    start: int
    end: int
    tags: frozenset[str]
    command: Invocation | None = None
    """A fix or an install."""
    flag: Flag | None = None
    workspaces: frozenset[str] = frozenset()

    def has(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)


def command_token(command: Invocation, start: int = 0, end: int = 0) -> Token:
    if command.form:
        return Token(start, end, frozenset({"fix", "mention", "topic"}), command)
    if not command.verbs and not command.flags:
        return Token(start, end, frozenset({"manager", "topic"}))
    if command.installs:
        return Token(start, end, frozenset({"installer", "mention", "topic"}), command)
    return Token(start, end, frozenset({"topic", "security"} if "audit" in command.verbs else {"othertool"}))


class Mentions:
    def __init__(self, names: Names, scripts: Scripts) -> None:
        self._names = names
        self._scripts = scripts

    def tokens(self, text: str, table: Table) -> list[Token]:
        tokens: list[Token] = []
        done = 0
        for mention in self._scan(text, 0, len(text), in_code=False):
            tokens += [Token(word.start, word.end, word.tags) for word in table.scan(text, done, mention.start)]
            tokens.append(mention)
            done = mention.end
        tokens += [Token(word.start, word.end, word.tags) for word in table.scan(text, done)]
        tokens = [self._in_words(text, tokens, index, table) for index in range(len(tokens))]
        return _with_particles(text, tokens, table) if table.is_spaced else tokens

    def _scan(self, text: str, start: int, end: int, in_code: bool) -> Iterator[Token]:
        while match := _CANDIDATE.search(text, start, end):
            start = max(match.end(), match.start() + 1)
            found: Sequence[Token] = ()
            if match["code"]:
                found = self._code(text, match)
            elif match["command"] is not None:
                found = self._command(text, match, end, in_code)
            elif match["flag"]:
                found = [_flag(text, match.start(), end)]
            elif not match["name"]:
                found = [Token(*match.span(), frozenset())]
            elif re.search(r"[/\\@-]", name := match["name"].rstrip(".")) and (folders := self._named(name)):
                found = [_workspaces(match.start(), match.start() + len(name), folders, name)]
            yield from found
            start = max([start, *(token.end for token in found)])

    def _code(self, text: str, match: re.Match[str]) -> list[Token]:
        code = match["code"].strip()
        if code == "node_modules":
            # Left to the vocabulary, whose phrases hold it.
            return []
        if folders := self._named(code):
            return [_workspaces(*match.span(), folders, code)]
        inner = [] if code == "-f" else list(self._scan(text, *match.span("code"), in_code=True))
        commands = [token for token in inner if token.command]
        found = commands or [token for token in inner if code.startswith("-") or token.has("topic")]
        if code == "-f":
            found = [_flag(text, match.start("code"), match.end("code"))]
        if not found:
            return [Token(*match.span(), frozenset({"othertool"} if " " in code else ()))]
        found = [token for token in found if token.has("fix")] or found
        return [replace(token, start=match.start(), end=match.end()) for token in found]

    def _command(self, text: str, match: re.Match[str], end: int, in_code: bool) -> list[Token]:
        words, ends = _words(text, match.end(), end)
        if is_unnamed := words[:2] == ["audit", "fix"]:
            # Without its program it is a command only in a code span or with a flag: "every audit fix" is not.
            is_command = (in_code and text[match.start() - 1] == "`") or words[2:3] == ["--force"]
            if not is_command or re.search(r"(?:cargo|composer)\s$", text[: match.start()]):
                return []
            words, ends = ["npm", *words], [match.end(), *ends]
        is_whole = in_code or bool(ends and (call := script_call(words[:3])) and call.name in self._scripts(ROOT))
        if not (parsed := parse_command(words, in_prose=not in_code)):
            return []
        command, length = parsed
        if is_whole and (call := script_call(words if in_code else words[:3])):
            for line in call.lines(self._scripts(call.folder)):
                if meant := [token.command for token in self._scan(line, 0, len(line), True) if token.has("fix")]:
                    command, length = meant[0] or command, len(words) if in_code else min(3, len(words))
        if match["folder"]:
            command = replace(command, folder=match["folder"].strip("\"'"))
        token = command_token(command, match.start(), ends[length - 1])
        return [replace(token, tags=token.tags | {"unnamed"}) if is_unnamed else token]

    def _named(self, name: str) -> frozenset[str]:
        return self._names.spelled(name) or self._names.shortened(name)

    def _in_words(self, text: str, tokens: list[Token], index: int, table: Table) -> Token:
        """A plain word names a workspace only beside a noun such as "workspace", or as all that is installed."""
        token = tokens[index]
        word = text[token.start : token.end]
        if token.has("mention") or not self._names.folders or (token.tags and not token.has("desktop", "mobile")):
            return token
        short = self._names.shortened(word)
        if not (folders := short or self._names.described(word, token.tags)):
            return token
        before = [other for other in tokens[max(0, index - 2) : index] if not other.has("filler")][-1:]
        after = tokens[index + 1 : index + 2]
        if all(folder != without_suffix(folder) for folder in folders):
            # Extras and groups are named with everyday words like "cli", so the text must say which it is.
            is_said = any(_KIND_OF_PART.fullmatch(text, other.start, other.end) for other in (*before, *after))
            return _workspaces(token.start, token.end, folders, word) if is_said else token
        is_beside_noun = any(other.has("noun") for other in (*before, *after))
        is_listed = all(
            other.has("and", "or", "comma", "stop", "present", "never", "must", "inside", "if") for other in after
        )
        is_alone = (
            all(other.has("install", "installed", "and", "or", "comma", "stop") for other in before) and is_listed
        )
        if is_beside_noun or (short and (is_alone or (not table.is_spaced and word.isascii()))):
            return _workspaces(token.start, token.end, folders, word)
        return token


def _with_particles(text: str, tokens: list[Token], table: Table) -> list[Token]:
    """Reads "leave X out" as "leave out X"."""
    for index, verb in enumerate(tokens):
        wrapped = list(takewhile(lambda token: token.has(*_IN_A_LIST), tokens[index + 1 : index + _MAX_WORDS]))
        end = index + 1 + len(wrapped)
        if verb.has(*_IN_A_LIST) or end == len(tokens) or not any(token.has("mention", "pronoun") for token in wrapped):
            continue
        phrase = list(table.scan(f"{text[verb.start : verb.end]} {text[tokens[end].start : tokens[end].end]}"))
        if len(phrase) == 1 and not phrase[0].tags.isdisjoint(("install", "keepout", "omit")):
            tokens[index] = replace(verb, tags=phrase[0].tags)
            tokens[end] = replace(tokens[end], tags=frozenset({"filler"}))
    return tokens


def _workspaces(start: int, end: int, folders: frozenset[str], name: str) -> Token:
    is_group = len(folders) > 1 or name.endswith(("/", "*"))
    return Token(start, end, frozenset({"workspace", "mention", *(("group",) * is_group)}), workspaces=folders)


def _flag(text: str, start: int, end: int) -> Token:
    words, ends = _words(text, start, end)
    # In prose the word after a flag is its value only if it looks like one.
    is_value = len(words) > 1 and (
        text[end : end + 1] == "`" or re.search(r"[/@<-]|^(?:dev|false|optional)$", words[1])
    )
    flag, length = parse_flag(words[: 2 if is_value else 1])
    is_known = flag.name in tools.OWN_FLAGS | tools.SHARED_FLAGS
    return Token(
        start, ends[length - 1], frozenset({"flag", "mention"} if is_known else ()), flag=flag if is_known else None
    )


def _words(text: str, start: int, end: int) -> tuple[list[str], list[int]]:
    words: list[str] = []
    ends: list[int] = []
    while len(words) < _MAX_WORDS and (match := _ARGUMENT.match(text, start, end)):
        words.append(match[1].strip("\"'"))
        ends.append(start := match.end())
    return words, ends
