"""The graph of a lockfile that is laid out by owner, with a project's workspaces in it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from safefix.ecosystems.node.project.declared import Declared
from safefix.ecosystems.node.project.manifest import text_of
from safefix.ecosystems.node.tree.paths import modules_of
from safefix.model.graph import Edge, EdgeKind, Graph, Origin, Package
from safefix.model.project import Project, Scope


def starts_of(project: Project) -> dict[str, str]:
    """By folder, the key of the link that stands for a workspace's being installed. Edges to it lead there."""
    return {workspace.folder: modules_of(workspace.folder) for workspace in project.workspaces}


def graph_of(
    project: Project, declared: Declared, edges: Mapping[str, Sequence[Edge]], others: Iterable[Package]
) -> Graph:
    """`edges` are the workspaces', by folder."""
    starts, packages = starts_of(project), {package.key: package for package in others}
    for workspace in project.workspaces:
        folder, name = workspace.folder, workspace.name
        version, link = text_of(declared.manifests[folder], "version"), Edge(name, "", EdgeKind.PROD, folder)
        packages[folder] = Package(folder, name, version, Origin.WORKSPACE, tuple(edges[folder]))
        packages[starts[folder]] = Package(starts[folder], name, version, Origin.LINK, (link,))
    required = Graph(packages, starts).reachable(Scope(frozenset(starts), frozenset({"optional"})))
    optional = {key: replace(p, only_for=frozenset({"optional"})) for key, p in packages.items() if key not in required}
    return Graph(packages | optional, starts, keys_hold_versions=True, is_by_owner=True)


def unlocked(lockfile: str, graph: Graph, is_locked_always: Callable[[Edge], bool]) -> tuple[str, ...]:
    """A sentence for each dependency that has no entry. For a workspace's own, `check_in_step` has an error."""
    owners = (package for key, package in graph.packages.items() if key not in graph.starts)
    missing = ((owner, e) for owner in owners for e in owner.edges if e.target is None and is_locked_always(e))
    return tuple(f"{lockfile} has no entry for {e.name}@{e.spec}, which {owner.key} needs" for owner, e in missing)
