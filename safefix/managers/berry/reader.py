"""The `Reader` role for Yarn 3 and 4."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from safefix.ecosystems.node.project.manifest import bundled_names, read_installed_manifest
from safefix.ecosystems.node.project.reader import NodeReader
from safefix.ecosystems.node.tree.folders import list_tree
from safefix.ecosystems.node.tree.hoisted import absent_groups, as_installed, foreign_tree, has_root
from safefix.managers.berry.context import BerryContext
from safefix.managers.berry.tree.state import INSTALL_STATE, STATE
from safefix.managers.yarn.ignores import audit_ignores
from safefix.model.graph import Edge, Graph, Package
from safefix.model.project import ROOT, Files, Installed, Scope
from safefix.model.rule import Source
from safefix.model.settings import Ignore


class BerryReader(NodeReader[BerryContext]):
    def __init__(self, context: BerryContext) -> None:
        super().__init__(context)
        self.tree = context.root / ".yarn" if context.is_pnp else self.tree

    def read_installed(self, graph: Graph) -> Installed | None:
        context, root = self._context, self.project.root
        if not context.is_pnp and (foreign := foreign_tree(root, graph, list_tree(root, graph.starts).links, "Yarn")):
            return foreign
        present, folders = context.copies(graph), set(recorded := context.read_state().workspaces)
        # A clone may have a `.pnp.cjs`, but has no such file.
        if not present and not (recorded and (root / INSTALL_STATE).is_file()):
            return None
        if context.is_pnp:
            folders |= {folder for folder in graph.starts if not graph.packages[folder].edges}
        elif not has_root(self.select, graph, recorded - {ROOT}, present):
            folders.discard(ROOT)
        scope = absent_groups(
            self.select, graph, Scope(frozenset(folders if recorded else graph.starts)), present, ["dev"]
        )
        # A workspace that one in focus depends on is installed with it.
        scope = replace(scope, workspaces=graph.workspaces_among(wanted := self.select(graph, scope)))
        unrecorded = f"There is no {STATE}, so this Yarn has not installed the packages. Run `yarn install` first."
        return replace(as_installed(graph, scope, wanted, present), unsupported="" if recorded else unrecorded)

    def _may_be_absent(self, package: Package, edge: Edge) -> bool:
        """Yarn locks even what is optional or local."""
        return False

    def unaudited(self, files: Files, graph: Graph, installed: Installed | None) -> list[str]:
        copies = self._context.copies(graph) if installed and not self._context.is_pnp else {}
        manifests = (read_installed_manifest(self.project.root / paths[0]) or {} for paths in copies.values())
        return list(
            self._unseen(graph, (str(each["name"]) for each in manifests if bundled_names(each)), is_hoisted=False)
        )

    def ignores(self, files: Files) -> Iterable[Ignore]:
        return audit_ignores(self.project.root)

    def patched(self) -> Mapping[str, Source]:
        declared = self._context.declared(self._context.files_at_start)
        return {**super().patched(), **{each.name: declared.cite(each) for each, _ in declared.patches()}}
