"""npm 10 and later."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from safefix.ecosystems.node.project.workspaces import declared_manager, describe, find_root
from safefix.managers.kind import Kind
from safefix.model.project import Project

if TYPE_CHECKING:
    from safefix.managers.roles import Manager

_LOCKFILES = SHRINKWRAP, PACKAGE_LOCK = "npm-shrinkwrap.json", "package-lock.json"


def _open(project: Project, environ: Mapping[str, str]) -> "Manager":
    from safefix.managers.npm.manager import NpmManager

    return NpmManager(project, environ)


KIND = Kind(
    "npm",
    "node",
    _LOCKFILES,
    find_root=lambda start: find_root(start, _LOCKFILES),
    describe=lambda root, lockfile: describe(root, "npm", lockfile),
    open=_open,
    is_declared=lambda root: declared_manager(root) == "npm",
    is_default=True,
    manifests=("package.json",),
    settings=(".npmrc", ".npm-extension.cjs", ".npm-extension.mjs"),
)
