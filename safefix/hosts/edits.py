"""Changes to a host's files, planned first so that they can be shown."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import unified_diff
from pathlib import Path

from safefix.model.errors import InputError
from safefix.system.files import write_atomically
from safefix.system.text import decode, read_bytes

_OWN_FOLDERS = ("__pycache__", "safefix", "plugins")
_WORD = re.compile(r"""[^\s{}\[\],:"']+""")
_ELIDED_RUN = re.compile(r"""…(?:[\s,:"']*…)+""")


def content_of(path: Path) -> bytes | None:
    return read_bytes(path) if os.path.exists(path) else None


@dataclass(frozen=True)
class FileEdit:
    path: Path
    before: bytes | None
    after: bytes | None
    own_text: str = field(default="", kw_only=True)
    """The words that safefix writes into a file of the user's."""
    is_users: bool = True
    """False for a file that is wholly safefix's."""

    def describe(self) -> Iterator[str]:
        """The changed lines alone, and in them only safefix's own words: any other may be a key."""
        yield f"{'create' if self.before is None else 'delete' if self.after is None else 'change'} {self.path}"
        if self.is_users:
            old, new = (decode(data or b"").splitlines() for data in (self.before, self.after))
            lines = [line for line in list(unified_diff(old, new, n=0))[2:] if not line.startswith("@@")]
            yield from (f"  {line[0]} {self._elided(line[1:])}" for line in lines)

    def _elided(self, line: str) -> str:
        own = set(_WORD.findall(self.own_text))
        return _ELIDED_RUN.sub("…", _WORD.sub(lambda word: word[0] if word[0] in own else "…", line))

    def apply(self) -> None:
        present = content_of(self.path)
        # Profiles can share one file through a link.
        if present == self.after:
            return
        if present != self.before:
            raise InputError(f"{self.path}: changed while safefix was waiting; run the command again")
        if self.after is not None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self.path, self.after)
            return
        self.path.unlink()
        with suppress(OSError):
            for folder in self.path.parents:
                if folder.name not in _OWN_FOLDERS:
                    break
                folder.rmdir()


@dataclass
class Setup:
    edits: list[FileEdit] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """What stands in the way in one place. The edits elsewhere are still made."""
