"""Finds every lockfile and requirements file below a folder, so that none is passed over in silence."""

import os
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from safefix.managers.kind import Kind, kinds
from safefix.managers.others import OTHER_MANAGERS, other_lockfile_in
from safefix.model.project import ROOT, Project
from safefix.model.report import NotAudited
from safefix.rules.scan.origins import holds_no_project
from safefix.system.checkout import Checkout, Entries, repository_top
from safefix.system.disk import is_link

_OTHER_LANGUAGES = (
    *("Cargo.lock", "Gemfile.lock", "composer.lock", "go.sum"),
    *("gradle.lockfile", "mix.lock", "packages.lock.json", "pubspec.lock"),
)
_OTHER_LOCKFILES = re.compile(
    r"(?:.*[-_.])?requirements(?:[-_.].*)?\.lock|pylock(?:\..+)?\.toml|.+\.py\.lock", re.IGNORECASE
)
_PROGRAMS_DATA = re.compile(r"\.[^/]*|Library|AppData")
_ENVIRONMENT_SIGNS = frozenset({"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"})


@dataclass(frozen=True)
class Inventory:
    """Paths are POSIX ones, from the folder."""

    lockfiles: tuple[str, ...]
    """Those of the managers that safefix knows."""
    others: tuple[NotAudited, ...]
    """What no run from this folder audits."""
    manifests: tuple[str, ...]

    @property
    def folders(self) -> list[str]:
        """Those with a lockfile, the top one first."""
        folders = {posixpath.dirname(path) or ROOT for path in self.lockfiles}
        return sorted(folders, key=lambda folder: (folder != ROOT, folder.split("/")))


def take_inventory(folder: Path) -> Inventory:
    """Ignored, vendored and fixture folders do not count."""
    top = repository_top(folder)
    checkout, known = Checkout(folder, top), kinds().values()
    manifest_names = {kind.manifests[0] for kind in known}
    names = {*(name for kind in known for name in kind.lockfiles), *manifest_names, *OTHER_MANAGERS, *_OTHER_LANGUAGES}
    lockfiles, others, manifests, nested = [], list[NotAudited](), [], list[str]()

    def is_foreign(path: str, entries: Entries) -> bool:
        return not _ENVIRONMENT_SIGNS.isdisjoint(entries) or is_link(folder / path)

    def is_wanted(path: str) -> bool:
        return not holds_no_project(path) and not (is_home and _PROGRAMS_DATA.fullmatch(path))

    is_home = folder == Path(os.path.expanduser("~")).resolve()
    for prefix, entries in checkout.walk(is_wanted, is_foreign):
        nested += [prefix] if top and prefix and ".git" in entries else []
        wanted = (
            n
            for n in entries
            if n in names
            or (n.endswith((".txt", ".toml", ".lock")) and (_kind_of(prefix + n) or _OTHER_LOCKFILES.fullmatch(n)))
        )
        for name in wanted:
            if entries[name].is_dir() or checkout.is_ignored(path := prefix + name, by_name=False):
                continue
            if path.startswith(tuple(nested)):
                others += [] if name in manifest_names else [NotAudited(path, "in another git repository")]
            elif name in manifest_names:
                manifests.append(path)
            elif row := _unless_readable(folder, path, entries):
                others.append(row)
            else:
                lockfiles.append(path)
    others += (NotAudited(prefix, f"the folder cannot be read: {why}") for prefix, why in checkout.unread)
    return Inventory(tuple(sorted(lockfiles)), tuple(others), tuple(sorted(manifests)))


def _kind_of(path: str) -> Kind | None:
    return next((kind for kind in kinds().values() if kind.is_lockfile(path)), None)


def _unless_readable(top: Path, path: str, entries: Entries) -> NotAudited | None:
    name, kind = posixpath.basename(path), _kind_of(path)
    if other := OTHER_MANAGERS.get(name):
        return NotAudited(path, f"safefix does not read {other.name}'s lockfiles. {other.advice}", is_project=True)
    if kind is None:
        why = (
            "audits only Node and Python packages"
            if name in _OTHER_LANGUAGES
            else "does not read lockfiles of this kind"
        )
        return NotAudited(path, f"safefix {why}")
    if not kind.lockfile_paths:
        return (
            None
            if kind.manifests[0] in entries
            else NotAudited(path, f"there is no {kind.manifests[0]} in that folder")
        )
    root = kind.find_root((top / path).parent)
    project = kind.describe(root, None) if root else None
    if project is None or (top / path).relative_to(project.root).as_posix() not in project.folders:
        return NotAudited(path, "it is not installed by itself")
    if beside := other_lockfile_in(project.root):
        return NotAudited(path, f"it lies beside {beside}; `--manager {kind.name}` in that folder audits it")
    return None if project.lockfile else NotAudited(path, "it pins nothing, and there is no environment")


def passed_over(
    inventory: Inventory, projects: Sequence[Project], read: Collection[str], command: str
) -> tuple[NotAudited, ...]:
    """For a run on one project, which has `read` some files. `command` is the one that takes every project."""
    own = {row.file: row for row in unread_lockfiles(inventory.lockfiles, projects, read)}
    elsewhere = (path for path in inventory.lockfiles if path not in own and path not in read)
    rows = (NotAudited(path, f"in another project, which `{command}` takes too") for path in elsewhere)
    return tuple(sorted((*own.values(), *rows, *(row for row in inventory.others if row.file not in read))))


def unread_lockfiles(
    lockfiles: Iterable[str], projects: Sequence[Project], read: Collection[str]
) -> Iterator[NotAudited]:
    """Those that lie in the projects' own folders."""
    for path in (path for path in lockfiles if path not in read):
        kind = _kind_of(path)
        assert kind
        is_own = any(path in project.folders for project in projects)
        folder = "" if is_own else posixpath.dirname(path)
        rivals = [project for project in projects if kinds()[project.manager].ecosystem is kind.ecosystem]
        if not folder and any(project.manager == kind.name and project.lockfile not in read for project in rivals):
            yield NotAudited(path, f"this run does not use {kind.name}; `--manager {kind.name}` chooses it")
        elif not folder:
            yield NotAudited(path, f"{kind.name} reads another lockfile in its place")
        elif any(
            folder in each.folders and (kind.lockfile_paths or kind.find_root(each.root / folder) == each.root)
            for each in (projects if kind.lockfile_paths else rivals)
        ):
            yield NotAudited(path, "in a workspace, which is installed from the root's lockfile")
