"""Has a manager confirm safefix's own plan, and finds the moves to leave out when it will not."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace

from safefix.model.errors import PlanError
from safefix.model.plan import Obstacle, Reason
from safefix.model.resolution import Resolution


@dataclass(frozen=True)
class Confirmation:
    search: Callable[[frozenset[str]], tuple[Resolution, list[str]]]
    """Given the names that must not move, a draft and the names that move in it."""
    confirm: Callable[[Resolution], Resolution]
    untouched: Callable[[], Resolution]
    """A draft with no move. If the manager rejects that too, no move is to blame."""
    rejection: type[PlanError]

    def plan(self, frozen: frozenset[str]) -> Resolution:
        obstacles: dict[str, Obstacle] = {}
        while True:
            draft, moved = self.search(frozen)
            try:
                return replace(self.confirm(draft), obstacles={**draft.obstacles, **obstacles})
            except self.rejection as error:
                if not moved or not self._is_accepted(self.untouched()):
                    raise
                culprit = self._culprit(frozen, moved)
                obstacles[culprit] = Obstacle(Reason.MANAGER_FAILED, f"When {culprit} moves, {error}.")
                frozen |= {culprit}

    def _culprit(self, frozen: frozenset[str], moved: list[str]) -> str:
        def fails_up_to(index: int) -> bool:
            return not self._is_accepted(self.search(frozen.union(moved[index + 1 :]))[0])

        return moved[bisect_left(range(len(moved) - 1), True, key=fails_up_to)]

    def _is_accepted(self, draft: Resolution) -> bool:
        try:
            self.confirm(draft)
        except self.rejection:
            return False
        return True
