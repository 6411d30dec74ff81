"""Turns a resolved lockfile into the tree to install, and the changes to show."""

import posixpath
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from safefix.ecosystems.declarations import compare
from safefix.managers.kind import kinds
from safefix.managers.roles import Manager, Planner
from safefix.model.errors import SafefixError
from safefix.model.finding import AdvisorySource, Finding
from safefix.model.graph import Graph, Origin, Package
from safefix.model.plan import Change, FileChange, Plan, Reason, Remaining, Target
from safefix.model.project import Files, Installed, Release, Scope, normal_name
from safefix.model.project_state import ProjectState
from safefix.model.resolution import Request, Resolution
from safefix.model.rule import RuleKind, Source
from safefix.system.text import decode


def is_selected(finding: Finding, only: Collection[str]) -> bool:
    return not only or any(
        finding.package in (word, normal_name(word)) or finding.advisory.is_called(word) for word in only
    )


def make_request(
    state: ProjectState,
    findings: Sequence[Finding],
    ignored: Iterable[Finding],
    advisories: AdvisorySource,
    patched: Collection[str],
) -> Request:
    wanted = tuple(f for f in findings if is_selected(f, state.settings.only) and f.package not in patched)
    tolerated = {f.identity for f in (*findings, *ignored)} - {f.identity for f in wanted}
    required, forbidden = (
        tuple(rule.value for rule in state.rules.of_kind(kind))
        for kind in (RuleKind.REQUIRE_FLAG, RuleKind.FORBID_FLAG)
    )
    return Request(
        in_utf8(state.files),
        state.graph,
        state.scope,
        wanted,
        frozenset(tolerated),
        advisories,
        state.settings,
        frozenset(patched),
        required,
        forbidden,
    )


def in_utf8(files: Files) -> Files:
    """No manager reads a manifest or a lockfile in UTF-16, so a plan saves those as UTF-8."""
    names = {name for kind in kinds().values() for name in (*kind.manifests, *kind.lockfiles)}
    wide = (path for path, data in files.items() if posixpath.basename(path) in names and b"\0" in data[:4])
    return {**files, **converted} if (converted := {path: decode(files[path]).encode() for path in wide}) else files


def make_target(
    manager: Manager, state: ProjectState, resolution: Resolution, scope: Scope, damaged: Collection[str] = ()
) -> Target:
    graph, old = resolution.graph, state.graph.packages
    installed = state.installed or Installed(Scope(frozenset()))
    wanted = manager.reader.select(graph, scope)

    def is_in_place(package: Package) -> bool:
        if package.is_local:
            return package.origin is Origin.WORKSPACE or package.key in installed.links
        was = old.get(package.key, package)
        # A git dependency can move to another commit and keep its version.
        is_same_source = package.origin is Origin.REGISTRY or was.address == package.address
        return installed.packages.get(package.key) == package.release and is_same_source and package.key not in damaged

    written = with_bundles(graph, wanted, {key for key in wanted if not is_in_place(graph.packages[key])})
    present = installed.packages.keys() | installed.links
    in_use = manager.reader.select(state.graph, installed.scope) | installed.strays
    removed = ((in_use & present) - installed.kept | set(damaged)) - wanted
    return Target(graph, scope, wanted, written, frozenset(removed), flags=resolution.flags)


def with_bundles(graph: Graph, wanted: frozenset[str], written: set[str]) -> frozenset[str]:
    """A package and what it bundles come from one archive."""
    archives = {graph.packages[key].bundled_in or key for key in written}
    return frozenset(key for key in wanted if (graph.packages[key].bundled_in or key) in archives)


def disk_after(installed: Installed | None, target: Target | None) -> dict[str, Release]:
    packages = dict(installed.packages) if installed else {}
    if target is None:
        return packages
    written = (target.graph.packages[key] for key in target.written)
    kept = {
        key: release for key, release in packages.items() if key not in target.removed and key not in target.written
    }
    return kept | {package.key: package.release for package in written if not package.is_local}


def make_plan(
    manager: Manager,
    state: ProjectState,
    resolution: Resolution,
    target: Target | None,
    strategy: str,
    before: Sequence[Finding],
    after: Sequence[Finding],
) -> Plan:
    """`remaining` has no reasons yet: only the plan that is chosen is worth explaining."""
    was, now = {f.identity for f in before}, {f.identity for f in after}
    old_copies = {(f.identity, f.version) for f in before}
    carried_over = {f.identity for f in after if (f.identity, f.version) not in old_copies}
    left = {(f.identity, f.version) for f in after}
    cleared = [f for f in before if (f.identity, f.version) not in left and f.identity not in carried_over]
    files = tuple(
        FileChange(path, state.files.get(path), data)
        for path, data in resolution.files.items()
        if state.files.get(path) != data
    )
    edits, breaks = (
        compare(manager.declarations, Resolution(state.files, state.graph), resolution) if files else ((), ())
    )
    return Plan(
        strategy,
        changes=_changes(state, resolution.graph, target, cleared),
        edits=edits,
        files=files,
        fixed=tuple(finding for finding in before if finding.identity not in now),
        introduced=tuple(finding for finding in after if finding.identity not in was),
        remaining=tuple(Remaining(finding, Reason.UNKNOWN, "") for finding in after),
        breaks=breaks,
    )


def _changes(
    state: ProjectState, graph: Graph, target: Target | None, cleared: Sequence[Finding]
) -> tuple[Change, ...]:
    old, new = ({key: p.release for key, p in each.packages.items() if not p.is_local} for each in (state.graph, graph))
    on_disk = state.installed.packages if state.installed else {}
    touched = target.written | target.removed if target else frozenset()
    clears: dict[tuple[str, str], list[Finding]] = {}
    for finding in cleared:
        for path in finding.paths:
            clears.setdefault((path, finding.version), []).append(finding)
    changes = []
    for key in sorted(old.keys() | new.keys() | on_disk.keys()):
        before, after = old.get(key), new.get(key)
        if target and key in touched:
            after = after if key in target.written else None
            # Where the disk is ahead of the lockfile, the lockfile's version is the one that is being left.
            before = before if key in on_disk and on_disk[key] == after else on_disk.get(key)
        elif before == after:
            continue
        if named := after or before:
            version = (before and before.version) or None
            found = tuple(clears.get((key, version or ""), ()))
            changes.append(Change(key, named.name, version, after.version if after else None, key in touched, found))
    if target and not changes:
        # Links and leftovers go unmentioned beside packages, but a change of nothing else is no empty plan.
        links = (graph.packages[key] for key in sorted(target.written))
        changes = [Change(link.key, link.name, None, link.version or "local") for link in links if link.is_local]
        leftovers = sorted(target.removed - state.graph.packages.keys())
        changes += [Change(path, path, "leftover", None) for path in leftovers]
    return _paired(changes) if graph.keys_hold_versions else tuple(changes)


def _paired(changes: Sequence[Change]) -> tuple[Change, ...]:
    """Joins each version that goes to the nearest newer one that comes. One that only changes its key is no change."""
    leaving = [change for change in changes if change.old and not change.new]
    coming = [change for change in changes if change.new and not change.old]
    rekeyed = {(c.name, c.old) for c in leaving} & {(c.name, c.new) for c in coming}
    arrivals: dict[str, list[Change]] = {}
    for change in sorted(coming, key=lambda c: _numbers(c.new)):
        if (change.name, change.new) not in rekeyed:
            arrivals.setdefault(change.name, []).append(change)
    joined, taken = [change for change in changes if bool(change.old) == bool(change.new)], set()
    for change in leaving:
        options = [each for each in arrivals.get(change.name, ()) if each.on_disk == change.on_disk]
        newer = (each for each in options if _numbers(each.new) > _numbers(change.old))
        if (change.name, change.old) in rekeyed and not change.clears:
            continue
        older = (each for each in reversed(options) if each.path not in taken)
        if successor := next(newer, None) or next(older, None):
            taken.add(successor.path)
            change = replace(successor, old=change.old, clears=change.clears)
        joined.append(change)
    joined += (change for options in arrivals.values() for change in options if change.path not in taken)
    return tuple(sorted(joined, key=lambda change: change.path))


def _numbers(version: str | None) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]{1,16}", version or "")]


def explained(
    plan: Plan, planner: Planner, resolution: Resolution, request: Request, patched: Mapping[str, Source]
) -> Plan:
    findings = [remaining.finding for remaining in plan.remaining]
    needed = resolution.graph.reachable(request.scope) if findings else {}
    reasons = {f: reason for f in findings if (reason := _plain_reason(f, resolution.graph, needed, request, patched))}
    open_questions = [finding for finding in findings if finding not in reasons]
    try:
        answers = planner.explain(open_questions, resolution, request) if open_questions else []
    except SafefixError as error:
        answers = [Remaining(f, Reason.UNKNOWN, f"The reason could not be looked up: {error}.") for f in open_questions]
    for answer in answers:
        obstacle = resolution.left_out.get(answer.finding.release)
        is_fixable = answer.reason in (Reason.NOT_ATTEMPTED, Reason.PATCHED, Reason.UNKNOWN)
        reasons[answer.finding] = (
            Remaining(answer.finding, obstacle.reason, obstacle.advice) if obstacle and is_fixable else answer
        )
    return replace(plan, remaining=tuple(reasons[finding] for finding in findings))


def _plain_reason(
    finding: Finding, graph: Graph, needed: Collection[str], request: Request, patched: Mapping[str, Source]
) -> Remaining | None:
    """Those that are the same for every manager."""
    name, locked = finding.package, [graph.packages[key] for key in finding.paths if key in needed]
    if not is_selected(finding, request.settings.only):
        return Remaining(finding, Reason.NOT_SELECTED, "It is not among those that --only names.")
    if name in patched:
        advice = f"A new version of {name} would lose its patch. Upgrade it by hand and make the patch again."
        return Remaining(finding, Reason.PATCHED, advice, patched[name])
    if not locked:
        advice = f"It is installed, but nothing in scope needs it. Upgrade or delete {finding.paths[0]}."
        return Remaining(finding, Reason.EXTRANEOUS, advice)
    if all(package.version != finding.version for package in locked):
        advice = "The lockfile has another version, but this plan installs nothing. Install it to clear the disk too."
        return Remaining(finding, Reason.NOT_ATTEMPTED, advice)
    return None
