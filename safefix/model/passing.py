"""The search for those parts of a fix that pass a test."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Failure = TypeVar("Failure")


@dataclass
class Passing(Generic[Item, Result, Failure]):
    kept: list[Item] = field(default_factory=list)
    result: Result | None = None
    """The plan of the kept items, which has passed the test. None if no plan has."""
    dropped: dict[Item, Failure] = field(default_factory=dict)
    """Each with the way in which it failed, beside those that were kept before it."""


def keep_passing(
    items: Sequence[Item],
    plan: Callable[[Sequence[Item]], Result],
    test: Callable[[Result], Failure | None],
    *,
    should_stop: Callable[[Passing[Item, Result, Failure]], bool] = lambda _: False,
) -> Passing[Item, Result, Failure]:
    """Tests the whole, bisects to the first item that fails, and goes on with the rest.

    Of two items that clash, the earlier one is kept. After `should_stop`, the rest is neither kept nor dropped.
    """
    passing, rest = Passing[Item, Result, Failure](), list(items)

    def attempt(size: int) -> Failure | None:
        result = plan([*passing.kept, *rest[:size]])
        if (failure := test(result)) is None:
            passing.kept, passing.result = [*passing.kept, *rest[:size]], result
            del rest[:size]
        return failure

    size, failure = len(rest), attempt(len(rest))
    while rest and not should_stop(passing):
        if failure is None:
            size = min(size, len(rest))
            failure = attempt(size)
            size *= 2 if failure is None else 1
        elif size > 1:
            # If the first half passes, the second is known to fail beside it.
            early = attempt(half := size // 2)
            size, failure = (size - half, failure) if early is None else (half, early)
        else:
            passing.dropped[rest.pop(0)], failure = failure, None
            # Where many fail, a large batch would only fail again.
            is_rare = len(passing.dropped) == 1
            size = len(rest) if is_rare else 1 + 2 * len(passing.kept) // len(passing.dropped)
    return passing
