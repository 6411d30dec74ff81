"""The command line of this run, from which reports build the commands that they suggest."""

import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

# They shape a report, and not the fix.
_OUTPUT = ("--format", "--output", "--baseline")

_PLAIN_IN_DOUBLE_QUOTES = re.compile(r"(?:[\w @/*.,:=+&|;()<>'-]|\\\w)+")


@dataclass(frozen=True)
class Invocation:
    words: tuple[str, ...] = ("audit",)
    """Without the program's name."""
    folder_at: int | None = None
    """The index of the word that names the folder."""

    def as_audit(self) -> "Invocation":
        """For `safefix run`: the same folder and settings, without the manager's command."""
        if self.words[0] != "run" or "--" not in self.words:
            return self if self.words[0] == "audit" else Invocation()
        return Invocation(("audit", *(word for word in self.words[1 : self.words.index("--")] if word != "-C")))

    def with_options(self, flag: str, *values: str, replace: bool = True) -> str:
        added = [word for value in values for word in (flag, value)] or [flag]
        return self.changed(added, [flag] if replace else [])

    def changed(self, added: Collection[str], options: Collection[str], switches: Collection[str] = ()) -> str:
        """With some words added, and without some `options`, which take a value, and some `switches`."""
        split = self.words.index("--") if "--" in self.words else len(self.words)
        own = _without(self.words[:split], {*_OUTPUT, *options}, switches)
        return quoted(["safefix", *own, *added, *self.words[split:]])

    def for_project(self, folder: str, options: Mapping[str, Iterable[str]]) -> "Invocation":
        """What a recursive run is for one of its projects, with that project's values for some options."""
        others = (word for at, word in enumerate(self.words) if at != self.folder_at)
        command, *own = _without(others, options, ("--recursive", "-r", "--"))
        given = (word for flag, values in options.items() for value in values for word in (flag, value))
        named = [] if folder == "." else [f"./{folder}" if folder.startswith("-") else folder]
        return Invocation((command, *named, *own, *given))


def _without(words: Iterable[str], options: Collection[str], switches: Collection[str]) -> Iterator[str]:
    rest = iter(words)
    for word in rest:
        if word in options:
            next(rest, None)
        elif word.partition("=")[0] not in options and word not in switches:
            yield word


def quoted(words: Iterable[str]) -> str:
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    """In double quotes where those are safe, since cmd.exe knows no others."""
    return f'"{word}"' if shlex.quote(word) != word and _PLAIN_IN_DOUBLE_QUOTES.fullmatch(word) else shlex.quote(word)
