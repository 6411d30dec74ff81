"""From lockfile entries to the graph, and from the graph to what an install puts on disk."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from safefix.ecosystems.node.project.manifest import Manifest, dependencies, text_of
from safefix.ecosystems.node.specs import parse_spec
from safefix.ecosystems.node.tree.paths import name_in, path_of, resolve, search_path, slot, split_slot
from safefix.ecosystems.node.versions import parse_version
from safefix.managers.npm.lockfile.parse import FLAGS, Entries, Entry, is_outside
from safefix.model.graph import Edge, EdgeKind, Graph, Origin, Package
from safefix.model.project import ROOT, Project, Scope

Fits = Callable[[str, Entry], bool]
_PEERS = (EdgeKind.PEER, EdgeKind.OPTIONAL_PEER)


def declared_by(path: str, entry: Manifest) -> Iterator[tuple[str, str, EdgeKind]]:
    """npm installs the devDependencies of the project's own folders, and nothing for a folder outside it."""
    return iter(()) if is_outside(path) else dependencies(entry, with_dev=split_slot(path) is None)


def build_graph(project: Project, entries: Entries, manifests: Mapping[str, Manifest], fits: Fits) -> Graph:
    """For the workspaces, `manifests` holds the truth, and the lockfile only a copy."""
    names = {workspace.folder: workspace.name for workspace in project.workspaces}
    everything: dict[str, Manifest] = {
        **entries,
        **{path_of(folder): manifest for folder, manifest in manifests.items()},
    }
    packages = {}
    for path, entry in everything.items():
        key, version = path or ROOT, text_of(entry, "version")
        if key not in names and entry.get("link"):
            target = text_of(entry, "resolved")
            edges = (Edge(name_in(path), "", EdgeKind.PROD, target if target and target in everything else None),)
            only_for = frozenset(flag for flag in FLAGS if everything.get(target, {}).get(flag))
            packages[key] = Package(key, name_in(path), "", Origin.LINK, edges, only_for=only_for)
        elif split_slot(path) is None:
            name = names.get(key) or text_of(entry, "name") or name_in(path)
            packages[key] = Package(key, name, version, Origin.WORKSPACE, _edges(everything, path))
        elif not is_outside(path):
            packages[key] = _installable(entries, path, _edges(everything, path), fits)
    starts = {folder: ROOT if folder == ROOT else slot("", name) for folder, name in names.items()}
    unread = (
        f"{key} in {project.lockfile} has {f'the version {package.version!r}' if package.version else 'no version'}"
        for key, package in packages.items()
        if package.origin is Origin.REGISTRY and not parse_version(package.version) and not _is_stub(entries[key])
    )
    return Graph(packages, starts, unread=tuple(unread))


def _is_stub(entry: Entry) -> bool:
    """npm leaves such an entry for an optional package that it could not fetch, and installs nothing for it."""
    return bool(entry.get("optional")) and entry.keys() <= {*FLAGS, "extraneous"}


def _edges(everything: Mapping[str, Manifest], path: str) -> tuple[Edge, ...]:
    declared = declared_by(path, everything[path])
    return tuple(Edge(name, spec, kind, resolve(everything, path, name)) for name, spec, kind in declared)


def _installable(entries: Entries, path: str, edges: tuple[Edge, ...], fits: Fits) -> Package:
    entry = entries[path]
    address = text_of(entry, "resolved") or None
    is_archive = address is None or (address.startswith(("http://", "https://")) and ".git#" not in address)
    return Package(
        path,
        text_of(entry, "name") or name_in(path),
        text_of(entry, "version"),
        Origin.REGISTRY if is_archive else Origin.OTHER,
        edges,
        address,
        text_of(entry, "integrity") or None,
        has_install_script=bool(entry.get("hasInstallScript")),
        bundled_in=bundler_of(entries, path),
        fits_machine=not entry.get("optional") or fits(path, entry),
        is_platform_specific="os" in entry or "cpu" in entry,
        only_for=frozenset(filter(entry.get, FLAGS)),
        shrinkwrapped_in=_shrinkwrapper_of(entries, path),
    )


def _shrinkwrapper_of(entries: Entries, path: str) -> str | None:
    owners = search_path(path)[1:-1]
    return next((each for each in owners if entries.get(each, {}).get("hasShrinkwrap")), None) if owners else None


def bundler_of(entries: Entries, path: str) -> str | None:
    """The project's own `bundleDependencies` are marked too, but are installed like any other."""
    owner = path
    while entries.get(owner, {}).get("inBundle") and (parts := split_slot(owner)):
        owner = parts[0]
    return owner if owner != path and split_slot(owner) and owner in entries else None


def with_version_1_gaps_filled(graph: Graph) -> Graph:
    """Version 1 records neither peers nor which edges are optional. Its flags imply both."""
    packages = dict(graph.packages)
    for key, package in graph.packages.items():
        edges = tuple(
            edge._replace(kind=EdgeKind.OPTIONAL)
            if not package.is_local and edge.target and "optional" in packages[edge.target].only_for
            else edge
            for edge in package.edges
        )
        packages[key] = replace(package, edges=edges)
    needed = graph.reachable(Scope(frozenset(graph.starts)))
    peers = [package for key, package in packages.items() if key not in needed and "peer" in package.only_for]
    implied = tuple(
        Edge(name_in(p.key), "*", EdgeKind.DEV if "dev" in p.only_for else EdgeKind.PEER, p.key) for p in peers
    )
    packages[ROOT] = replace(packages[ROOT], edges=packages[ROOT].edges + implied)
    return Graph(packages, graph.starts, unread=graph.unread)


def installed_set(graph: Graph, scope: Scope, pruned: set[str], *, with_peers: bool) -> frozenset[str]:
    """npm follows every edge from the chosen workspaces, and then leaves packages out by their flags."""
    absent = _unfit(graph) | pruned
    reached = graph.walk(
        graph.starts_of(scope.workspaces),
        lambda edge, target: target.key not in absent and (with_peers or edge.kind not in _PEERS),
    )
    omitted = scope.omit | ({"devOptional"} if scope.omit >= {"dev", "optional"} else set())
    skipped = overlooked_trees(graph)
    return frozenset(
        key for key in reached if not graph.packages[key].only_for & omitted and not key.startswith(skipped)
    )


def overlooked_trees(graph: Graph) -> tuple[str, ...]:
    """npm 10 to 12 lock, but never install, the private packages of a workspace inside another workspace."""
    members = graph.starts.keys() - {ROOT}
    return tuple(slot(folder, "") for folder in members if not members.isdisjoint(search_path(folder)[1:]))


def _unfit(graph: Graph) -> set[str]:
    """Optional packages for other machines, and the optional ones that cannot do without them."""
    pending = [key for key, package in graph.packages.items() if not package.fits_machine]
    unfit = set(pending)
    dependents = graph.dependents(key for key, package in graph.packages.items() if "optional" in package.only_for)
    while pending:
        for package, edge in dependents.get(pending.pop(), ()):
            if "optional" not in edge.kind.groups and package.key not in unfit:
                unfit.add(package.key)
                pending.append(package.key)
    return unfit


def flags_of(graph: Graph) -> dict[str, frozenset[str]]:
    """The lockfile flags that each needed package should have."""
    everyone = frozenset(graph.starts)
    without = {
        flag: graph.reachable(Scope(everyone, frozenset({"dev", "optional"} if flag == "devOptional" else {flag})))
        for flag in FLAGS
    }
    flags = {key: {flag for flag in FLAGS if key not in without[flag]} for key in graph.reachable(Scope(everyone))}
    return {key: frozenset(own - {"devOptional"} if own & {"dev", "optional"} else own) for key, own in flags.items()}


def was_locked_without_peers(graph: Graph) -> bool:
    """The mark of `--legacy-peer-deps`: required peers are absent, and nothing is there as a peer alone."""
    needed = [graph.packages[key] for key in graph.reachable(Scope(frozenset(graph.starts)))]
    unmet = any(
        edge.kind is EdgeKind.PEER and not _is_met(graph, edge)
        for package in needed
        if not package.bundled_in
        for edge in package.edges
    )
    return unmet and not any("peer" in package.only_for for package in needed)


def _is_met(graph: Graph, edge: Edge) -> bool:
    target = graph.packages.get(edge.target or "")
    return target is not None and (
        target.is_local or parse_spec(edge.name, edge.spec).accepts(target.name, target.version)
    )
