"""The start of every command: discover the project, load its settings, read its rules and its state."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from safefix.commands.sources import open_index
from safefix.managers.discovery import find_projects, open_managers
from safefix.managers.roles import Manager
from safefix.model.errors import InputError
from safefix.model.finding import Finding
from safefix.model.graph import Graph
from safefix.model.project import Files, Installed, Project
from safefix.model.project_state import ProjectState
from safefix.model.rule import RuleSet
from safefix.model.settings import Settings
from safefix.rules.reader import read_rules
from safefix.rules.updater import UpdaterSearch
from safefix.settings.loader import load_settings
from safefix.stages.audit import AdvisoryIndex, Audit, audit
from safefix.system.globs import select_workspaces


@dataclass(frozen=True)
class ProjectRoot:
    """A project folder with all its managers."""

    root: Path
    projects: tuple[Project, ...]
    settings: Settings

    @classmethod
    def find(cls, start: Path, flags: Mapping[str, object]) -> "ProjectRoot":
        projects = find_projects(start)
        return cls(projects[0].root, projects, load_settings(projects[0].root, flags))

    def managers(self, environ: Mapping[str, str] | None = None) -> list[Manager]:
        return open_managers(self.projects, self.settings.manager, environ)

    def read_rules(self) -> RuleSet:
        search = UpdaterSearch([project.lockfile for project in self.projects if project.lockfile])
        return read_rules(self.projects, self.settings, search)


@dataclass(frozen=True)
class Audited:
    manager: Manager
    state: ProjectState
    index: AdvisoryIndex
    audit: Audit
    gaps: tuple[str, ...] = ()
    """A sentence for each part that the audit could not speak for."""


def survey(site: ProjectRoot, manager: Manager, rules: RuleSet) -> ProjectState:
    files = manager.reader.read_files()
    graph = manager.reader.read_graph(files)
    return state_of(site, manager, rules, files, graph, manager.reader.read_installed(graph))


def state_of(
    site: ProjectRoot, manager: Manager, rules: RuleSet, files: Files, graph: Graph, installed: Installed | None
) -> ProjectState:
    return ProjectState(
        manager.project, files, graph, installed, rules_for(manager, rules), site.settings, _allowed(site)
    )


def rules_for(manager: Manager, rules: RuleSet) -> RuleSet:
    return replace(
        rules, rules=tuple(rule for rule in rules.rules if not rule.tools or rule.tools & set(manager.kind.programs))
    )


def _allowed(site: ProjectRoot) -> frozenset[str]:
    workspaces = [workspace for project in site.projects for workspace in project.workspaces]
    allowed: set[str] = set()
    for word in site.settings.allow:
        if not (found := select_workspaces(workspaces, word)):
            raise InputError(f"--allow {word}: no such workspace; there are {', '.join(w.folder for w in workspaces)}")
        allowed |= found
    return frozenset(allowed)


def run_audit(manager: Manager, state: ProjectState, index: AdvisoryIndex | None = None) -> Audited:
    index = index or open_index(manager, state.settings)
    on_disk = state.installed.packages if state.installed else {}
    result = audit(state, state.graph, on_disk, index, date.today())
    ignored = located(manager, state, [each.finding for each in result.ignored])
    result = Audit(
        located(manager, state, result.findings),
        located(manager, state, result.out_of_scope),
        tuple(replace(each, finding=finding) for each, finding in zip(result.ignored, ignored, strict=True)),
    )
    gaps = (*index.gaps(), *manager.reader.unaudited(state.files, state.graph, state.installed))
    return Audited(manager, state, index, result, tuple(f"{gap}." for gap in gaps))


def located(manager: Manager, state: ProjectState, findings: Sequence[Finding]) -> tuple[Finding, ...]:
    lines = manager.reader.locate(state.files, {finding.paths[0] for finding in findings})
    return tuple(replace(finding, locked_at=lines.get(finding.paths[0])) for finding in findings)
