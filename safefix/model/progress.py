"""How long steps make themselves known."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

Progress = Callable[[str], AbstractContextManager[object]]
"""Called with a step's label; the step lasts as long as the context."""


def no_progress(_label: str) -> AbstractContextManager[object]:
    return nullcontext()
