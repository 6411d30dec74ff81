"""Plans again without each move that fails the check or cannot be downloaded, until the rest is sound."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

from safefix.commands.proposal import Tools
from safefix.model.errors import PlanError
from safefix.model.plan import Obstacle, Reason
from safefix.model.project import Release
from safefix.model.resolution import Request, Resolution
from safefix.model.verdict import Refusal, RefusalCode
from safefix.stages.check import Violation, check_plan

Resolve = Callable[[Request], Resolution]
# A registry that withholds this many versions of a package is taken to withhold them all.
_MOST_WITHHELD = 5
# How many fixes are tried one by one before a problem is taken to come with all of them.
_SAMPLES = 8


class _Attempt(NamedTuple):
    request: Request
    resolution: Resolution
    violations: list[Violation]
    withheld: frozenset[Release]


def checked(tools: Tools, resolve: Resolve, *, is_fix: bool = True) -> Resolution:
    """Raises PlanError if the plan is unsound whatever is left out."""

    def attempt(request: Request) -> _Attempt:
        resolution = resolve(request)
        violations = check_plan(tools.manager, tools.unchanged, resolution, is_fix=is_fix)
        withheld = {} if violations else _withheld(tools, resolution)
        violations += (Violation(f"{release} cannot be downloaded ({why})") for release, why in withheld.items())
        return _Attempt(request, resolution, violations, frozenset(withheld))

    last, left_out = attempt(tools.request), dict[Release, Obstacle]()
    sampled = set[Violation]()
    while last.violations:
        failed, last = last, _next(last, attempt)
        if (first := failed.violations[0]) in last.violations and first not in sampled and not last.withheld:
            sampled.add(first)
            if _comes_with_any_move(first, last.request, attempt):
                raise PlanError(f"the plan failed safefix's check: whichever package moves, {first.problem}")
        stay = (_releases(last.resolution) - _releases(failed.resolution)) & {f.release for f in tools.findings}
        left_out |= dict.fromkeys(stay, _obstacle(failed))
    return replace(last.resolution, left_out=left_out)


def _next(failed: _Attempt, attempt: Callable[[Request], _Attempt]) -> _Attempt:
    request = failed.request
    if failed.withheld - request.unavailable:
        return attempt(_avoiding(request, failed.withheld))
    # A guess that proves right saves a bisection, in which each step runs the manager.
    if suspects := {violation.suspect for violation in failed.violations} - {"", *request.frozen}:
        guess = attempt(_leaving_out(request, suspects))
        if failed.violations[0] not in guess.violations:
            return guess
    names = _vulnerable_names(request)

    def fails_with(first: int) -> bool:
        return bool(attempt(_leaving_out(request, names[first:])).violations)

    if not names or fails_with(0):
        raise PlanError(f"the plan failed safefix's check: {failed.violations[0].problem}")
    return attempt(_leaving_out(request, [names[bisect_left(range(1, len(names)), True, key=fails_with)]]))


def _comes_with_any_move(violation: Violation, request: Request, attempt: Callable[[Request], _Attempt]) -> bool:
    """A manager may do the same harm in every run. Bisecting for each move in turn would then take many minutes."""
    names = _vulnerable_names(request)
    alone = (attempt(_leaving_out(request, set(names) - {name})) for name in names[:: len(names) // _SAMPLES or 1])
    outcomes = [violation in each.violations for each in alone if each.resolution.files != request.files]
    return len(outcomes) >= _SAMPLES // 2 and all(outcomes)


def _vulnerable_names(request: Request) -> list[str]:
    return list(dict.fromkeys(finding.package for finding in request.findings))


def judge_plan(tools: Tools, resolution: Resolution, *, is_fix: bool = True) -> list[Refusal]:
    """For a plan that has to be taken whole."""
    violations = check_plan(tools.manager, tools.unchanged, resolution, is_fix=is_fix)
    message = f"This would break the project: {'; '.join(violation.problem for violation in violations[:3])}."
    return [Refusal(RefusalCode.BREAKS_DEPENDENCY, message, instead="safefix audit")] if violations else []


def _withheld(tools: Tools, resolution: Resolution) -> dict[Release, str]:
    graph, had = resolution.graph, _releases(tools.unchanged)
    wanted = (graph.packages[key] for key in sorted(tools.manager.select(graph, tools.state.held)))
    new = [package for package in wanted if package.release not in had and not package.is_local]
    return dict(tools.installer.unavailable(new)) if new else {}


def _releases(resolution: Resolution) -> set[Release]:
    return {package.release for package in resolution.graph.packages.values()}


def _obstacle(failed: _Attempt) -> Obstacle:
    problem = failed.violations[0].problem
    if failed.withheld:
        return Obstacle(Reason.UNAVAILABLE, f"A fix is published, but {problem}. Ask the registry's owner.")
    return Obstacle(Reason.FAILED_CHECK, f"Its fix was left out: with it, {problem}.")


def _avoiding(request: Request, withheld: Iterable[Release]) -> Request:
    unavailable = request.unavailable.union(withheld)
    counts = Counter(release.name for release in unavailable)
    hopeless = [name for name, count in counts.items() if count >= _MOST_WITHHELD]
    return _leaving_out(replace(request, unavailable=unavailable), hopeless)


def _leaving_out(request: Request, names: Collection[str]) -> Request:
    return replace(
        request,
        findings=tuple(finding for finding in request.findings if finding.package not in names),
        tolerated=request.tolerated.union(f.identity for f in request.findings if f.package in names),
        frozen=request.frozen.union(names),
    )
