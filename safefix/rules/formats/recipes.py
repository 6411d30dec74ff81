"""Makefiles, justfiles and Dockerfiles: variables, and lines that each get a shell of their own."""

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from safefix.model.project import ROOT
from safefix.rules.formats.comments import hash_comment, hash_comments
from safefix.rules.formats.shell import commands
from safefix.rules.passage import File, Passage
from safefix.system.shell_wrappers import enter

_ASSIGNMENT = re.compile(r"(?:export |override )?([\w.-]+)\s*([:?+!]*)=\s*(.*)", re.DOTALL)
_REFERENCE = re.compile(r"(?<!\$)\$[({]([\w.-]+)[)}]|\{\{\s*([\w-]+)(?:\(\))?\s*\}\}")
_DEFAULT = re.compile(r"""([\w-]+)=(?:"([^"]*)"|'([^']*)'|(\S+))""")
_MAX_VALUE = 4096


def recipes(file: File) -> Iterator[Passage]:
    yield from hash_comments(file.text)
    lines = list(_logical_lines(file.text))
    variables: dict[str, str] = {}
    for _, line in lines:
        if assignment := _ASSIGNMENT.match(line):
            name, operator, value = assignment.groups()
            value = value.partition(" #")[0].replace("\\\n", " ").strip()
            value = value[1:-1] if value[:1] in "\"'" and value[:1] == value[-1:] else value
            variables[name] = f"{variables.get(name, '')} {value}" if operator == "+" else value
    folder, heading, context = posixpath.dirname(file.path) or ROOT, "", ""
    for number, line in lines:
        if line[:1] in ("\t", " "):
            defaults = {match[1]: match[match.lastindex or 0] for match in _DEFAULT.finditer(heading.partition(":")[0])}
            text = _expand(line.strip().lstrip("@+-"), variables | defaults).replace("$$", "$")
            yield from (replace(passage, context=context) for passage in commands(file, text, number, folder))
        elif line:
            context = f"{hash_comment(heading) or ''} {line}"
            heading = line


def dockerfile(file: File) -> Iterator[Passage]:
    yield from hash_comments(file.text)
    variables: dict[str, str] = {}
    folder = ROOT
    for number, line in _logical_lines(file.text):
        instruction, _, rest = line.strip().partition(" ")
        match instruction.upper():
            case "ARG" | "ENV":
                variables |= {match[1]: match[match.lastindex or 0] for match in _DEFAULT.finditer(rest)}
            case "WORKDIR":
                folder = enter(folder, rest.strip())
            case "RUN":
                with suppress(ValueError, TypeError, RecursionError):
                    rest = " ".join(json.loads(rest))
                yield from commands(file, re.sub(r"^(?:\s*--\S+)+", "", rest), number, folder, variables)


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each with the lines that a backslash or a Dockerfile's here-document joins to it."""
    text = re.sub(
        r"(?ms)^RUN <<-?['\"]?(\w+)['\"]?\n(.*?)^\1$", lambda m: "RUN :" + f"\n{m[2]}".replace("\n", "; \\\n"), text
    )
    number = 1
    for match in re.finditer(r"(?:[^\n]*\\\n(?:[ \t]*#.*\n)*)*[^\n]*\n?", text):
        yield number, re.sub(r"\n[ \t]*#.*", "\n\\\\", match[0].rstrip("\n"))
        number += match[0].count("\n")


def _expand(text: str, variables: dict[str, str]) -> str:
    for _ in range(4):
        if len(text) < _MAX_VALUE:
            text = _REFERENCE.sub(lambda match: variables.get(match[1] or match[2], match[0]), text)
    return _REFERENCE.sub(lambda match: "${" + (match[1] or match[2]).replace("-", "_") + "}", text)
