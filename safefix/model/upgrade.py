"""The parts of a fix that can be kept or dropped, and the search for those that pass a test."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from safefix.model.finding import Finding

Result = TypeVar("Result")
Failure = TypeVar("Failure")


@dataclass(frozen=True)
class Upgrade:
    """One package's advisories, whose fix is kept or dropped as one."""

    name: str
    clears: tuple[Finding, ...] = field(default=(), compare=False)


def upgrades_for(findings: Iterable[Finding]) -> list[Upgrade]:
    """In the order of the findings."""
    by_name: dict[str, list[Finding]] = {}
    for finding in findings:
        by_name.setdefault(finding.package, []).append(finding)
    return [Upgrade(name, tuple(own)) for name, own in by_name.items()]


@dataclass
class Passing(Generic[Result, Failure]):
    kept: list[Upgrade] = field(default_factory=list)
    result: Result | None = None
    """The plan of the kept upgrades, which has passed the test. None if none is kept."""
    dropped: dict[Upgrade, Failure] = field(default_factory=dict)
    """Each with the way in which it failed, beside those that were kept before it."""


def keep_passing(
    upgrades: Sequence[Upgrade],
    plan: Callable[[Sequence[Upgrade]], Result],
    test: Callable[[Result], Failure | None],
    *,
    should_stop: Callable[[Passing[Result, Failure]], bool] = lambda _: False,
) -> Passing[Result, Failure]:
    """Tests the whole, and then each half of what fails. Of two upgrades that clash, the earlier one is kept.

    After `should_stop`, the rest is neither kept nor dropped.
    """
    passing, pending = Passing[Result, Failure](), [list(upgrades)]
    while pending and not should_stop(passing):
        batch = pending.pop()
        result = plan([*passing.kept, *batch])
        if (failure := test(result)) is None:
            passing.kept, passing.result = [*passing.kept, *batch], result
        elif len(batch) <= 1:
            passing.dropped |= dict.fromkeys(batch, failure)
        else:
            pending += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
    return passing
