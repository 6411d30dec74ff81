"""The changes to show for a resolved lockfile."""

from collections.abc import Sequence
from dataclasses import replace

from safefix.ecosystems.declarations import compare
from safefix.model.change import Change, FileChange, version_numbers
from safefix.model.declaration import Declarations
from safefix.model.finding import Finding
from safefix.model.graph import Graph
from safefix.model.plan import Plan, Reason, Remaining, Target
from safefix.model.project_state import ProjectState
from safefix.model.resolution import Resolution


def make_plan(
    declarations: Declarations,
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
        FileChange(path, state.files.get(path), resolution.files.get(path))
        for path in (*resolution.files, *resolution.removed)
        if state.files.get(path) != resolution.files.get(path)
    )
    edits, breaks = compare(declarations, state.unchanged, resolution) if files else ((), ())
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
    on_disk = state.on_disk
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
    for change in sorted(coming, key=lambda c: version_numbers(c.new)):
        if (change.name, change.new) not in rekeyed:
            arrivals.setdefault(change.name, []).append(change)
    joined, taken = [change for change in changes if bool(change.old) == bool(change.new)], set()
    for change in leaving:
        options = [each for each in arrivals.get(change.name, ()) if each.on_disk == change.on_disk]
        newer = (each for each in options if version_numbers(each.new) > version_numbers(change.old))
        if (change.name, change.old) in rekeyed and not change.clears:
            continue
        older = (each for each in reversed(options) if each.path not in taken)
        if successor := next(newer, None) or next(older, None):
            taken.add(successor.path)
            change = replace(successor, old=change.old, clears=change.clears)
        joined.append(change)
    joined += (change for options in arrivals.values() for change in options if change.path not in taken)
    return tuple(sorted(joined, key=lambda change: change.path))
