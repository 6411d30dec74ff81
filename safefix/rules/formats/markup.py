"""reST, AsciiDoc, Org and plain text, rewritten line for line as the Markdown that means the same."""

import re
from collections.abc import Iterator

from safefix.rules.formats.markdown import document
from safefix.rules.passage import File, Passage
from safefix.rules.tools import OUTPUT

_DIRECTIVE = re.compile(r"\s*\.\. ([\w-]+)::(.*)")
_COMMENT = re.compile(r"\s*(?:\.\.|//|#(?= safefix:))(?: (.*)|$)")
_UNDERLINE = re.compile(r"""([~^"*+#'])\1{2,}\s*""")
_CODE_DIRECTIVES = ("code", "code-block", "sourcecode", "parsed-literal", "prompt")
_PAST_DIRECTIVES = ("versionchanged", "versionadded", "deprecated")


def markup(file: File) -> Iterator[Passage]:
    name = file.path.lower()
    if name.endswith((".adoc", ".asciidoc")):
        return document(file, _from_asciidoc(file.text))
    if name.endswith(".org"):
        return document(file, re.sub(r"(?im)^#\+(?:begin|end)_src", "```", file.text))
    if name.endswith(".txt") and OUTPUT.search(file.text) and "readme" not in name:
        return iter(())
    return document(file, "\n".join(_from_rest(file.text.expandtabs().split("\n"))))


def _from_asciidoc(text: str) -> str:
    text = re.sub(r"(?m)^(?:-{4,}|\.{4,})$", "```", re.sub(r"(?m)^\[.*\]$", "", text))
    text = re.sub(r"(?m)^=+(?= )", lambda marks: "#" * len(marks[0]), text)
    return re.sub(r"(?m)^//(.*)", r"<!--\1-->", text)


def _from_rest(lines: list[str]) -> Iterator[str]:
    block: tuple[int, str] | None = None
    for line in lines:
        indent, text = len(line) - len(line.lstrip()), line.strip()
        if block and (not text or indent > block[0]):
            yield block[1].format(text) if text else ""
            continue
        block = None
        if directive := _DIRECTIVE.match(line):
            if directive[1] in _CODE_DIRECTIVES + _PAST_DIRECTIVES:
                block = indent, "        {}" if directive[1] in _CODE_DIRECTIVES else ""
            yield "" if block else directive[2].strip()
        elif comment := _COMMENT.match(line):
            block = indent, "<!-- {} -->"
            yield block[1].format(comment[1] or "")
        elif text.endswith("::"):
            block = indent, "        {}"
            yield text[:-1]
        else:
            yield "---" if _UNDERLINE.fullmatch(line) else re.sub(r":\w+:(?=`)", "", line)
