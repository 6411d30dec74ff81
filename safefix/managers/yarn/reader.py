"""The `Reader` role for Yarn."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from safefix.ecosystems.node.project.manifest import bundled_names
from safefix.ecosystems.node.project.patches import find_patches
from safefix.ecosystems.node.project.unmet import unmet_edges
from safefix.ecosystems.node.specs import LOCAL_SPECS, parse_spec
from safefix.ecosystems.node.tree.paths import MODULES
from safefix.managers.ignore_lists import listed_ignores
from safefix.managers.yarn.context import YarnContext
from safefix.managers.yarn.kind import LOCKFILE
from safefix.managers.yarn.tree import copies_of, own_checkouts, read_yarn_tree
from safefix.model.errors import InputError
from safefix.model.graph import Edge, Graph, Package
from safefix.model.project import ROOT, Files, Installed, Scope
from safefix.model.rule import Source
from safefix.model.settings import Ignore
from safefix.model.units import listed
from safefix.system.text import read_bytes


class YarnReader:
    def __init__(self, context: YarnContext) -> None:
        self._context, self.project = context, context.project
        self.tree, self.cache = context.root / MODULES, context.cache

    def read_files(self) -> Files:
        return self._context.read_files()

    def read_graph(self, files: Files) -> Graph:
        return self._context.read_graph(files)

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
                raise InputError(
                    f"{LOCKFILE} is out of step with {declared.cite(each)}: {each.name}@{each.spec} {problem}. "
                    "Run 'safefix run -- yarn install' to bring it in step"
                )

    def unmet(self, files: Files, graph: Graph) -> list[tuple[Package, Edge]]:
        return list(
            unmet_edges(graph, self._context.declared(files).rules, lambda _, e: e.spec.startswith(LOCAL_SPECS))
        )

    def select(self, graph: Graph, scope: Scope) -> frozenset[str]:
        return self._context.select(graph, scope)

    def requested(self, files: Files, package: Package, edge: Edge) -> str | None:
        return edge.spec

    def paths_of(self, graph: Graph, keys: Iterable[str]) -> list[Path]:
        copies = copies_of(self.project.root, graph)
        return [self.project.root / path for key in keys for path in copies.get(key, ())]

    def locate(self, files: Files, keys: Collection[str]) -> Mapping[str, Source]:
        lines = {str(entry.release): entry.line for entry in self._context.lockfile(files).by_release.values()}
        return {key: Source(LOCKFILE, lines.get(key, 1)) for key in keys}

    def unaudited(self, files: Files, graph: Graph, installed: Installed | None) -> list[str]:
        entries = self._context.lockfile(files).entries if installed else ()
        present = (each for each in entries if installed and str(each.release) in installed.packages)
        bundlers = (each for each in present if bundled_names(self._context.local_manifest(each) or {}))
        notes = []
        if names := sorted({each.release.name for each in bundlers}):
            notes.append(f"Packages bundled in {listed(names)} are not in Yarn's lockfile, and are not audited")
        if links := sorted(own_checkouts(self.project.root, graph)) if installed else []:
            notes.append(f"What `yarn link` has put in a dependency's place is not audited or fixed: {listed(links)}")
        if skipped := sorted(self.project.folders - graph.starts.keys()):
            notes.append(f"Like Yarn, safefix skips a workspace with no name or version: {listed(skipped)}")
        return notes

    def ignores(self, files: Files) -> Iterable[Ignore]:
        """Yarn 1 has no such list, but a project can keep those of later versions beside it."""
        if (file := self.project.root / ".yarnrc.yml").is_file():
            data = read_bytes(file, file.name)
            yield from listed_ignores(file.name, data, ("npmAuditIgnoreAdvisories",), patterns=True)
            yield from listed_ignores(file.name, data, ("npmAuditExcludePackages",), of_packages=True)

    def patched(self) -> Mapping[str, Source]:
        return {patch.name: patch.source for patch in find_patches(self.project.root, self.project.folders)}
