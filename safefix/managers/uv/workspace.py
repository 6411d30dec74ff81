"""Finds a uv project's root and its members."""

import glob
import os
import posixpath
import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from safefix.ecosystems.python.project.pyproject import PYPROJECT, at, manifest_path, strings, table
from safefix.managers.uv.parts import Part
from safefix.model.errors import InputError
from safefix.model.project import ROOT, Project, Workspace, normal_name
from safefix.system.text import read_bytes

LOCKFILE, SETTINGS_FILE = "uv.lock", "uv.toml"
_WORKSPACE = ("tool", "uv", "workspace")
_NAME = re.compile(r"\s*([A-Za-z0-9][\w.-]*)")


def read_manifest(root: Path, folder: str = ROOT) -> dict[str, Any]:
    from safefix.system.formats.toml_file import parse_toml

    file = manifest_path(folder)
    return parse_toml(read_bytes(root / file, file), file)


def _peek(folder: Path) -> dict[str, Any]:
    """Empty if it cannot be read, since the manifest may belong to another tool."""
    try:
        return read_manifest(folder) if os.path.isfile(folder / PYPROJECT) else {}
    except InputError:
        return {}


def is_declared(root: Path) -> bool:
    manifest = _peek(root)
    has_settings = at(manifest, "tool", "uv") is not None or os.path.isfile(root / SETTINGS_FILE)
    return has_settings and ("project" in manifest or at(manifest, *_WORKSPACE) is not None)


def find_root(start: Path) -> Path | None:
    """The nearest project that uses uv, or the workspace that it is a member of."""
    folders = (start, *start.parents)
    nearest = next((each for each in folders if os.path.lexists(each / LOCKFILE) or is_declared(each)), None)
    if nearest is None or at(_peek(nearest), *_WORKSPACE) is not None:
        return nearest
    for parent in nearest.parents:
        if nearest.relative_to(parent).as_posix() in _member_folders(parent, _peek(parent)):
            return parent
    return nearest


def _member_folders(root: Path, manifest: dict[str, Any]) -> list[str]:
    left_out = [posixpath.normpath(pattern) for pattern in strings(manifest, *_WORKSPACE, "exclude")]
    found = {
        Path(os.path.relpath(root / match, root)).as_posix()
        for pattern in strings(manifest, *_WORKSPACE, "members")
        for match in glob.glob(pattern, root_dir=root, recursive=True)
        if os.path.isfile(root / match / PYPROJECT)
    }
    return sorted(each for each in found - {ROOT} if not any(fnmatchcase(each, pattern) for pattern in left_out))


def describe(root: Path, lockfile: str | None) -> Project:
    manifests = {ROOT: read_manifest(root)}
    for key in ("members", "exclude"):
        if at(manifests[ROOT], *_WORKSPACE, key) not in (None, strings(manifests[ROOT], *_WORKSPACE, key)):
            raise InputError(f"{PYPROJECT}: tool.uv.workspace.{key} must be a list of paths")
    for folder in _member_folders(root, manifests[ROOT]):
        if not (root / folder).resolve().is_relative_to(root.resolve()):
            raise InputError(f"{PYPROJECT}: the workspace member {folder} lies outside the project")
        manifest = read_manifest(root, folder)
        if at(manifest, "tool", "uv", "managed") is not False:
            manifests[folder] = manifest
    workspaces = tuple(each for folder, own in manifests.items() for each in _workspaces(root, folder, own))
    return Project(root, workspaces[0].name, "uv", lockfile, workspaces)


def groups_of(manifest: dict[str, Any]) -> dict[str, list[str]]:
    groups = {name: strings(manifest, "dependency-groups", name) for name in table(manifest, "dependency-groups")}
    if "dev-dependencies" in table(manifest, "tool", "uv"):
        groups["dev"] = [*groups.get("dev", ()), *strings(manifest, "tool", "uv", "dev-dependencies")]
    return {normal_name(name): requirements for name, requirements in groups.items()}


def _workspaces(root: Path, folder: str, manifest: dict[str, Any]) -> list[Workspace]:
    project = table(manifest, "project")
    if "project" in manifest and not isinstance(project.get("name"), str):
        raise InputError(f"{manifest_path(folder)}: [project] has no name")
    name = normal_name(project.get("name") or (root / folder).name)
    extras = table(project, "optional-dependencies")
    parts = {
        Part(folder): strings(project, "dependencies"),
        **{Part(folder, extra=normal_name(extra)): strings(extras, extra) for extra in extras},
        **{Part(folder, group=group): requirements for group, requirements in groups_of(manifest).items()},
    }
    return [
        Workspace(
            part.folder,
            name + part.suffix,
            frozenset(normal_name(match[1]) for text in requirements if (match := _NAME.match(text))),
        )
        for part, requirements in parts.items()
    ]
