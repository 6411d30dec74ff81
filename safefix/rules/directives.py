"""The exact form of a rule: `safefix: exclude apps/desktop` in any comment."""

import re
from collections.abc import Iterator

from safefix.model.rule import Authority, Hint, Rule, RuleKind, Source
from safefix.rules.commands import parse_command, parse_flag
from safefix.rules.passage import Passage, Voice

IGNORE_FILE = "ignore-file"


def directive(passage: Passage) -> tuple[str, str] | None:
    """Its keyword and its value, without the reason that may follow ` -- ` or ` # `."""
    if passage.voice is not Voice.COMMENT:
        return None
    match = re.fullmatch(
        r"\s*safefix:\s*([a-z-]+)(?:\s+(.*))?", re.split(r"\s(?:--|#|—)\s|\s\(", passage.text)[0].strip()
    )
    return (match[1], match[2] or "") if match else None


def rules_of(keyword: str, value: str, path: str, passage: Passage) -> Iterator[Rule | Hint]:
    """As written: workspaces may still be globs or package names."""
    source = Source(path, passage.line, passage.text.strip(), Authority.DIRECTIVE)
    words = [word.strip("`'\"") for word in re.split(r",?\s+", value) if word]
    match keyword:
        case RuleKind.EXCLUDE if words:
            yield from (Rule(RuleKind.EXCLUDE, word, (source,)) for word in words)
        case RuleKind.FORBID_FLAG | RuleKind.REQUIRE_FLAG if words and words[0].startswith("-"):
            while words and words[0].startswith("-"):
                flag, length = parse_flag(words)
                words = words[length:]
                yield Rule(RuleKind(keyword), flag.rule_value, (source,))
        case RuleKind.FORBID_FIX:
            yield Rule(RuleKind.FORBID_FIX, "", (source,))
        case RuleKind.COMMAND if parse_command(words[3:] if words[:1] == ["cd"] else words):
            yield Rule(RuleKind.COMMAND, value.strip("`"), (source,))
        case _ if keyword in tuple(RuleKind):
            yield Hint(source, f"this directive lacks a value that fits {keyword}")
        case _:
            from difflib import get_close_matches

            for meant in get_close_matches(keyword, [*RuleKind, IGNORE_FILE], n=1):
                yield Hint(source, f"unknown directive {keyword}; did you mean {meant}?")
