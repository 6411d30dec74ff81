"""The phrases for upgrades and their risks, which text and Markdown share."""

from collections.abc import Sequence

from safefix.model.change import UpgradeKind
from safefix.model.finding import count_advisories
from safefix.model.report import Suggestion
from safefix.model.risk import Risk, RiskKind
from safefix.model.units import counted, listed
from safefix.model.upgrade import Step, Upgrade
from safefix.report import wording
from safefix.report.sanitize import clipped

KINDS = {
    UpgradeKind.IN_RANGE: "",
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


def move(step: Step) -> str:
    return f"{step.old} → {step.new}" if step.old else f"{step.new} added" if step.is_direct else f"→ {step.new}"


def other_direct_steps(upgrade: Upgrade) -> list[Step]:
    return [step for step in upgrade.leads[1:] if step.is_direct]


def other_packages(upgrade: Upgrade) -> int:
    return sum(change.name != upgrade.name for change in upgrade.changes)


def risk(item: Risk, upgrade: Upgrade, *, in_full: bool = False) -> str:
    """The upgrade's own package goes without its name."""
    is_own = item.release == upgrade.leads[0].release
    subject = "" if is_own else f"{item.release.name} {item.release.version} "
    why = f" (“{clipped(item.detail, _LONGEST_DEPRECATION)}”)" if in_full and item.detail else ""
    return {
        RiskKind.NEW_INSTALL_SCRIPT: f"{subject}has a new install script",
        RiskKind.LOST_PROVENANCE: f"{subject}has lost its provenance",
        RiskKind.YOUNG: f"{subject}is young (of {item.detail})",
        RiskKind.DEPRECATED: f"{subject}is deprecated{why}",
        RiskKind.DOWNGRADE: "is a downgrade" if is_own else f"{subject}is a downgrade from {item.detail}",
        RiskKind.LICENCE_CHANGED: f"{'' if is_own else item.release.name} changes its licence, {item.detail}".strip(),
    }[item.kind]


def unknown_risks(upgrades: Sequence[Upgrade]) -> str:
    """What the registry does not say, as a phrase. Empty if it says all."""
    counts = {kind: sum(kind in each.unknown_risks for each in upgrades if not each.has_failed) for kind in _UNKNOWN}
    return ", ".join(f"{_UNKNOWN[kind]} in {counted(count, 'upgrade')}" for kind, count in counts.items() if count)


def folded(upgrades: Sequence[Upgrade]) -> str:
    cleared = wording.advisories(finding for each in upgrades for finding in each.clears)
    return f"{len(upgrades):,} more in range, of indirect packages, for {cleared}"


def holders(upgrade: Upgrade) -> str:
    """Who keeps a package back, where an override is the way past them."""
    names = list(upgrade.through)
    subject = names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1} more" if names else "a parent"
    return f"{subject} {'hold' if names[1:] else 'holds'} {upgrade.name}"


def through(upgrade: Upgrade) -> str:
    return f"through {listed(list(upgrade.through), 2)}" if upgrade.through and not upgrade.leads[0].is_direct else ""


def clears(upgrade: Upgrade) -> str:
    return f"clears {count_advisories(upgrade.clears):,}"


def suggestion_lead(suggestion: Suggestion) -> str:
    goal = f"To clear {count_advisories(suggestion.clears):,} more"
    if suggestion.has_test:
        return f"{goal}, keeping only what passes your tests:"
    return f"{goal} (add --test COMMAND to keep only what passes your tests):"


def suggested_command(suggestion: Suggestion) -> str:
    return " && ".join(filter(None, (suggestion.install_first, suggestion.command)))
