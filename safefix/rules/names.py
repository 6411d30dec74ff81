"""The ways in which a text names a workspace."""

import re
from collections import defaultdict
from collections.abc import Sequence

from safefix.model.project import ROOT, Workspace, without_suffix
from safefix.system.globs import normalise, select_workspaces

_PART = re.compile(r"\[(?:\w+:)?(.+)\]$")
"""The extra or group in `ml[gpu]` and `.[group:docs]`."""
_FOLDER_NOUNS = ("workspace", "package")
_PART_NOUNS = ("extra", "group")


class Names:
    def __init__(self, workspaces: Sequence[Workspace]) -> None:
        self._members = [workspace for workspace in workspaces if workspace.folder != ROOT]
        self.project = next((w.name.rpartition("/")[2] for w in workspaces if w.folder == ROOT), "")
        self.folders = frozenset(workspace.folder for workspace in self._members)
        # A package name of one word is often the product's name too, and then says nothing of the workspace.
        self._exact = {w.name: w.folder for w in self._members if not w.name.isalnum()}
        self._exact |= {folder: folder for folder in self.folders}
        self._parents = {folder.rpartition("/")[0] for folder in self.folders}
        self._last_parts: dict[str, set[str]] = defaultdict(set)
        self._extras: dict[str, set[str]] = defaultdict(set)
        for workspace in self._members:
            if part := _PART.search(workspace.folder):
                self._extras[part[1].lower()].add(workspace.folder)
            else:
                self._last_parts[workspace.folder.rpartition("/")[2].lower()].add(workspace.folder)

    def selected(self, value: str) -> frozenset[str]:
        """By what a manager's --workspace takes."""
        return select_workspaces(self._members, value) if value not in ("", ROOT) else frozenset()

    def spelled(self, text: str) -> frozenset[str]:
        """By folder, package name, parent folder or glob."""
        path = normalise(text)
        if folder := self._exact.get(text) or self._exact.get(path):
            return frozenset({folder})
        is_glob = bool(re.search(r"[*{]", path)) and bool(re.match(r"[\w@]", path)) and path.count("{") < 3
        is_parent = path in self._parents and path != text.strip()
        found = select_workspaces(self._members, path) if is_glob or is_parent else frozenset()
        return frozenset(folder for folder in found if folder == without_suffix(folder))

    def called(self, word: str, noun: str) -> frozenset[str]:
        """As in "the desktop package" and "the gpu extra", where only one fits."""
        kind = noun.lower().removesuffix("s")
        names = self._extras if kind in _PART_NOUNS else self._last_parts if kind in _FOLDER_NOUNS else {}
        found = names.get(word.lower(), set())
        return frozenset(found if len(found) == 1 else ())

    def spellings(self) -> dict[str, set[str]]:
        """In lower case, how the names that `spelled` resolves can start, by a part that several of them share."""
        found: dict[str, set[str]] = defaultdict(set)
        for name in (name.lower() for name in self._exact if not _PART.search(name)):
            if "/" in name:
                globs = {name[: cut.end()] for cut in re.finditer("[/-]", name) if "/" in name[: cut.end()]}
                found[name[: name.index("/") + 1]] |= {name, *globs}
            else:
                found[name] |= {f"`{name}`", f"{name}/"} if name.isalnum() else {name}
        return found

    def nicknames(self) -> dict[str, set[str]]:
        """For each noun, the words that `called` resolves beside it."""
        kinds = ((_FOLDER_NOUNS, self._last_parts), (_PART_NOUNS, self._extras))
        return {noun: set(words) for nouns, words in kinds for noun in nouns if words}

    def containing(self, path: str) -> frozenset[str]:
        holders = [folder for folder in self.folders if path.startswith(f"{folder}/")]
        return frozenset(sorted(holders, key=len)[-1:])
