"""What a Yarn project declares: dependencies, workspaces and the root's `resolutions`."""

import posixpath
from collections.abc import Collection, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cached_property

from safefix.ecosystems.node.project.declared import Declared, dependency_of, override_of
from safefix.ecosystems.node.project.manifest import (
    dependencies,
    manifest_path,
    parse_manifest,
    section_of,
    table,
    text_of,
)
from safefix.ecosystems.node.project.overrides import Override, ParentOverrides
from safefix.ecosystems.node.specs import LOCAL_SPECS, is_package_name, parse_spec, path_segments, split_name
from safefix.ecosystems.node.versions import satisfies
from safefix.managers.yarn.lockfile.parse import LockEntry, YarnLockfile
from safefix.model.declaration import Declaration, DeclarationKind
from safefix.model.graph import Edge, EdgeKind, Graph, Package
from safefix.model.project import ROOT, Files, KeyPath, Project

_MANIFEST = manifest_path(ROOT)
OTHER_PLACES: dict[str, list[KeyPath]] = {_MANIFEST: [("resolutions",)]}
_BY_STRENGTH = (EdgeKind.OPTIONAL, EdgeKind.PROD, EdgeKind.DEV)


class YarnDeclared(Declared):
    def __init__(self, files: Files, project: Project, parents: Mapping[KeyPath, Collection[str]]) -> None:
        """`parents` are those that `parents_under_paths` gives."""
        super().__init__(files, (workspace.folder for workspace in project.workspaces))
        self._root_name, self._parents = project.name, parents

    @cached_property
    def members(self) -> dict[str, str]:
        """Each workspace's folder, by name. Yarn passes over one without a name or a version."""
        own = ((folder, each) for folder, each in self.manifests.items() if folder != ROOT and each.get("version"))
        return {name: folder for folder, manifest in own if (name := text_of(manifest, "name"))}

    def member_for(self, name: str, spec: str) -> str | None:
        """The workspace that meets a dependency, whoever has it. Unlike in npm, `*` admits no prerelease."""
        folder = self.members.get(name)
        return folder if folder and satisfies(text_of(self.manifests[folder], "version"), spec or "*") else None

    def direct(self, folder: str) -> Iterator[tuple[Declaration, EdgeKind]]:
        """Where a name stands in several sections, a `*` gives way to the other range."""
        for each, kind in super().direct(folder):
            ranges = ((table(self.manifests[folder], section_of(own)).get(each.name), own) for own in _BY_STRENGTH)
            written = (
                dependency_of(folder, each.name, spec, own) for spec, own in ranges if spec not in (None, "", "*")
            )
            yield next(written, each) if "peer" not in kind.groups else each, kind

    def installed_by(self, folder: str) -> Iterator[tuple[str, str, EdgeKind]]:
        """Of a workspace or a linked folder. Yarn 1 installs no peers, and locks a path as seen from the root."""
        if folder in self.manifests:
            own = [(each.name, each.spec, kind) for each, kind in self.direct(folder)]
        else:
            path = manifest_path(folder)
            own = list(dependencies(parse_manifest(self.files.get(path, b"{}"), path)))
        for name, spec, kind in (each for each in own if "peer" not in each[2].groups):
            protocol, _, path = spec.rpartition(":")
            from_root = f"{protocol or 'file'}:{posixpath.normpath(posixpath.join(folder, path))}"
            yield name, from_root if folder != ROOT and spec.startswith(LOCAL_SPECS) else spec, kind

    def with_links(self, folders: Iterable[str]) -> list[str]:
        """These, and the folders that `link:` leads to from them or from a resolution."""
        found = list(dict.fromkeys([*folders, *filter(None, (linked_folder(each.spec) for each in self.others()))]))
        for folder in found:
            links = (linked_folder(spec) for _, spec, _ in self.installed_by(folder))
            found += [each for each in dict.fromkeys(links) if each and each not in found]
        return found

    def is_honoured(self, name: str, spec: str, entry: LockEntry) -> bool:
        """Yarn ignores an entry outside the range that it is for, unless a resolution put it there."""
        return name in self.forced_names or parse_spec(name, spec).accepts(*entry.release)

    @cached_property
    def forced_names(self) -> set[str]:
        return {each.name for each in self.others()}

    def descriptors(self, folders: Iterable[str], but: EdgeKind | None = None) -> list[str]:
        """What these workspaces need from the lockfile."""
        own = (each for folder in self.with_links(folders) for each in self.installed_by(folder))
        return [f"{name}@{spec}" for name, spec, kind in own if kind is not but and not self.member_for(name, spec)]

    def others(self) -> Iterator[Declaration]:
        for path, spec in table(self.manifests[ROOT], "resolutions").items():
            name = next(reversed(path_segments(path)), "")
            if isinstance(spec, str) and is_package_name(name) and not split_name(name)[1]:
                yield Declaration(_MANIFEST, ("resolutions", path), name, spec, DeclarationKind.OVERRIDE)

    @cached_property
    def forced(self) -> list[str]:
        """The resolutions' descriptors. Yarn locks and fetches each, whether or not anything needs it."""
        return [f"{each.name}@{each.spec}" for each in self.others() if not self.member_for(each.name, each.spec)]

    @cached_property
    def rules(self) -> ParentOverrides:
        found = ((parent, each.name, each) for each in self.others() for parent in self._parents_of(each))
        top = ParentOverrides.of(found)
        if top.children:
            top.below.insert(0, _RootContext(self._root_name, parent=top))
        return top

    def _parents_of(self, resolution: Declaration) -> Collection[str]:
        """An empty name stands for every package. A path that the lockfile has not met is one that a plan adds."""
        *path, _ = path_segments(str(resolution.place[-1]))
        return self._parents.get(resolution.place, [path[-1] if set(path) - {"**"} else ""])

    def overrides_for(self, parent: Package, edge: Edge, version: str, graph: Graph) -> list[Declaration]:
        """The lockfile has one entry for a name and a range, so every package that asks for the same needs one.

        A path names a parent as its dependents call it, which the search cannot follow for an alias.
        """
        parents = {each.name for each in graph.packages.values() if any(own[:2] == edge[:2] for own in each.edges)}
        edges = (own for each in graph.packages.values() for own in each.edges if own.target)
        if any(own.name != (name := graph.packages[str(own.target)].name) and name in parents for own in edges):
            return []
        return [override_of(("resolutions", f"**/{name}/{edge.name}"), edge.name, version) for name in sorted(parents)]

    def parents_under_paths(self, lockfile: YarnLockfile) -> dict[KeyPath, set[str]]:
        """For each resolution with a path, such as `a/**/b`, the packages for which Yarn applies it."""
        needs = [(entry.release.name, entry.dependencies()) for entry in lockfile.entries]
        needs += [(name, self.installed_by(folder)) for name, folder in self.members.items()]
        found: dict[KeyPath, set[str]] = {}
        locked = [
            (owner, name, lockfile.by_descriptor.get(f"{name}@{spec}")) for owner, own in needs for name, spec, _ in own
        ]
        for each in self.others():
            *path, _ = path_segments(str(each.place[-1]))
            if set(path) - {"**"}:
                forced = lockfile.by_descriptor.get(f"{each.name}@{each.spec}")
                owners = (owner for owner, name, entry in locked if name == each.name and entry is forced)
                found[each.place] = {owner for owner in owners if fnmatchcase(owner, path[-1])}
                # It will also hold for a parent that comes to need the package.
                first, *rest = (segment for segment in path if segment != "**")
                is_reached = path[0] == "**" or (ROOT, first) in self.ranges
                if is_reached and not rest and not any(need[:2] == (first, each.name) for need in locked):
                    found[each.place].add(first)
        return found


def linked_folder(spec: str) -> str | None:
    return posixpath.normpath(spec.removeprefix("link:")) if spec.startswith("link:") else None


class _RootContext(ParentOverrides):
    """No resolution replaces a range of the root's own."""

    def follow(self, name: str, spec: str) -> tuple[Override, None]:
        return super().follow(name, spec)[0], None
