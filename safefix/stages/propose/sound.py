"""Plans again without each move that fails the check or cannot be downloaded, until the rest is sound."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from safefix.commands.proposal import Tools
from safefix.model.errors import PlanError, RejectedError
from safefix.model.plan import Obstacle, Reason
from safefix.model.project import Release
from safefix.model.resolution import Request, Resolution
from safefix.model.upgrade import Passing, Upgrade, keep_passing, upgrades_for
from safefix.model.verdict import Refusal, RefusalCode
from safefix.stages.propose.check import check_plan

Resolve = Callable[[Request], Resolution]
# A registry that withholds this many versions of a package is taken to withhold them all.
_MOST_WITHHELD = 5


# A manager may do the same harm in every run, and trying each upgrade in turn would then take many minutes.
_ALIKE_TO_STOP, _ALIKE_TO_BLAME_NONE = 8, 4


class _Failure(NamedTuple):
    problem: str
    reason: Reason = Reason.FAILED_CHECK
    suspects: frozenset[str] = frozenset()


def checked(tools: Tools, resolve: Resolve, *, is_fix: bool = True) -> Resolution:
    """The plan without the upgrades that fail. Raises PlanError if it is unsound whatever is left out."""
    withheld: dict[Release, str] = {}
    held_back: dict[Release, _Failure] = {}

    def plan(upgrades: Sequence[Upgrade]) -> Resolution | _Failure:
        """Plans again as long as that avoids a version which the registry withholds."""
        request, failed = tools.request.only(upgrades), list[tuple[Resolution, _Failure]]()
        while True:
            counts = Counter(release.name for release in withheld)
            frozen = request.frozen.union(name for name in counts if counts[name] >= _MOST_WITHHELD)
            try:
                resolution = resolve(replace(request, unavailable=frozenset(withheld), frozen=frozen))
            except RejectedError as error:
                return _Failure(str(error), Reason.MANAGER_FAILED)
            if violations := check_plan(tools.manager, tools.unchanged, resolution, is_fix=is_fix):
                return _Failure(violations[0].problem, suspects=frozenset(each.suspect for each in violations))
            if not (found := _withheld(tools, resolution)):
                for earlier, failure in failed:
                    held_back.update(dict.fromkeys(_releases(resolution) - _releases(earlier), failure))
                return resolution
            release, answer = next(iter(found.items()))
            failure = _Failure(f"{release} cannot be downloaded ({answer})", Reason.UNAVAILABLE)
            if found.keys() <= withheld.keys():
                return failure
            withheld.update(found)
            failed.append((resolution, failure))

    def all_fail_alike(passing: Passing[Resolution | _Failure, _Failure], times: int) -> bool:
        has_moved = isinstance(passing.result, Resolution) and passing.result.files != tools.request.files
        return not has_moved and len(passing.dropped) >= times and len(set(passing.dropped.values())) == 1

    passing: Passing[Resolution | _Failure, _Failure] = keep_passing(
        upgrades_for(tools.request.findings),
        plan,
        lambda result: result if isinstance(result, _Failure) else None,
        should_stop=lambda passing: all_fail_alike(passing, _ALIKE_TO_STOP),
    )
    if all_fail_alike(passing, _ALIKE_TO_BLAME_NONE):
        (failure,) = set(passing.dropped.values())
        raise PlanError(f"the plan failed safefix's check: whichever package moves, {failure.problem}")
    result = passing.result or plan([])
    if isinstance(result, _Failure):
        raise PlanError(f"the plan failed safefix's check: {result.problem}")
    failures = held_back | {f.release: failure for each, failure in passing.dropped.items() for f in each.clears}
    return replace(result, left_out={release: _obstacle(release, failure) for release, failure in failures.items()})


def _obstacle(release: Release, failure: _Failure) -> Obstacle:
    advice = {
        Reason.UNAVAILABLE: f"A fix is published, but {failure.problem}. Ask the registry's owner.",
        Reason.MANAGER_FAILED: f"When {release.name} moves, {failure.problem}.",
    }
    return Obstacle(failure.reason, advice.get(failure.reason, f"Its fix was left out: with it, {failure.problem}."))


def judge_plan(tools: Tools, resolution: Resolution, *, is_fix: bool = True) -> list[Refusal]:
    """For a plan that has to be taken whole."""
    violations = check_plan(tools.manager, tools.unchanged, resolution, is_fix=is_fix)
    message = f"This would break the project: {'; '.join(violation.problem for violation in violations[:3])}."
    return [Refusal(RefusalCode.BREAKS_DEPENDENCY, message, instead="safefix audit")] if violations else []


def _withheld(tools: Tools, resolution: Resolution) -> dict[Release, str]:
    graph, had = resolution.graph, _releases(tools.unchanged)
    wanted = (graph.packages[key] for key in sorted(tools.manager.reader.select(graph, tools.state.held)))
    new = [package for package in wanted if package.release not in had and not package.is_local]
    return dict(tools.installer.unavailable(new)) if new else {}


def _releases(resolution: Resolution) -> set[Release]:
    return {package.release for package in resolution.graph.packages.values()}
