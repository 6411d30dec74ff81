"""Refusals for what would be on disk: excluded or absent workspaces, and pruning."""

import shlex
from collections.abc import Callable, Collection
from dataclasses import dataclass

from safefix.model.command import Action, Command
from safefix.model.graph import Graph
from safefix.model.plan import Target
from safefix.model.project import Scope, without_suffix, workspace_label
from safefix.model.project_state import ProjectState
from safefix.model.rule import RuleKind
from safefix.model.units import counted, listed
from safefix.model.verdict import Refusal, RefusalCode
from safefix.stages.judge.rules import how_to_disable

Select = Callable[[Graph, Scope], frozenset[str]]


@dataclass(frozen=True)
class Reach:
    """How a command would change what is installed, going by the present lockfile."""

    scope: Scope
    added: frozenset[str]
    """Keys of packages."""
    pruned: frozenset[str]
    excluded: tuple[str, ...]
    """The excluded workspaces that it would install, the heaviest first."""
    absent: tuple[str, ...]
    """Likewise the other workspaces that are not installed."""
    weights: dict[str, int]
    """For each of those, how many of the added packages it needs."""


def resulting_scope(state: ProjectState, command: Command) -> Scope:
    if state.installed is None or command.prunes or command.action is Action.CLEAN_INSTALL:
        return command.scope
    held = state.installed.scope
    # A fix is not a request for the groups that this tree does without.
    omit = command.scope.omit | held.omit if command.action is Action.FIX else command.scope.omit
    return Scope(held.workspaces | command.scope.workspaces, omit)


def reach_of(state: ProjectState, command: Command, select: Select, permitted: frozenset[str] = frozenset()) -> Reach:
    graph, scope = state.graph, resulting_scope(state, command)
    had, has = select(graph, state.held), select(graph, scope)
    permitted = permitted | state.allowed | state.held.workspaces
    # A workspace that a permitted one depends on comes with it.
    unwanted = graph.workspaces_among(has) - graph.workspaces_among(
        graph.reachable(Scope(permitted & scope.workspaces, scope.omit))
    )
    added = frozenset(key for key in has - had if not graph.packages[key].is_local)
    weights = {folder: len(select(graph, Scope(frozenset({folder}), scope.omit)) & added) for folder in unwanted}
    heaviest = sorted(unwanted, key=lambda folder: (-weights[folder], folder))
    present = state.installed.packages.keys() | state.installed.links if state.installed else set()
    return Reach(
        scope,
        added,
        frozenset((had - has) & present),
        tuple(folder for folder in heaviest if folder in state.excluded),
        tuple(folder for folder in heaviest if folder not in state.excluded),
        weights,
    )


def judge_scope(state: ProjectState, command: Command, reach: Reach) -> list[Refusal]:
    if command.lockfile_only:
        return []
    refusals = []
    if reach.excluded:
        message = f"`{command}` would install {_with_weights(reach.excluded, reach)}, which this project keeps out."
        refusals.append(_excluded(state, reach.excluded, message))
    if reach.absent:
        verb = "is" if len(reach.absent) == 1 else "are"
        message = f"`{command}` would install {_with_weights(reach.absent, reach)}, which {verb} not installed here."
        refusals.append(
            Refusal(
                RefusalCode.UNINSTALLED_WORKSPACE,
                message,
                instead="safefix audit",
                override=_how_to_allow(reach.absent),
            )
        )
    if reach.pruned:
        refusals.append(_pruning(state, command, reach))
    return refusals


def judge_layout(state: ProjectState) -> list[Refusal]:
    if not state.installed or not state.installed.unsupported:
        return []
    override = "Update those packages with the package manager itself."
    return [Refusal(RefusalCode.UNSUPPORTED_LAYOUT, state.installed.unsupported, override=override)]


def judge_left_alone(
    state: ProjectState, target: Target, select: Select, permitted: frozenset[str] = frozenset()
) -> list[Refusal]:
    """An excluded workspace that is installed anyway keeps its own packages as they are."""
    kept_out = (state.excluded & target.scope.workspaces) - permitted
    if not kept_out or state.installed is None:
        return []
    others = select(target.graph, Scope(target.scope.workspaces - kept_out, target.scope.omit))
    had = set(state.installed.packages.values())
    own = {key for key in target.written - others if target.graph.packages[key].release not in had}
    folders = sorted(folder for folder in kept_out if own & select(target.graph, Scope(frozenset({folder}))))
    message = f"This would change {counted(len(own), 'package')} of {_names(folders)}, which this project keeps out."
    return [_excluded(state, folders, message)] if folders else []


def _excluded(state: ProjectState, folders: Collection[str], message: str) -> Refusal:
    by_folder = {rule.value: rule for rule in state.rules.of_kind(RuleKind.EXCLUDE)}
    rules = list(dict.fromkeys(by_folder.get(folder) or by_folder[without_suffix(folder)] for folder in folders))
    sources = tuple(dict.fromkeys(source for rule in rules for source in rule.sources))
    override = f"{_how_to_allow(folders)} {how_to_disable(rules)}".strip()
    return Refusal(RefusalCode.EXCLUDED_WORKSPACE, message, sources, instead="safefix audit", override=override)


def _pruning(state: ProjectState, command: Command, reach: Reach) -> Refusal:
    workspaces = sorted(state.graph.workspaces_among(reach.pruned) | (state.held.workspaces - reach.scope.workspaces))
    groups = sorted(reach.scope.omit - state.held.omit)
    causes = [_names(workspaces)] if workspaces else []
    causes += [f"the {' and '.join(groups)} dependencies"] if groups else []
    message = (
        f"`{command}` would remove {counted(len(reach.pruned), 'installed package')}: those of {' and '.join(causes)}."
    )
    instead = " ".join(["safefix audit", *(f"--omit {group}" for group in groups)])
    return Refusal(RefusalCode.PRUNES_INSTALLED, message, instead=instead)


def _names(folders: Collection[str]) -> str:
    return listed([workspace_label(folder) for folder in folders])


def _with_weights(folders: Collection[str], reach: Reach) -> str:
    weights = {folder: f" ({counted(weight, 'package')})" for folder, weight in reach.weights.items() if weight}
    return listed([workspace_label(folder) + weights.get(folder, "") for folder in folders])


def _how_to_allow(folders: Collection[str]) -> str:
    return f"If that is what you want, add `{' '.join(f'--allow {shlex.quote(folder)}' for folder in folders)}`."


def summarise(reach: Reach) -> str:
    """A phrase that follows the command."""
    heaviest = max(reach.weights, key=lambda folder: (reach.weights[folder], folder), default=None)
    phrases = []
    if reach.added or heaviest:
        share = "all" if heaviest and reach.weights[heaviest] == len(reach.added) else "most"
        is_main = heaviest is not None and 2 * reach.weights[heaviest] >= len(reach.added)
        owner = (
            f", {share} for {workspace_label(heaviest)}"
            if heaviest and is_main
            else f" for {_names(reach.excluded + reach.absent)}"
            if heaviest
            else ""
        )
        phrases.append(f"add {counted(len(reach.added), 'package')}{owner}")
    if reach.pruned:
        phrases.append(f"remove {counted(len(reach.pruned), 'installed package')}")
    return f"would {' and '.join(phrases)}" if phrases else "would install no further workspace"
