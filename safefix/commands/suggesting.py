"""Finds the command that clears more than a plan does, by planning what that command would do."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from safefix.commands.job import Job
from safefix.commands.replanning import avoiding_risks, replan
from safefix.commands.tools import Part, Tools
from safefix.model.bounds import Bounds
from safefix.model.command import Action
from safefix.model.errors import NetworkError, PlanError
from safefix.model.finding import Finding, risk_of
from safefix.model.invocation import quoted
from safefix.model.permissions import Permissions
from safefix.model.plan import Reason, Remaining
from safefix.model.project import Installed
from safefix.model.proposal import Intent, Proposal
from safefix.model.report import Suggestion
from safefix.model.settings import Settings
from safefix.model.upgrade import Upgrade
from safefix.model.verdict import RefusedError
from safefix.stages.judge.gates import judge
from safefix.stages.propose.request import install_scope

_BEYOND_OPTIONS = (Reason.NOT_SELECTED, Reason.AVOIDED, Reason.PATCHED, Reason.EXTRANEOUS, Reason.NOT_INSTALLED)
_UNBOUNDED = Bounds()


class _Gain(NamedTuple):
    """What a plan with more permissions does beyond one without."""

    upgrades: Sequence[Upgrade] = ()
    clears: Sequence[Finding] = ()
    costs: Sequence[Finding] = ()
    """What it leaves, and the other does not."""


def with_suggestion(
    job: Job, parts: Sequence[Part], bounds: Bounds = _UNBOUNDED, skip: Sequence[str] = ()
) -> tuple[list[Part], Suggestion | None]:
    """Each advisory that is left then names the options that clear it, and none that do not.

    `bounds` keep out what has failed the tests, and would again. The command leaves the packages to `skip`.
    """
    first = parts[0][1]
    skipped = tuple(dict.fromkeys((*first.state.settings.skip, *skip)))
    gain_with = partial(_gain, job, bounds, skipped)
    given = Permissions.of(first.state.settings)
    with job.progress("Looking for ways to clear the rest"):
        gains = [gain_with(*part, Permissions.widest()) for part in parts]
        needed = given.with_those_of([each for gain in gains for each in gain.upgrades]).shortened()
        if any(gain.clears for gain in gains) and not needed.is_widest:
            gains = [gain_with(*part, needed) if gain.clears else gain for part, gain in zip(parts, gains, strict=True)]
    advised = [
        (tools, _with_options(tools, own, gain, needed)) for (tools, own), gain in zip(parts, gains, strict=True)
    ]
    # After a failure, the same command again would only come to the same end.
    is_same = needed == given and bounds != _UNBOUNDED
    if is_same or not (clears := tuple(finding for gain in gains for finding in gain.clears)):
        return advised, None
    own_tests = (tools.manager.kind.test_command(p.state.files, p.state.graph) for tools, p in parts)
    test = first.state.settings.test or " && ".join(filter(None, own_tests))
    absent = [(tools.manager, p.state) for tools, p in parts if not install_scope(tools.manager, p.state)]
    installs = ["" if state.installed else manager.commands.install_command(state.held) for manager, state in absent]
    words = [*needed.beyond(given), *(word for name in skipped if skip for word in ("--skip", name))]
    words += ["--test", test] if test and not absent else []
    replaced = [
        "--save-plan",
        "--test",
        *(word for word in ("--allow-major", "--overrides", "--strategy", "--skip") if word in words),
    ]
    command = job.invocation.as_audit().changed(words, replaced, ["--dry-run", "--yes", "-y"])
    test, install = (test, " && ".join(installs)) if all(installs) else ("", "")
    ranked = tuple(sorted((each for gain in gains for each in gain.upgrades), key=lambda each: each.urgency))
    costs = tuple(finding for gain in gains for finding in gain.costs)
    return advised, Suggestion(command, ranked, clears, costs, test, install if test else "")


def _gain(
    job: Job, bounds: Bounds, skip: tuple[str, ...], tools: Tools, proposal: Proposal, permissions: Permissions
) -> _Gain:
    # The wider plan is made without the disk, where these would seem to be cleared.
    left = [each.finding for each in proposal.plan.remaining if each.reason is not Reason.EXTRANEOUS]
    is_hopeless = all(each.reason in _BEYOND_OPTIONS for each in proposal.plan.remaining)
    is_fix = proposal.intent is Intent.FIX
    is_fix_command = proposal.intent is Intent.COMMAND and proposal.commands[0].action is Action.FIX
    if (
        is_hopeless
        or not proposal.state.settings.suggest
        or not (is_fix_command or (is_fix and not Permissions.of(proposal.state.settings).is_widest))
    ):
        return _Gain()
    start = _start(
        proposal,
        permissions.granted_in(replace(proposal.state.settings, skip=skip)),
        is_applied=job.approve is not None,
    )
    with suppress(NetworkError, PlanError, RefusedError):
        wide = avoiding_risks(tools, replan(tools, start, bounds, draft=True), draft=True)
        before, after = ({r.finding.identity: r.finding for r in each.plan.remaining} for each in (proposal, wide))
        clears = [finding for finding in left if finding.identity not in after]
        costs = [finding for identity, finding in after.items() if identity not in before]
        if not judge(wide) and _weight(costs) < _weight(clears):
            identities = {finding.identity for finding in clears}
            upgrades = (
                replace(u, clears=tuple(f for f in u.clears if f.identity in before)) for u in wide.plan.upgrades
            )
            return _Gain(
                [u for u in upgrades if u.breaks or any(f.identity in identities for f in u.clears)], clears, costs
            )
    return _Gain()


def _start(proposal: Proposal, settings: Settings, *, is_applied: bool) -> Proposal:
    """The lockfile that the suggested command will find. The disk is left out, since it follows the lockfile."""
    state = proposal.state
    found = proposal.resolution if is_applied else state.unchanged
    scope = proposal.target.scope if proposal.target and is_applied else state.held if state.installed else None
    installed = Installed(scope) if scope else None
    then = replace(state, files=found.files, graph=found.graph, installed=installed, settings=settings)
    audit = replace(proposal.audit, state=then, findings=proposal.audit.reaudit(found.graph, {}, scope))
    return replace(
        proposal, audit=audit, target=None, commands=proposal.commands if proposal.intent is Intent.FIX else ()
    )


def _weight(findings: Sequence[Finding]) -> int:
    return risk_of([rank for _, rank in {(each.identity, each.advisory.severity.rank) for each in findings}])[1]


def _with_options(tools: Tools, proposal: Proposal, gain: _Gain, needed: Permissions) -> Proposal:
    given, cleared = Permissions.of(proposal.state.settings), {finding.identity for finding in gain.clears}

    def advised(each: Remaining) -> Remaining:
        if each.finding.identity not in cleared:
            return replace(each, option="")
        own = [u for u in gain.upgrades if any(finding.identity == each.finding.identity for finding in u.clears)]
        # With one version of each package, any move can depend on any other. So can a fix in range that was left.
        is_alone = any(u.breaks for u in own) and not tools.manager.kind.ecosystem.has_one_version
        words = (given.with_those_of(own) if is_alone else needed).beyond(given)
        is_audit = proposal.intent is Intent.FIX and words
        return replace(each, option=quoted(words) if is_audit else f"`{quoted(['safefix', 'audit', *words])}`")

    return replace(proposal, plan=replace(proposal.plan, remaining=tuple(map(advised, proposal.plan.remaining))))
