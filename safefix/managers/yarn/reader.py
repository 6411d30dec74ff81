"""The `Reader` role for Yarn."""

from collections.abc import Iterable

from safefix.ecosystems.node.project.manifest import bundled_names
from safefix.ecosystems.node.project.reader import NodeReader
from safefix.ecosystems.node.specs import LOCAL_SPECS, parse_spec
from safefix.managers.yarn.context import YarnContext
from safefix.managers.yarn.ignores import audit_ignores
from safefix.managers.yarn.tree import read_yarn_tree
from safefix.model.graph import Edge, Graph, Package
from safefix.model.project import ROOT, Files, Installed
from safefix.model.settings import Ignore
from safefix.model.units import listed


class YarnReader(NodeReader[YarnContext]):
    def read_installed(self, graph: Graph) -> Installed | None:
        return read_yarn_tree(self._context, graph)

    def check_in_step(self, files: Files, graph: Graph) -> None:
        """Stricter than `--frozen-lockfile`, which installs unlocked versions for a workspace."""
        declared, locked = self._context.declared(files), self._context.lockfile(files).by_descriptor
        asked = [(at, each) for at in graph.starts for each, kind in declared.direct(at) if "peer" not in kind.groups]
        for folder, each in (*asked, *((ROOT, each) for each in declared.others())):
            entry = locked.get(f"{each.name}@{each.spec}")
            is_free = folder != ROOT and each.name in declared.forced_names
            is_met = entry is not None and (is_free or parse_spec(each.name, each.spec).accepts(*entry.release))
            if not is_met and not declared.member_for(each.name, each.spec) and not each.spec.startswith(LOCAL_SPECS):
                problem = f"is locked at {entry.release.version}" if entry else "is not locked"
                raise self._out_of_step(declared.cite(each), f"{each.name}@{each.spec} {problem}")

    def _may_be_absent(self, package: Package, edge: Edge) -> bool:
        return edge.spec.startswith(LOCAL_SPECS)

    def unaudited(self, files: Files, graph: Graph, installed: Installed | None) -> list[str]:
        entries = self._context.lockfile(files).entries if installed else ()
        present = (each for each in entries if installed and str(each.release) in installed.packages)
        bundlers = (each for each in present if bundled_names(self._context.local_manifest(each) or {}))
        notes = list(self._unseen(graph, (each.release.name for each in bundlers), is_hoisted=bool(installed)))
        if skipped := sorted(self.project.folders - graph.starts.keys()):
            notes.append(f"Like Yarn, safefix skips a workspace with no name or version: {listed(skipped)}")
        return notes

    def ignores(self, files: Files) -> Iterable[Ignore]:
        """Yarn 1 has no such list, but a project can keep those of later versions beside it."""
        return audit_ignores(self.project.root)
