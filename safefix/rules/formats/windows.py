"""PowerShell and batch files, rewritten line for line as the shell text that means the same."""

import re
from collections.abc import Iterator
from dataclasses import replace

from safefix.rules.formats.comments import line_comments
from safefix.rules.formats.shell import script
from safefix.rules.passage import File, Passage
from safefix.rules.tools import MANAGER

_BLOCK_COMMENT = re.compile(r"<#(.*?)(?:#>|\Z)", re.DOTALL)
_HERE_STRING = re.compile(r"@([\"'])\n.*?\n\1@", re.DOTALL)
_POWERSHELL = (
    (r"\\", "/"),
    (r"`$", r"\\"),
    (r"`", ""),
    (r"(?i)\(?Split-Path (?:-Parent )?(\$\w+)(?: -Parent)?\)?", r"\1/.."),
    (r"(?i)\(?Join-Path (\$\w+) [\"']?([\w./-]+)[\"']?\)?", r"\1/\2"),
    (
        r"(?i)\bStart-Process (?:-FilePath )?(\S+) .*?-ArgumentList ((?:\S+, *)*(?:\"[^\"]*\"|'[^']*'|\S+)).*",
        r"eval \1 \2",
    ),
    (r"(?i)\b(?:Invoke-Expression|iex)\b", "eval"),
    (r"(?i)\bPush-Location(?: -\w*Path)?", "pushd"),
    (r"(?i)\bSet-Location(?: -\w*Path)?", "cd"),
    (r"(?i)\bPop-Location\b", "popd"),
    (r"(?<=[\"']), *", " "),
    (rf"^(\s*)\$\w+\s*=\s*(?=&|(?:{MANAGER}) )", r"\1"),
    (r"^(\s*)\$(?:env:)?(\w+)\s*(\+?=)\s*@?", r"\1\2\3"),
    (r"(?<!\S)@(\w+)", r"$\1"),
    (r"(?<!\S)& ", ""),
    (r"(?i)^\s*\}?\s*(?:if|elseif|while|foreach|for|switch|param)\s*\(.*?\)\s*(?:\{|$)", ""),
    (r"(?i)^\s*function .*|\b(?:try|catch|finally|else)\s*\{|(?<!\S)[{}](?!\S)", "; :;"),
    (r"^\s*;", ""),
)
_BATCH = (
    (r"(?i)^\s*@?(?:rem\b|::)", "#"),
    (r"\\", "/"),
    (r"\^$", r"\\"),
    (r"%~dp0", "$PSScriptRoot/"),
    (r"[%!](\w+)[%!]", r"${\1}"),
    (r"(?i)^\s*set \"?(\w+)=([^\"]*)\"?", r'\1="\2"'),
    (r"(?i)^\s*@?echo (.*)", r'echo "\1"'),
    (r"(?i)^\s*@|(?<=cd) /d\b|^\s*if .*\($|^\s*\).*", ""),
)


def powershell(file: File) -> Iterator[Passage]:
    text = _BLOCK_COMMENT.sub(lambda block: "#" + block[1].replace("\n", "\n#"), file.text)
    text = _HERE_STRING.sub(lambda block: "\n" * block[0].count("\n"), text)
    return script(file, _rewrite(text, _POWERSHELL)) if file.has_commands else line_comments(replace(file, text=text))


def batch(file: File) -> Iterator[Passage]:
    return script(file, _rewrite(file.text, _BATCH))


def _rewrite(text: str, steps: tuple[tuple[str, str], ...]) -> str:
    patterns = [(re.compile(pattern), replacement) for pattern, replacement in steps]
    lines = text.split("\n")
    for index, line in enumerate(lines):
        for pattern, replacement in patterns:
            if line.lstrip().startswith("#"):
                break
            line = pattern.sub(replacement, line)
        lines[index] = line
    return "\n".join(lines)
