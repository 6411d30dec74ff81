"""One manager's project as a run finds it, and the scopes that follow from that."""

from collections.abc import Mapping
from dataclasses import dataclass

from safefix.model.graph import Graph
from safefix.model.project import ROOT, Files, Installed, Project, Release, Scope, without_suffix
from safefix.model.report import Overview
from safefix.model.resolution import Resolution
from safefix.model.rule import RuleSet
from safefix.model.settings import Ignore, Settings


@dataclass(frozen=True)
class ProjectState:
    project: Project
    files: Files
    graph: Graph
    installed: Installed | None
    rules: RuleSet
    """Those that speak of this manager."""
    settings: Settings
    allowed: frozenset[str] = frozenset()
    """The folders that `--allow` names."""
    managers_ignores: tuple[Ignore, ...] = ()

    @property
    def excluded(self) -> frozenset[str]:
        named = (self.rules.excluded & self.project.folders) - self.allowed
        # A member's extras and groups are kept out with it.
        return named | {f for f in self.project.folders if without_suffix(f) in named - {ROOT}} - self.allowed

    @property
    def held(self) -> Scope:
        """What is installed, or with nothing on disk, what a machine that keeps to the rules would have."""
        return self.installed.scope if self.installed else Scope(self.project.folders - self.excluded)

    @property
    def on_disk(self) -> Mapping[str, Release]:
        return self.installed.packages if self.installed else {}

    @property
    def unchanged(self) -> Resolution:
        return Resolution(self.files, self.graph)

    @property
    def scope(self) -> Scope:
        """What is audited and fixed."""
        if self.settings.include_uninstalled:
            return Scope(self.project.folders - (self.excluded & self.held.workspaces), self.settings.omit)
        return Scope(self.held.workspaces - self.excluded, self.held.omit | self.settings.omit)

    @property
    def overview(self) -> Overview:
        in_scope = self.graph.workspaces_among(self.graph.reachable(self.scope))
        return Overview(
            self.project.name,
            self.project.manager,
            self.project.lockfile or "",
            self.installed is not None,
            tuple(sorted(in_scope)),
            tuple(sorted(self.project.folders - in_scope)),
            tuple(sorted(self.scope.omit)),
        )
