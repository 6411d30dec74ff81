"""Finds the advisories in scope, from the lockfile and from the disk."""

from collections import deque
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from datetime import date

from safefix.managers.roles import Reader
from safefix.model.audit import Audit
from safefix.model.finding import Advisory, AdvisorySource, Finding, worst_first
from safefix.model.graph import Graph
from safefix.model.project import Installed, Release, Scope
from safefix.model.project_state import ProjectState
from safefix.model.report import Ignored
from safefix.model.settings import Ignore
from safefix.model.units import listed
from safefix.stages.audit.sources import AdvisoryIndex


def audit(reader: Reader, state: ProjectState, index: AdvisoryIndex) -> Audit:
    def located(findings: Collection[Finding]) -> tuple[Finding, ...]:
        lines = reader.locate(state.files, {finding.paths[0] for finding in findings})
        return tuple(replace(finding, locked_at=lines.get(finding.paths[0])) for finding in findings)

    def reaudit(graph: Graph, on_disk: Mapping[str, Release], scope: Scope | None) -> tuple[Finding, ...]:
        then = replace(state, installed=Installed(scope)) if scope else state
        return located(_audit(then, graph, on_disk, index, date.today()).findings)

    found = _audit(state, state.graph, state.on_disk, index, date.today())
    ignored = zip(located([each.finding for each in found.ignored]), found.ignored, strict=True)
    gaps = (*index.gaps(), *reader.unaudited(state.files, state.graph, state.installed))
    return Audit(
        state,
        located(found.findings),
        located(found.out_of_scope),
        tuple(Ignored(finding, each.ignore) for finding, each in ignored),
        index.notes,
        tuple(f"{gap}." for gap in gaps),
        index,
        reaudit,
    )


def _audit(
    state: ProjectState, graph: Graph, on_disk: Mapping[str, Release], index: AdvisorySource, today: date
) -> Audit:
    """`graph` and `on_disk` are the state's own, or what a plan will make of them."""
    scope = state.scope
    locked = {key: package.release for key, package in graph.packages.items() if not package.is_local}
    advisories = index.lookup([release for release in (*locked.values(), *on_disk.values()) if release.version])
    if not advisories:
        return Audit(state)
    needed = graph.reachable(scope)
    # Whatever is on disk counts, unless it is only there for an excluded workspace or an omitted group.
    spared = (
        graph.reachable(Scope(state.held.workspaces)).keys()
        - graph.reachable(Scope(scope.workspaces, state.settings.omit)).keys()
    )
    inside: dict[Release, dict[str, None]] = {}
    outside: dict[Release, dict[str, None]] = {}
    for copies, is_installed in ((locked, False), (on_disk, True)):
        for key, release in copies.items():
            if release in advisories:
                counts = key in needed or (is_installed and key not in spared)
                (inside if counts else outside).setdefault(release, {})[key] = None
    others = {release: keys for release, keys in outside.items() if release not in inside}
    everyone = Scope(frozenset(graph.starts))
    findings = _findings(graph, scope, inside, advisories)
    ignores = [ignore for ignore in (*state.settings.ignores, *state.managers_ignores) if not ignore.has_expired(today)]
    ignored = {f: ignore for f in findings for ignore in reversed(ignores) if _covers(ignore, f, graph, scope)}
    return Audit(
        state,
        tuple(finding for finding in findings if finding not in ignored),
        _findings(graph, everyone, others, advisories),
        tuple(Ignored(*pair) for pair in ignored.items()),
    )


def _findings(
    graph: Graph,
    scope: Scope,
    copies: Mapping[Release, Collection[str]],
    advisories: Mapping[Release, tuple[Advisory, ...]],
) -> tuple[Finding, ...]:
    if not copies:
        return ()
    parents, folders = graph.reachable(scope), sorted(scope.workspaces & graph.starts.keys())
    needers = _needers(graph, scope, folders)
    findings: list[Finding] = []
    for release, keys in copies.items():
        trail = min((graph.trail(parents, key) for key in keys if key in parents), key=len, default=(release.name,))
        workspaces = tuple(f for bit, f in enumerate(folders) if any(needers.get(key, 0) >> bit & 1 for key in keys))
        findings += (
            Finding(each, release.name, release.version, tuple(sorted(keys)), trail, workspaces)
            for each in advisories[release]
        )
    return worst_first(findings)


def _needers(graph: Graph, scope: Scope, folders: list[str]) -> dict[str, int]:
    """For each package, a bit for each workspace that needs it: one walk, however many workspaces there are."""
    bits = {
        graph.starts[folder]: 1 << bit for bit, folder in enumerate(folders) if graph.starts[folder] in graph.packages
    }
    queue, queued = deque(bits), set(bits)
    while queue:
        queued.remove(key := queue.popleft())
        for edge in graph.packages[key].edges:
            if edge.target and not edge.kind.groups & scope.omit and bits[key] & ~bits.get(edge.target, 0):
                bits[edge.target] = bits.get(edge.target, 0) | bits[key]
                if edge.target not in queued:
                    queued.add(edge.target)
                    queue.append(edge.target)
    return bits


def _covers(ignore: Ignore, finding: Finding, graph: Graph, scope: Scope) -> bool:
    if not ignore.names(finding):
        return False
    if not ignore.path:
        return True

    def step(key: str, matched: int) -> tuple[str, int]:
        return key, matched + (ignore.path[matched : matched + 1] in ((graph.packages[key].name,), (key,)))

    pending = [step(key, 0) for key in graph.starts_of(scope.workspaces) if key in graph.packages]
    seen = set(pending)
    while pending:
        key, matched = pending.pop()
        edges = (edge for edge in graph.packages[key].edges if not edge.kind.groups & scope.omit)
        fresh = {step(edge.target, matched) for edge in edges if edge.target} - seen
        seen |= fresh
        pending += fresh
    arrivals = [matched for key, matched in seen if key in finding.paths]
    return bool(arrivals) and all(matched == len(ignore.path) for matched in arrivals)


def ignore_warnings(ignores: Iterable[Ignore], audits: Iterable[Audit], today: date) -> list[str]:
    results = list(audits)
    used = {each.ignore for result in results for each in result.ignored}
    elsewhere = [finding.advisory for result in results for finding in result.out_of_scope]
    warnings = []
    for ignore in ignores:
        place = f" ({ignore.source})" if ignore.source else ""
        if ignore.has_expired(today):
            warnings.append(f"The ignore of {ignore.id}{place} expired on {ignore.expires}, so it no longer holds.")
        elif ignore not in used and not any(advisory.is_called(ignore.id) for advisory in elsewhere):
            warnings.append(f"The ignore of {ignore.id}{place} is unused: it matches no advisory here.")
    return warnings


def unmatched_cves(found: Audit) -> list[str]:
    """A manager's list can have stale entries without harm. A CVE number is different: it may be missed."""
    used = {each.ignore for each in found.ignored}
    unused = [each for each in found.state.managers_ignores if each not in used and each.id.startswith("CVE-")]
    has_no_cve = (
        not any(name.startswith("CVE-") for name in (f.advisory.id, *f.advisory.aliases)) for f in found.findings
    )
    if not unused or not found.findings or not all(has_no_cve):
        return []
    return [
        f"{unused[0].source} ignores {listed([each.id for each in unused], 2)}, but these advisories come without "
        "CVE numbers. List the GHSA ids in their place."
    ]
