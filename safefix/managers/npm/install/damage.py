"""What npm adds to the inspection of packages: bundles, and what its killed installs leave behind."""

from collections.abc import Iterator
from pathlib import Path

from safefix.ecosystems.node.project.manifest import read_installed_manifest
from safefix.ecosystems.node.project.patches import declared_patches
from safefix.ecosystems.node.registry.archive_store import ArchiveStore
from safefix.ecosystems.node.tree.folders import list_tree
from safefix.ecosystems.node.tree.inspection import Inspector
from safefix.ecosystems.node.tree.paths import MODULES, name_in, split_slot
from safefix.managers.npm.kind import RETIRED
from safefix.managers.npm.tree import local_folders
from safefix.model.graph import Graph, Package
from safefix.model.project import Project
from safefix.model.report import Damage


class NpmInspector(Inspector):
    def __init__(self, project: Project, store: ArchiveStore, graph: Graph, *, fresh: bool) -> None:
        super().__init__(project, store, declared_patches(project.root), fresh=fresh)
        self._graph = graph

    def _is_managers_own(self, package: Package, folder: Path, path: str) -> bool:
        if bundled := split_slot(path):
            name = "/".join(bundled[1].split("/")[: 2 if bundled[1].startswith("@") else 1])
            key = "/".join(filter(None, (package.key, bundled[0], MODULES, name)))
            # npm removes what an archive has in `node_modules` without bundling it.
            if key not in self._graph.packages or not self._graph.packages[key].bundled_in:
                return True
        # npm 6 added its own fields to every manifest.
        is_manifest = not self._fresh and path.endswith("package.json")
        return is_manifest and "_id" in (read_installed_manifest((folder / path).parent) or {})


def leftovers_of_installs(root: Path, graph: Graph) -> Iterator[Damage]:
    for path in sorted(list_tree(root, local_folders(graph)).hidden):
        folder, _, name = path.rpartition("/")
        match = RETIRED.fullmatch(name)
        if match and (f"{folder}/{match[1]}" in graph.packages or (root / path / "package.json").exists()):
            yield Damage(path, name_in(f"{folder}/{match[1]}"), "was set aside by an install that never finished")
