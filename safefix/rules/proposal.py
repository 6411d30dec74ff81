"""The safefix.toml that `init` proposes."""

import json
import re
import textwrap
from collections.abc import Iterator

from safefix.model.rule import Authority, Rule, RuleKind, RuleSet

_HEADER = """\
# The rules that safefix holds a fix to. Proposed by `safefix init`; edit freely.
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


def propose(rules: RuleSet) -> str:
    """A command that yields to a constraint is left out, since in the settings it would win."""
    overruled = [conflict.yields for conflict in rules.conflicts]
    stated = [rule for rule in rules.rules if any(s.authority is not Authority.SETTING for s in rule.sources)]
    kept = [rule for rule in stated if rule not in overruled]
    sections = [_HEADER, *("".join(_setting(kind, [r for r in kept if r.kind is kind])) for kind in RuleKind), _FOOTER]
    tables = [_recorded(rule) for rule in kept]
    return "\n".join([*sections, *([_RECORDED + tables[0], *tables[1:]] if tables else [])])


def _setting(kind: RuleKind, rules: list[Rule]) -> Iterator[str]:
    yield f"# {_PURPOSES[kind]}\n"
    if kind is RuleKind.FORBID_FIX:
        yield from (*_citation(rules[0], ""), f"{kind} = true\n") if rules else (f"# {kind} = false\n",)
    elif not rules:
        yield f"# {kind} = []\n"
    else:
        yield f"{kind} = [\n"
        for index, rule in enumerate(rules):
            if not index or rule.sources[0] != rules[index - 1].sources[0]:
                yield from _citation(rule, "    ")
            yield f"    {_string(rule.value)},\n"
        yield "]\n"


def _citation(rule: Rule, indent: str) -> Iterator[str]:
    source = next(source for source in rule.sources if source.authority is not Authority.SETTING)
    text = str(source) if rule.kind is RuleKind.COMMAND else f"{source}: {source.text}"
    lines = textwrap.wrap(_UNPRINTABLE.sub(" ", text), 76 - len(indent), break_long_words=False, break_on_hyphens=False)
    return (f"{indent}# {line}\n" for line in lines)


def _recorded(rule: Rule) -> str:
    source = next(source for source in rule.sources if source.authority is not Authority.SETTING)
    fields = {"kind": rule.kind.value, "value": rule.value, "file": source.file, "text": source.text}
    return "[[recorded]]\n" + "".join(f"{key} = {_string(text)}\n" for key, text in fields.items() if text)


def _string(text: str) -> str:
    quoted = json.dumps(re.sub("[\ud800-\udfff]", "\ufffd", text), ensure_ascii=False)
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", quoted)
