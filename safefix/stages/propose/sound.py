"""Plans a fix without the upgrades that the manager rejects, that fail the check, or that cannot be downloaded."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from safefix.managers.roles import Installer, Reader
from safefix.model.errors import PlanError, RejectedError
from safefix.model.passing import Passing, keep_passing
from safefix.model.plan import Obstacle, Reason
from safefix.model.project import Release
from safefix.model.project_state import ProjectState
from safefix.model.resolution import Request, Resolution
from safefix.stages.propose.check import check_plan

Resolve = Callable[[Request], Resolution]
# A registry that withholds this many versions of a package is taken to withhold them all.
_MOST_WITHHELD = 5
# A manager may do the same harm in every run, and trying each upgrade in turn would then take many minutes.
_ALIKE_TO_STOP, _ALIKE_TO_BLAME_NONE = 8, 4
_ADVICE = {
    Reason.FAILED_CHECK: "Its fix was left out: with it, {problem}.",
    Reason.UNAVAILABLE: "A fix is published, but {problem}. Ask the registry's owner.",
    Reason.MANAGER_FAILED: "When {name} moves, {problem}.",
}


class _Failure(NamedTuple):
    problem: str
    reason: Reason


class _Trial(NamedTuple):
    resolution: Resolution
    failures: Sequence[_Failure] = ()
    suspects: frozenset[str] = frozenset()
    withheld: frozenset[Release] = frozenset()


def sound_resolution(
    reader: Reader,
    installer: Installer,
    state: ProjectState,
    request: Request,
    resolve: Resolve,
    *,
    is_fix: bool = True,
) -> Resolution:
    """Raises PlanError if the plan is unsound whatever is left out."""

    def trial(narrowed: Request) -> _Trial:
        try:
            resolution = resolve(narrowed)
        except RejectedError as error:
            return _Trial(state.unchanged, [_Failure(str(error), Reason.MANAGER_FAILED)])
        if violations := check_plan(reader, state.unchanged, resolution, is_fix=is_fix):
            failures = [_Failure(each.problem, Reason.FAILED_CHECK) for each in violations]
            return _Trial(resolution, failures, frozenset(each.suspect for each in violations if each.suspect))
        graph, had = resolution.graph, _releases(state.unchanged)
        wanted = (graph.packages[key] for key in sorted(reader.select(graph, state.held)))
        new = [package for package in wanted if package.release not in had and not package.is_local]
        withheld = installer.unavailable(new) if new and not request.draft else {}
        problems = (f"{release} cannot be downloaded ({answer})" for release, answer in withheld.items())
        return _Trial(
            resolution, [_Failure(each, Reason.UNAVAILABLE) for each in problems], withheld=frozenset(withheld)
        )

    def all_fail_alike(passing: Passing[str, _Trial, _Failure], times: int) -> bool:
        has_moved = passing.result is not None and passing.result.resolution.files != request.files
        return not has_moved and len(passing.dropped) >= times and len(set(passing.dropped.values())) == 1

    planner = _Replanner(request, trial)
    passing = keep_passing(
        list(dict.fromkeys(finding.package for finding in request.findings)),
        planner.plan,
        lambda result: next(iter(result.failures), None),
        should_stop=partial(all_fail_alike, times=_ALIKE_TO_STOP),
    )
    if all_fail_alike(passing, _ALIKE_TO_BLAME_NONE):
        (failure,) = set(passing.dropped.values())
        raise PlanError(f"the plan failed safefix's check: whichever package moves, {failure.problem}")
    result = passing.result or planner.plan([])
    if result.failures:
        raise PlanError(f"the plan failed safefix's check: {result.failures[0].problem}")
    dropped = {f.release: passing.dropped[f.package] for f in request.findings if f.package in passing.dropped}
    left_out = planner.held_back | dropped
    advice = {r: _ADVICE[why.reason].format(name=r.name, problem=why.problem) for r, why in left_out.items()}
    return replace(result.resolution, left_out={r: Obstacle(left_out[r].reason, advice[r]) for r in left_out})


class _Replanner:
    """Looks for another way to the same upgrades: without withheld versions, or the move that a check blames."""

    def __init__(self, request: Request, trial: Callable[[Request], _Trial]) -> None:
        self._request, self._trial = request, trial
        self.held_back: dict[Release, _Failure] = {}
        """The versions that stay for that, and why."""

    def plan(self, names: Sequence[str]) -> _Trial:
        last = self._try(self._request, names)
        while last.failures and (request := self._avoiding(last)) != self._request:
            retry = self._try(request, names)
            if not last.withheld and last.failures[0] in retry.failures:
                break
            self.held_back |= dict.fromkeys(_releases(retry.resolution) - _releases(last.resolution), last.failures[0])
            self._request, last = request, retry
        return last

    def _try(self, request: Request, names: Sequence[str]) -> _Trial:
        return self._trial(request.only(set(names) - request.frozen))

    def _avoiding(self, failed: _Trial) -> Request:
        unavailable = self._request.unavailable | failed.withheld
        counts = Counter(release.name for release in unavailable)
        hopeless = (name for name, count in counts.items() if count >= _MOST_WITHHELD)
        return replace(
            self._request, unavailable=unavailable, frozen=self._request.frozen.union(hopeless, failed.suspects)
        )


def _releases(resolution: Resolution) -> set[Release]:
    return {package.release for package in resolution.graph.packages.values()}
