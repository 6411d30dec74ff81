"""The text report's "Left", and the command that clears more."""

from collections.abc import Sequence

from safefix.model.change import UpgradeKind
from safefix.model.report import Report
from safefix.model.units import counted
from safefix.model.upgrade import Upgrade
from safefix.report import upgrade_wording, wording
from safefix.report.left import Group, left_findings, left_groups, next_upgrades
from safefix.report.page import Page, Row
from safefix.report.text_packages import MOST_ROWS, show_and
from safefix.report.text_upgrades import severity_cell, worst_cell

# With more rows than this, the overrides share one.
_ROOM = 16


def show_left(page: Page, report: Report) -> None:
    if not left_findings(report):
        return
    page.say((wording.left_heading(report, left_findings(report)), "bold"))
    upgrades, groups = next_upgrades(report), left_groups(report)
    overrides = [each for each in upgrades if each.kind is UpgradeKind.OVERRIDE] if len(upgrades) > _ROOM else []
    page.rows([_next_row(each) for each in upgrades if each not in overrides])
    if overrides:
        _show_overrides(page, overrides)
    page.rows([_group_row(group) for group in groups[:MOST_ROWS]])
    if rest := groups[MOST_ROWS:]:
        show_and(page, wording.other_findings([finding for group in rest for finding in group.findings]))
    if report.suggestion:
        page.say(upgrade_wording.suggestion_lead(report.suggestion), hang=2)
        page.command(report.suggestion.command)


def _next_row(upgrade: Upgrade) -> Row:
    step, clears = upgrade_wording.move(upgrade.leads[0]), upgrade_wording.clears(upgrade)
    forms = [f"{clears}, {upgrade_wording.what_it_takes(upgrade, most)}" for most in (2, 1, 0)]
    along = [f"with {each.name} {upgrade_wording.move(each)}" for each in upgrade_wording.other_direct_steps(upgrade)]
    return Row([worst_cell(upgrade), upgrade.name, step], forms, along)


def _show_overrides(page: Page, overrides: Sequence[Upgrade]) -> None:
    cleared = wording.advisories(finding for each in overrides for finding in each.clears)
    targets = ", ".join(
        dict.fromkeys(f"{each.name}@{each.version}" for upgrade in overrides for each in upgrade.breaks)
    )
    major = sum(each.is_major_override for each in overrides)
    count = counted(len(overrides), "override") + (f" ({major} major)" if major else "")
    page.say(f"{count} for {cleared}: ", targets, indent=2, hang=2)


def _group_row(group: Group) -> Row:
    place = f" ({group.source})" if group.source and str(group.source) not in group.advice else ""
    named = wording.first_and_more(group.advisories), wording.advisories(group.findings)
    advice = f": {group.advice}{place}" if group.advice else ""
    return Row([severity_cell(group.severity), group.subject, ""], [f"{each}{advice}" for each in named])
