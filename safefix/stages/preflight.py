"""Finds out, before the question, what an install or its rollback could not change."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from safefix.managers.roles import Reader
from safefix.model.errors import InputError
from safefix.model.project_state import ProjectState
from safefix.system.disk import is_link, stored_path
from safefix.system.git import tracked
from safefix.system.transaction import Footprint, outermost

_FULL_ACCESS = os.R_OK | os.W_OK | os.X_OK


def check_writable(root: Path, paths: Iterable[str]) -> None:
    for path in (root, *(root / each for each in paths)):
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"{path}: is read-only, so the fix cannot be applied. Nothing was changed")


def stuck_folders(root: Path, files: Iterable[str], footprints: Iterable[Footprint]) -> list[str]:
    """Those that this user cannot change."""
    saved = [root / path for each in footprints for path in outermost([*each.linked, *each.copied])]
    parents = {path.parent for path in (*saved, *(root / file for file in files)) if os.path.lexists(path)}
    stuck = {folder for folder in parents if not os.access(folder, _FULL_ACCESS)}
    stuck.update(folder for path in saved for folder in _stuck_in(path))
    return outermost(stored_path(root, path) for path in stuck)


def _stuck_in(path: Path) -> Iterator[Path]:
    if is_link(path) or not path.is_dir():
        return
    if not os.access(path, _FULL_ACCESS) or os.path.ismount(path):
        yield path
        return
    for child in os.scandir(path):
        yield from _stuck_in(Path(child)) if child.is_dir(follow_symlinks=False) else ()


def check_links(root: Path, footprints: Iterable[Footprint]) -> None:
    """A tree may lie behind a link that the user made. A link that came with a clone could lead anywhere."""
    folders = {PurePosixPath(path) for each in footprints for path in (each.home, *each.listed)}
    inner = {str(path) for folder in folders for path in (folder, *folder.parents) if not Path(path).is_absolute()}
    links = [path for path in sorted(inner - {"."}) if is_link(root / path) and _leaves(root, path)]
    if committed := tracked(root, links):
        raise InputError(
            f"{committed[0]}: is a link that came with the repository and leaves the project, "
            "so safefix will not install through it. Nothing was changed"
        )


def _leaves(root: Path, link: str) -> bool:
    real = (root / link).resolve()
    return root.resolve() not in real.parents or ".git" in real.relative_to(root.resolve()).parts


def changed_since_survey(reader: Reader, state: ProjectState) -> list[str]:
    files = reader.read_files()
    changed = sorted(path for path in {*files, *state.files} if files.get(path) != state.files.get(path))
    return changed or ([reader.tree.name] if reader.read_installed(state.graph) != state.installed else [])
