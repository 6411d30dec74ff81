"""How many copies of each package Yarn makes. It follows Yarn's hoisting, less its care for peers and `nohoist`."""

from collections import Counter, deque
from collections.abc import Collection

from safefix.ecosystems.node.tree.paths import MODULES, search_path, slot
from safefix.model.graph import Graph
from safefix.model.project import ROOT

_DEEPEST = 12


def count_copies(graph: Graph, wanted: Collection[str]) -> Counter[str]:
    def needs(key: str) -> list[tuple[str, str]]:
        edges = graph.packages[key].edges
        return sorted((edge.name, edge.target) for edge in edges if edge.target and edge.target in wanted)

    members = {start: folder for folder, start in graph.starts.items() if folder != ROOT and start in wanted}
    # The root's own dependencies lie at the top. For any other name, the version with the most dependents does.
    placed = members | {slot("", name): key for name, key in needs(ROOT) if key not in members}
    uses = Counter(need for key in sorted(wanted) for need in needs(key) if not graph.packages[need[1]].is_local)
    reserved = {slot("", name): key for (name, key), count in reversed(uses.most_common()) if count > 1}
    queue = deque(sorted(placed))
    while queue:
        owner = queue.popleft()
        for name, key in needs(placed[owner]):
            slots, free = [slot(folder, name) for folder in search_path(owner)], None
            for path in slots:
                if placed.get(path, reserved.get(path, key)) != key:
                    break
                free = path
                if path in placed:
                    break
            # A copy below itself would never end.
            if free and not graph.packages[key].is_local and owner.count(MODULES) < _DEEPEST:
                reserved |= dict.fromkeys(slots[: slots.index(free)], key)
                if free not in placed:
                    placed[free] = key
                    queue.append(free)
    return Counter(placed.values())
