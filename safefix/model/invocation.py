"""The command line of this run, from which reports build the commands that they suggest."""

import re
import shlex
from collections.abc import Collection, Iterable
from dataclasses import dataclass

# Reports must not differ by where they were written.
_OUTPUT = ("--format", "--output")

_PLAIN_IN_DOUBLE_QUOTES = re.compile(r"(?:[\w @/*.,:=+&|;()<>'-]|\\\w)+")


@dataclass(frozen=True)
class Invocation:
    words: tuple[str, ...] = ("audit",)
    """Without the program's name."""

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
        dropped, own = {*_OUTPUT, *options}, list[str]()
        words = iter(self.words[:split])
        for word in words:
            if word in dropped:
                next(words, None)
            elif word.partition("=")[0] not in dropped and word not in switches:
                own.append(word)
        return quoted(["safefix", *own, *added, *self.words[split:]])


def quoted(words: Iterable[str]) -> str:
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    """In double quotes where those are safe, since cmd.exe knows no others."""
    return f'"{word}"' if shlex.quote(word) != word and _PLAIN_IN_DOUBLE_QUOTES.fullmatch(word) else shlex.quote(word)
