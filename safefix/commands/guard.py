"""Judges a typed command from the project's files and its installed tree alone: no request, no plan, no change."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from safefix.managers.discovery import NoProjectError, find_projects, open_managers
from safefix.managers.kind import Kind, kind_of
from safefix.managers.roles import Manager
from safefix.model.command import Action, Command
from safefix.model.errors import InputError
from safefix.model.graph import Edge, EdgeKind, Graph, Origin, Package
from safefix.model.project import ROOT, Project
from safefix.model.project_state import ProjectState
from safefix.model.reach import Select, reach_of
from safefix.model.rule import RuleSet
from safefix.model.verdict import Refusal, RefusalCode
from safefix.rules.reader import read_rules
from safefix.settings.loader import load_settings
from safefix.stages.judge.gates import SCOPE_CODES, judge
from safefix.stages.survey import ProjectRoot, rules_for, state_of, survey
from safefix.system.second_core import in_child

_FOLDER_OPTIONS = ("--prefix", "-C", "--dir", "--directory", "--project", "--cwd")


@dataclass(frozen=True)
class Objection:
    project: Project
    command: Command
    refusals: tuple[Refusal, ...]
    unwanted: tuple[str, ...]
    """The excluded or absent workspaces that it would install."""
    scoped: str
    """An install for the project's root that keeps to the scope. Empty if there is none."""
    has_scoped_install: bool


class Judgement(NamedTuple):
    objection: Objection | None = None
    skipped: tuple[str, ...] = ()
    """A sentence for each file that may hold a rule, and could not be read."""


def judge_command(argv: Sequence[str], folder: Path, environ: Mapping[str, str]) -> Judgement:
    """`argv` starts with the name of a manager that safefix supports. Raises SafefixError where it cannot tell."""
    kind = kind_of(argv[0])
    assert kind
    starts = (start.resolve() for start in (*_folders_named(argv, folder), folder) if start.is_dir())
    # The manager's own parser says which of these projects the command is for.
    for root in filter(None, map(kind.find_root, starts)):
        projects = _projects_at(root, kind)
        (manager,) = open_managers(projects, kind.name, environ)
        place = Path(os.path.relpath(folder.resolve(), root)).as_posix()
        command = manager.commands.parse(argv, place, ambient=True)
        if command.action is not Action.OTHER and not command.dry_run:
            return _judge(ProjectRoot(root, projects, load_settings(root, {})), manager, command)
    return Judgement()


def _folders_named(argv: Sequence[str], folder: Path) -> list[Path]:
    words = [part for word in argv for part in (word.split("=", 1) if word.startswith("-") else [word])]
    return [folder / os.path.expanduser(value) for option, value in pairwise(words) if option in _FOLDER_OPTIONS]


def _projects_at(root: Path, kind: Kind) -> tuple[Project, ...]:
    """Before the first install there is no lockfile, so the command's own manager is assumed."""
    try:
        projects = tuple(project for project in find_projects(root) if project.root == root)
    except NoProjectError:
        projects = ()
    return projects if any(p.manager == kind.name for p in projects) else (*projects, kind.describe(root, None))


def _judge(project_root: ProjectRoot, manager: Manager, command: Command) -> Judgement:
    if unresolved := [word for word in command.unknown if word.startswith("-") and ("$" in word or "`" in word)]:
        raise InputError(f"only the shell knows what {unresolved[0]} stands for")
    state, select = _state(project_root, manager)
    refusals, unwanted = _refusals(state, command, select)
    if not refusals:
        return Judgement(None, state.rules.skipped)
    scoped = _scoped(manager, state, command, select) if command.action is not Action.FIX else ""
    return Judgement(
        Objection(manager.project, command, tuple(refusals), unwanted, scoped, manager.kind.has_scoped_install),
        state.rules.skipped,
    )


def _refusals(state: ProjectState, command: Command, select: Select) -> tuple[list[Refusal], tuple[str, ...]]:
    # Naming a workspace asks for it in an install. In a fix it only says where to look for advisories.
    asked_for = frozenset() if command.action is Action.FIX else command.named_workspaces
    reach = reach_of(state, command, select, asked_for)
    # Removing packages breaks no rule and fills no disk, and is how an excluded subtree is got rid of.
    refusals = [refusal for refusal in judge(reach) if refusal.code is not RefusalCode.PRUNES_INSTALLED]
    return refusals, reach.excluded + reach.absent if any(each.code in SCOPE_CODES for each in refusals) else ()


def _state(project_root: ProjectRoot, manager: Manager) -> tuple[ProjectState, Select]:
    with in_child(lambda: read_rules(project_root.projects, project_root.settings)) as wait_for_rules:
        surveyed = survey(project_root, manager, RuleSet()) if manager.project.lockfile else None
        rules = wait_for_rules()
    if surveyed:
        state = replace(surveyed, rules=rules_for(manager, rules))
        if all(state.graph.starts.get(folder) in state.graph.packages for folder in state.excluded):
            return state, manager.reader.select
    # No lockfile knows of the excluded workspaces, so the manifests have to do.
    outline = state_of(project_root, manager, rules, {}, _outline(manager.project), None)
    return outline, lambda graph, scope: frozenset(graph.reachable(scope))


def _outline(project: Project) -> Graph:
    """The workspaces, and their need of each other."""
    folders = {workspace.name: workspace.folder for workspace in project.workspaces if workspace.folder != ROOT}
    packages = {}
    for workspace in project.workspaces:
        edges = tuple(Edge(name, "", EdgeKind.PROD, folders[name]) for name in workspace.dependencies & folders.keys())
        packages[workspace.folder] = Package(workspace.folder, workspace.name, "", Origin.WORKSPACE, edges)
    return Graph(packages, {folder: folder for folder in packages})


def _scoped(manager: Manager, state: ProjectState, command: Command, select: Select) -> str:
    """The command itself with the scope's flags if that passes, or else the manager's own way to install the scope."""
    line = manager.commands.install_command(replace(state.held, omit=state.held.omit | command.scope.omit))
    if command.packages or not line:
        return ""
    if " && " not in line:
        flags = [word for word in shlex.split(line)[2:] if word not in command.argv]
        # Words that safefix does not know may be another program's, so the flags go before them.
        at = 2 if command.unknown and not command.argv[1].startswith("-") else len(command.argv)
        candidate = manager.commands.parse([*command.argv[:at], *flags, *command.argv[at:]], ROOT, ambient=True)
        is_held = candidate.action is not Action.OTHER and candidate.named_workspaces <= state.held.workspaces
        if is_held and candidate.unknown == command.unknown and not _refusals(state, candidate, select)[0]:
            return str(candidate)
    steps = [manager.commands.parse(shlex.split(step), ROOT, ambient=True) for step in line.split(" && ")]
    return line if manager.project.lockfile and not any(_refusals(state, s, select)[0] for s in steps) else ""
