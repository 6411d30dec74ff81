"""Resolves the ways in which a text names a workspace."""

import re
from collections import defaultdict
from collections.abc import Sequence

from safefix.model.project import ROOT, Workspace, without_suffix
from safefix.rules.tools import APP_WORDS, kinds_of_app
from safefix.system.globs import normalise, select_workspaces


class Names:
    def __init__(self, workspaces: Sequence[Workspace]) -> None:
        self._members = [workspace for workspace in workspaces if workspace.folder != ROOT]
        self.project = next((w.name.rpartition("/")[2] for w in workspaces if w.folder == ROOT), "")
        self.folders = frozenset(workspace.folder for workspace in self._members)
        self._exact = {w.name: w.folder for w in self._members} | {folder: folder for folder in self.folders}
        self._parents = {folder.rpartition("/")[0] for folder in self.folders}
        self._short: dict[str, set[str]] = defaultdict(set)
        self._holding: dict[str, set[str]] = defaultdict(set)
        for workspace in self._members:
            short = {name.rpartition("/")[2].lower() for name in (workspace.folder, workspace.name)}
            if extra := re.search(r"\[(?:\w+:)?(.+)\]$", workspace.folder):
                short.add(extra[1].lower())
            for name in short:
                self._short[name].add(workspace.folder)
            for trait in (*workspace.dependencies, *kinds_of_app(workspace)):
                self._holding[trait].add(workspace.folder)

    def spelled(self, text: str) -> frozenset[str]:
        """By folder, package name, parent folder or glob."""
        path = normalise(text)
        if folder := self._exact.get(text) or self._exact.get(path):
            return frozenset({folder})
        is_glob = bool(re.search(r"[*{]", path)) and bool(re.match(r"[\w@]", path)) and path.count("{") < 3
        return select_workspaces(self._members, path) if is_glob or path in self._parents else frozenset()

    def shortened(self, word: str) -> frozenset[str]:
        """By the last part of the folder or the name, where only one has it."""
        return _only(self._short.get(word.lower()))

    def described(self, word: str, tags: frozenset[str]) -> frozenset[str]:
        """By what only one of them holds, as in "the Electron wrapper"."""
        return next(
            filter(None, (_only(self._holding.get(key)) for key in (word.lower(), *tags & set(APP_WORDS)))), frozenset()
        )

    def containing(self, path: str) -> frozenset[str]:
        holders = [folder for folder in self.folders if path.startswith(f"{folder}/")]
        return frozenset(sorted(holders, key=len)[-1:])


def _only(folders: set[str] | None) -> frozenset[str]:
    """A workspace of its own goes before an extra or a group that the same word fits."""
    found = {folder for folder in folders or () if folder == without_suffix(folder)} or folders
    return frozenset(found) if found and len(found) == 1 else frozenset()
