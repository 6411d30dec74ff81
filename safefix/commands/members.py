"""Decides which projects a recursive run takes, and why it leaves out the rest."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from safefix.managers.discovery import NoProjectError, find_projects
from safefix.managers.kind import kinds
from safefix.model.errors import InputError
from safefix.model.project import ROOT, Project
from safefix.model.report import NotAudited
from safefix.model.rule import RuleKind
from safefix.model.settings import Settings
from safefix.stages.inventory import Inventory
from safefix.system.globs import matches, normalise


@dataclass(frozen=True)
class Member:
    folder: str
    projects: tuple[Project, ...] = ()
    """Empty if its manifests cannot be read, which its own run will say."""
    lockfiles: list[str] = field(default_factory=list)
    """From its folder: its own, and any that lie in its workspaces."""


def holds_only_projects(folder: Path) -> bool:
    """Whether it is no project itself. A manifest with nothing but scripts makes it none."""
    if not folder.is_dir() or Path(os.path.expanduser("~")).resolve().is_relative_to(folder.resolve()):
        return False
    try:
        return not any(each.lockfile or _has_dependencies(each) for each in find_projects(folder))
    except InputError as error:
        return isinstance(error, NoProjectError)


def _has_dependencies(project: Project) -> bool:
    return any(workspace.dependencies for workspace in project.workspaces)


def find_members(top: Path, inventory: Inventory, settings: Settings) -> tuple[list[Member], list[NotAudited]]:
    """With a row for each file that belongs to none of them."""
    members: dict[str, Member] = {}
    rows = [_unless_excluded(row, settings) for row in inventory.others]
    wanted = None if "manager" in settings.from_project else settings.manager
    found = {folder: _projects_in(top / folder) for folder in inventory.folders}
    for path in sorted(inventory.lockfiles, key=lambda path: (path.count("/") > 0, path.split("/"))):
        projects = found[folder := posixpath.dirname(path) or ROOT]
        root = projects[0].root if projects else top / folder
        if why := _exclusion(path, settings):
            rows.append(NotAudited(path, why))
        elif not root.is_relative_to(top):
            rows.append(NotAudited(path, "of a project above this folder"))
        elif wanted and projects and all(project.manager != wanted for project in projects):
            rows.append(NotAudited(path, f"left out by `--manager {wanted}`"))
        else:
            home = root.relative_to(top).as_posix()
            members.setdefault(home, Member(home, projects)).lockfiles.append(posixpath.relpath(f"/{path}", f"/{home}"))
    rows += _without_lockfile(top, inventory, list(members.values()), settings)
    rows += _around(top) if ROOT not in inventory.folders else ()
    return list(members.values()), rows


def _projects_in(folder: Path) -> tuple[Project, ...]:
    try:
        return find_projects(folder)
    except InputError:
        return ()


def _around(top: Path) -> Iterator[NotAudited]:
    for project in _projects_in(top):
        if project.lockfile and project.root != top:
            path = Path(os.path.relpath(project.root / project.lockfile, top)).as_posix()
            yield NotAudited(path, "above this folder")


def _without_lockfile(
    top: Path, inventory: Inventory, members: Sequence[Member], settings: Settings
) -> Iterator[NotAudited]:
    """The manifests with dependencies that no lockfile answers for."""
    locked = {posixpath.dirname(path) or ROOT for path in (*inventory.lockfiles, *(r.file for r in inventory.others))}
    locked |= {normalise(f"{m.folder}/{w.folder}") for m in members for p in m.projects for w in p.workspaces}
    for path in inventory.manifests:
        folder, name = posixpath.split(path)
        if (folder or ROOT) not in locked and not _exclusion(path, settings):
            own = (
                p for p in _projects_in(top / folder) if p.root == top / folder and name in kinds()[p.manager].manifests
            )
            if any(not project.lockfile and _has_dependencies(project) for project in own):
                yield NotAudited(path, "there is no lockfile")


def names_path(word: str, path: str) -> bool:
    """Whether a word of `exclude` stands for a file, or for a folder that holds it."""
    parts = path.split("/")
    heads = ("/".join(parts[:end]) for end in range(1, len(parts) + 1))
    return any(head == normalise(word) or matches(head, normalise(word)) for head in heads)


def _exclusion(path: str, settings: Settings) -> str:
    own = (rule for rule in settings.rules if rule.kind is RuleKind.EXCLUDE and names_path(rule.value, path))
    return next((f"excluded ({rule.sources[0]})" for rule in own), "")


def _unless_excluded(row: NotAudited, settings: Settings) -> NotAudited:
    why = _exclusion(row.file, settings)
    return NotAudited(row.file, why) if why else row
