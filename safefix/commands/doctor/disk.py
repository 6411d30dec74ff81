"""Rows for what is on disk: free space, excluded subtrees, and what a fix has left behind."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from safefix.commands.doctor.remedies import command_in, safefix_command
from safefix.managers.roles import Manager
from safefix.model.check import Check, Health, Topic
from safefix.model.command import Action
from safefix.model.errors import InputError
from safefix.model.estimate import Demand
from safefix.model.project import ROOT, Scope, without_suffix, workspace_label
from safefix.model.project_state import ProjectState
from safefix.model.rule import RuleKind
from safefix.model.settings import Settings
from safefix.model.units import counted, format_size
from safefix.stages.estimate import usages_of
from safefix.system.disk import occupied_by
from safefix.system.journal import Phase, unfinished_phase
from safefix.system.scratch import temp_root

_FEWEST_INODES = 100


def space_checks(root: Path, managers: Sequence[Manager], settings: Settings) -> Iterator[Check]:
    folders = [(root, "project"), *((manager.reader.tree, "project") for manager in managers)]
    folders += [*((manager.reader.cache, "cache") for manager in managers), (temp_root(), "temp")]
    for usage in usages_of((Demand(folder, role, 0, 0, 0, 0) for folder, role in folders), settings):
        disk, remedy = usage.filesystem, ""
        message = (
            f"{format_size(disk.free_bytes)} is free on {disk.mount} ({', '.join(usage.roles)}), "
            f"and {format_size(usage.min_free_bytes)} must remain."
        )
        if usage.shortfall:
            remedy = f"Free at least {format_size(usage.shortfall)} there. Until then, every fix is refused."
        elif disk.free_inodes is not None and disk.free_inodes < _FEWEST_INODES:
            message += f" It has only {counted(disk.free_inodes, 'free inode')}."
            remedy = "Delete files there: their number matters, not their size."
        yield Check(Topic.SPACE, Health.WARNING if remedy else Health.OK, message, remedy, disk.mount)


def interruption_check(root: Path) -> Check:
    phase, undo = unfinished_phase(root), safefix_command("undo", root)
    if phase is None:
        return Check(Topic.INTERRUPTED, Health.OK, "No fix was interrupted.")
    if phase is not Phase.FINISHED:
        message = "A fix was interrupted or is still running, so the installed tree may be half changed."
        return Check(Topic.INTERRUPTED, Health.WARNING, message, f"Unless it is still running, run {undo}.")
    # `undo` would go on to revert a fix that did finish.
    message = "A fix was interrupted as it tidied up. The installed tree is whole, but its snapshot takes space."
    return Check(
        Topic.INTERRUPTED, Health.WARNING, message, f"{safefix_command('verify --repair --yes', root)} clears it away."
    )


def lockfile_checks(manager: Manager, state: ProjectState) -> Iterator[Check]:
    try:
        manager.reader.check_in_step(state.files, state.graph)
    except InputError as error:
        problem, _, remedy = str(error).rpartition(". ")
        yield Check(Topic.LOCKFILE, Health.WARNING, f"{problem or remedy}.", f"{remedy}.")


def excluded_checks(manager: Manager, state: ProjectState) -> Iterator[Check]:
    graph, held, installed = state.graph, state.held, state.installed
    wanted = Scope(held.workspaces - state.excluded, held.omit)
    needed = manager.reader.select(graph, wanted)
    unwanted = sorted((held.workspaces & state.excluded) - graph.workspaces_among(needed))
    if installed is None or not unwanted:
        kept_out = ", ".join(map(workspace_label, sorted(state.excluded - graph.workspaces_among(needed))))
        message = f"Excluded and not installed: {kept_out}." if kept_out else "No excluded subtree is installed."
        yield Check(Topic.EXCLUDED, Health.OK, message)
        return
    sources = {rule.value: rule.sources[0] for rule in state.rules.of_kind(RuleKind.EXCLUDE)}
    for folder in unwanted:
        own = (manager.reader.select(graph, Scope(frozenset({folder}), held.omit)) - needed) & installed.packages.keys()
        paths = set(manager.reader.paths_of(graph, own))
        size = occupied_by(path for path in paths if paths.isdisjoint(path.parents)).bytes
        message = (
            f"Excluded but installed: {workspace_label(folder)}, with {counted(len(own), 'package')} "
            f"({format_size(size)}) that nothing wanted needs."
        )
        status = Health.WARNING if own else Health.NOTE
        source = sources.get(folder) or sources.get(without_suffix(folder))
        yield Check(Topic.EXCLUDED, status, message, _how_to_remove(manager, wanted, folder), folder, source)


def _how_to_remove(manager: Manager, wanted: Scope, folder: str) -> str:
    line, own_tree = manager.commands.install_command(wanted), manager.project.root / folder / manager.reader.tree.name
    delete = f"delete {manager.reader.tree}" + (f" and {own_tree}" if folder != ROOT and own_tree.is_dir() else "")
    steps = [manager.commands.parse(shlex.split(step), ROOT, ambient=True) for step in line.split(" && ") if step]
    # A manager may have no way to say this scope, and would install everything again.
    if not wanted.workspaces or not steps or any(folder in step.scope.workspaces for step in steps):
        return f"To remove it, {delete}."
    prunes = steps[0].prunes or steps[0].action is Action.CLEAN_INSTALL
    return f"To remove it, {'' if prunes else f'{delete}, then '}run {command_in(manager.project.root, line)}."
