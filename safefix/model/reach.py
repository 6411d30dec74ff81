"""What a command would install and remove, from the lockfile alone."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from safefix.model.command import Action, Command
from safefix.model.graph import Graph
from safefix.model.project import Scope, workspace_label
from safefix.model.project_state import ProjectState
from safefix.model.units import counted, listed

Select = Callable[[Graph, Scope], frozenset[str]]


@dataclass(frozen=True)
class Reach:
    """How a command would change what is installed, going by the present lockfile."""

    state: ProjectState = field(repr=False)
    command: Command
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
    unwanted |= (command.included & state.excluded) - permitted
    added = frozenset(key for key in has - had if not graph.packages[key].is_local)
    weights = {folder: len(select(graph, Scope(frozenset({folder}), scope.omit)) & added) for folder in unwanted}
    heaviest = sorted(unwanted, key=lambda folder: (-weights[folder], folder))
    present = state.installed.packages.keys() | state.installed.links if state.installed else set()
    return Reach(
        state,
        command,
        scope,
        added,
        frozenset((had - has) & present),
        tuple(folder for folder in heaviest if folder in state.excluded),
        tuple(folder for folder in heaviest if folder not in state.excluded),
        weights,
    )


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
            else f" for {workspace_labels(reach.excluded + reach.absent)}"
            if heaviest
            else ""
        )
        phrases.append(f"add {counted(len(reach.added), 'package')}{owner}")
    if reach.pruned:
        phrases.append(f"remove {counted(len(reach.pruned), 'installed package')}")
    return f"would {' and '.join(phrases)}" if phrases else "would install no further workspace"


def workspace_labels(folders: Collection[str]) -> str:
    return listed([workspace_label(folder) for folder in folders])
