"""Where the settings put the lockfiles and the packages, and which of those layouts safefix cannot change."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from safefix.ecosystems.node.project.manifest import table, text_of
from safefix.ecosystems.node.project.npmrc import Npmrc
from safefix.ecosystems.node.tree.paths import MODULES
from safefix.managers.pnpm.names import CURRENT_LOCKFILE, LOCKFILE, MODULES_RECORD, VIRTUAL_STORE
from safefix.managers.pnpm.settings.routes import server_types
from safefix.model.project import ROOT, Project
from safefix.model.verdict import LayoutError

# Each setting with the values that leave things where safefix looks for them.
_LOCKFILE_SETTINGS = {
    "sharedWorkspaceLockfile": ("true",),
    "gitBranchLockfile": ("false",),
    "lockfile": ("true",),
    "lockfileDir": (ROOT,),
}
_TREE_SETTINGS = {
    "nodeLinker": ("isolated", "hoisted"),
    "symlink": ("true",),
    "virtualStoreType": ("project",),
    "enableGlobalVirtualStore": ("false",),
    "virtualStoreOnly": ("false",),
    "enableModulesDir": ("true",),
    "modulesDir": (MODULES,),
    "virtualStoreDir": (VIRTUAL_STORE,),
}


def dashed(key: str) -> str:
    """A setting as .npmrc spells it."""
    return re.sub("[A-Z]", lambda capital: f"-{capital[0].lower()}", key)


def not_supported(what: str) -> str:
    return f"{what} is not supported: safefix can audit this project, but cannot change it."


def refuse_layout(why: str) -> None:
    if why:
        raise LayoutError(why)


def lockfiles_of(project: Project, settings: Npmrc) -> dict[str, str]:
    """By path, the folder that each lockfile's workspaces are relative to. Some may be absent."""
    if not settings.is_on("lockfile", default=True):
        return {CURRENT_LOCKFILE: ROOT}
    folders = [ROOT] if settings.is_on("shared-workspace-lockfile", default=True) else sorted(project.folders)
    if elsewhere := settings.path("lockfile-dir"):
        folders = [Path(os.path.relpath(elsewhere, project.root)).as_posix()]
    names = [*(_branch_lockfile(project.root) if settings.is_on("git-branch-lockfile") else ()), LOCKFILE]
    found = {}
    for folder in folders:
        name = next((name for name in names if (project.root / folder / name).is_file()), LOCKFILE)
        found[posixpath.normpath(f"{folder}/{name}")] = folder
    return found


def _branch_lockfile(root: Path) -> list[str]:
    git = next((each / ".git" for each in (root, *root.parents) if (each / ".git").exists()), root / ".git")
    try:
        if git.is_file():
            git = git.parent / git.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
        branch = (git / "HEAD").read_text(encoding="utf-8").strip().removeprefix("ref: refs/heads/")
    except (OSError, ValueError):
        return []
    return [f"pnpm-lock.{re.sub('[^a-z0-9_.-]', '!', branch.lower())}.yaml"]


def _unusual(settings: Npmrc, supported: Mapping[str, tuple[str, ...]]) -> Iterator[str]:
    for key, usual in supported.items():
        if (value := settings.text(dashed(key))) and posixpath.normpath(value) not in usual:
            yield f"pnpm's setting {key}: {value}"


def unsupported_lockfile(settings: Npmrc, written: Mapping[str, Any]) -> Iterator[str]:
    """What keeps safefix from planning, even for the lockfile alone."""
    yield from _unusual(settings, _LOCKFILE_SETTINGS)
    if table(written, "lockfile").get("integrityTarget") == "tar":
        yield "pnpm's setting lockfile.integrityTarget: tar"
    if "pnpr" in server_types(written).values():
        yield "A registry with serverType: pnpr"
    if written.get("include"):
        yield "pnpm's setting include"


def unsupported_tree(settings: Npmrc, written: Mapping[str, Any], record: Mapping[str, Any]) -> Iterator[str]:
    """What keeps safefix from installing. The tree may have been made with flags, or with earlier settings."""
    yield from _unusual(settings, _TREE_SETTINGS)
    # An install would then also change an environment or crates, which no snapshot covers.
    yield from (f"pnpm's setting {key}.enabled" for key in ("python", "cargo") if table(written, key).get("enabled"))
    if (linker := text_of(record, "nodeLinker")) not in ("", *_TREE_SETTINGS["nodeLinker"]):
        yield f"A tree that was installed with nodeLinker: {linker}"
    if text_of(record, "layoutVersion") not in ("", "5"):
        yield f"The layoutVersion in {MODULES_RECORD}"
    # On Windows it is absolute, and out of date once the project is moved.
    store = text_of(record, "virtualStoreDir").replace("\\", "/")
    if store not in ("", ".pnpm") and not store.endswith(f"/{VIRTUAL_STORE}"):
        yield f"A tree whose virtual store is {store}"
    if os.path.isdir(settings.root / MODULES / ".pnpm-tools"):
        yield f"A tree with tools in the global virtual store ({MODULES}/.pnpm-tools)"
