"""Puts a proposal together from a resolved lockfile."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from safefix.managers.roles import Manager
from safefix.model.audit import Audit
from safefix.model.command import Command
from safefix.model.plan import Target, disk_after
from safefix.model.project import Scope
from safefix.model.project_state import ProjectState
from safefix.model.proposal import Intent, Proposal
from safefix.model.reach import Select
from safefix.model.resolution import Resolution
from safefix.stages.propose.check import check_plan
from safefix.stages.propose.plan import make_plan
from safefix.stages.propose.request import required_flags
from safefix.stages.propose.target import is_rewired, make_target


def propose(
    manager: Manager,
    audit: Audit,
    intent: Intent,
    strategy: str,
    resolution: Resolution,
    scope: Scope | None,
    *,
    commands: Sequence[Command] = (),
    damaged: Collection[str] = (),
) -> Proposal:
    """`scope` is what is installed afterwards, and None changes files alone. `damaged` packages are written again."""
    state, reader = audit.state, manager.reader
    target = make_target(reader.select, state, resolution, scope, damaged) if scope else None
    if target and not (target.written or target.removed or is_rewired(state.graph, target)):
        target = None
    if target:
        is_off = any(command.ignore_scripts for command in (*commands, required_flags(manager, state)))
        target = replace(target, run_scripts=not (is_off or state.settings.ignore_scripts))
    after = audit.reaudit(resolution.graph, disk_after(state.installed, target), target.scope if target else None)
    plan = make_plan(manager.declarations, state, resolution, target, strategy, audit.findings, after)
    if intent is Intent.UNDO:
        plan = replace(plan, breaks=())
    # A fix has been checked already, upgrade by upgrade. A command may mean to drop a dependency.
    is_unchecked = intent in (Intent.COMMAND, Intent.SAVED_PLAN)
    violations = (
        check_plan(reader, state.unchanged, resolution, is_fix=intent is not Intent.COMMAND) if is_unchecked else []
    )
    moved, patched = {c.name for c in plan.changes if c.old and c.new and c.old != c.new}, reader.patched()
    named = (command.named_workspaces for command in commands if intent is Intent.COMMAND)
    kept_out = state.excluded.difference(*named) if strategy != "minimal" else frozenset()
    return Proposal(
        intent,
        audit,
        resolution,
        plan,
        target,
        tuple(commands),
        tuple(violation.problem for violation in violations),
        {name: patched[name] for name in sorted(moved & patched.keys())},
        dict(_excluded_changes(reader.select, state, target, kept_out)) if target else {},
    )


def _excluded_changes(
    select: Select, state: ProjectState, target: Target, excluded: frozenset[str]
) -> Iterator[tuple[str, frozenset[str]]]:
    if not (kept_out := excluded & target.scope.workspaces) or state.installed is None:
        return
    others = select(target.graph, Scope(target.scope.workspaces - kept_out, target.scope.omit))
    had = set(state.on_disk.values())
    own = frozenset(key for key in target.written - others if target.graph.packages[key].release not in had)
    for folder in sorted(kept_out):
        if keys := own & select(target.graph, Scope(frozenset({folder}))):
            yield folder, keys
