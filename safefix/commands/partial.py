"""When a whole fix does not fit, finds the part that does."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from safefix.commands.job import Job
from safefix.commands.pricing import price
from safefix.commands.tools import Part, Tools
from safefix.model.audit import Audit
from safefix.model.errors import SafefixError
from safefix.model.finding import worst_first
from safefix.model.passing import keep_passing
from safefix.model.progress import no_progress
from safefix.model.proposal import Intent
from safefix.model.resolution import Request
from safefix.model.verdict import Refusal
from safefix.stages.propose.proposal import propose
from safefix.stages.propose.request import install_scope, make_request

_SECONDS = 20


class _Draft(NamedTuple):
    fixed: set[str]
    """Names of packages."""
    problem: str | None


def with_part_that_fits(
    job: Job, toolsets: Sequence[Tools], audits: Sequence[Audit], refusals: list[Refusal]
) -> list[Refusal]:
    """Puts the `--only` command first in each refusal, and the looser limit after it."""
    with job.progress("Looking for the part that fits"):
        names = _packages_that_fit(job, list(zip(toolsets, audits, strict=True)))
    if not names:
        return refusals
    instead = job.invocation.with_options("--only", *names)
    overrides = (f"{r.override} For the whole fix, run `{r.instead}`." if r.instead else r.override for r in refusals)
    return [replace(r, instead=instead, override=text.strip()) for r, text in zip(refusals, overrides, strict=True)]


def _packages_that_fit(job: Job, audited: Sequence[tuple[Tools, Audit]]) -> list[str]:
    """The most severe are kept first."""
    requests = [make_request(tools.manager.reader, audit) for tools, audit in audited]
    findings = worst_first(finding for request in requests for finding in request.findings)
    names = list(dict.fromkeys(finding.package for finding in findings))
    deadline = time.monotonic() + _SECONDS

    def plan(chosen: Sequence[str]) -> _Draft:
        try:
            parts = [_draft(*each, request.only(chosen)) for each, request in zip(audited, requests, strict=True)]
            _, limits = price(replace(job, progress=no_progress), parts, may_download=False)
        except SafefixError as error:
            return _Draft(set(), str(error))
        fixed = {finding.package for _, proposal in parts for finding in proposal.plan.fixed}
        return _Draft(fixed, limits[0].message if limits else None)

    if len(names) < 2:
        return []
    passing = keep_passing(names, plan, lambda draft: draft.problem, should_stop=lambda _: time.monotonic() > deadline)
    return [name for name in passing.kept if passing.result and name in passing.result.fixed]


def _draft(tools: Tools, audit: Audit, request: Request) -> Part:
    resolution = tools.planner.minimal(replace(request, draft=True)) if request.findings else audit.state.unchanged
    scope = install_scope(tools.manager, audit.state)
    return tools, propose(tools.manager, audit, Intent.FIX, "minimal", resolution, scope)
