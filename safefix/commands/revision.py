"""A baseline that is a git revision. Its manifests and lockfiles are read from git's objects, and nothing is run."""

import os
import posixpath
from collections.abc import Iterator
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
from safefix.model.project import Project, Scope
from safefix.system import git
from safefix.system.checkout import repository_top
from safefix.system.scratch import scratch_folder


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
        return [path for path in self._paths if posixpath.basename(path) in names or path.endswith(".patch")]

    def earlier(self, folder: str, manager: Manager, audit: Audit) -> Earlier:
        """Audited by this run's advisories, settings and ignores, so that only the change can make a finding new."""
        try:
            with scratch_folder() as scratch:
                installs = list(self._installs(scratch, manager, audit))
        except InputError as error:
            problem = f"The baseline's lockfile cannot be read, so every advisory counts as new: {error}."
            return Earlier(warnings=(problem,))
        findings = tuple(finding for each in installs for finding in audit.reaudit(each.graph, {}, each.scope))
        nothing = EarlierInstall(Graph({}, {}), Scope(frozenset()), frozenset())
        # Several lockfiles that have become one were no one install.
        return Earlier(findings, None if installs[1:] else next(iter(installs), nothing))

    def _installs(self, scratch: Path, manager: Manager, audit: Audit) -> Iterator[EarlierInstall]:
        """What stood for the project: itself, or a workspace of one above, or projects whose lockfiles are gone."""
        project = manager.project
        if not project.root.is_relative_to(self._top):
            raise InputError("the project lies outside the git repository")
        home = project.root.relative_to(self._top)
        locked = {Path(path) for path in self._known_paths if posixpath.basename(path) in self._lockfiles}
        for root in (
            home,
            *(parent for parent in home.parents if any(parent / name in locked for name in self._lockfiles)),
        ):
            old, folder = self._project_in(scratch, root, manager, audit), home.relative_to(root).as_posix()
            if old and folder in old.folders:
                yield self._install(old, manager, audit, None if root == home else folder)
                return
        workspaces = {home / folder for folder in project.folders}
        for root in sorted({path.parent for path in locked if not os.path.lexists(self._top / path)}):
            old = self._project_in(scratch, root, manager, audit)
            if old and (old.name == project.name or root in workspaces):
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
        folders = {workspace} if workspace else (state.scope.workspaces & old.folders) | (old.folders - now.folders)
        scope = replace(state.scope, workspaces=frozenset(folders))
        return EarlierInstall(graph, scope, reader.select(graph, scope))
