"""Settles which folder a command belongs to, and which workspaces it names."""

import os
import posixpath
import re
from dataclasses import replace
from pathlib import Path

from safefix.managers.kind import Ecosystem, kinds
from safefix.model.project import ROOT
from safefix.rules import tools
from safefix.rules.commands import Flag, ManagerCall
from safefix.rules.names import Names
from safefix.system.shell_wrappers import ANCHORED, enter

_FOREIGN = re.compile(
    r"(?i)^/elsewhere|^/tmp/|^\.\.|^\$\{?\d|customer|tenant|target|clone_|_clone|scaffold|te?mp_?dir|user_?(?:dir|repo|proj)|(?:my|your)[-_/]|<"
)
_ROOT_NAME = re.compile(r"(?i)^[/~]|root|repo|clone|checkout|workspace|toplevel|pwd|curdir|here")


class Places:
    def __init__(self, root: Path, names: Names, managers: frozenset[str]) -> None:
        self._root = root
        self._names = names
        self.managers = managers

    def settle(self, command: ManagerCall, folder: str) -> tuple[ManagerCall, bool] | None:
        """The command as it would be typed at the root, and whether its folder is certain. None if it is not ours."""
        typed = enter(folder, command.folder.replace("\\", "/"))
        if posixpath.basename(typed) in (self._root.name, self._names.project) and not self._has_manifest(typed):
            typed = ROOT
        if _FOREIGN.search(typed) and not self._has_manifest(typed):
            return None
        folder, is_certain = self._inside(typed)
        flags = [self._folder_flag(flag) if flag.name in tools.FOLDER_FLAGS else flag for flag in command.flags]
        served = next((name for name in sorted(self.managers) if command.program in kinds()[name].tools), "")
        command = replace(command, folder=folder, flags=tuple(flag for flag in flags if flag), served=served)
        command = command.with_selectors(self._selected)
        ecosystem = tools.ECOSYSTEMS[command.program]
        is_used = any(kinds()[name].ecosystem is ecosystem for name in self.managers)
        is_used = is_used or self._has_manifest(folder, ecosystem)
        is_moved = folder != ROOT or any(flag.name in tools.FOLDER_FLAGS for flag in command.flags)
        is_scoped = any(flag.name in tools.SCOPE_FLAGS for flag in command.flags)
        return (command, is_certain or is_scoped) if is_used or is_moved else None

    def selected(self, command: ManagerCall) -> frozenset[str]:
        values = (flag.value for flag in command.flags if flag.name in tools.WORKSPACE_FLAGS | tools.FOLDER_FLAGS)
        return frozenset(folder for value in (*values, command.folder) for folder in self._names.selected(value))

    def selects_ours(self, command: ManagerCall) -> bool:
        """Whether its scope shows that it is written for this project."""
        return bool(self.selected(command)) or "--workspaces=false" in map(str, command.flags)

    def is_folder(self, name: str) -> bool:
        """Whether workspaces are named by a path or a glob of paths, and not by a package name."""
        first = re.split(r"[/\\]", name.removeprefix("./"))[0]
        return any(folder.partition("/")[0] == first for folder in self._names.spelled(name))

    def _inside(self, folder: str) -> tuple[str, bool]:
        if not ANCHORED.match(folder) and "$" not in folder:
            return folder, True
        # Of "$ROOT/web" or "/srv/app/web", the part that exists here.
        parts = folder.split("/")
        tails = ("/".join(parts[start:]) for start in range(1, len(parts)))
        tail = next((tail for tail in tails if tail and self._has_manifest(tail)), None)
        return tail or ROOT, bool(tail or _ROOT_NAME.search(folder))

    def _folder_flag(self, flag: Flag) -> Flag | None:
        folder, is_certain = self._inside(posixpath.normpath(flag.value.replace("\\", "/")))
        return flag if not is_certain else None if folder == ROOT else replace(flag, value=folder)

    def _selected(self, flag: Flag) -> list[Flag]:
        folders = self._names.selected(flag.value) if flag.name == "--workspace" else frozenset()
        return [replace(flag, value=folder) for folder in sorted(folders)] or [flag]

    def _has_manifest(self, folder: str, ecosystem: Ecosystem | None = None) -> bool:
        if ANCHORED.match(folder) or folder.startswith("..") or "\0" in folder:
            return False
        manifests = ecosystem.manifests if ecosystem else {each.manifests[0] for each in tools.ECOSYSTEMS.values()}
        return any(os.path.isfile(self._root / folder / manifest) for manifest in manifests)
