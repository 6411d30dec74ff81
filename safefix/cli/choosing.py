"""The list of upgrades to tick, which `choose` opens at the question."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from safefix.cli.terminal import ask, make_console
from safefix.model.project import is_named
from safefix.model.report import Report
from safefix.model.upgrade import Upgrade
from safefix.report.text_choice import show_choice, show_unmatched

if TYPE_CHECKING:
    from safefix.commands.job import Choose

_QUESTION = "Tick or untick (such as 2 5-7, a name, all or none), or press Enter when done:"


def pick_upgrades(offered: Sequence[Upgrade], report: Report, choose: "Choose", *, stderr: bool) -> Report | None:
    """The report of the last choice, or None at the end of input. `report` is that of the present one."""
    console = make_console(stderr=stderr)
    ticked = _made(offered, report)
    show_choice(console, offered, ticked, report)
    while answer := ask(_QUESTION, stderr=stderr):
        wanted, unmatched = _toggled(offered, ticked, re.split(r"[\s,]+", answer.strip(", ")))
        if wanted != ticked:
            report = choose(wanted)
            ticked = _made(wanted, report)
            show_choice(console, offered, ticked, report, lost=[each for each in wanted if each not in ticked])
        show_unmatched(console, unmatched)
    return None if answer is None else report


def _made(among: Sequence[Upgrade], report: Report) -> list[Upgrade]:
    changes = report.plan.changes if report.plan else ()
    steps = {(step.name, step.new) for each in (report.plan.upgrades if report.plan else ()) for step in each.leads}
    steps |= {(change.name, change.new or "") for change in changes}
    return [each for each in among if any((step.name, step.new) in steps for step in each.leads)]


def _toggled(
    offered: Sequence[Upgrade], ticked: Sequence[Upgrade], words: list[str]
) -> tuple[list[Upgrade], list[str]]:
    """With the words that match nothing."""
    now, unmatched = set(ticked), []
    for word in words:
        if word in ("all", "none"):
            now = set(offered) if word == "all" else set()
            continue
        if span := re.fullmatch(r"([0-9]{1,6})(?:-([0-9]{1,6}))?", word):
            named = {each for n, each in enumerate(offered, 1) if int(span[1]) <= n <= int(span[2] or span[1])}
        else:
            named = {each for each in offered if any(is_named(step.name.lower(), [word]) for step in each.leads)}
        now ^= named
        unmatched += [] if named else [word]
    return [each for each in offered if each in now], unmatched
