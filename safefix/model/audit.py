"""What an audit of one lockfile found."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from safefix.model.finding import AdvisorySource, Finding
from safefix.model.graph import Graph
from safefix.model.project import Release, Scope
from safefix.model.project_state import ProjectState
from safefix.model.report import Ignored

Reaudit = Callable[[Graph, Mapping[str, Release], Scope | None], tuple[Finding, ...]]
"""Gives the findings in scope for another lockfile, other packages on disk, and the scope that is then installed."""


@dataclass(frozen=True)
class Audit:
    """With only a state, it stands for no audit at all: an undo or a repair needs none."""

    state: ProjectState
    findings: tuple[Finding, ...] = ()
    out_of_scope: tuple[Finding, ...] = ()
    ignored: tuple[Ignored, ...] = ()
    notes: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()
    """A sentence for each part that the audit could not speak for."""
    advisories: AdvisorySource | None = None
    reaudit: Reaudit = lambda _graph, _on_disk, _scope: ()
