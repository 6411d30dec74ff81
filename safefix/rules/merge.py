"""Makes one rule of all its statements, and says which holds where they disagree."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from safefix.model.rule import Authority, Rule, RuleConflict, RuleKind
from safefix.rules import tools

_WEIGHT = {Authority.PROSE: 0, Authority.DIRECTIVE: 1, Authority.SETTING: 2}
_STRICTER = "the stricter rule holds"


def merged(statements: Iterable[Rule]) -> list[Rule]:
    """The statements come most telling first, and their sources stay so within each authority."""
    groups: dict[tuple[RuleKind, tuple[str, ...]], list[Rule]] = defaultdict(list)
    for rule in statements:
        groups[rule.kind, tuple(sorted(_words(rule.value)))].append(rule)
    rules = []
    for group in groups.values():
        sources = {(source.file, source.line): source for rule in reversed(group) for source in rule.sources}
        order = dict.fromkeys((source.file, source.line) for rule in group for source in rule.sources)
        ranked = sorted((sources[place] for place in order), key=lambda source: -_WEIGHT[source.authority])
        programs = (
            frozenset().union(*(rule.tools for rule in group)) if all(rule.tools for rule in group) else frozenset()
        )
        rules.append(replace(group[0], sources=tuple(ranked), tools=programs))
    return sorted(rules, key=lambda rule: list(RuleKind).index(rule.kind))


def settled(rules: Sequence[Rule]) -> tuple[list[Rule], list[RuleConflict]]:
    """The rules in force, and the conflicts. A command that yields to a constraint stays, for the judge to refuse."""
    conflicts = [*_among_commands(rules), *_among_flags(rules)]
    overruled = [conflict.yields for conflict in conflicts]
    for command in (rule for rule in rules if rule.kind is RuleKind.COMMAND and rule not in overruled):
        for constraint in (rule for rule in rules if rule not in overruled):
            if not (clash := _clash(command, constraint)):
                continue
            is_named = constraint.kind is not RuleKind.EXCLUDE or constraint.value in command.value.split()
            if _weight(command) == _WEIGHT[Authority.SETTING] and constraint.rests_on_prose and is_named:
                conflicts.append(RuleConflict(command, constraint, f"{clash}; settings beat prose"))
                overruled.append(constraint)
            else:
                conflicts.append(RuleConflict(constraint, command, f"{clash}; {_reason(constraint, command)}"))
    return [rule for rule in rules if rule not in overruled], conflicts


def _words(value: str) -> list[str]:
    """Each flag is one word with its value, however it was joined to it."""
    valued = "|".join(tools.VALUED_FLAGS)
    return re.sub(rf"(?<!\S)({valued}) (?!-)", r"\1=", value).split()


def _weight(rule: Rule) -> int:
    return max((_WEIGHT[source.authority] for source in rule.sources), default=_WEIGHT[Authority.SETTING])


def _reason(holds: Rule, yields: Rule) -> str:
    if _weight(holds) <= _weight(yields):
        return _STRICTER
    return "a directive beats prose" if _weight(holds) == _WEIGHT[Authority.DIRECTIVE] else "settings beat prose"


def _among_commands(rules: Sequence[Rule]) -> Iterator[RuleConflict]:
    commands = [rule for rule in rules if rule.kind is RuleKind.COMMAND]
    chosen = [rule for rule in commands if _weight(rule) == _WEIGHT[Authority.SETTING]]
    for rule in commands if chosen else ():
        if rule.rests_on_prose:
            yield RuleConflict(
                chosen[0], rule, f"the settings' commands do not include {rule.value}; settings beat prose"
            )


def _among_flags(rules: Sequence[Rule]) -> Iterator[RuleConflict]:
    required = {rule.value: rule for rule in rules if rule.kind is RuleKind.REQUIRE_FLAG}
    for ban in rules:
        if ban.kind is RuleKind.FORBID_FLAG and (demand := required.get(ban.value)):
            holds, yields = (demand, ban) if _weight(demand) > _weight(ban) else (ban, demand)
            yield RuleConflict(holds, yields, f"{ban.value} is both required and forbidden; {_reason(holds, yields)}")


def _clash(command: Rule, constraint: Rule) -> str | None:
    if constraint.tools and command.tools and constraint.tools.isdisjoint(command.tools):
        return None
    words = _words(command.value)
    names = {word.partition("=")[0] for word in words if not word.endswith("=false")}
    has_flag = "".join(_words(constraint.value)) in {*words, *names}
    match constraint.kind:
        case RuleKind.FORBID_FIX:
            return f"{command.value} is documented, but the fix is banned"
        case RuleKind.FORBID_FLAG if has_flag:
            return f"{command.value} has the forbidden {constraint.value}"
        case RuleKind.REQUIRE_FLAG if not has_flag:
            return f"{command.value} lacks the required {constraint.value}"
        case RuleKind.EXCLUDE if _reaches(words, constraint.value):
            return f"{command.value} would install the excluded {constraint.value}"
    return None


def _reaches(words: list[str], folder: str) -> bool:
    """By its flags alone. The judge decides by the planned tree."""
    if any(folder in (word, word.partition("=")[2]) for word in words):
        return True
    holding = {*tools.WORKSPACE_FLAGS, *tools.FOLDER_FLAGS, *tools.LOCKFILE_ONLY_FLAGS, "cd"}
    is_held = "--workspaces=false" in words or any(word.partition("=")[0] in holding for word in words)
    return not is_held and "fix" in words
