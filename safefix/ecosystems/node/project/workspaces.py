"""Finds a Node project's root and its workspaces."""

import os
import posixpath
from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath

from safefix.ecosystems.node.project.manifest import SECTIONS, manifest_path, parse_manifest, table, text_of
from safefix.model.errors import InputError
from safefix.model.project import ROOT, Project, Workspace
from safefix.system.text import read_bytes

Patterns = Callable[[Path], tuple[str, Sequence[str]]]
"""Gives a root's workspace patterns, after the name of the file that holds them."""


def manifest_patterns(root: Path) -> tuple[str, Sequence[str]]:
    file = root / "package.json"
    declared = parse_manifest(read_bytes(file), str(file)).get("workspaces") or []
    patterns = declared.get("packages", []) if isinstance(declared, dict) else declared
    if not isinstance(patterns, list) or not all(isinstance(pattern, str) for pattern in patterns):
        raise InputError(f'{file}: "workspaces" must be a list of folders, or an object with such a list in "packages"')
    return "package.json", patterns


def find_root(start: Path, lockfiles: Sequence[str], patterns_of: Patterns = manifest_patterns) -> Path | None:
    """The nearest package, or the project above that has it as a workspace."""
    chain = [start, *start.parents]
    candidates = [folder for folder in chain if (folder / "package.json").is_file()]
    outside_trees = [folder for folder in candidates if "node_modules" not in folder.parts] or candidates[:1]
    for index, nearest in enumerate(outside_trees):
        for above in outside_trees[index + 1 :]:
            if _has_member(above, nearest, patterns_of):
                return above
        if nearest is outside_trees[-1] or any((nearest / name).exists() for name in lockfiles) or _is_package(nearest):
            return nearest
    return None


def _has_member(root: Path, folder: Path, patterns_of: Patterns) -> bool:
    try:
        return folder.relative_to(root).as_posix() in member_folders(root, *patterns_of(root))
    except InputError:
        # Some broken package.json above a project that has its own lockfile is not that project's problem.
        if any(folder.glob("*lock*")) or (folder / "npm-shrinkwrap.json").exists():
            return False
        raise


def _is_package(folder: Path) -> bool:
    """Unlike a stub that only sets `"type": "module"` for its folder."""
    file = folder / "package.json"
    return any(key in parse_manifest(read_bytes(file), str(file)) for key in ("name", "workspaces", *SECTIONS))


def member_folders(root: Path, label: str, patterns: Sequence[str]) -> list[str]:
    if not patterns:
        return []
    from wcmatch import glob

    from safefix.system.globs import GLOB_FLAGS, matches, normalise

    wanted: list[str] = []
    unwanted: list[str] = []
    for written in patterns:
        bare = written.lstrip("!")
        pattern = normalise(bare)
        if (len(written) - len(bare)) % 2:
            unwanted.append(pattern)
        elif ".." in pattern.split("/") or PureWindowsPath(bare).drive:
            raise InputError(f'{label}: the workspace "{written}" lies outside the project')
        else:
            # As in npm, naming a folder again lifts the negation that covered it.
            unwanted = [negation for negation in unwanted if not matches(pattern, negation)]
            wanted.append(pattern)
    try:
        found = glob.glob([f"{each}/package.json" for each in wanted], flags=GLOB_FLAGS, root_dir=os.fspath(root))
    except Exception as error:  # wcmatch and bracex each have limits, with no common base class
        raise InputError(f"{label}: the workspace patterns cannot be expanded: {error}") from error
    folders = {Path(file).parent.as_posix() for file in found if "node_modules" not in Path(file).parts} - {ROOT}
    members = sorted(f for f in folders if not any(matches(f, no) or matches(f + "/", no) for no in unwanted))
    for folder in members:
        if not (root / folder).resolve().is_relative_to(root.resolve()):
            raise InputError(f'{label}: the workspace "{folder}" is a link that leaves the project')
    return members


def describe(root: Path, manager: str, lockfile: str | None, patterns_of: Patterns = manifest_patterns) -> Project:
    workspaces = tuple(_workspace(root, folder) for folder in (ROOT, *member_folders(root, *patterns_of(root))))
    return Project(root, workspaces[0].name, manager, lockfile, workspaces)


def _workspace(root: Path, folder: str) -> Workspace:
    label, place = manifest_path(folder), root / folder
    manifest = parse_manifest(read_bytes(root / label, label), label)
    fallback = f"{place.parent.name}/{place.name}" if place.parent.name.startswith("@") else place.name
    names = frozenset(name for section in SECTIONS for name in table(manifest, section))
    return Workspace(folder, text_of(manifest, "name") or fallback, names)


def _package_manager(root: Path) -> str:
    return text_of(parse_manifest(read_bytes(root / "package.json", "package.json"), "package.json"), "packageManager")


def declared_manager(root: Path) -> str | None:
    """The name in `packageManager`."""
    return _package_manager(root).partition("@")[0] or None


def declared_version(root: Path, manager: str) -> str:
    """The version in `packageManager`, without its hash. Empty if that names another manager, or none."""
    name, _, version = _package_manager(root).partition("@")
    return version.partition("+")[0] if name == manager else ""


def running_in(project: Project, folder: str, option: str | None) -> str:
    """Where a command typed in `folder` runs, if an option such as `--dir` names another. Relative to the root."""
    try:
        path = project.root / folder / os.path.expanduser(option or "")
        return Path(os.path.relpath(os.path.realpath(path), project.root)).as_posix()
    except ValueError:
        return ".."


def workspace_around(project: Project, place: str, lockfile: str) -> str | None:
    """None for a folder of some other project."""
    while place not in project.folders:
        if place.startswith("..") or (project.root / place / lockfile).exists():
            return None
        place = posixpath.dirname(place) or ROOT
    return place
