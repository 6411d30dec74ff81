"""The ranges that a Node project declares. Each manager adds its own kind of overrides."""

import copy
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from safefix.ecosystems.declarations import source_of
from safefix.ecosystems.node.project.manifest import (
    SECTIONS,
    Manifest,
    dependencies,
    manifest_path,
    parse_manifest,
    section_of,
    table,
)
from safefix.ecosystems.node.project.overrides import Override, ParentOverrides, contexts_of, split_selector
from safefix.ecosystems.node.project.semver import Semver
from safefix.ecosystems.node.versions import version_key
from safefix.model.declaration import Declaration, DeclarationKind
from safefix.model.graph import Edge, EdgeKind, Graph, Package
from safefix.model.project import ROOT, Files, KeyPath, Release, Scope
from safefix.model.rule import Source
from safefix.system.formats.json_file import with_member
from safefix.system.text import Style, decode


class Declared(ABC):
    """Of one state of the project's files."""

    dev_section_wins = False
    """Whether `devDependencies` holds where a name also stands in another section."""

    def __init__(self, files: Files, folders: Iterable[str]) -> None:
        self.files = files
        paths = {folder: manifest_path(folder) for folder in folders}
        self.manifests: dict[str, Manifest] = {at: parse_manifest(files[path], path) for at, path in paths.items()}

    @property
    @abstractmethod
    def rules(self) -> Override:
        """The overrides, as the search takes them."""

    @abstractmethod
    def others(self) -> Iterable[Declaration]:
        """The overrides and catalogs, as they are written."""

    @abstractmethod
    def overrides_for(self, parent: Package, edge: Edge, version: str, graph: Graph) -> list[Declaration]:
        """The narrowest that give one dependency this exact version."""

    def with_overrides(self, overrides: Iterable[Declaration]) -> Files:
        """The one file that holds overrides, with these beside the project's own."""
        document, path = copy.deepcopy(dict(self.manifests[ROOT])), manifest_path(ROOT)
        style, text = Style.of(self.files[path]), decode(self.files[path])
        for each in overrides:
            _set(document, [str(key) for key in each.place], each.spec)
        for key in (key for key in document if document[key] != self.manifests[ROOT].get(key)):
            text = with_member(text, key, document[key], style.indent, style.newline)
        return {path: style.encode(text)}

    def contexts(self, graph: Graph) -> dict[str, Override]:
        """For each package, the overrides that hold for its dependencies."""
        rules = self.rules
        if isinstance(rules, ParentOverrides):
            return {key: rules.follow_into(package.release) for key, package in graph.packages.items()}
        return contexts_of(graph, rules)

    def overridden(self, graph: Graph) -> dict[Declaration, list[tuple[Package, Edge]]]:
        found: dict[Declaration, list[tuple[Package, Edge]]] = {
            each: [] for each in self.others() if each.kind is DeclarationKind.OVERRIDE and each.spec[:1] != "$"
        }
        for key, context in self.contexts(graph).items() if found else ():
            for edge in graph.packages[key].edges if key in graph.packages else ():
                if (rule := context.follow(edge.name, edge.spec)[1]) and rule.declaration in found:
                    found[rule.declaration].append((graph.packages[key], edge))
        return found

    def direct(self, folder: str) -> Iterator[tuple[Declaration, EdgeKind]]:
        """A workspace's dependencies, as its manifest has them."""
        manifest = self.manifests[folder]
        for name, spec, kind in dependencies(manifest, with_dev=True):
            for stronger in () if self.dev_section_wins else (EdgeKind.PROD, EdgeKind.OPTIONAL):
                if name in table(manifest, section_of(stronger)):
                    spec, kind = manifest[section_of(stronger)][name], stronger
            yield dependency_of(folder, name, spec, kind), kind

    def followed(self, dependency: Declaration) -> Declaration:
        """The declaration that holds a dependency's range, where that is another."""
        return dependency

    @cached_property
    def ranges(self) -> dict[tuple[str, str], Declaration]:
        """By workspace folder and name, the range that decides."""
        return {(at, each.name): self.followed(each) for at in self.manifests for each, _ in self.direct(at)}

    def in_scope(self, scope: Scope) -> list[Declaration]:
        """The ranges that a fix of these workspaces may have to raise."""
        own = (each for (folder, _), each in self.ranges.items() if folder in scope.workspaces)
        return [*own, *(rule.declaration for rule in self.rules.descendants() if rule.declaration)]

    def cite(self, declaration: Declaration) -> Source:
        return source_of(self.files, declaration)

    def cite_edge(self, dependent: Package, edge: Edge) -> Source:
        """A linked folder is no workspace, but its manifest may be among the files."""
        linked = dependency_of(dependent.key, edge.name, edge.spec, edge.kind)
        found = self.ranges.get((dependent.key, edge.name), linked)
        return self.cite(found) if found.file in self.files else Source(manifest_path(ROOT), 1)


def _set(document: dict[str, Any], place: Sequence[str], value: str) -> None:
    """In npm's nested overrides, a package that has a version and overrides of its own keeps the version under `.`."""
    key, *rest = place
    old = document.get(key)
    if not rest and not isinstance(old, dict):
        document[key] = value
        return
    if not isinstance(old, dict):
        document[key] = {".": old} if isinstance(old, str) else {}
    _set(document[key], rest or ["."], value)


def override_of(place: KeyPath, name: str, version: str, file: str = manifest_path(ROOT)) -> Declaration:
    return Declaration(file, place, name, version, DeclarationKind.OVERRIDE)


def dependency_of(folder: str, name: str, spec: str, kind: EdgeKind) -> Declaration:
    own = DeclarationKind.PEER if "peer" in kind.groups else DeclarationKind.DEPENDENCY
    return Declaration(manifest_path(folder), (section_of(kind), name), name, spec, own)


@dataclass(frozen=True)
class NodeDeclarations:
    """The `Declarations` role."""

    declared: Callable[[Files], Declared]
    other_places: Mapping[str, Sequence[KeyPath]]
    """By a manifest's name, where it may have overrides and catalogs."""
    versioning: Semver = field(default_factory=Semver)

    def read(self, files: Files) -> list[Declaration]:
        declared = self.declared(files)
        return [*(each for folder in declared.manifests for each, _ in declared.direct(folder)), *declared.others()]

    def locked_for(self, declaration: Declaration, files: Files, graph: Graph) -> Release | None:
        """The lowest, if there are several."""
        if declaration.kind is DeclarationKind.OVERRIDE:
            parent = split_selector(str(declaration.place[-1]))[0]
            owners = [key for key, package in graph.packages.items() if not parent or str(package.release) == parent]
        elif declaration.kind is DeclarationKind.CATALOG:
            owners = [folder for (folder, _), each in self.declared(files).ranges.items() if each == declaration]
        else:
            owners = [posixpath.dirname(declaration.file) or ROOT]
        edges = (edge for key in owners if key in graph.packages for edge in graph.packages[key].edges)
        targets = (graph.packages[edge.target] for edge in edges if edge.name == declaration.name and edge.target)
        releases = (target.release for target in targets if not target.is_local)
        return min(releases, key=lambda release: version_key(release.version), default=None)

    def overridden(self, files: Files, graph: Graph) -> dict[Declaration, list[tuple[Package, Edge]]]:
        return self.declared(files).overridden(graph)

    def editable(self, file: str, document: Any) -> Iterator[KeyPath]:
        yield from self.other_places.get(name := posixpath.basename(file), ())
        if name == manifest_path(ROOT):
            yield from ((key,) for key in (*SECTIONS, "peerDependenciesMeta", "bundleDependencies"))
