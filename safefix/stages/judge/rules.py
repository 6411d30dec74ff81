"""Refusals for what the project documents, and for changes that nobody asked for."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence

from safefix.model.change import Break, UpgradeKind
from safefix.model.command import Action, Command
from safefix.model.invocation import Invocation
from safefix.model.proposal import Intent, Proposal
from safefix.model.rule import Rule, RuleKind, RuleSet, Source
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


def judge_breaks(proposal: Proposal, invocation: Invocation) -> list[Refusal]:
    plan, settings, asked = proposal.plan, proposal.state.settings, list[str]()
    for command in proposal.commands if proposal.intent is Intent.COMMAND else ():
        # What a command's operands add or move is asked for, under whatever name it turns out to have.
        is_adding = command.packages and command.action is Action.INSTALL
        asked += [*command.packages, *(edit.name for edit in plan.edits if is_adding)]

    def is_permitted(change: Break) -> bool:
        within_reach = settings.allows_major(change.name) or (settings.bump_pins and not change.crosses_major)
        levels = ("any",) if change.crosses_major else ("any", "compatible")
        may_override = change.kind is UpgradeKind.OVERRIDE and settings.overrides in levels
        return change.name in asked or (change.is_upgrade and (within_reach or may_override))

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


def judge_risks(proposal: Proposal) -> Iterator[Refusal]:
    """For a plan that must be taken whole. safefix's own leaves such upgrades out."""
    risks = (risk for upgrade in proposal.plan.upgrades for risk in upgrade.risks)
    if named := [f"{risk.kind} in {risk.release}" for risk in risks if risk.kind in proposal.state.settings.avoid]:
        message = f"This has a risk that --avoid names: {listed(list(dict.fromkeys(named)))}."
        yield Refusal(RefusalCode.AVOIDED_RISK, message, instead="safefix audit")


def judge_patches(lost: Mapping[str, Source]) -> Iterator[Refusal]:
    if lost:
        message = f"A new version of {listed(list(lost))} would lose the project's patch."
        yield Refusal(
            RefusalCode.LOSES_PATCH, message, tuple(lost.values()), instead="safefix audit --strategy minimal"
        )


def judge_violations(problems: Sequence[str]) -> Iterator[Refusal]:
    if problems:
        message = f"This would break the project: {'; '.join(problems[:3])}."
        yield Refusal(RefusalCode.BREAKS_DEPENDENCY, message, instead="safefix audit")
