"""Which workspaces `--filter` selects."""

import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from safefix.model.project import ROOT, Project

_SELECTOR = re.compile(r"(\.\.\.\^?)?(.*?)(?:\{(.*)\})?(\^?\.\.\.)?", re.DOTALL)


def select_filters(project: Project, filters: Sequence[str], folder: str) -> tuple[frozenset[str], frozenset[str]]:
    """The workspaces selected, and among them those that a filter names outright."""
    wanted: set[str] = set() if any(not each.startswith("!") for each in filters) else set(project.folders)
    unwanted, named = set[str](), set[str]()
    needs = _dependencies(project)
    needed_by = {folder: {other for other in needs if folder in needs[other]} for folder in needs}
    for text in filters:
        parts = _SELECTOR.fullmatch(text.removeprefix("!"))
        up, name, path, down = parts.groups("") if parts else ("",) * 4
        if name.startswith(".") and not path:
            name, path = "", name
        matched = _by_name(project, name) & _by_path(project, path, folder)
        found = set() if "^" in up + down else set(matched)
        found |= _closure(matched, needs) if down else set()
        found |= _closure(matched, needed_by) if up else set()
        found |= _closure(found, needs) if up and down else set()
        (unwanted if text.startswith("!") else wanted).update(found)
        named |= matched if "*" not in text else set()
    return frozenset(wanted - unwanted), frozenset((named & wanted) - unwanted)


def filter_flags(project: Project, folders: frozenset[str]) -> list[str]:
    """Flags that hold pnpm, run at the root, to some workspaces."""
    if folders >= project.folders:
        return []
    names = [workspace.name for workspace in project.workspaces]
    chosen = [workspace for workspace in project.workspaces if workspace.folder in folders]
    # A folder is a glob to pnpm, so one with unusual characters goes by its name.
    return [
        f"--filter={w.name}"
        if re.search(r"[][{}()*!]", w.folder) and names.count(w.name) == 1
        else f"--filter={'.' if w.folder == ROOT else './' + w.folder}"
        for w in chosen
    ]


def _dependencies(project: Project) -> dict[str, set[str]]:
    by_name = {workspace.name: workspace.folder for workspace in project.workspaces}
    return {w.folder: {by_name[name] for name in w.dependencies if name in by_name} for w in project.workspaces}


def _closure(starts: set[str], neighbours: dict[str, set[str]]) -> set[str]:
    found: set[str] = set()
    pending = list(starts)
    while pending:
        fresh = neighbours[pending.pop()] - found
        found |= fresh
        pending += fresh
    return found


def _by_name(project: Project, pattern: str) -> set[str]:
    found = {w.folder for w in project.workspaces if not pattern or fnmatchcase(w.name, pattern)}
    # A name may leave out its scope, where that is not ambiguous.
    scoped = {w.folder for w in project.workspaces if fnmatchcase(w.name, f"@*/{pattern}")}
    return found or (scoped if len(scoped) == 1 else set())


def _by_path(project: Project, path: str, folder: str) -> set[str]:
    if not path:
        return set(project.folders)
    from safefix.system.globs import matches

    pattern = posixpath.normpath(posixpath.join(folder, path.replace("\\", "/")))
    return {each for each in project.folders if each == pattern.removesuffix("/**") or matches(each, pattern)}
