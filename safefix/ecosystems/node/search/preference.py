"""Which of a package's versions is taken: the cleanest, and among equals the most careful choice."""

from bisect import bisect_left
from collections.abc import Callable, Container, Iterator
from itertools import filterfalse, groupby
from typing import NamedTuple

from safefix.ecosystems.node.search.candidates import Candidates
from safefix.ecosystems.node.search.catalog import AdvisoryHit
from safefix.ecosystems.node.search.locked import BY_DOWNGRADE, OpenAdvisories, Pick
from safefix.ecosystems.node.versions import version_key
from safefix.model.finding import Severity, risk_of
from safefix.model.project import Release

UNOBTAINABLE = AdvisoryHit("", "", 0, "")
# Rating every one of so few versions costs no more requests than a bisection.
_FEW = 8
Weight = tuple[bool, int, int, int]
Weigh = Callable[[OpenAdvisories], Weight]


class Choice(NamedTuple):
    pick: Pick | None
    """None where nothing fits, or the catalog is still fetching."""
    open_advisories: OpenAdvisories


def weight(open_advisories: OpenAdvisories, free: Container[tuple[str, str]] = ()) -> Weight:
    """Lower is better. The `free` advisories, and those that a downgrade clears, only break a tie."""
    if not open_advisories:
        return False, 0, 0, 0
    distinct = {hit[:3] for hit in open_advisories}
    left = [rank for name, advisory, rank in distinct if rank != BY_DOWNGRADE and (name, advisory) not in free]
    return UNOBTAINABLE in open_advisories, *risk_of(left), len(distinct) - len(left)


def trades_badly(old: OpenAdvisories, new: OpenAdvisories) -> bool:
    """No number of mild advisories is worth a new severe one."""
    was, now = {hit[:3] for hit in old}, {hit[:3] for hit in new}
    brought = max((rank for _, _, rank in now - was), default=0)
    return brought >= Severity.HIGH.rank and brought > max((rank for _, _, rank in was - now), default=0)


def is_worth_milder_ones(name: str, fix: OpenAdvisories, other: OpenAdvisories) -> bool:
    """Whether a fix clears a severe advisory of the package itself, and brings in only milder ones."""
    now, was = {hit[:3] for hit in fix}, {hit[:3] for hit in other}
    cleared = max((rank for package, _, rank in was - now if package == name), default=0)
    return UNOBTAINABLE not in fix and cleared >= Severity.HIGH.rank and all(cleared > rank for _, _, rank in now - was)


def best_of(
    candidates: Candidates,
    rate: Callable[[Release], Choice],
    own_hits: Callable[[Release], OpenAdvisories] | None,
    weigh: Weigh,
    releases: list[Release],
    old: Release | None,
    *,
    is_late: bool = False,
) -> list[Choice]:
    """The best first, then others that were rated. `releases` are in rising order.

    Among the cleanest it is the newest patch of the lowest minor, since a first release is often followed by repairs.
    With `is_late`, it is the newest of all.
    """
    own = (
        {each: weigh(own_hits(each)) for each in releases} if own_hits else dict.fromkeys(releases, weigh(frozenset()))
    )
    least = min(own.values())
    minors = [list(patches)[::-1] for _, patches in groupby(releases, _minor)]
    ordered = [release for patches in (minors[::-1] if is_late else minors) for release in patches]
    rated: dict[Release, Choice] = {}

    def load(release: Release) -> Weight:
        if release not in rated:
            rated[release] = rate(release)
        return weigh(rated[release].open_advisories)

    first = next(release for release in ordered if own[release] == least)
    if rate(first).open_advisories and len(releases) <= _FEW:
        first = min(ordered, key=load)
    elif rate(first).open_advisories:
        heads = [head for patches in minors if (head := next((r for r in patches if own[r] == least), None))]
        first = min(first, _lowest_best(heads, load), releases[-1], key=load)
    goal, line = load(first), version_key(first.version).line
    start = next(index for index, release in enumerate(ordered) if _minor(release) == _minor(first))
    equals = [first, *(each for each in ordered[start:] if own[each] <= goal and each != first)]

    def doubts(release: Release) -> tuple[bool, bool, bool, int]:
        is_other_line = version_key(release.version).line != line
        return (
            candidates.is_young(release),
            candidates.is_unsuited(release),
            is_other_line,
            candidates.risks(release, old),
        )

    best, fewest = first, doubts(first) if equals[1:] else ()
    for release in equals[1:]:
        if not any(fewest):
            break
        if doubts(release) < fewest and load(release) <= goal:
            best, fewest = release, doubts(release)
    return [rated[best], *(rated[each] for each in ordered if each in rated and each != best)]


def few_of(
    candidates: Candidates, own_hits: Callable[[Release], OpenAdvisories], releases: list[Release]
) -> list[Release]:
    """The usual first choice, and the newest of each major, within and past the cooldown. All are in rising order."""
    newest_first = releases[::-1]
    kept = {min(newest_first, key=lambda release: (weight(own_hits(release)), _minor(release)))}
    for _, line in groupby(newest_first, lambda release: version_key(release.version).line):
        own = list(line)
        kept |= {own[0], next(filterfalse(candidates.is_young, own), own[0])}
    return [release for release in releases if release in kept]


def stepping_down(rate: Callable[[Release], Choice], older: list[Release], best: Choice) -> Iterator[Choice]:
    """The older versions that shed an advisory of a dependency, newest first. `older` are in rising order."""
    heads = [next(patches) for _, patches in groupby(reversed(older[:-_FEW]), _minor)]
    left = frozenset(hit for hit in best.open_advisories if hit.rank != BY_DOWNGRADE)
    for release in (*reversed(older[-_FEW:]), *heads[: 2 * _FEW]):
        pick, found = rate(release)
        kept = {hit[:2] for hit in found if hit.rank != BY_DOWNGRADE}
        shed = [hit._replace(rank=BY_DOWNGRADE) for hit in left if hit[:2] not in kept]
        is_reckless = trades_badly(left, found) or any(hit.rank >= Severity.CRITICAL.rank for hit in found - left)
        if any(hit.name != release.name for hit in shed) and not is_reckless:
            yield Choice(pick, found.union(shed))
            if not kept:
                return


def _minor(release: Release) -> tuple[int, int]:
    return version_key(release.version)[:2]


def _lowest_best(releases: list[Release], load: Callable[[Release], Weight]) -> Release:
    """Later versions seldom depend on worse things, so a bisection finds the first that is as good as the last."""
    if len(releases) <= _FEW:
        return min(releases, key=load)
    best = min(releases[:: len(releases) // 4] + releases[-1:], key=load)
    goal = load(best)
    return releases[bisect_left(releases, True, hi=releases.index(best), key=lambda release: load(release) <= goal)]
