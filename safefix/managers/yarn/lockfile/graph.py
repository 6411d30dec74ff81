"""yarn.lock as a graph. A key is `name@version`, since the lockfile does not say where copies lie."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from safefix.ecosystems.node.project.manifest import Manifest, integrity_of, text_of
from safefix.ecosystems.node.specs import LOCAL_SPECS
from safefix.ecosystems.node.tree.paths import MODULES, slot
from safefix.managers.yarn.declarations import YarnDeclared, linked_folder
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

    stubs = {each.name: linked_folder(each.spec) for each in declared.others() if linked_folder(each.spec)}

    def edge(name: str, spec: str, kind: EdgeKind) -> Edge:
        entry = lockfile.by_descriptor.get(f"{name}@{spec}")
        stub = stubs.get(name) if entry and entry.is_link else None
        if folder := declared.member_for(name, spec) or linked_folder(spec) or stub:
            return Edge(name, spec, kind, starts.get(folder, folder))
        is_locked = entry is not None and not entry.is_link and declared.is_honoured(name, spec, entry)
        return Edge(name, spec, kind, str(entry.release) if entry and is_locked else None)

    packages, names = {}, {workspace.folder: workspace.name for workspace in project.workspaces}
    for folder in declared.with_links(starts):
        name, version = names.get(folder, folder), text_of(declared.manifests.get(folder, {}), "version")
        edges = tuple(edge(*each) for each in declared.installed_by(folder))
        packages[folder] = Package(folder, name, version, Origin.WORKSPACE, edges)
        if folder in starts:
            link = (Edge(name, "", EdgeKind.PROD, folder),)
            packages[starts[folder]] = Package(starts[folder], name, version, Origin.LINK, link)
    asked = declared.descriptors(starts)
    needed = lockfile.below(declared.descriptors(starts, but=EdgeKind.OPTIONAL), _is_required)
    required = {entry.release for entry in needed.values()}
    # Where git and the registry have the same version, the registry's entry stands for both.
    locked = sorted(lockfile.below(asked).values(), key=lambda each: each.is_published)
    entries = {entry.release: entry for entry in locked if not entry.is_link}
    fit = required | fitting([entry for release, entry in entries.items() if release not in required])
    for release, entry in entries.items():
        packages[str(release)] = replace(
            package_of(entry),
            edges=tuple(edge(*each) for each in entry.dependencies()),
            fits_machine=release in fit,
            is_platform_specific=bool(platform_in_name(release.name)),
            only_for=frozenset(() if release in required else {"optional"}),
        )
    return Graph(packages, starts, keys_hold_versions=True, unread=tuple(_unread(packages, starts)), is_by_owner=True)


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


def _unread(packages: dict[str, Package], workspaces: Collection[str]) -> Iterator[str]:
    """Yarn would resolve these anew as it installs. For a workspace's own, `check_in_step` has an error."""
    for package in (each for each in packages.values() if each.key not in workspaces):
        for edge in package.edges:
            if edge.target is None and edge.kind is EdgeKind.PROD and not edge.spec.startswith(LOCAL_SPECS):
                yield f"{LOCKFILE} has no entry that meets {edge.name}@{edge.spec}, which {package.key} needs"
