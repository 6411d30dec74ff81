"""Walks the folders of a checkout that git does not ignore."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from safefix.model.project import ROOT
from safefix.system.git import tracked
from safefix.system.gitignore import Pattern, is_ignored, is_tracked, parse_ignore
from safefix.system.text import MAX_FILE_BYTES, decode

Entries = Mapping[str, os.DirEntry[str]]


@dataclass(frozen=True)
class _Folder:
    prefix: str
    """Its POSIX path from the root with a slash, or nothing for the root."""
    patterns: tuple[Pattern, ...]
    is_ignored: bool = False
    """If so, only the files that git tracks count."""


def repository_top(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if os.path.exists(each / ".git")), None)


class Checkout:
    def __init__(self, root: Path, top: Path | None = None) -> None:
        """The ignore files from `top`, a folder above the root, down to the root count too."""
        self._root, self._top = os.path.realpath(root), os.path.realpath(top or root)
        self._base = "".join(f"{part}/" for part in Path(self._root).relative_to(self._top).parts)
        self._folders: dict[str, _Folder] = {}
        self.unread: list[tuple[str, str]] = []
        """Each folder that could not be listed, and why."""

    def walk(
        self, is_wanted: Callable[[str], bool], is_foreign: Callable[[str, Entries], bool]
    ) -> Iterator[tuple[str, Entries]]:
        """Each folder's prefix and entries. Both tests take a folder's path, one before it is listed and one after."""
        pending = [_Folder("", self._inherited())]
        while pending:
            folder = pending.pop()
            prefix, entries = folder.prefix, self._entries(folder.prefix)
            if prefix and is_foreign(prefix[:-1], entries):
                continue
            if ".gitignore" in entries:
                folder = _Folder(prefix, self._patterns(self._base + prefix) + folder.patterns, folder.is_ignored)
            self._folders[prefix] = folder
            yield prefix, entries
            for name, entry in entries.items():
                if entry.is_dir(follow_symlinks=False) and is_wanted(prefix + name):
                    pending += self._subfolder(folder, name)

    def is_ignored(self, path: str, *, by_name: bool = True) -> bool:
        """For a file that the walk has reached. Without `by_name`, only its folders can make it so."""
        folder, whole = self._folders[path[: path.rfind("/") + 1]], self._base + path
        is_matched = folder.is_ignored or (by_name and is_ignored(folder.patterns, whole, is_folder=False))
        return is_matched and not is_tracked(self._index, whole, is_folder=False)

    def _inherited(self) -> tuple[Pattern, ...]:
        patterns, prefix = self._patterns("", ".git/info/exclude"), ""
        for name in self._base.split("/")[:-1]:
            patterns = self._patterns(prefix) + patterns
            # A repository that ignores the root itself, as one of dotfiles does, is not the root's.
            if is_ignored(patterns, prefix + name, is_folder=True):
                return ()
            prefix += f"{name}/"
        return patterns

    def _subfolder(self, parent: _Folder, name: str) -> Iterator[_Folder]:
        whole = self._base + parent.prefix + name
        is_matched = parent.is_ignored or is_ignored(parent.patterns, whole, is_folder=True)
        if not is_matched or is_tracked(self._index, whole, is_folder=True):
            yield _Folder(f"{parent.prefix}{name}/", parent.patterns, is_matched)

    @cached_property
    def _index(self) -> bytes:
        """The file, where it holds each path whole. In a worktree or another format, what git lists, in that form."""
        index, folder = self._bytes_of(".git/index"), Path(self._top, ".git")
        if folder.is_file() or index[4:8] == b"\0\0\0\4" or any(folder.glob("sharedindex.*")):
            return b"".join(b"\0\0%b\0" % path.encode() for path in tracked(Path(self._top), [ROOT]))
        return index

    def _patterns(self, prefix: str, name: str = ".gitignore") -> tuple[Pattern, ...]:
        data = self._bytes_of(prefix + name)
        return parse_ignore(prefix, "\n".join(decode(data).splitlines())) if data else ()

    def _bytes_of(self, path: str) -> bytes:
        """Empty if it cannot be read, which git passes over too."""
        whole = os.path.join(self._top, path)
        if not (os.path.isfile(whole) and os.access(whole, os.R_OK)):
            return b""
        with open(whole, "rb") as file:
            return file.read(MAX_FILE_BYTES)

    def _entries(self, prefix: str) -> Entries:
        try:
            with os.scandir(os.path.join(self._root, prefix)) as entries:
                return {entry.name: entry for entry in entries}
        except OSError as error:
            self.unread.append((prefix or ROOT, error.strerror or str(error)))
            return {}
