"""Reads a command line as npm's option parser does, which pnpm shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto


class FlagUse(Enum):
    READ = auto()
    """safefix works out the effect itself, and passes its own flags."""
    RESOLVE = auto()
    """Passed on to planning."""
    RESOLVE_AND_INSTALL = auto()
    REDIRECT = auto()
    """Becomes a setting of the whole run, safefix's own requests included."""
    COSMETIC = auto()
    """Only changes what npm prints."""


class OptionGrammar:
    def __init__(self, flags: Mapping[FlagUse, str], short: Mapping[str, str]) -> None:
        """In `flags`, a trailing `=` marks one that takes a value."""
        self._uses = {word.rstrip("="): use for use, words in flags.items() for word in words.split()}
        self._valued = {word[:-1] for words in flags.values() for word in words.split() if word.endswith("=")}
        self._short = short

    def use_of(self, name: str) -> FlagUse | None:
        return FlagUse.REDIRECT if name.startswith("@") and name.endswith(":registry") else self._uses.get(name)

    def spell(self, name: str, value: str) -> str:
        return f"--{name}" if value == "true" and name not in self._valued else f"--{name}={value}"

    def read(self, arguments: Sequence[str]) -> "Arguments":
        words, rest, short = Arguments(self), list(reversed(arguments)), self._short
        while rest:
            word = rest.pop()
            if word == "--":
                words.positional += reversed(rest)
                break
            if not word.startswith("-") or word == "-":
                words.positional.append(word)
                continue
            bare, equals, value = word.lstrip("-").partition("=")
            if not word.startswith("--") and bare not in short and len(bare) > 1 and all(c in short for c in bare):
                rest += [f"-{bare[-1]}{equals}{value}", *(f"-{letter}" for letter in bare[-2::-1])]
            elif option := self._option(bare, value if equals else None, rest):
                words.options.append(option)
            else:
                words.unknown.append(word.partition("=")[0])
        return words

    def _option(self, bare: str, value: str | None, rest: list[str]) -> tuple[str, str] | None:
        negated = bare.startswith("no-")
        name, _, implied = self._short.get(bare := bare.removeprefix("no-"), bare).partition("=")
        # Any unambiguous abbreviation will do.
        longer = [each for each in self._uses if each.startswith(name)] if len(name) > 3 else []
        name = longer[0] if len(longer) == 1 else name
        if not self.use_of(name):
            return None
        if implied or ((name in self._valued or name.startswith("@")) and not negated):
            given = implied or (value if value is not None else rest.pop() if rest else None)
            return None if given is None else (name, given)
        if value is None and rest and rest[-1] in ("true", "false"):
            value = rest.pop()
        if value not in (None, "true", "false") and self.use_of(name) is not FlagUse.COSMETIC:
            return None
        return name, "true" if (value != "false") != negated else "false"


@dataclass
class Arguments:
    vocabulary: OptionGrammar
    positional: list[str] = field(default_factory=list)
    options: list[tuple[str, str]] = field(default_factory=list)
    """Long names, in order. A switch has the value `true` or `false`."""
    unknown: list[str] = field(default_factory=list)

    def all(self, name: str) -> list[str]:
        return [value for own, value in self.options if own == name]

    def last(self, name: str) -> str | None:
        return next(reversed(self.all(name)), None)

    def is_on(self, name: str) -> bool:
        return self.last(name) == "true"

    def spelled(self, *uses: FlagUse) -> tuple[str, ...]:
        chosen = (pair for pair in self.options if not uses or self.vocabulary.use_of(pair[0]) in uses)
        return tuple(self.vocabulary.spell(*pair) for pair in chosen)
