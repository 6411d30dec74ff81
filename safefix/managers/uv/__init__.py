"""uv."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from safefix.managers.kind import Kind
from safefix.managers.uv.workspace import LOCKFILE, describe, find_root, is_declared
from safefix.model.project import Project

if TYPE_CHECKING:
    from safefix.managers.roles import Manager


def _open(project: Project, environ: Mapping[str, str]) -> "Manager":
    from safefix.managers.uv.manager import UvManager

    return UvManager(project, environ)


KIND = Kind(
    "uv",
    "python",
    (LOCKFILE,),
    find_root,
    describe,
    _open,
    is_declared,
    manifests=("pyproject.toml",),
    settings=("uv.toml", ".python-version"),
)
