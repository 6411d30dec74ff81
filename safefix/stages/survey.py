"""Finds the project, loads its settings, and reads its rules, its lockfile and its installed packages."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from safefix.managers.discovery import find_projects, open_managers
from safefix.managers.roles import Manager
from safefix.model.errors import InputError
from safefix.model.graph import Graph
from safefix.model.project import Files, Installed, Project
from safefix.model.project_state import ProjectState
from safefix.model.rule import RuleSet
from safefix.model.settings import Settings
from safefix.rules.reader import read_rules
from safefix.rules.updater import UpdaterSearch
from safefix.settings.loader import load_settings
from safefix.system.globs import select_workspaces


@dataclass(frozen=True)
class ProjectRoot:
    """A project folder with all its managers."""

    path: Path
    projects: tuple[Project, ...]
    settings: Settings

    @classmethod
    def find(cls, start: Path, flags: Mapping[str, object]) -> "ProjectRoot":
        projects = find_projects(start, flags.get("manager"))
        return cls(projects[0].root, projects, load_settings(projects[0].root, flags))

    def managers(self, environ: Mapping[str, str] | None = None) -> list[Manager]:
        managers, named = open_managers(self.projects, self.settings.manager, environ), self.settings.advisories
        if named and managers[1:]:
            # Advisories for Node alone must go on serving a project that also has a requirements file.
            return [each for each in managers if not each.kind.lockfile_paths or _can_serve(named, each)]
        return managers

    def read_rules(self) -> RuleSet:
        search = UpdaterSearch([project.lockfile for project in self.projects if project.lockfile])
        return read_rules(self.projects, self.settings, search)


def _can_serve(advisories: Path, manager: Manager) -> bool:
    try:
        manager.kind.ecosystem.advisory_files(advisories)
    except InputError:
        return False
    return True


def survey(root: ProjectRoot, manager: Manager, rules: RuleSet) -> ProjectState:
    files = manager.reader.read_files()
    graph = manager.reader.read_graph(files)
    state = state_of(root, manager, rules, files, graph, manager.reader.read_installed(graph))
    return replace(state, managers_ignores=tuple(manager.reader.ignores(files)))


def state_of(
    root: ProjectRoot, manager: Manager, rules: RuleSet, files: Files, graph: Graph, installed: Installed | None
) -> ProjectState:
    return ProjectState(
        manager.project, files, graph, installed, rules_for(manager, rules), root.settings, _allowed(root)
    )


def rules_for(manager: Manager, rules: RuleSet) -> RuleSet:
    return replace(
        rules, rules=tuple(rule for rule in rules.rules if not rule.tools or rule.tools & set(manager.kind.programs))
    )


def _allowed(root: ProjectRoot) -> frozenset[str]:
    workspaces = [workspace for project in root.projects for workspace in project.workspaces]
    allowed: set[str] = set()
    for word in root.settings.allow:
        if not (found := select_workspaces(workspaces, word)):
            raise InputError(f"--allow {word}: no such workspace; there are {', '.join(w.folder for w in workspaces)}")
        allowed |= found
    return frozenset(allowed)
