"""What Yarn adds to the inspection of packages."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from safefix.ecosystems.node.tree.folders import TreeListing
from safefix.ecosystems.node.tree.inspection import Inspector
from safefix.ecosystems.node.tree.paths import path_of, resolve
from safefix.model.graph import Graph, Package
from safefix.model.report import Damage


class YarnInspector(Inspector):
    def _is_managers_own(self, package: Package, folder: Path, path: str) -> bool:
        """With a .yarnclean, Yarn deletes files from packages as it installs."""
        is_cleaned = not (folder / path).exists() and (self._root / ".yarnclean").is_file()
        return is_cleaned or super()._is_managers_own(package, folder, path)


def misplaced(
    graph: Graph, keys: Collection[str], listing: TreeListing, copies: Mapping[str, list[str]]
) -> Iterator[Damage]:
    """Those of `keys` that are installed, but not where a dependent looks for them."""
    at, present = {path: key for key in copies for path in copies[key]}, listing.packages.keys() | listing.links
    for key in sorted(keys):
        for owner in [path_of(key)] if key in graph.starts else copies.get(key, ()):
            for edge in (each for each in graph.packages[key].edges if each.target in keys and each.target in copies):
                found = resolve(present, owner, edge.name)
                if found is None or at.get(found, edge.target) != edge.target:
                    problem = f"is not what {graph.packages[key].name} loads as {edge.name}"
                    yield Damage(str(edge.target), graph.packages[str(edge.target)].name, problem)
