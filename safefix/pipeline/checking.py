"""Plans again without each move that fails the check or cannot be downloaded, until the rest is sound."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from safefix.managers.protocol import Request, Resolution
from safefix.model.errors import PlanError
from safefix.model.plan import Obstacle, Reason
from safefix.model.project import Release
from safefix.model.verdict import Refusal, RefusalCode
from safefix.pipeline.proposal import Bench
from safefix.stages.check import Violation, check_plan

Resolve = Callable[[Request], Resolution]
# A registry that withholds this many versions of a package is taken to withhold them all.
_MOST_WITHHELD = 5


def checked(bench: Bench, resolve: Resolve, *, is_fix: bool = True) -> Resolution:
    """Raises PlanError if the plan is unsound whatever is left out."""
    request, left_out = bench.request, dict[Release, Obstacle]()
    vulnerable = {finding.release for finding in request.findings}

    def judge(resolution: Resolution) -> tuple[list[Violation], dict[Release, str]]:
        if violations := check_plan(bench.manager, bench.unchanged, resolution, is_fix=is_fix):
            return violations, {}
        withheld = _withheld(bench, resolution)
        return [Violation(f"{release} cannot be downloaded ({why})") for release, why in withheld.items()], withheld

    was_cleared, obstacle = set[Release](), None
    while True:
        resolution = resolve(request)
        violations, withheld = judge(resolution)
        cleared = vulnerable - {package.release for package in resolution.graph.packages.values()}
        if obstacle:
            left_out |= dict.fromkeys(was_cleared - cleared, obstacle)
        if not violations:
            return replace(resolution, left_out=left_out)
        was_cleared, obstacle = cleared, _obstacle(violations[0], is_withheld=bool(withheld))
        if withheld.keys() - request.unavailable:
            request = _avoiding(request, withheld)
        elif names := _suspects(violations, request.frozen):
            request = _leaving_out(request, names)
        else:
            request = _leaving_out(request, [_culprit(request, violations[0], lambda r: bool(judge(resolve(r))[0]))])


def judge_plan(bench: Bench, resolution: Resolution, *, is_fix: bool = True) -> list[Refusal]:
    """For a plan that has to be taken whole."""
    violations = check_plan(bench.manager, bench.unchanged, resolution, is_fix=is_fix)
    message = f"This would break the project: {'; '.join(violation.problem for violation in violations[:3])}."
    return [Refusal(RefusalCode.BREAKS_DEPENDENCY, message, instead="safefix audit")] if violations else []


def _withheld(bench: Bench, resolution: Resolution) -> dict[Release, str]:
    graph, had = resolution.graph, {package.release for package in bench.situation.graph.packages.values()}
    wanted = (graph.packages[key] for key in sorted(bench.manager.select(graph, bench.situation.held)))
    new = [package for package in wanted if package.release not in had and not package.is_local]
    return dict(bench.installer.unavailable(new)) if new else {}


def _obstacle(violation: Violation, *, is_withheld: bool) -> Obstacle:
    if is_withheld:
        return Obstacle(Reason.UNAVAILABLE, f"A fix is published, but {violation.problem}. Ask the registry's owner.")
    return Obstacle(Reason.FAILED_CHECK, f"Its fix was left out: with it, {violation.problem}.")


def _avoiding(request: Request, withheld: Iterable[Release]) -> Request:
    unavailable = request.unavailable.union(withheld)
    counts = Counter(release.name for release in unavailable)
    hopeless = [name for name, count in counts.items() if count >= _MOST_WITHHELD]
    return _leaving_out(replace(request, unavailable=unavailable), hopeless)


def _suspects(violations: list[Violation], tried: frozenset[str]) -> set[str]:
    return {name for each in violations for name in [name for name in each.suspects if name not in tried][:1]}


def _leaving_out(request: Request, names: Collection[str]) -> Request:
    return replace(
        request,
        findings=tuple(finding for finding in request.findings if finding.package not in names),
        tolerated=request.tolerated.union(f.identity for f in request.findings if f.package in names),
        frozen=request.frozen.union(names),
    )


def _culprit(request: Request, violation: Violation, fails: Callable[[Request], bool]) -> str:
    """The first vulnerable package whose fix, with the fixes before it, makes the plan fail."""
    names = list(dict.fromkeys(finding.package for finding in request.findings))
    if not names or fails(_leaving_out(request, names)):
        raise PlanError(f"the plan failed safefix's check: {violation.problem}")
    return names[bisect_left(range(1, len(names)), True, key=lambda kept: fails(_leaving_out(request, names[kept:])))]
