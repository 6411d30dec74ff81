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
    from safefix.commands.job import Choice

_QUESTION = "Tick or untick (2 5-7, a name, all, none; Enter when done):"


def pick_upgrades(offered: Sequence[Upgrade], report: Report, choice: "Choice", *, stderr: bool) -> Report | None:
    """The report of the last choice, or None at the end of input. `report` is that of the present one."""
    console = make_console(stderr=stderr)
    ticked = _made(offered, report)
    show_choice(console, offered, ticked, report, ticked)
    while answer := ask(_QUESTION, stderr=stderr):
        wanted, unmatched = _toggled(offered, ticked, re.split(r"[\s,]+", answer.strip(", ")))
        if wanted != ticked:
            ticked = _made(offered, report := choice.tick(wanted))
            show_choice(console, offered, ticked, report, wanted)
        show_unmatched(console, unmatched)
    return None if answer is None else choice.finish()


def _made(among: Sequence[Upgrade], report: Report) -> list[Upgrade]:
    made = report.plan.upgrades if report.plan else ()
    steps = {(each.project, step.release) for each in made for step in (*each.leads, *each.followers)}
    return [each for each in among if (each.project, each.leads[0].release) in steps]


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
    # What has just been ticked brings along the upgrades whose versions it needs.
    needed = {(u.project, release) for u in now if u not in ticked or "none" in words for release in u.releases}
    return [u for u in offered if u in now or any((u.project, s.release) in needed for s in u.leads)], unmatched
