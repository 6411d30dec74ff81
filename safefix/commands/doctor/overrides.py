"""Rows for overrides that are no longer needed, or that hold a package at a vulnerable version."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from safefix.commands.doctor.remedies import safefix_command
from safefix.ecosystems.declarations import label_of, source_of
from safefix.managers.roles import Manager
from safefix.model.audit import Audit
from safefix.model.check import Check, Health, Topic
from safefix.model.declaration import Declaration, DeclarationKind, Versioning
from safefix.model.finding import Finding
from safefix.model.graph import Edge, Graph, Package
from safefix.model.project import Release, without_suffix
from safefix.model.project_state import ProjectState
from safefix.model.units import listed
from safefix.report import wording

_UNKNOWN = "*"
_REMOVAL = "-"


def override_checks(manager: Manager, audit: Audit) -> Iterator[Check]:
    state, role = audit.state, manager.declarations
    if not (names := {each.name for each in role.overridden(state.files, state.graph)}):
        return
    asked = {
        (package.key, edge.name): manager.reader.requested(state.files, package, edge)
        for package in state.graph.packages.values()
        for edge in package.edges
        if edge.name in names and not _is_workspace(package, state.graph)
    }
    for override, edges in role.overridden(state.files, _with_ranges(state.graph, asked)).items():
        label, targets = label_of(override), {edge.target for _, edge in edges}
        own = [finding for finding in audit.findings if not targets.isdisjoint(finding.paths)]
        if held := [finding for finding in own if _holds(role.versioning, override, finding)]:
            message = (
                f"The override {label} holds {held[0].release} at a vulnerable version: {wording.advisories(held)}."
            )
            remedy = f"{safefix_command(f'why {held[0].package}', state.project.root)} says what clears them."
            status = Health.WARNING if state.settings.counts(held) else Health.NOTE
        elif override.spec != _REMOVAL and (why := _why_unneeded(manager, state, override, edges, asked)):
            message, status = f"The override {label} is no longer needed: {why}.", Health.NOTE
            remedy = "Remove it, unless it is there to keep later versions out." if edges else "Remove it."
        else:
            continue
        yield Check(Topic.OVERRIDES, status, message, remedy, label, source_of(state.files, override))


def _is_workspace(package: Package, graph: Graph) -> bool:
    return package.is_local and graph.packages.get(without_suffix(package.key), package).is_local


def _with_ranges(graph: Graph, asked: dict[tuple[str, str], str | None]) -> Graph:
    """Whether an override applies can depend on the range that it replaces."""

    def published(key: str, edge: Edge) -> Edge:
        return edge._replace(spec=asked[key, edge.name] or _UNKNOWN) if (key, edge.name) in asked else edge

    packages = {key: replace(p, edges=tuple(published(key, e) for e in p.edges)) for key, p in graph.packages.items()}
    return replace(graph, packages=packages)


def _holds(versioning: Versioning, override: Declaration, finding: Finding) -> bool:
    """Whether it rules out the first version past the affected range."""
    key, locked = versioning.sort_key, finding.version
    ends = re.findall(r"<(=?)\s*v?([0-9][\w.-]*)", finding.advisory.affected)
    fixes = (re.sub(r"[0-9]+$", lambda last: str(int(last[0]) + 1), end) if is_in else end for is_in, end in ends)
    fix = min((each for each in fixes if key(each) > key(locked)), key=key, default=None)
    return fix is not None and not versioning.allows(override, Release(finding.package, fix))


def _why_unneeded(
    manager: Manager,
    state: ProjectState,
    override: Declaration,
    edges: Sequence[tuple[Package, Edge]],
    asked: dict[tuple[str, str], str | None],
) -> str | None:
    if not edges:
        return f"it matches nothing in {state.project.lockfile}"
    role, graph = manager.declarations, state.graph
    own = [d.spec for d in role.read(state.files) if d.name == override.name and d.kind is DeclarationKind.DEPENDENCY]
    for package, edge in edges:
        ranges = [asked[package.key, edge.name]] if (package.key, edge.name) in asked else own
        release = graph.packages[edge.target].release if edge.target else None
        if not release or not all(
            each and role.versioning.allows(override._replace(spec=each), release) for each in ranges
        ):
            return None
    parents = list(dict.fromkeys(package.name for package, _ in edges))
    return f"{listed(parents, 3)} {'accept' if parents[1:] else 'accepts'} {release} anyway"
