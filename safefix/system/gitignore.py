"""Tells which paths git ignores, without running git in a repository that is not trusted."""

import re
from typing import NamedTuple

from wcmatch import glob

_WILDCARD = re.compile(r"\[.*\]|[*?\\]")
_TRAILING_SPACES = re.compile(r"(?<!\\) +$")
_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX


class Pattern(NamedTuple):
    """A line of a .gitignore. It is asked about each folder on the way down, and never about a folder's contents."""

    folder: str
    """Of the .gitignore, with its slash."""
    text: str
    literal: str
    """Its longest part without a wildcard."""
    is_negated: bool
    is_for_folders: bool
    is_anchored: bool

    def matches(self, path: str, is_folder: bool) -> bool:
        subject = path[len(self.folder) :] if self.is_anchored else path.rpartition("/")[2]
        if self.is_for_folders and not is_folder:
            return False
        if self.literal == self.text:
            return subject == self.text
        # To git, `a/**` is what lies in `a` and not `a` itself.
        return glob.globmatch(subject, f"{self.text}/*" if self.text.endswith("/**") else self.text, flags=_FLAGS)


def parse_ignore(folder: str, contents: str) -> tuple[Pattern, ...]:
    """The last line first, since the last one that matches decides."""
    patterns = []
    for line in contents.split("\n"):
        body = _TRAILING_SPACES.sub("", line).removeprefix("!")
        if body.strip("/") and not line.startswith("#"):
            path = body.removesuffix("/")
            text = path.removeprefix("/")
            literal = max(_WILDCARD.split(text.replace("**/", "*")), key=len)
            patterns.append(Pattern(folder, text, literal, line.startswith("!"), path != body, "/" in path))
    return tuple(reversed(patterns))


def is_ignored(patterns: tuple[Pattern, ...], path: str, is_folder: bool) -> bool:
    # Compiling every pattern takes longer than the walk, so its literal part is tested first.
    candidates = [pattern for pattern in patterns if pattern.literal in path]
    return next((not pattern.is_negated for pattern in candidates if pattern.matches(path, is_folder)), False)


def is_tracked(index: bytes, path: str, is_folder: bool) -> bool:
    """Git never ignores what it tracks. In `.git/index` a path stands between its length, in 12 bits, and a NUL."""
    ending = b"/" if is_folder else b"\0"
    needle = path.encode(errors="surrogateescape") + ending
    return needle in index and bool(re.search(rb"[\x00-\x0f]." + re.escape(needle), index, re.DOTALL))
