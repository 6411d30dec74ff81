"""The command line of this run, from which refusals build the one to run instead."""

import shlex
from dataclasses import dataclass


@dataclass(frozen=True)
class Invocation:
    words: tuple[str, ...] = ("audit",)
    """Without the program's name."""

    def with_options(self, flag: str, *values: str, replace: bool = True) -> str:
        """Leaves out what chooses the report's form, so that reports do not differ by where they were written."""
        split = self.words.index("--") if "--" in self.words else len(self.words)
        dropped = {"--format", "--output", *([flag] if replace else [])}
        own: list[str] = []
        words = iter(self.words[:split])
        for word in words:
            if word in dropped:
                next(words, None)
            elif word.partition("=")[0] not in dropped:
                own.append(word)
        added = [word for value in values for word in (flag, value)] or [flag]
        return shlex.join(["safefix", *own, *added, *self.words[split:]])
