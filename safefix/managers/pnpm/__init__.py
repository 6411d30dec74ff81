"""pnpm 10 and later."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from safefix.ecosystems.node.project.manifest import strings
from safefix.ecosystems.node.project.workspaces import declared_manager, describe, find_root, member_folders
from safefix.managers.kind import Kind
from safefix.managers.pnpm.names import CURRENT_LOCKFILE, LOCKFILE, WORKSPACE_FILE
from safefix.model.errors import InputError
from safefix.model.project import Project
from safefix.system.text import read_bytes

if TYPE_CHECKING:
    from safefix.managers.roles import Manager

_LOCKFILES_OF_ANY = (LOCKFILE, "package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "bun.lock", "bun.lockb")


def _patterns(root: Path) -> tuple[str, Sequence[str]]:
    if not (root / WORKSPACE_FILE).is_file():
        return WORKSPACE_FILE, ()
    from safefix.system.formats.yaml_file import parse_yaml

    listed = parse_yaml(read_bytes(root / WORKSPACE_FILE), WORKSPACE_FILE).get("packages") or []
    if strings(listed) != listed:
        raise InputError(f'{WORKSPACE_FILE}: "packages" must be a list of folders')
    # Unlike in npm, a negation holds wherever it stands.
    return WORKSPACE_FILE, sorted(listed, key=lambda pattern: pattern.startswith("!"))


def _other_lockfile(root: Path) -> str | None:
    """Where the root has none of its own: that of a git branch, or of a workspace."""
    branches = sorted(file.name for file in root.glob("pnpm-lock.*.yaml"))
    members = (f"{folder}/{LOCKFILE}" for folder in member_folders(root, *_patterns(root)))
    return next((name for name in (*branches, *members) if (root / name).is_file()), None)


def _is_declared(root: Path) -> bool:
    if name := declared_manager(root):
        return name == "pnpm"
    # Settings can move or rename the lockfile, and npm's would then be the one that is missed.
    has_lockfile = any((root / name).exists() for name in _LOCKFILES_OF_ANY)
    signs = (root / WORKSPACE_FILE, root / CURRENT_LOCKFILE)
    return not has_lockfile and (any(map(Path.is_file, signs)) or _other_lockfile(root) is not None)


def _open(project: Project, environ: Mapping[str, str]) -> "Manager":
    from safefix.managers.pnpm.manager import PnpmManager

    return PnpmManager(project, environ)


KIND = Kind(
    "pnpm",
    "node",
    (LOCKFILE,),
    find_root=lambda start: find_root(start, (LOCKFILE,), _patterns),
    describe=lambda root, lockfile: describe(root, "pnpm", lockfile or _other_lockfile(root), _patterns),
    open=_open,
    is_declared=_is_declared,
    manifests=("package.json", "pnpm-workspace.yaml"),
    settings=(".npmrc", ".pnpmfile.cjs", ".pnpmfile.mjs"),
)
