"""When a whole fix does not fit, finds the part that does."""

import time
from collections.abc import Sequence
from dataclasses import replace

from safefix.commands.proposal import Tools
from safefix.commands.session import Session
from safefix.model.errors import SafefixError
from safefix.model.estimate import Estimate, merge_estimates
from safefix.model.finding import worst_first
from safefix.model.verdict import Refusal
from safefix.stages.judge.limits import judge_limits

_PATIENCE_SECONDS = 20


def with_part_that_fits(session: Session, toolsets: Sequence[Tools], refusals: list[Refusal]) -> list[Refusal]:
    """Puts the `--only` command first in each refusal, and the looser limit after it."""
    with session.progress("Looking for the part that fits"):
        names = _packages_that_fit(session, toolsets)
    if not names:
        return refusals
    instead = session.job.invocation.with_options("--only", *names)
    return [
        replace(
            each,
            instead=instead,
            override=" ".join(
                filter(None, (each.override, each.instead and f"For the whole fix, run `{each.instead}`."))
            ),
        )
        for each in refusals
    ]


def _packages_that_fit(session: Session, toolsets: Sequence[Tools]) -> list[str]:
    """Most severe first, keeping each package that still fits with those before it."""
    names = dict.fromkeys(f.package for f in worst_first(f for tools in toolsets for f in tools.request.findings))
    deadline, chosen, fixed = time.monotonic() + _PATIENCE_SECONDS, list[str](), 0
    for name in names if len(names) > 1 else ():
        try:
            trials = [_trial(tools, [*chosen, name]) for tools in toolsets]
        except SafefixError:
            continue
        cleared = sum(count for count, _ in trials)
        if cleared > fixed and not judge_limits(
            merge_estimates(cost for _, cost in trials), session.site.settings, session.job.invocation
        ):
            chosen, fixed = [*chosen, name], cleared
        if time.monotonic() > deadline:
            break
    return chosen


def _trial(tools: Tools, names: list[str]) -> tuple[int, Estimate]:
    """How many findings in those packages a fix of just them clears, and its cost."""
    whole = tools.request
    wanted = tuple(finding for finding in whole.findings if finding.package in names)
    others = {finding.identity for finding in whole.findings if finding.package not in names}
    request = replace(whole, findings=wanted, tolerated=whole.tolerated | others, draft=True)
    proposal = tools.propose(
        "minimal", tools.planner.minimal(request) if wanted else tools.unchanged, tools.install_scope
    )
    return sum(finding.package in names for finding in proposal.plan.fixed), proposal.estimate(0)
