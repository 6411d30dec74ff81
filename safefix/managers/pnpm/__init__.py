"""pnpm 10 and later."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from safefix.ecosystems.node.manifest import strings
from safefix.ecosystems.node.workspaces import declared_manager, describe, find_root
from safefix.managers.kind import Kind
from safefix.managers.pnpm.names import LOCKFILE, WORKSPACE_FILE
from safefix.model.errors import InputError
from safefix.model.project import Project
from safefix.system.text import read_bytes

if TYPE_CHECKING:
    from safefix.managers.protocol import Manager


def _patterns(root: Path) -> tuple[str, Sequence[str]]:
    if not (root / WORKSPACE_FILE).is_file():
        return WORKSPACE_FILE, ()
    from safefix.managers.pnpm.yaml_text import parse_mapping

    listed = parse_mapping(read_bytes(root / WORKSPACE_FILE), WORKSPACE_FILE).get("packages") or []
    if strings(listed) != listed:
        raise InputError(f'{WORKSPACE_FILE}: "packages" must be a list of folders')
    # Unlike in npm, a negation holds wherever it stands.
    return WORKSPACE_FILE, sorted(listed, key=lambda pattern: pattern.startswith("!"))


def _open(project: Project, environ: Mapping[str, str]) -> "Manager":
    from safefix.managers.pnpm.manager import PnpmManager

    return PnpmManager(project, environ)


KIND = Kind(
    "pnpm",
    "node",
    (LOCKFILE,),
    find_root=lambda start: find_root(start, (LOCKFILE,), _patterns),
    describe=lambda root, lockfile: describe(root, "pnpm", lockfile, _patterns),
    open=_open,
    is_declared=lambda root: declared_manager(root) == "pnpm",
    manifests=("package.json", "pnpm-workspace.yaml"),
    settings=(".npmrc", ".pnpmfile.cjs", ".pnpmfile.mjs"),
)
