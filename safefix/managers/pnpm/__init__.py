"""pnpm 10 and later."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from safefix.ecosystems.node.manifest import strings
from safefix.ecosystems.node.workspaces import declared_manager, describe, find_root
from safefix.managers.kind import Kind
from safefix.model.errors import InputError
from safefix.model.project import Project
from safefix.system.text import decode, read_bytes

if TYPE_CHECKING:
    from safefix.managers.protocol import Manager

_LOCKFILES = ("pnpm-lock.yaml",)
_WORKSPACE_FILE = "pnpm-workspace.yaml"


def _patterns(root: Path) -> tuple[str, Sequence[str]]:
    if not (root / _WORKSPACE_FILE).is_file():
        return _WORKSPACE_FILE, ()
    import yaml

    try:
        document = yaml.load(decode(read_bytes(root / _WORKSPACE_FILE), _WORKSPACE_FILE), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{_WORKSPACE_FILE}: not valid YAML: {error}") from error
    return _WORKSPACE_FILE, strings(document.get("packages")) if isinstance(document, dict) else ()


def _open(project: Project, environ: Mapping[str, str]) -> "Manager":
    raise InputError(f"this is a pnpm project ({project.lockfile}), which safefix cannot fix")


KIND = Kind(
    "pnpm",
    "node",
    _LOCKFILES,
    find_root=lambda start: find_root(start, _LOCKFILES, _patterns),
    describe=lambda root, lockfile: describe(root, "pnpm", lockfile, _patterns),
    open=_open,
    is_declared=lambda root: declared_manager(root) == "pnpm",
)
