"""uv."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from safefix.managers.kind import Kind
from safefix.model.errors import InputError
from safefix.model.project import ROOT, Project, Workspace
from safefix.system.text import read_bytes

if TYPE_CHECKING:
    from safefix.managers.protocol import Manager


def _find_root(start: Path) -> Path | None:
    return next(
        (f for f in (start, *start.parents) if (f / "uv.lock").exists() and (f / "pyproject.toml").exists()), None
    )


def _describe(root: Path, lockfile: str | None) -> Project:
    from safefix.system.toml import parse_toml

    def workspace(folder: str) -> Workspace:
        table = parse_toml(read_bytes(root / folder / "pyproject.toml"), f"{folder}/pyproject.toml").get("project", {})
        return Workspace(folder, table.get("name", (root / folder).name), table.get("description", ""))

    settings = parse_toml(read_bytes(root / "pyproject.toml"), "pyproject.toml").get("tool", {}).get("uv", {})
    patterns = settings.get("workspace", {}).get("members", [])
    members = sorted(
        {f.parent.relative_to(root).as_posix() for p in patterns for f in root.glob(f"{p}/pyproject.toml")}
    )
    workspaces = tuple(map(workspace, dict.fromkeys([ROOT, *members])))
    return Project(root, workspaces[0].name, "uv", lockfile, workspaces)


def _open(project: Project, environ: Mapping[str, str]) -> "Manager":
    raise InputError(f"this is a uv project ({project.lockfile}), which safefix cannot fix")


KIND = Kind("uv", "python", ("uv.lock",), _find_root, _describe, _open)
