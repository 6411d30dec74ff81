"""A document's code blocks: commands to run, pasted output, or prose that is only indented."""

import re
from collections.abc import Iterator
from dataclasses import replace

from safefix.rules.formats.comments import hash_comment, hash_comments, paragraphs
from safefix.rules.formats.shell import commands
from safefix.rules.passage import File, Passage, Voice
from safefix.rules.tools import OUTPUT

_SHELL_LANGUAGES = re.compile(
    r"|\w*sh|shell\S*|console|terminal|te?xt|plain\w*|none|powershell|ps1?|cmd|bat|npm\w*|cli"
)
_PROMPT = re.compile(r"(?m)^[ \t]*(?:PS [^>\n]*>|[A-Z]:\\[^>\n]*>|\S+@\S+[$#]|[$>%❯]|\d+[.)]) +")
_PLACEHOLDER = re.compile(r"(?<![<'\"])<[\w -]+>")
_SENTENCE = re.compile(r"[ \t]*(?:[A-Z][a-z']+|[A-Z]{2,}:?|[-*]|[^\x00-\x7f]+) .*")


def code_block(file: File, text: str, first_line: int, language: str, lead: str) -> Iterator[Passage]:
    is_in_focus = any(first_line - 2 <= line <= first_line + text.count("\n") + 2 for line in file.focus)
    if not is_in_focus or not _SHELL_LANGUAGES.fullmatch("".join(language.lower().split()[:1])) or OUTPUT.search(text):
        return
    lines = _PROMPT.sub("", text).split("\n")
    prose = [(number, line) for number, line in enumerate(lines, first_line) if _SENTENCE.fullmatch(line)]
    yield from paragraphs(prose, Voice.DOCUMENT)
    for number, line in enumerate(lines, first_line):
        if re.fullmatch(r"\s*(?:--|[\w@-]+/)\S+\s*", line) and not lines[number - first_line - 1].endswith("\\"):
            yield Passage(line.strip(), number, Voice.DOCUMENT, lead=lead, is_item=True)
    script = "\n".join("" if _SENTENCE.fullmatch(line) else _PLACEHOLDER.sub(r"'\g<0>'", line) for line in lines)
    for passage in commands(file, script, first_line, voice=Voice.SAMPLE):
        index = passage.line - first_line
        remarks = (hash_comment(lines[index]), _comment_above(lines, index))
        yield replace(passage, lead=lead, verdicts=tuple(filter(None, remarks)), is_item=True)
    # A sample of a directive is not one.
    yield from (comment for comment in hash_comments(script, first_line) if "safefix:" not in comment.text)


def _comment_above(lines: list[str], index: int) -> str:
    """The nearest one in the same group of lines."""
    for line in reversed(lines[:index]):
        if not line.strip():
            break
        if line.lstrip().startswith("#") or _SENTENCE.fullmatch(line):
            return line.strip("# \t")
    return ""
