"""What a project's own files ask for: dependencies, catalogs, overrides and patches."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from safefix.ecosystems.node.project.manifest import (
    Manifest,
    dependencies,
    manifest_path,
    parse_manifest,
    section_of,
    strings,
    table,
)
from safefix.ecosystems.node.project.overrides import Override, ParentOverrides
from safefix.ecosystems.node.specs import split_name
from safefix.managers.pnpm.names import CONFIG_DEPENDENCIES, WORKSPACE_FILE
from safefix.model.errors import InputError
from safefix.model.graph import EdgeKind
from safefix.model.project import ROOT, Files, KeyPath
from safefix.model.rule import Source
from safefix.system.formats import cite
from safefix.system.formats.yaml_file import parse_yaml

_MANIFEST = manifest_path(ROOT)


class Written(NamedTuple):
    """A range, and where it stands."""

    file: str
    place: KeyPath
    name: str
    spec: str


def split_selector(selector: str) -> tuple[str, str]:
    """`parent@1>name@<2` as its parent, which may be empty, and its target."""
    cut = re.search(r"[^ |@]>", selector)
    return (selector[: cut.start() + 1], selector[cut.end() :]) if cut else ("", selector)


class PnpmDeclared:
    def __init__(self, files: Files, folders: Iterable[str], major: int) -> None:
        self.files = files
        self.manifests: dict[str, Manifest] = {
            folder: parse_manifest(files[manifest_path(folder)], manifest_path(folder)) for folder in folders
        }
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

    @cached_property
    def catalogs(self) -> dict[tuple[str, str], Written]:
        """By the catalog's name and the package's."""
        named = table(self.workspace, "catalogs")
        tables = [("default", *self.grouped("catalog", "entries"))]
        return {
            (catalog, name): Written(WORKSPACE_FILE, (*place, name), name, spec)
            for catalog, place, entries in (
                *tables,
                *((each, ("catalogs", each), table(named, each)) for each in named),
            )
            for name, spec in entries.items()
            if isinstance(spec, str)
        }

    def through_catalog(self, written: Written) -> Written:
        if (catalog := catalog_of(written.spec)) is None:
            return written
        if (catalog, written.name) not in self.catalogs:
            raise InputError(
                f'{self.cite(written)}: {written.name} is not in the "{catalog}" catalog of {WORKSPACE_FILE}'
            )
        return self.catalogs[catalog, written.name]

    def direct(self, folder: str) -> Iterator[tuple[Written, EdgeKind]]:
        """As the manifest has them, `catalog:` included."""
        manifest = self.manifests[folder]
        for name, spec, kind in dependencies(manifest, with_dev=True):
            # Unlike npm, pnpm lets the other sections win over `devDependencies`.
            for stronger in (EdgeKind.PROD, EdgeKind.OPTIONAL):
                if name in table(manifest, section_of(stronger)):
                    spec, kind = manifest[section_of(stronger)][name], stronger
            yield Written(manifest_path(folder), (section_of(kind), name), name, spec), kind

    @cached_property
    def ranges(self) -> dict[tuple[str, str], Written]:
        """By workspace folder and name, the range that decides: the manifest's or its catalog's."""
        return {
            (folder, written.name): self.through_catalog(written)
            for folder in self.manifests
            for written, _ in self.direct(folder)
        }

    @cached_property
    def overrides(self) -> dict[str, Written]:
        """By selector, each followed through `$name` and `catalog:` to where its range stands."""
        root = self.manifests[ROOT]
        tables: list[tuple[str, KeyPath, Manifest]] = [
            (_MANIFEST, ("resolutions",), table(root, "resolutions")),
            (_MANIFEST, ("pnpm", "overrides"), table(table(root, "pnpm"), "overrides")),
        ]
        if table(self.workspace, "overrides") or not self.reads_manifest_settings:
            tables = [(WORKSPACE_FILE, *self.grouped("overrides", "rules"))]
        return {
            selector: self._followed(
                Written(file, (*place, selector), split_name(split_selector(selector)[1])[0], spec)
            )
            for file, place, entries in tables
            for selector, spec in entries.items()
            if isinstance(spec, str)
        }

    def _followed(self, written: Written) -> Written:
        if not written.spec.startswith("$"):
            return self.through_catalog(written)
        if (ROOT, written.spec[1:]) not in self.ranges:
            raise InputError(f'{self.cite(written)}: the override "{written.spec}" names no dependency of the root')
        return self.ranges[ROOT, written.spec[1:]]

    @cached_property
    def rules(self) -> ParentOverrides:
        """The overrides as the version search takes them. A rule's place is its selector."""
        top, parents = ParentOverrides(), dict[str, ParentOverrides]()
        # The more specific rule holds.
        for selector in sorted(self.overrides, key=lambda each: not split_name(split_selector(each)[1])[1]):
            parent, target = split_selector(selector)
            if parent and parent not in parents:
                parents[parent] = ParentOverrides(*split_name(parent), parent=top)
                top.children.setdefault(parents[parent].name, [])
            owner = parents.get(parent, top)
            rule = Override(*split_name(target), self.overrides[selector].spec, (selector,), owner)
            owner.children.setdefault(rule.name, []).append(rule)
        top.below = sorted(parents.values(), key=lambda context: not context.matching)
        for context in top.below:
            for general in (each for each in top.below if each.name == context.name and not each.matching):
                context.children = {**general.children, **context.children}
        return top

    def written_for(self, rule: Override) -> Written:
        return self.overrides[str(rule.place[0])]

    @cached_property
    def patches(self) -> dict[str, tuple[str, Written]]:
        """By selector: the patch file, and where it is named."""
        key = "patchedDependencies"
        file, place = (WORKSPACE_FILE, (key,)) if key in self.workspace else (_MANIFEST, ("pnpm", key))
        return {
            selector: (posixpath.normpath(path), Written(file, (*place, selector), *split_name(selector)))
            for selector, entry in table(self.settings, key).items()
            if isinstance(path := entry.get("path") if isinstance(entry, dict) else entry, str)
            and (selector, path) not in (("unused", policy) for policy in ("error", "warn", "ignore"))
        }

    def cite(self, written: Written) -> Source:
        return cite(self.files, written.file, written.place)


def includes(workspace: Manifest) -> dict[str, Any]:
    """By path, the settings that the workspace file leaves to another file, which may be a config dependency's."""
    return {
        posixpath.normpath(source)
        if source.startswith(".")
        else f"{CONFIG_DEPENDENCIES}/{source}/{WORKSPACE_FILE}": keys
        for source, keys in table(workspace, "include").items()
    }


def catalog_of(spec: str) -> str | None:
    return (spec.removeprefix("catalog:").strip() or "default") if spec.startswith("catalog:") else None
