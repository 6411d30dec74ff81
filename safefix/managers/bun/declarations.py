"""What a Bun project declares: dependencies, catalogs, overrides, patches and trusted packages."""

import posixpath
from collections.abc import Iterable, Iterator
from functools import cached_property

from safefix.ecosystems.node.project.catalogs import CatalogTable, DeclaredWithCatalogs, catalog_tables
from safefix.ecosystems.node.project.declared import override_of
from safefix.ecosystems.node.project.manifest import manifest_path, strings, table
from safefix.ecosystems.node.project.overrides import ParentOverrides, split_selector
from safefix.ecosystems.node.project.patches import Patch, files_in_diff
from safefix.ecosystems.node.specs import path_segments, split_name
from safefix.model.declaration import Declaration
from safefix.model.graph import Edge, Graph, Package
from safefix.model.project import ROOT, Files, KeyPath
from safefix.system.formats import cite

_MANIFEST = manifest_path(ROOT)
_PATCHES = "patchedDependencies"
_CATALOGS: list[KeyPath] = [(*above, key) for above in ((), ("workspaces",)) for key in ("catalog", "catalogs")]
OTHER_PLACES: dict[str, list[KeyPath]] = {_MANIFEST: [("overrides",), ("resolutions",), *_CATALOGS]}


class BunDeclared(DeclaredWithCatalogs):
    dev_section_wins, catalog_file = True, _MANIFEST

    def __init__(self, files: Files, folders: Iterable[str], *, has_parents: bool) -> None:
        """Only a Bun that `has_parents` heeds an override for one parent or one range."""
        super().__init__(files, folders)
        self._has_parents, self._root = has_parents, self.manifests[ROOT]
        self._section = "resolutions" if "resolutions" in self._root and "overrides" not in self._root else "overrides"

    def _catalog_tables(self) -> list[CatalogTable]:
        return [*catalog_tables(self._root), *catalog_tables(table(self._root, "workspaces"), ("workspaces",))]

    @cached_property
    def overrides(self) -> list[tuple[str, str, Declaration]]:
        """Each with its parent, which may be empty, and its target."""
        found = []
        for key, written in table(self._root, self._section).items():
            for inner, spec in (written if isinstance(written, dict) else {"": written}).items():
                parent, target = (key, inner) if inner not in ("", ".") else _parent_and_target(key)
                place = (self._section, key, inner) if inner else (self._section, key)
                if isinstance(spec, str) and (self._has_parents or not (parent or split_name(target)[1])):
                    found.append((parent, target, override_of(place, split_name(target)[0], spec)))
        return found

    def others(self) -> list[Declaration]:
        return [*self.catalogs.values(), *(each for _, _, each in self.overrides)]

    def referenced(self, override: Declaration) -> Declaration:
        """Where the range of a `$name` stands."""
        return self.ranges.get((ROOT, override.spec[1:]), override) if override.spec.startswith("$") else override

    @cached_property
    def rules(self) -> ParentOverrides:
        return ParentOverrides.of(
            (parent, target, self.followed(self.referenced(each))) for parent, target, each in self.overrides
        )

    def overrides_for(self, parent: Package, edge: Edge, version: str, graph: Graph) -> list[Declaration]:
        """For one version of the parent, so that it lapses when the parent moves on. An older Bun has no such form."""
        by_parent = (
            (str(parent.release), edge.name) if self._section == "overrides" else (f"{parent.release}>{edge.name}",)
        )
        return [override_of((self._section, *(by_parent if self._has_parents else (edge.name,))), edge.name, version)]

    @cached_property
    def patch_files(self) -> dict[str, str]:
        """By `name@version`."""
        written = table(self._root, _PATCHES).items()
        return {release: posixpath.normpath(path) for release, path in written if isinstance(path, str)}

    def patches(self) -> Iterator[Patch]:
        for release, path in self.patch_files.items():
            touched = files_in_diff(self.files.get(path, b"").decode(errors="replace"))
            yield Patch(split_name(release)[0], cite(self.files, _MANIFEST, (_PATCHES, release)), touched)

    @property
    def trusted(self) -> set[str] | None:
        """The packages whose scripts may run. None where Bun's own list holds."""
        lists = [each["trustedDependencies"] for each in self.manifests.values() if "trustedDependencies" in each]
        return {name for names in lists for name in strings(names)} if lists else None


def _parent_and_target(key: str) -> tuple[str, str]:
    """In pnpm's spelling, `parent>name`, or in Yarn's, `**/parent/name`."""
    parent, target = split_selector(key)
    *above, target = [segment for segment in path_segments(target) if segment != "**"] or [""]
    return parent or "".join(above[-1:]), target
