"""Shell text, wherever it stands: its commands, its comments and what it prints."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from safefix.managers.kind import script_runners
from safefix.model.project import ROOT
from safefix.rules.commands import parse_command
from safefix.rules.formats.comments import hash_comments, paragraphs
from safefix.rules.passage import File, Passage, Voice
from safefix.rules.tools import MANAGER, NODE_PROGRAM
from safefix.system.shell_wrappers import enter

ELSEWHERE = "/elsewhere"
"""The folder of commands that work on another project."""

_WORTH_PARSING = re.compile(rf"{MANAGER}|audit|\$")
_PRINTER = re.compile(
    r"echo|printf|print\w*|write-\w+|die|fail|say|abort|throw|\w*(?:log|warn|info|err|hint|msg|note)\w*"
)
_COLOUR = re.compile(r"\$\{[A-Za-z_]+\}|(?:\\033|\\e|\\x1b)\[[\d;]*m|::(?:error|warning|notice)[^:]*::")
_HEREDOC = re.compile(r"(?ms)^[ \t]*cat (?:>&2 )?<<-? ?['\"]?(\w+)['\"]?(?: >&2)?\n(.*?)^\s*\1$")
_SCAFFOLD = re.compile(rf"\b(?:{NODE_PROGRAM})(?: dlx)? (?:create\b|init \w)|\bng new\b")
_CLONE = re.compile(r"\b(?:git|gh repo) clone\b(.*)")
_OWN_FOLDER = re.compile(r"\$\(dirname [^)]*\)|\$\{0%/\*\}|\$\{?PSScriptRoot\}?")
_LOOP_OVER_PROJECTS = re.compile(r"(?i)\b(?:for|read(?: -r)?) (?:repo|proj|site|client|customer)\w*\b")


def shell_script(file: File) -> Iterator[Passage]:
    return script(file, file.text)


def script(file: File, text: str) -> Iterator[Passage]:
    """A whole script, whose lines are the file's."""
    comments = list(hash_comments(text))
    yield from comments
    context = " ".join(comment.text for comment in comments if comment.line <= 8)
    own_folder = posixpath.dirname(file.path) or ROOT
    for passage in commands(file, _OWN_FOLDER.sub("$HERE", text), 1):
        if passage.folder.startswith("$HERE/"):
            passage = replace(passage, folder=enter(own_folder, passage.folder.removeprefix("$HERE/")))
        elif passage.folder == "$HERE":
            passage = replace(passage, folder=own_folder)
        elif passage.folder.startswith("$") and _LOOP_OVER_PROJECTS.search(text):
            passage = replace(passage, folder=ELSEWHERE)
        yield replace(passage, context=context)
    for heredoc in _HEREDOC.finditer(text):
        yield from paragraphs(
            enumerate(heredoc[2].split("\n"), text.count("\n", 0, heredoc.start(2)) + 1), Voice.MESSAGE
        )


def commands(
    file: File,
    text: str,
    first_line: int,
    folder: str = ROOT,
    variables: Mapping[str, str] | None = None,
    voice: Voice = Voice.EXECUTED,
) -> Iterator[Passage]:
    """The package managers' commands and the messages in a piece of shell text."""
    if not ((file.has_commands or voice is Voice.SAMPLE) and _WORTH_PARSING.search(text)):
        return
    from safefix.system.shell import simple_commands

    lines, quotes = text.split("\n"), file.text.split("\n", first_line + text.count("\n"))
    for command in simple_commands(text, folder, variables, file.scripts, script_runners()):
        line = min(first_line + command.line - 1, len(quotes))
        if parse_command(command.words):
            place = _place(command.folder, "\n".join(lines[max(0, command.line - 30) : command.line]), voice)
            yield Passage(quotes[line - 1].partition("\n")[0].strip(), line, voice, command.words, place)
        elif _PRINTER.fullmatch(command.program):
            message = _COLOUR.sub("", " ".join(word for word in command.words[1:] if not re.fullmatch(r"-\w+", word)))
            yield Passage(message.replace("\\n", " ").replace("\n", " ").strip(), line, Voice.MESSAGE)


def denied(command: Passage) -> Passage:
    """An entry of a deny list reads as an item under "Forbidden:"."""
    return replace(command, voice=Voice.SAMPLE, lead="Forbidden:", is_item=True)


def _place(folder: str, text_before: str, voice: Voice) -> str:
    """A document clones the project itself, and a script clones others."""
    if _SCAFFOLD.search(text_before):
        return ELSEWHERE
    if folder == ROOT or not _CLONE.search(text_before):
        return folder
    return f"$CLONE/{folder}" if voice is Voice.SAMPLE and not folder.startswith("..") else ELSEWHERE
