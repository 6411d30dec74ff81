"""The `Reader` role for Bun."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace

from safefix.ecosystems.node.project.reader import NodeReader
from safefix.ecosystems.node.tree.folders import list_tree, slots
from safefix.ecosystems.node.tree.hoisted import absent_groups, as_installed, foreign_tree, has_root, own_checkouts
from safefix.ecosystems.node.tree.paths import modules_of
from safefix.managers.bun.context import BunContext
from safefix.model.graph import EdgeKind, Graph
from safefix.model.project import ROOT, Files, Installed, Scope
from safefix.model.rule import Source


class BunReader(NodeReader[BunContext]):
    def read_installed(self, graph: Graph) -> Installed | None:
        """Bun keeps no record of an install, so the links and the packages tell its scope."""
        root, present = self.project.root, list(self._context.copies(graph))
        if self._context.is_isolated:
            linking = {folder for folder in graph.starts if any(slots(root, modules_of(folder)))}
            # A workspace that needs nothing gets no folder.
            folders, is_empty = linking | {each for each in graph.starts if not graph.packages[each].edges}, not linking
        else:
            links = list_tree(root, graph.starts).links
            if foreign := foreign_tree(root, graph, links, "Bun"):
                return foreign
            linked = {os.path.realpath(root / link) for link in links}
            folders = {folder for folder in graph.starts if os.path.realpath(root / folder) in linked} - {ROOT}
            present += own_checkouts(root, graph).values()
            is_empty = not folders and not present
            folders |= {ROOT} if has_root(self.select, graph, frozenset(folders), present) else set()
        if is_empty:
            return None
        scope = absent_groups(self.select, graph, Scope(frozenset(folders)), present, ("dev", "optional"))
        scope = replace(scope, omit=scope.omit | ({"peer"} if self._lacks_peers(graph, scope, present) else set()))
        return as_installed(graph, scope, self.select(graph, scope), present)

    def _lacks_peers(self, graph: Graph, scope: Scope, present: Collection[str]) -> bool:
        """The mark of `--omit=peer`: a required peer is there in no version, and none is there as a peer alone."""
        wanted, names = (
            self.select(graph, scope),
            {graph.packages[key].name for key in present if key in graph.packages},
        )
        peers = (e.target for key in wanted for e in graph.packages[key].edges if e.kind is EdgeKind.PEER and e.target)
        is_lacking = any(graph.packages[key].name not in names and not graph.packages[key].is_local for key in peers)
        return is_lacking and wanted == self.select(graph, replace(scope, omit=scope.omit | {"peer"}))

    def unaudited(self, files: Files, graph: Graph, installed: Installed | None) -> list[str]:
        owners = (key for key, _ in self._context.lockfile(files).bundled if key in graph.packages)
        bundlers = (graph.packages[key].name for key in owners if not installed or key in installed.packages)
        return list(self._unseen(graph, bundlers, is_hoisted=bool(installed) and not self._context.is_isolated))

    def patched(self) -> Mapping[str, Source]:
        own = self._context.declared(self._context.files_at_start).patches()
        return {**super().patched(), **{patch.name: patch.source for patch in own}}
