"""Finds the project around a folder, and the managers that it uses."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from safefix.managers.kind import PYTHON, kinds
from safefix.managers.others import describe_other_project, other_lockfile_in
from safefix.model.errors import InputError, UnsupportedError
from safefix.model.project import Project

if TYPE_CHECKING:
    from safefix.managers.roles import Manager


class NoProjectError(InputError):
    """Unlike a project that cannot be read."""


def find_projects(start: Path, wanted: object = None) -> tuple[Project, ...]:
    """The innermost project, once for each manager that it has a sign of. Reads no lockfile."""
    if not start.is_dir():
        raise InputError(f"{start}: not a folder")
    here = start.resolve()
    roots = [(kind, root) for kind in kinds().values() if (root := kind.find_root(here))]
    signed = [
        (kind, root) for kind, root in roots if kind.lockfile_in(root) or kind.is_declared(root) or kind.lockfile_paths
    ]
    claimed = {kind.ecosystem for kind, _ in signed}
    unlocked = [(kind, root) for kind, root in roots if kind.is_default and kind.ecosystem not in claimed]
    found = signed + unlocked
    if not found:
        if other := next(filter(None, map(describe_other_project, (here, *here.parents))), None):
            raise NoProjectError(other)
        defaults = {kind.ecosystem: kind.manifests[0] for kind in kinds().values() if kind.is_default}
        signs = dict.fromkeys(defaults.get(kind.ecosystem, kind.lockfiles[0]) for kind in kinds().values())
        raise NoProjectError(f"{here}: no project here or above it (looked for {' and '.join(signs)})")
    # A requirements file makes no project of a workspace, nor of a folder in a project, if it pins nothing
    # or that project's manager is `wanted`.
    for kind, root in [pair for pair in found if pair[0].lockfile_paths]:
        outer = [other.describe(top, None) for other, top in found if top in root.parents]
        is_inner = any(root.relative_to(each.root).as_posix() in each.folders for each in outer)
        is_other_wanted = any(each.manager == wanted for each in outer) and wanted != kind.name
        if is_inner or is_other_wanted or (outer and not kind.describe(root, None).lockfile):
            found.remove((kind, root))
    innermost = max((root for _, root in found), key=lambda root: len(root.parts))
    return tuple(kind.describe(root, kind.lockfile_in(root)) for kind, root in found if root == innermost)


def open_managers(
    projects: Sequence[Project], wanted: str | None = None, environ: Mapping[str, str] | None = None
) -> list["Manager"]:
    """One for each ecosystem, or the one that `--manager` names."""
    if wanted:
        chosen = [project for project in projects if project.manager == wanted]
        if not chosen:
            signs = " and ".join(f"{p.manager} ({p.lockfile or 'no lockfile'})" for p in projects)
            raise InputError(f"{projects[0].root}: this project uses {signs}, not {wanted}. Nothing was changed")
    else:
        root, projects = projects[0].root, _without_exports(projects)
        if not any(project.lockfile for project in projects) and (other := describe_other_project(root)):
            raise UnsupportedError(other)
        ecosystems = dict.fromkeys(kinds()[project.manager].ecosystem for project in projects)
        chosen = [_choose([p for p in projects if kinds()[p.manager].ecosystem == each]) for each in ecosystems]
        # A stray package.json beside a uv project is not a reason to stop.
        chosen = [project for project in chosen if project.lockfile] or chosen
    return [kinds()[project.manager].open(project, os.environ if environ is None else environ) for project in chosen]


def _without_exports(projects: Sequence[Project]) -> list[Project]:
    """Beside another Python manager's lockfile, requirements files are taken to be made from that."""
    python = [each for each in projects if kinds()[each.manager].ecosystem is PYTHON]
    is_locked = other_lockfile_in(projects[0].root) not in (None, "deno.lock")
    is_locked |= any(each.lockfile and not kinds()[each.manager].lockfile_paths for each in python)
    if is_locked:
        return [each for each in projects if not kinds()[each.manager].lockfile_paths]
    # A `[tool.uv]` table with no uv.lock is for `uv pip`.
    return [each for each in projects if each.lockfile or each not in python or not any(p.lockfile for p in python)]


def _choose(rivals: list[Project]) -> Project:
    declared = [project for project in rivals if kinds()[project.manager].is_declared(project.root)]
    if len(declared or rivals) == 1:
        return (declared or rivals)[0]
    raise InputError(
        f"{rivals[0].root}: has both {' and '.join(str(project.lockfile) for project in rivals)}. "
        'Name the manager in "packageManager" of package.json, or pass --manager'
    )
