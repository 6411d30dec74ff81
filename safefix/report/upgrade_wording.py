"""The phrases for upgrades and their risks, which text and Markdown share."""

from collections.abc import Sequence

from safefix.model.change import UpgradeKind
from safefix.model.finding import count_advisories
from safefix.model.project import Release
from safefix.model.report import Suggestion
from safefix.model.risk import RiskKind
from safefix.model.units import counted, listed
from safefix.model.upgrade import Step, Upgrade
from safefix.report import wording
from safefix.report.sanitize import clipped

_KINDS = {
    UpgradeKind.PIN: "a pin",
    UpgradeKind.OVERRIDE: "an override",
    UpgradeKind.MAJOR: "a major step",
}
_UNKNOWN = {
    RiskKind.NEW_INSTALL_SCRIPT: "install scripts",
    RiskKind.LOST_PROVENANCE: "provenance",
    RiskKind.YOUNG: "the age",
    RiskKind.DEPRECATED: "deprecation",
    RiskKind.LICENCE_CHANGED: "the licence",
}
_LONGEST_DEPRECATION = 100


def kind_of(upgrade: Upgrade) -> str:
    """Every kind that it takes, so that the rows account for each option of a command. Empty for one in range."""
    kinds = {upgrade.kind, *(each.kind for each in upgrade.breaks)}
    names = _KINDS | ({UpgradeKind.OVERRIDE: "a major override"} if upgrade.is_major_override else {})
    return " and ".join(name for kind, name in names.items() if kind in kinds)


def move(step: Step) -> str:
    return f"{step.old} → {step.new}" if step.old else f"{step.new} added" if step.is_direct else f"→ {step.new}"


def other_direct_steps(upgrade: Upgrade) -> list[Step]:
    return [step for step in upgrade.leads[1:] if step.is_direct]


def other_packages(upgrade: Upgrade) -> int:
    return sum(change.name != upgrade.name for change in upgrade.changes)


def risks(upgrade: Upgrade, *, in_full: bool = False) -> list[str]:
    """A phrase for each kind. The upgrade's own package goes without its name."""
    groups: dict[tuple[RiskKind, str, bool], list[Release]] = {}
    for each in upgrade.risks:
        detail = each.detail if in_full or each.kind is not RiskKind.DEPRECATED else ""
        groups.setdefault((each.kind, detail, each.release == upgrade.leads[0].release), []).append(each.release)
    return [_risk(kind, detail, [] if is_own else releases) for (kind, detail, is_own), releases in groups.items()]


def _risk(kind: RiskKind, detail: str, others: Sequence[Release]) -> str:
    if kind is RiskKind.DOWNGRADE:
        return ", ".join(f"{each.name} {detail} → {each.version} (downgrade)" for each in others) or "downgrade"
    phrase = {
        RiskKind.NEW_INSTALL_SCRIPT: "new install script",
        RiskKind.LOST_PROVENANCE: "lost provenance",
        RiskKind.YOUNG: f"young (published {detail})",
        RiskKind.DEPRECATED: "deprecated" + (f" (“{clipped(detail, _LONGEST_DEPRECATION)}”)" if detail else ""),
        RiskKind.LICENCE_CHANGED: f"licence changed ({detail})",
    }[kind]
    return f"{phrase} in {', '.join(map(str, others))}" if others else phrase


def unknown_risks(upgrades: Sequence[Upgrade]) -> str:
    """What the registry does not say, as a phrase. Empty if it says all."""
    made = [each for each in upgrades if not each.has_failed]
    names = {kind: [each.name for each in made if kind in each.unknown_risks] for kind in _UNKNOWN}
    return "; ".join(
        f"{_UNKNOWN[kind]} in " + (counted(len(own), "upgrade") if own[2:] else f"the upgrade of {' and '.join(own)}")
        for kind, own in names.items()
        if own
    )


def folded(upgrades: Sequence[Upgrade]) -> str:
    cleared = wording.advisories(finding for each in upgrades for finding in each.clears)
    return f"{len(upgrades):,} more in range, of indirect packages, for {cleared}"


def what_it_takes(upgrade: Upgrade, most: int = 2) -> str:
    """For an override, with up to `most` of the parents that hold the package back."""
    kind, names = kind_of(upgrade) or "a step in range", list(upgrade.through)
    if upgrade.kind is not UpgradeKind.OVERRIDE or not names or not most:
        return kind
    return f"{kind} past {', '.join(names[:most])}" + (f" and {len(names) - most} more" if names[most:] else "")


def through(upgrade: Upgrade) -> str:
    return f"through {listed(list(upgrade.through), 2)}" if upgrade.through and not upgrade.leads[0].is_direct else ""


def clears(upgrade: Upgrade) -> str:
    return f"clears {count_advisories(upgrade.clears):,}" if upgrade.clears else "needed too"


def suggestion_lead(suggestion: Suggestion) -> str:
    goal = f"To clear {count_advisories(suggestion.clears):,} more"
    goal += f" at the price of {count_advisories(suggestion.costs):,}" if suggestion.costs else ""
    if suggestion.install_first:
        return f'{goal} (to test them, run `{suggestion.install_first}` and add `--test "{suggestion.test}"`):'
    if suggestion.test:
        return f"{goal}, keeping only what passes your tests:"
    return f"{goal} (add --test COMMAND to keep only what passes your tests):"
