"""What the layout by path is asked to arrange."""

from dataclasses import dataclass

from safefix.ecosystems.node.project.overrides import Override
from safefix.model.graph import Graph
from safefix.model.project import Scope


@dataclass(frozen=True)
class PathProblem:
    graph: Graph
    overrides: Override
    scope: Scope
    edited: frozenset[str] = frozenset()
    """The packages whose ranges differ from those that the old tree was locked for."""
    unmet: frozenset[tuple[str, str]] = frozenset()
    """The dependencies, by path and name, that the old tree does not meet and the new one has to."""
    with_peers: bool = True
    """False under `legacy-peer-deps`, where npm neither adds peers nor looks at them."""
    adds_peers: bool = True
    hoists: bool = True
    prunes_optional_peers: bool = False
    """Whether the manager's next install drops what only optional peers ask for."""
