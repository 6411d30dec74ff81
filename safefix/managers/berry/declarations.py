"""What a project declares: dependencies, the root's `resolutions`, catalogs and patches."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from urllib.parse import unquote

from safefix.ecosystems.node.project.catalogs import CatalogTable, DeclaredWithCatalogs, catalog_tables
from safefix.ecosystems.node.project.declared import override_of
from safefix.ecosystems.node.project.manifest import manifest_path, table
from safefix.ecosystems.node.project.overrides import ParentOverrides
from safefix.ecosystems.node.specs import path_segments, split_name
from safefix.managers.berry.settings import YARNRC
from safefix.model.declaration import Declaration
from safefix.model.graph import Edge, Graph, Package
from safefix.model.project import ROOT, Files, KeyPath
from safefix.system.formats.yaml_file import parse_yaml

OTHER_PLACES: dict[str, list[KeyPath]] = {
    manifest_path(ROOT): [("resolutions",)],
    YARNRC: [("catalog",), ("catalogs",)],
}


class BerryDeclared(DeclaredWithCatalogs):
    dev_section_wins, catalog_file = True, YARNRC

    def __init__(self, files: Files, folders: Iterable[str]) -> None:
        super().__init__(files, folders)
        self.yarnrc = parse_yaml(files.get(YARNRC, b""), YARNRC)

    def _catalog_tables(self) -> Iterator[CatalogTable]:
        return catalog_tables(self.yarnrc)

    @cached_property
    def resolutions(self) -> list[tuple[str, str, Declaration]]:
        """Each with its parent, which may be empty, and its target."""
        found = []
        for pattern, spec in table(self.manifests[ROOT], "resolutions").items():
            *above, target = [re.sub("@npm:(?![^@]+@)", "@", each) for each in path_segments(pattern)] or [""]
            if isinstance(spec, str):
                parent = "".join(above[-1:]).replace("**", "")
                found.append((parent, target, override_of(("resolutions", pattern), split_name(target)[0], spec)))
        return found

    def others(self) -> list[Declaration]:
        return [*self.catalogs.values(), *(each for _, _, each in self.resolutions)]

    @cached_property
    def rules(self) -> ParentOverrides:
        rules = ((parent, target, self.followed(each)) for parent, target, each in self.resolutions)
        return ParentOverrides.of(rules, by_text=True)

    def overrides_for(self, parent: Package, edge: Edge, version: str, graph: Graph) -> list[Declaration]:
        """It is for one version of the parent, so it lapses when that parent moves on."""
        return [override_of(("resolutions", f"{parent.name}@npm:{parent.version}/{edge.name}"), edge.name, version)]

    def patches(self) -> Iterator[tuple[Declaration, list[str]]]:
        """Each `patch:` range, with its files. A path is relative to the manifest, or after `~/` to the root."""
        for each in (*self.ranges.values(), *(each for _, _, each in self.resolutions)):
            paths = unquote(each.spec.partition("#")[2].partition("::")[0]).split("&")
            own = [path.removeprefix("optional!") for path in paths if "builtin<" not in path]
            if each.spec.startswith("patch:") and own:
                folder = posixpath.dirname(each.file)
                yield each, [path[2:] if path[:2] == "~/" else posixpath.normpath(f"./{folder}/{path}") for path in own]
