"""A baseline that is a git revision. Its manifests and lockfiles are read from git's objects, and nothing is run."""

import os
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from safefix.commands.job import Earlier, EarlierInstall
from safefix.managers.discovery import NoProjectError, find_projects, open_managers
from safefix.managers.kind import kinds
from safefix.managers.roles import Manager
from safefix.model.audit import Audit
from safefix.model.errors import InputError
from safefix.model.graph import Graph
from safefix.model.project import Project, Scope, without_suffix
from safefix.model.project_state import ProjectState
from safefix.model.rule import RuleKind
from safefix.system import git
from safefix.system.checkout import repository_top
from safefix.system.scratch import scratch_folder
from safefix.system.text import read_bytes


class Revision:
    def __init__(self, name: str, commit: str, folder: Path) -> None:
        self.label = commit[:7] if commit.startswith(name.lower()) else f"{name} ({commit[:7]})"
        self._commit, self._top = commit, repository_top(folder.resolve()) or folder.resolve()
        self._lockfiles = {name for kind in kinds().values() for name in kind.lockfiles}

    @cached_property
    def _paths(self) -> frozenset[str]:
        return frozenset(git.files_in(self._top, self._commit))

    @cached_property
    def _known_paths(self) -> list[str]:
        """Those that a manager may read."""
        names = self._lockfiles.union(*((*kind.manifests, *kind.settings) for kind in kinds().values()))
        return [
            path
            for path in self._paths
            if posixpath.basename(path) in names
            or path.endswith(".patch")
            or any(kind.is_lockfile(path) for kind in kinds().values())
        ]

    @cached_property
    def _locked(self) -> frozenset[Path]:
        return frozenset(Path(path) for path in self._known_paths if posixpath.basename(path) in self._lockfiles)

    @cached_property
    def _gone(self) -> frozenset[Path]:
        """The folders of the revision's lockfiles that no longer exist."""
        return frozenset(path.parent for path in self._locked if not os.path.lexists(self._top / path))

    def has_already(self, folder: Path, file: str) -> bool:
        present = folder.resolve() / file
        if (path := present.relative_to(self._top).as_posix()) not in self._paths:
            return False
        with scratch_folder() as scratch, suppress(InputError):
            git.write_files(self._top, self._commit, [path], scratch)
            return read_bytes(scratch / path).splitlines() == read_bytes(present).splitlines()
        return False

    def earlier(self, folder: str, manager: Manager, audit: Audit) -> Earlier:
        """Audited by this run's advisories, settings and ignores, so that only the change can make a finding new.

        Several lockfiles that have become one were no one install, and give none.
        """
        try:
            with scratch_folder() as scratch:
                installs = list(self._installs(scratch, manager, audit))
        except InputError as error:
            problem = f"The baseline's lockfile cannot be read, so every advisory counts as new: {error}."
            return Earlier(warnings=(problem,))
        findings = tuple(finding for each in installs for finding in audit.reaudit(each.graph, {}, each.scope))
        nothing = EarlierInstall(Graph({}, {}), Scope(frozenset()), frozenset())
        absent = [f"The baseline has no {manager.project.lockfile} here, so every advisory counts as new."]
        warnings = tuple(absent if audit.findings and not installs else ())
        return Earlier(findings, None if installs[1:] else next(iter(installs), nothing), warnings)

    def _installs(self, scratch: Path, manager: Manager, audit: Audit) -> Iterator[EarlierInstall]:
        """What stood for the project: itself, or a workspace of one above, or projects whose lockfiles are gone."""
        project = manager.project
        if not project.root.is_relative_to(self._top):
            raise InputError("the project lies outside the git repository")
        home = project.root.relative_to(self._top)
        above = (parent for parent in home.parents if any(parent / name in self._locked for name in self._lockfiles))
        covered: set[Path] = set()
        for root in (home, *above):
            old, folder = self._project_in(scratch, root, manager, audit), home.relative_to(root).as_posix()
            if old and (root == home or folder in old.folders):
                yield self._install(old, manager, audit, None if root == home else folder)
                covered = {root / each for each in old.folders}
                break
        workspaces = {home / folder for folder in project.folders} - covered
        for root in sorted(self._gone & workspaces if covered else self._gone):
            old = self._project_in(scratch, root, manager, audit)
            if old and (root in workspaces or _is_renamed(old, project)):
                yield self._install(old, manager, audit)

    def _project_in(self, scratch: Path, home: Path, manager: Manager, audit: Audit) -> Project | None:
        """Writes its files into the scratch folder, without the lockfiles of the projects below it."""
        prefix = "".join(f"{part}/" for part in home.parts)
        folders = {posixpath.normpath(prefix + folder) for folder in manager.project.folders}
        below = (path for path in self._known_paths if path.startswith(prefix))
        wanted = {
            p for p in below if posixpath.basename(p) not in self._lockfiles or (posixpath.dirname(p) or ".") in folders
        }
        wanted |= {posixpath.normpath(prefix + name) for name in audit.state.files} & self._paths
        git.write_files(self._top, self._commit, sorted(wanted), scratch)
        try:
            projects = find_projects(root := scratch / home) if (scratch / home).is_dir() else ()
        except NoProjectError:
            return None
        own = [
            p
            for p in projects
            if p.lockfile and p.root == root and kinds()[p.manager].ecosystem is manager.kind.ecosystem
        ]
        return min(own, key=lambda each: each.manager != manager.project.manager, default=None)

    def _install(self, old: Project, manager: Manager, audit: Audit, workspace: str | None = None) -> EarlierInstall:
        state, (opened,) = audit.state, open_managers([old], old.manager)
        files, now = opened.reader.read_files(), manager.project
        # The present reader knows the machine from what is installed, but it knows only the present workspaces.
        is_alike = (old.manager, opened.project.lockfile, old.folders) == (now.manager, now.lockfile, now.folders)
        reader = manager.reader if is_alike else opened.reader
        graph = state.graph if files == state.files else reader.read_graph(files)
        folders = {workspace} if workspace else _in_scope(old, state)
        scope = replace(state.scope, workspaces=frozenset(folders))
        return EarlierInstall(graph, scope, reader.select(graph, scope))


def _is_renamed(old: Project, now: Project) -> bool:
    """A project without a name is known by its manifest."""
    was, present = (read_bytes(each.root / _main_file(each)).splitlines() for each in (old, now))
    return old.name == now.name or was == present


def _main_file(project: Project) -> str:
    kind = kinds()[project.manager]
    return str(project.lockfile) if kind.lockfile_paths else kind.manifests[0]


def _in_scope(old: Project, state: ProjectState) -> set[str]:
    """The old workspaces that the present scope stands for. One in doubt is left out, so that more counts as new."""
    now = state.project.workspaces
    # An extra or a group that has lost its last dependency only seems to be installed.
    hollow = {w.folder for w in now if state.installed and not w.dependencies and without_suffix(w.folder) != w.folder}
    wanted = state.scope.workspaces - hollow
    by_name = {workspace.name: workspace.folder for workspace in now}
    excludes = state.excluded or any(rule.kind is RuleKind.EXCLUDE for rule in state.settings.rules)

    def is_wanted(folder: str, name: str) -> bool:
        successor = folder if folder in state.project.folders else by_name.get(name)
        return successor in wanted if successor else not (state.installed or excludes)

    return {workspace.folder for workspace in old.workspaces if is_wanted(workspace.folder, workspace.name)}
