"""What a planner is asked for, and what it gives back."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from safefix.model.bounds import Bounds
from safefix.model.finding import AdvisorySource, Finding
from safefix.model.graph import Graph
from safefix.model.plan import Obstacle
from safefix.model.project import Files, Release, Scope
from safefix.model.settings import Settings


@dataclass(frozen=True)
class Request:
    """What a planner is asked to fix."""

    files: Files
    graph: Graph
    scope: Scope
    findings: tuple[Finding, ...]
    """The ones to clear."""
    tolerated: frozenset[tuple[str, str]]
    """Identities of the findings that may stay: ignored, not selected, or held back for a patch."""
    advisories: AdvisorySource
    settings: Settings
    frozen: frozenset[str] = frozenset()
    """Names of packages that must not move."""
    required_flags: tuple[str, ...] = ()
    documented_flags: tuple[str, ...] = ()
    """Those of the documented commands that the plan stands in for."""
    forbidden_flags: tuple[str, ...] = ()
    draft: bool = False
    """The result is only priced, never applied, so the manager need not confirm it."""
    unavailable: frozenset[Release] = frozenset()
    """Versions that the registry lists but will not serve."""
    bounds: Bounds = field(default_factory=Bounds)
    own_overrides: frozenset[Release] = frozenset()
    """Those that the plan has put into `files` itself. Unlike the project's, they are not raised."""

    def admits(self, release: Release) -> bool:
        """Whether a plan may bring this version in."""
        return release.name not in self.frozen and self.bounds.admits(release)

    def only(self, names: Collection[str]) -> "Request":
        """The advisories of all other packages may stay."""
        others = (finding.identity for finding in self.findings if finding.package not in names)
        findings = tuple(finding for finding in self.findings if finding.package in names)
        return replace(self, findings=findings, tolerated=self.tolerated.union(others))


@dataclass(frozen=True)
class Resolution:
    files: Files
    """Every input, changed or not."""
    graph: Graph
    flags: tuple[str, ...] = ()
    """Those that the install needs too."""
    obstacles: Mapping[str, Obstacle] = field(default_factory=dict)
    """By package name, what kept it from moving."""
    notes: tuple[str, ...] = ()
    left_out: Mapping[Release, Obstacle] = field(default_factory=dict)
    """The vulnerable versions that stay because their fix failed the check, or cannot be downloaded."""
    removed: tuple[str, ...] = ()
    """The files that an undo deletes."""
