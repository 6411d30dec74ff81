"""Finds the command that clears more than a plan does, by planning what that command would do."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from safefix.commands.job import Job
from safefix.commands.replanning import avoiding_risks, replan
from safefix.commands.tools import Part, Tools
from safefix.model.bounds import Bounds
from safefix.model.command import Action
from safefix.model.errors import NetworkError, PlanError
from safefix.model.finding import Finding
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
_MOST_NAMED = 3
_MAJOR, _PINS, _OVERRIDES, _MINIMAL = "--allow-major", "--bump-pins", "--overrides", "--strategy minimal"


def with_suggestion(job: Job, parts: Sequence[Part]) -> tuple[list[Part], Suggestion | None]:
    """Each advisory that is left then names the options that clear it, and none that do not."""
    first = parts[0][1]
    is_fix = first.intent is Intent.FIX or (first.intent is Intent.COMMAND and first.commands[0].action is Action.FIX)
    with job.progress("Looking for ways to clear the rest"):
        further = [_planned_further(*part) if is_fix else None for part in parts]
    upgrades = sorted((each for wide in further if wide for each in wide.plan.upgrades), key=lambda each: each.urgency)
    clears = tuple(finding for wide in further if wide for finding in wide.plan.fixed)
    advised = [(tools, _with_options(own, wide)) for (tools, own), wide in zip(parts, further, strict=True)]
    settings, options = first.state.settings, _options(first.state.settings, upgrades)
    if not clears or (not options and first.intent is Intent.FIX):
        return advised, None
    own_tests = (tools.manager.kind.test_command(p.state.files, p.state.graph) for tools, p in parts)
    test = settings.test or " && ".join(filter(None, own_tests))
    absent = [(tools.manager, p.state) for tools, p in parts if not install_scope(tools.manager, p.state)]
    installs = ["" if state.installed else manager.commands.install_command(state.held) for manager, state in absent]
    words = [*_as_words(settings, options), *(["--test", test] if test and not absent else [])]
    replaced = ["--save-plan", "--test", *(word for word in (_MAJOR, _OVERRIDES, "--strategy") if word in words)]
    command = job.invocation.as_audit().changed(words, replaced, ["--dry-run", "--yes", "-y"])
    test, install = (test, " && ".join(installs)) if test and all(installs) else ("", "")
    return advised, Suggestion(command, tuple(upgrades), clears, test, install)


def _planned_further(tools: Tools, proposal: Proposal) -> Proposal | None:
    """From the plan's own result, with every permission. None where that is not worth planning, or fails."""
    state, resolution = proposal.state, proposal.resolution
    settings = replace(state.settings, strategy="auto", bump_pins=True, allow_major=("*",), overrides="any")
    is_widest = (
        "*" in state.settings.allow_major and state.settings.overrides == "any" and proposal.plan.strategy == "minimal"
    )
    if is_widest or all(each.reason in _BEYOND_OPTIONS for each in proposal.plan.remaining):
        return None
    scope = proposal.target.scope if proposal.target else state.held if state.installed else None
    then = replace(
        state,
        files=resolution.files,
        graph=resolution.graph,
        installed=Installed(scope) if scope else None,
        settings=settings,
    )
    audit = replace(proposal.audit, state=then, findings=proposal.audit.reaudit(resolution.graph, {}, scope))
    start = replace(
        proposal, audit=audit, target=None, commands=proposal.commands if proposal.intent is Intent.FIX else ()
    )
    with suppress(NetworkError, PlanError, RefusedError):
        wide = avoiding_risks(tools, replan(tools, start, Bounds(), draft=True), draft=True)
        return None if judge(wide) else wide
    return None


def _with_options(proposal: Proposal, wide: Proposal | None) -> Proposal:
    fixed = {finding.identity for finding in wide.plan.fixed} if wide else set()

    def advised(each: Remaining) -> Remaining:
        upgrades = wide.plan.upgrades if wide and each.finding.identity in fixed else ()
        own = [upgrade for upgrade in upgrades if _clears(upgrade, each.finding)]
        # A fix in range that is left waits for some other move.
        options = _options(settings := proposal.state.settings, own) or _options(settings, upgrades)
        advice = " ".join(options) if proposal.intent is Intent.FIX else f"`{' '.join(['safefix audit', *options])}`"
        return replace(each, option=advice if own else "")

    return replace(proposal, plan=replace(proposal.plan, remaining=tuple(map(advised, proposal.plan.remaining))))


def _clears(upgrade: Upgrade, finding: Finding) -> bool:
    return any(each.identity == finding.identity for each in upgrade.clears)


def _is_minimal(settings: Settings) -> bool:
    return settings.strategy in ("auto", "minimal")


def _options(settings: Settings, upgrades: Sequence[Upgrade]) -> list[str]:
    """Those that the upgrades need, and the run does not have."""
    needed = {option for upgrade in upgrades for option in upgrade.options}
    majors = sorted(each for each in needed if each.startswith(_MAJOR) and not settings.allows_major(each.split()[1]))
    level = next((each for each in ("any", "compatible") if f"{_OVERRIDES} {each}" in needed), None)
    return [
        *([_MINIMAL] if upgrades and not _is_minimal(settings) else []),
        *([_PINS] if _PINS in needed and not settings.bump_pins else []),
        *majors,
        *([f"{_OVERRIDES} {level}"] if level and settings.overrides not in (level, "any") else []),
    ]


def _as_words(settings: Settings, options: Sequence[str]) -> list[str]:
    """A flag replaces the whole list of the settings, so the run's own majors are named again."""
    new = [option.split()[1] for option in options if option.startswith(_MAJOR)]
    names = [*settings.allow_major, *new] if len(settings.allow_major) + len(new) <= _MOST_NAMED else ["*"]
    majors = [f"{_MAJOR} {name}" for name in names if new]
    others = [option for option in options if not option.startswith(_MAJOR)]
    ordered = sorted([*others, *majors], key=lambda option: option.startswith(_OVERRIDES))
    return [word for option in ordered for word in option.split(" ", 1)]
