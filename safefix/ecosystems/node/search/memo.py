"""Results that are kept until something that they were computed from changes."""

from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

Value = TypeVar("Value")
_GUESSES = ""
"""Stands for the results that rest on a guess, which was made to break a cycle."""
_MAX_DEPTH = 80


class _Entry(Generic[Value]):
    __slots__ = ("guess", "is_open", "users", "value")

    def __init__(self) -> None:
        self.value: Value | None = None
        self.guess: Value | None = None
        self.users: list[_Entry[Value]] = []
        self.is_open = False


class Memo(Generic[Value]):
    def __init__(self) -> None:
        self._entries: dict[Hashable, _Entry[Value]] = {}
        self._readers: dict[str, list[_Entry[Value]]] = {}
        self._open: list[_Entry[Value]] = []
        self._guessed: set[_Entry[Value]] = set()

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value | None:
        """Where the key is being computed already, its result of the last round, or else None."""
        entry = self._entries.get(key) or self._entries.setdefault(key, _Entry())
        if entry.value is None:
            if entry.is_open or len(self._open) > _MAX_DEPTH:
                self.reads(_GUESSES)
                self._guessed.add(entry)
                return entry.guess
            entry.is_open = True
            self._open.append(entry)
            try:
                entry.value = compute()
            finally:
                self._open.pop().is_open = False
        entry.users += self._open[-1:]
        return entry.value

    def reads(self, name: str) -> None:
        """Notes that the result being computed depends on what is known of a package."""
        self._readers.setdefault(name, []).extend(self._open[-1:])

    def forget(self, names: Iterable[str]) -> None:
        stale = [entry for name in names for entry in self._readers.pop(name, ())]
        for entry in stale:
            stale += entry.users
            entry.value, entry.users = None, []

    def drop_guesses(self) -> bool:
        """Returns whether there were any."""
        guessed, self._guessed = self._guessed, set()
        for entry in guessed:
            entry.guess = None
        self.forget([_GUESSES])
        return bool(guessed)

    def improve_guesses(self) -> bool:
        """Starts another round through the cycles, with this one's results. Returns whether any guess was off."""
        wrong = [entry for entry in self._guessed if entry.value is not None and entry.value != entry.guess]
        for entry in wrong:
            entry.guess = entry.value
        self.forget([_GUESSES] if wrong else [])
        return bool(wrong)
