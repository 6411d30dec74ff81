"""What a project's own files ask for: dependencies, catalogs, overrides and patches."""

import posixpath
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from safefix.ecosystems.node.project.catalogs import CatalogTable, DeclaredWithCatalogs, catalog_tables
from safefix.ecosystems.node.project.declared import override_of
from safefix.ecosystems.node.project.manifest import (
    Manifest,
    manifest_path,
    strings,
    table,
)
from safefix.ecosystems.node.project.overrides import ParentOverrides, split_selector
from safefix.ecosystems.node.project.patches import Patch, files_in_diff
from safefix.ecosystems.node.specs import split_name
from safefix.managers.pnpm.names import CONFIG_DEPENDENCIES, WORKSPACE_FILE
from safefix.model.declaration import Declaration, DeclarationKind
from safefix.model.errors import InputError
from safefix.model.graph import Edge, Graph, Package
from safefix.model.project import ROOT, Files, KeyPath
from safefix.system.formats import cite
from safefix.system.formats.yaml_file import parse_yaml, with_entries
from safefix.system.text import Style, decode

_MANIFEST = manifest_path(ROOT)
_PATCHES = "patchedDependencies"
OTHER_PLACES: dict[str, list[KeyPath]] = {
    _MANIFEST: [("resolutions",), ("pnpm", "overrides")],
    WORKSPACE_FILE: [("catalog",), ("catalogs",), ("overrides",)],
}


class PnpmDeclared(DeclaredWithCatalogs):
    catalog_file = WORKSPACE_FILE

    def __init__(self, files: Files, folders: Iterable[str], major: int) -> None:
        super().__init__(files, folders)
        self.workspace = parse_yaml(files.get(WORKSPACE_FILE, b""), WORKSPACE_FILE)
        for path, keys in includes(self.workspace).items():
            included = parse_yaml(files.get(path, b""), path)
            self.workspace |= {key: value for key, value in included.items() if keys == "*" or key in strings(keys)}
        self.reads_manifest_settings = major < 11
        in_manifest = table(self.manifests[ROOT], "pnpm") if self.reads_manifest_settings else {}
        self.settings: dict[str, Any] = {**in_manifest, **self.workspace}

    def grouped(self, setting: str, part: str) -> tuple[KeyPath, Manifest]:
        """The place and the entries of a mapping, which from pnpm 12 may stand one level down, beside its options."""
        outer = table(self.workspace, setting)
        return ((setting, part), outer[part]) if isinstance(outer.get(part), dict) else ((setting,), outer)

    def _catalog_tables(self) -> list[CatalogTable]:
        _, *named = catalog_tables(self.workspace)
        return [("default", *self.grouped("catalog", "entries")), *named]

    def _referenced(self, written: Declaration) -> Declaration:
        if not written.spec.startswith("$"):
            return self.followed(written)
        if (ROOT, written.spec[1:]) not in self.ranges:
            raise InputError(f'{self.cite(written)}: the override "{written.spec}" names no dependency of the root')
        return self.ranges[ROOT, written.spec[1:]]

    @cached_property
    def _written_overrides(self) -> list[Declaration]:
        root = self.manifests[ROOT]
        tables: list[tuple[str, KeyPath, Manifest]] = [
            (_MANIFEST, ("resolutions",), table(root, "resolutions")),
            (_MANIFEST, ("pnpm", "overrides"), table(table(root, "pnpm"), "overrides")),
        ]
        if table(self.workspace, "overrides") or not self.reads_manifest_settings:
            tables = [(WORKSPACE_FILE, *self.grouped("overrides", "rules"))]
        return [
            Declaration(file, (*place, key), split_name(split_selector(key)[1])[0], spec, DeclarationKind.OVERRIDE)
            for file, place, entries in tables
            for key, spec in entries.items()
            if isinstance(spec, str)
        ]

    def others(self) -> list[Declaration]:
        return [*self.catalogs.values(), *self._written_overrides]

    @cached_property
    def overrides(self) -> dict[str, Declaration]:
        """By selector, each followed through `$name` and `catalog:` to where its range stands."""
        return {str(each.place[-1]): self._referenced(each) for each in self._written_overrides}

    @cached_property
    def rules(self) -> ParentOverrides:
        return ParentOverrides.of((*split_selector(selector), each) for selector, each in self.overrides.items())

    @cached_property
    def patch_files(self) -> dict[str, str]:
        """By selector."""
        return {
            selector: posixpath.normpath(path)
            for selector, entry in table(self.settings, _PATCHES).items()
            if isinstance(path := entry.get("path") if isinstance(entry, dict) else entry, str)
            and (selector, path) not in (("unused", policy) for policy in ("error", "warn", "ignore"))
        }

    def patches(self) -> Iterator[Patch]:
        file, place = (WORKSPACE_FILE, (_PATCHES,)) if _PATCHES in self.workspace else (_MANIFEST, ("pnpm", _PATCHES))
        for selector, path in self.patch_files.items():
            source = cite(self.files, file, (*place, selector))
            yield Patch(
                split_name(selector)[0], source, files_in_diff(self.files.get(path, b"").decode(errors="replace"))
            )

    def overrides_for(self, parent: Package, edge: Edge, version: str, graph: Graph) -> list[Declaration]:
        """It is for one version of the parent, so it lapses when that parent moves on."""
        selector = f"{parent.release}>{edge.name}"
        is_in_use = any(each.file == _MANIFEST for each in self._written_overrides)
        if not self.reads_manifest_settings or (WORKSPACE_FILE in self.files and not is_in_use):
            return [override_of((*self.grouped("overrides", "rules")[0], selector), edge.name, version, WORKSPACE_FILE)]
        return [override_of(("pnpm", "overrides", selector), edge.name, version)]

    def with_overrides(self, overrides: Iterable[Declaration]) -> Files:
        new = list(overrides)
        if not new or new[0].file == _MANIFEST:
            return super().with_overrides(new)
        # From pnpm 11 overrides stand in the workspace file alone, so it is made if need be.
        old, entries = self.files.get(WORKSPACE_FILE, b""), {str(each.place[-1]): each.spec for each in new}
        style = Style.of(old)
        text = with_entries(decode(old), new[0].place[:-1], entries, style.newline)
        return {WORKSPACE_FILE: style.encode(text)}


def includes(workspace: Manifest) -> dict[str, Any]:
    """By path, the settings that the workspace file leaves to another file, which may be a config dependency's."""
    return {
        posixpath.normpath(source)
        if source.startswith(".")
        else f"{CONFIG_DEPENDENCIES}/{source}/{WORKSPACE_FILE}": keys
        for source, keys in table(workspace, "include").items()
    }
