"""Refusals for what the project documents, and for changes that nobody asked for."""

import json
from collections.abc import Collection, Iterable, Mapping

from safefix.model.command import Action, Command
from safefix.model.invocation import Invocation
from safefix.model.plan import Break, Plan
from safefix.model.project import normal_name
from safefix.model.rule import Rule, RuleKind, RuleSet, Source
from safefix.model.settings import Settings
from safefix.model.units import listed
from safefix.model.verdict import Refusal, RefusalCode


def how_to_disable(rules: Iterable[Rule]) -> str:
    labels = [rule.label for rule in rules if rule.rests_on_prose]
    setting = f"`disable-rules = {json.dumps(labels, ensure_ascii=False)}`"
    return f"If safefix has misread the text, put {setting} in safefix.toml." if labels else ""


def judge_flags(rules: RuleSet, command: Command) -> list[Refusal]:
    if command.action is not Action.FIX:
        return []
    forbidden = [rule for rule in rules.of_kind(RuleKind.FORBID_FLAG) if command.has_flag(rule.value)]
    missing = [rule for rule in rules.of_kind(RuleKind.REQUIRE_FLAG) if not command.has_flag(rule.value)]
    return [
        *(_by_rule(RefusalCode.FORBIDDEN_FLAG, f"This project forbids `{r.value}` in a fix.", r) for r in forbidden),
        *(_by_rule(RefusalCode.MISSING_FLAG, f"This project requires `{r.value}` in a fix.", r) for r in missing),
    ]


def judge_ban(rules: RuleSet) -> list[Refusal]:
    message = "This project says not to run the fix."
    return [
        _by_rule(RefusalCode.FIX_FORBIDDEN, message, rule, "safefix doctor")
        for rule in rules.of_kind(RuleKind.FORBID_FIX)
    ]


def _by_rule(code: RefusalCode, message: str, rule: Rule, instead: str = "safefix audit") -> Refusal:
    return Refusal(code, message, rule.sources, instead=instead, override=how_to_disable([rule]))


def judge_breaks(plan: Plan, settings: Settings, invocation: Invocation, asked: Collection[str] = ()) -> list[Refusal]:
    """`asked` are the packages that the user's own command names."""
    majors = {*settings.allow_major, *map(normal_name, settings.allow_major)}

    def is_permitted(change: Break) -> bool:
        within_reach = change.name in majors or (settings.bump_pins and not change.crosses_major)
        return change.name in asked or (change.is_upgrade and within_reach)

    breaks = [change for change in plan.breaks if not is_permitted(change)]
    if not breaks:
        return []
    message = f"This makes a breaking change: {'; '.join(change.description for change in breaks[:6])}"
    message += f"; and {len(breaks) - 6} more." if len(breaks) > 6 else "."
    upgrades = sorted({change.name for change in breaks}) if all(change.is_upgrade for change in breaks) else []
    override = (
        f"To accept it, run `{invocation.with_options('--allow-major', *upgrades, replace=False)}`." if upgrades else ""
    )
    sources = tuple(dict.fromkeys(change.source for change in breaks if change.source))
    return [Refusal(RefusalCode.BREAKING_CHANGE, message, sources, instead="safefix audit", override=override)]


def judge_patches(plan: Plan, patched: Mapping[str, Source]) -> list[Refusal]:
    lost = sorted({c.name for c in plan.changes if c.name in patched and c.old and c.new and c.old != c.new})
    message = f"A new version of {listed(lost)} would lose the project's patch."
    return (
        [
            Refusal(
                RefusalCode.LOSES_PATCH,
                message,
                tuple(patched[n] for n in lost),
                instead="safefix audit --strategy minimal",
            )
        ]
        if lost
        else []
    )
