"""yarn.lock as a graph. A key is `name@version`. Peers are no edges, since each dependent provides its own."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from safefix.ecosystems.node.project.extensions import extended
from safefix.ecosystems.node.project.manifest import Manifest, dependencies, text_of
from safefix.ecosystems.node.project.workspace_graph import graph_of, starts_of, unlocked
from safefix.ecosystems.node.specs import split_name
from safefix.managers.berry.declarations import BerryDeclared
from safefix.managers.berry.lockfile.parse import BerryLockfile, LockEntry, descriptor_of, spec_of
from safefix.managers.yarn.kind import LOCKFILE
from safefix.model.graph import Edge, EdgeKind, Graph, Origin, Package
from safefix.model.project import Project, Release


class Walk:
    """Follows descriptors down from the workspaces."""

    def __init__(
        self, project: Project, declared: BerryDeclared, extensions: Manifest, lookup: Callable[[str], LockEntry | None]
    ) -> None:
        self._declared, self._extensions, self._lookup, self.starts = declared, extensions, lookup, starts_of(project)
        self._members = {workspace.name: workspace.folder for workspace in project.workspaces}
        self.edges: dict[str, list[Edge]] = {folder: [] for folder in self.starts}
        self.entries: list[LockEntry] = []
        for workspace in project.workspaces:
            release = Release(workspace.name, text_of(declared.manifests[workspace.folder], "version"))
            needs = (
                (each.name, declared.followed(each).spec, kind) for each, kind in declared.direct(workspace.folder)
            )
            self.add(workspace.folder, release, needs)

    def add(self, owner: str, release: Release | None, needs: Iterable[tuple[str, str, EdgeKind]]) -> None:
        """With no `release`, no resolution applies."""
        queue = [(owner, release, needs)]
        for owner, release, needs in queue:
            rules = self._declared.rules.follow_into(release) if release else None
            for name, spec, kind in (need for need in needs if "peer" not in need[2].groups):
                rule = rules.follow(name, spec)[1] if rules else None
                key, entry = self._target(name, rule.value if rule else spec)
                self.edges[owner].append(Edge(name, spec, kind, self.starts.get(key or "", key)))
                if entry and entry.key not in self.edges:
                    self.edges[entry.key] = []
                    self.entries.append(entry)
                    queue.append(
                        (entry.key, entry.release, dependencies(extended(entry.as_manifest(), self._extensions)))
                    )

    def _target(self, name: str, spec: str) -> tuple[str | None, LockEntry | None]:
        if spec.startswith("workspace:"):
            path = spec.removeprefix("workspace:")
            return (path if path in self.starts else self._members.get(name)), None
        entry = self._lookup(descriptor_of(name, spec))
        if entry and entry.protocol == "workspace":
            return (entry.key if entry.key in self.starts else None), None
        return (entry.key if entry else None), entry


def unexplained(lockfile: BerryLockfile, used: set[str]) -> list[str]:
    """The descriptors that no manifest asks for, less those that others among them do.

    Yarn has a list of dependencies that packages forgot to declare. It locks those, and does not record for whom.
    """
    rest = {each: e for each, e in lockfile.by_descriptor.items() if each not in used and e.protocol == "npm"}
    asked = {
        descriptor_of(name, spec) for entry in rest.values() for name, spec, _ in dependencies(entry.as_manifest())
    }
    return [descriptor for descriptor in rest if descriptor not in asked] or list(rest)


def build_graph(
    project: Project,
    declared: BerryDeclared,
    lockfile: BerryLockfile,
    extensions: Manifest,
    fits: Callable[[Manifest], bool],
    owners_of: Callable[[str, Release], Iterable[str]],
) -> Graph:
    """`owners_of` gives the workspaces that an unexplained descriptor is counted for."""
    used: set[str] = set()

    def lookup(descriptor: str) -> LockEntry | None:
        used.add(locked := lockfile.find(descriptor) or "")
        return lockfile.by_descriptor.get(locked)

    walk = Walk(project, declared, extensions, lookup)
    while descriptors := unexplained(lockfile, used):
        for descriptor in descriptors:
            used.add(descriptor)
            name, spec = split_name(descriptor)
            for folder in owners_of(descriptor, lockfile.by_descriptor[descriptor].release):
                walk.add(folder, None, [(name, spec_of(spec), EdgeKind.OPTIONAL)])
    packages = [_package(entry, tuple(walk.edges[entry.key])) for entry in walk.entries]
    graph = graph_of(project, declared, walk.edges, packages)
    # Yarn installs a required package on any platform.
    optional = (entry for entry in walk.entries if "conditions" in entry.fields and graph.packages[entry.key].only_for)
    unfit = {e.key: replace(graph.packages[e.key], fits_machine=False) for e in optional if not fits(_platforms(e))}
    return replace(graph, packages={**graph.packages, **unfit}, unread=unlocked(LOCKFILE, graph, lambda _: True))


def _package(entry: LockEntry, edges: tuple[Edge, ...]) -> Package:
    if entry.protocol == "npm":
        is_specific = "conditions" in entry.fields
        return Package(entry.key, *entry.release, edges=edges, address=entry.address, is_platform_specific=is_specific)
    origin = Origin.WORKSPACE if entry.protocol in ("link", "portal") else Origin.OTHER
    return Package(entry.key, *entry.release, origin, edges, entry.resolution)


def _platforms(entry: LockEntry) -> Manifest:
    """`conditions` such as `(os=darwin | os=linux) & !cpu=arm`, as a manifest has them."""
    found: dict[str, list[str]] = {}
    for negation, key, value in re.findall(r"(!?)(os|cpu|libc)=([\w-]+)", text_of(entry.fields, "conditions")):
        found.setdefault(key, []).append(negation + value)
    return found
