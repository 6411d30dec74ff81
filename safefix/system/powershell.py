"""Rewrites a PowerShell command line as POSIX shell text that runs the same programs in the same folders.

Conditions and loops are dropped, so every block counts as run once.
"""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

_SINGLE = r"'(?:[^']|'')*'"
_DOUBLE = r'"(?:[^"`]|`.|"")*"'
_TOKEN = re.compile(
    rf"""(?P<skip>[^\S\n]+|`\n|<\#.*?\#>|\#[^\n]*|--%|[\d*]?>(?:&\d|>?[^\S\n]*(?:{_SINGLE}|{_DOUBLE}|[^\s;|&)}}]+)?))
    |(?P<end>[;\n{{}}]|@\{{|&&|\|\|?)
    |(?P<open>[$@]?\()
    |(?P<close>\)(?:\.Path\b)?)
    |(?P<assign>\$(?:\w+:)?\w+[^\S\n]*=)
    |(?P<word>@'\n.*?\n'@|@"\n.*?\n"@|&|(?:{_SINGLE}|{_DOUBLE}|\$\{{[^}}]*\}}|`[^\n]|[^\s;{{}}()|&,'"`])+)""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_QUOTED = re.compile(rf"""{_SINGLE}|{_DOUBLE}|(?:`.|[^'"])+""", re.DOTALL)
_EXPANDED = re.compile(
    r"""`(?P<escaped>.)|\$\((?P<code>(?:[^()]|\([^()]*\))*)\)|\$\{(?P<braced>[\w:]+)\}"""
    r"""|\$(?P<name>(?:\w+:)?\w+)(?:(?<=pwd)\.Path\b)?|(?P<text>[^`$]+|.)""",
    re.DOTALL | re.IGNORECASE,
)
_EQUIVALENTS = {
    **dict.fromkeys(("cd", "chdir", "sl", "set-location"), "cd"),
    **dict.fromkeys(("pushd", "push-location"), "pushd"),
    **dict.fromkeys(("popd", "pop-location"), "popd"),
    **dict.fromkeys(("pwd", "gl", "get-location"), "pwd"),
    **dict.fromkeys(("iex", "invoke-expression"), "pwsh -c"),
    "cd..": "cd ..",
}
# Quoted, these are ordinary programs to the shell.
_SHELL_KEYWORDS = ("if", "else", "for", "while", "until", "do", "function", "select", "case", "exit")
_START_PROCESS = ("start-process", "saps", "start")
_START_SWITCHES = ("-wait", "-nonewwindow", "-nnw", "-passthru", "-loaduserprofile", "-usenewenvironment")


@dataclass(frozen=True)
class _TypedWord:
    typed: str
    shell: str
    """One shell word, or several for a list."""


def as_shell(text: str) -> str:
    try:
        return _PowerShellReader(text.replace("\r\n", "\n")).script()
    except RecursionError:
        # The shell's own grammar has no limit on nesting, and still finds the simple commands.
        return text


class _PowerShellReader:
    def __init__(self, text: str) -> None:
        self.tokens = _TOKEN.finditer(text)
        self.lists: set[str] = set()
        """The variables that hold several words."""

    def script(self) -> str:
        return "\n".join(map(self._statement, self._statements()))

    def _statements(self, is_nested: bool = False) -> Iterator[list[_TypedWord]]:
        words: list[_TypedWord] = []
        for token in self.tokens:
            if token.lastgroup == "close" and is_nested:
                break
            if token.lastgroup == "end" and words:
                yield words
                words = []
            elif token.lastgroup == "open":
                words.append(_TypedWord("(", self._value(list(self._statements(is_nested=True)))))
            elif token.lastgroup in ("word", "assign"):
                words.append(_TypedWord(token[0], self._word(token[0])))
        if words:
            yield words

    def _statement(self, words: list[_TypedWord]) -> str:
        first = words[0].typed.lower()
        if first.startswith("$") and first.endswith("="):
            return self._assignment(words[0].typed[1:-1].strip(), words[1:])
        if first in ("&", ".", "return") and words[1:]:
            words = words[1:]
        elif _is_value(words[0]):
            return f": {_joined(words)}"
        name = words[0].typed.lower()
        if name in _START_PROCESS:
            return _started(words[1:])
        program = _EQUIVALENTS.get(name) or (f"'{name}'" if name in _SHELL_KEYWORDS else words[0].shell)
        return f"{program} {_joined(words[1:])}".rstrip()

    def _assignment(self, variable: str, words: list[_TypedWord]) -> str:
        name, value = _variable(variable), self._value([words] if words else [])
        if variable.lower().startswith("env:"):
            return f"export {name}={value}"
        if words and _is_value(words[0]) and (words[1:] or words[0].typed == "(") and "$(" not in value:
            self.lists.add(name)
            return f"{name}=({value})"
        return f"{name}={value}"

    def _value(self, statements: list[list[_TypedWord]]) -> str:
        """What stands in brackets or after `=`: values, or else the output of commands."""
        if all(_is_value(words[0]) and not words[0].typed.endswith("=") for words in statements):
            return " ".join(map(_joined, statements))
        if statements[0][0].typed.lower() == "join-path":
            return "/".join(word.shell for word in statements[0][1:] if not word.typed.startswith("-"))
        return f"$({'; '.join(map(self._statement, statements))})"

    def _word(self, typed: str) -> str:
        if typed.startswith(("@'\n", '@"\n')):
            return shlex.quote(typed[3:-3])
        if re.fullmatch(r"[$@]\w+", typed) and (name := _variable(typed[1:])) in self.lists:
            return f'"${{{name}[@]}}"'
        return "".join(map(_part, _QUOTED.findall(typed))) or "''"


def _part(part: str) -> str:
    if part.startswith("'"):
        return _literal(part[1:-1].replace("''", "'"))
    return "".join(map(_expanded, _EXPANDED.finditer(part[1:-1].replace('""', '"') if part[0] == '"' else part)))


def _expanded(match: re.Match[str]) -> str:
    if match["code"] is not None:
        return f"$({as_shell(match['code']) or ':'})"
    if not (variable := match["braced"] or match["name"]):
        return _literal(match["escaped"] or match["text"])
    return "'~'" if variable.lower() == "home" else f'"${{{_variable(variable)}}}"'


def _literal(text: str) -> str:
    return shlex.quote(text.replace("\\", "/"))


def _variable(name: str) -> str:
    """Case counts only in the environment, and not on Windows."""
    scope, _, name = name.rpartition(":")
    return name if scope.lower() == "env" and os.name != "nt" else name.upper()


def _is_value(word: _TypedWord) -> bool:
    return word.typed[0] in "'\"$@("


def _joined(words: list[_TypedWord]) -> str:
    return " ".join(word.shell for word in words)


def _started(words: list[_TypedWord]) -> str:
    """`Start-Process` joins its arguments with spaces, and the program splits them again."""
    values: dict[str, list[_TypedWord]] = {"": []}
    parameter = ""
    for word in words:
        if word.typed.startswith("-"):
            parameter = "" if word.typed.lower() in _START_SWITCHES else word.typed.lower()
        else:
            values.setdefault(parameter, []).append(word)
            parameter = parameter if parameter.startswith("-arg") else ""

    def given(start: str) -> list[_TypedWord]:
        return [word for name, words in values.items() if name.startswith(start) for word in words]

    program, *arguments = [*given("-file"), *values[""], *given("-arg")] or [_TypedWord(":", ":")]
    # The program's own path may hold spaces.
    line = f"""\\"{program.shell}\\" {_joined(arguments)}"""
    return f"(cd {_joined(given('-work')) or '.'}; eval {line})"
