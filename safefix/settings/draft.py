"""The safefix.toml that `init` drafts."""

import json
import re
import textwrap
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import groupby

from safefix.model.rule import Authority, Rule, RuleKind, RuleSet

_HEADER = """\
# The rules that safefix holds a fix to. Drafted by `safefix init`; edit freely.
version = 1
"""
_PURPOSES = {
    RuleKind.COMMAND: "The project's own fix commands. They are planned and judged like any other.",
    RuleKind.EXCLUDE: "Workspaces that a fix never installs: folders, globs or package names.",
    RuleKind.FORBID_FLAG: "Flags that a fix command may not have.",
    RuleKind.REQUIRE_FLAG: "Flags that a fix command must have.",
    RuleKind.FORBID_FIX: "Set to true if no fix may be applied.",
}
_FOOTER = """\
# Rules in the project's text still apply. Switch off a misread one by its name.
# disable-rules = ["exclude apps/example"]
"""
_RECORDED = "# Where each rule was found. `safefix rules` and `safefix doctor` warn when a source changes.\n"
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def draft_settings(rules: RuleSet, accepted: Collection[Rule] = ()) -> str:
    """The rules in force and the accepted proposals. The other proposals are there, but commented out."""
    # A command that yields to a constraint is left out, since in the settings it would win.
    overruled = [conflict.yields for conflict in rules.conflicts]
    stated = [rule for rule in rules.rules if any(s.authority is not Authority.SETTING for s in rule.sources)]
    kept = [*(rule for rule in stated if rule not in overruled), *(replace(rule, doubt="") for rule in accepted)]
    listed = [*kept, *(rule for rule in rules.proposals if rule not in accepted)]
    settings = ("".join(_setting(kind, [rule for rule in listed if rule.kind is kind])) for kind in RuleKind)
    tables = [_recorded(rule) for rule in kept]
    return "\n".join([_HEADER, *settings, _FOOTER, *([_RECORDED + tables[0], *tables[1:]] if tables else [])])


def _setting(kind: RuleKind, rules: list[Rule]) -> Iterator[str]:
    yield f"# {_PURPOSES[kind]}\n"
    if not rules:
        yield f"# {kind} = {'false' if kind is RuleKind.FORBID_FIX else '[]'}\n"
    elif kind is RuleKind.FORBID_FIX:
        yield from (*_citation(rules[0], ""), f"{'# ' if rules[0].doubt else ''}{kind} = true\n")
    else:
        yield f"{kind} = [\n"
        for _, group in groupby(rules, lambda rule: (rule.sources[0], rule.doubt)):
            for index, rule in enumerate(group):
                yield from () if index else _citation(rule, "    ")
                yield f"    {'# ' if rule.doubt else ''}{_string(rule.value)},\n"
        yield "]\n"


def _citation(rule: Rule, indent: str) -> Iterator[str]:
    source = next(source for source in rule.sources if source.authority is not Authority.SETTING)
    paragraphs = [f"A proposal, since {rule.doubt}. Uncomment it to enforce it."] if rule.doubt else []
    paragraphs.append(str(source) if rule.kind is RuleKind.COMMAND and not rule.doubt else f"{source}: {source.text}")
    for text in (_UNPRINTABLE.sub(" ", paragraph) for paragraph in paragraphs):
        lines = textwrap.wrap(text, 76 - len(indent), break_long_words=False, break_on_hyphens=False)
        yield from (f"{indent}# {line}\n" for line in lines)


def _recorded(rule: Rule) -> str:
    source = next(source for source in rule.sources if source.authority is not Authority.SETTING)
    fields = {"kind": rule.kind.value, "value": rule.value, "file": source.file, "text": source.text}
    return "[[recorded]]\n" + "".join(f"{key} = {_string(text)}\n" for key, text in fields.items() if text)


def _string(text: str) -> str:
    quoted = json.dumps(re.sub("[\ud800-\udfff]", "\ufffd", text), ensure_ascii=False)
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", quoted)
