"""yarn.lock as a graph. A key is `name@version`, since the lockfile does not say where copies lie."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from safefix.ecosystems.node.project.manifest import Manifest, integrity_of, text_of
from safefix.ecosystems.node.tree.paths import MODULES, slot
from safefix.managers.yarn.declarations import YarnDeclared
from safefix.managers.yarn.kind import LOCKFILE
from safefix.managers.yarn.lockfile.parse import LockEntry, YarnLockfile
from safefix.model.graph import Edge, EdgeKind, Graph, Origin, Package
from safefix.model.project import ROOT, Project, Release

_PLATFORM_IN_NAME = re.compile(
    r"\b(aix|android|darwin|freebsd|linux|netbsd|openbsd|openharmony|sunos|win32|windows)-(\w+)"
)


def platform_in_name(name: str) -> Manifest:
    """What a name such as `@esbuild/linux-x64` tells of `os` and `cpu`."""
    if not (match := _PLATFORM_IN_NAME.search(name)):
        return {}
    cpu = {"64": "x64", "32": "ia32"}.get(match[2], match[2])
    return {"os": [match[1].replace("windows", "win32")], "cpu": [] if cpu == "universal" else [cpu]}


def build_graph(
    project: Project, lockfile: YarnLockfile, declared: YarnDeclared, fitting: Callable[[list[LockEntry]], set[Release]]
) -> Graph:
    """`fitting` tells which of the optional packages suit this machine."""
    starts = {ROOT: MODULES} | {folder: slot("", name) for name, folder in declared.members.items()}

    def edge(name: str, spec: str, kind: EdgeKind) -> Edge:
        folder, entry = declared.member_for(name, spec), lockfile.by_descriptor.get(f"{name}@{spec}")
        key = str(entry.release) if entry and not spec.startswith("link:") else None
        return Edge(name, spec, kind, starts[folder] if folder else key)

    packages = {}
    for workspace in (each for each in project.workspaces if each.folder in starts):
        folder, name = workspace.folder, workspace.name
        version, edges = text_of(declared.manifests[folder], "version"), declared.installed_by(folder)
        packages[folder] = Package(folder, name, version, Origin.WORKSPACE, tuple(edge(*each) for each in edges))
        link = (Edge(name, "", EdgeKind.PROD, folder),)
        packages[starts[folder]] = Package(starts[folder], name, version, Origin.LINK, link)
    asked = declared.descriptors(starts)
    needed = lockfile.below(declared.descriptors(starts, but=EdgeKind.OPTIONAL), _is_required)
    required = {entry.release for entry in needed.values()}
    # Where git and the registry have the same version, the registry's entry stands for both.
    entries = {e.release: e for e in sorted(lockfile.below(asked).values(), key=lambda each: each.is_published)}
    fit = required | fitting([entry for release, entry in entries.items() if release not in required])
    for release, entry in entries.items():
        packages[str(release)] = replace(
            package_of(entry),
            edges=tuple(edge(*each) for each in entry.dependencies()),
            fits_machine=release in fit,
            is_platform_specific=bool(platform_in_name(release.name)),
            only_for=frozenset(() if release in required else {"optional"}),
        )
    return Graph(packages, starts, keys_hold_versions=True, unread=tuple(_unread(packages)))


def package_of(entry: LockEntry) -> Package:
    address, _, sha1 = (resolved := text_of(entry.fields, "resolved")).partition("#")
    integrity = integrity_of({"dist": {"integrity": entry.fields.get("integrity"), "shasum": sha1}})
    if not entry.is_published:
        return Package(str(entry.release), *entry.release, Origin.OTHER, address=resolved or None)
    return Package(
        str(entry.release), *entry.release, address=address if "://" in address else None, integrity=integrity
    )


def _is_required(_: LockEntry, kind: EdgeKind) -> bool:
    return kind is not EdgeKind.OPTIONAL


def _unread(packages: dict[str, Package]) -> Iterator[str]:
    for package in (each for each in packages.values() if not each.is_local):
        for edge in package.edges:
            if edge.target is None and edge.kind is EdgeKind.PROD and not edge.spec.startswith("link:"):
                yield f"{LOCKFILE} has no entry for {edge.name}@{edge.spec}, which {package.release} needs"
