"""Turns a resolved lockfile into the tree to install."""

from collections.abc import Collection
from dataclasses import replace

from safefix.model.graph import Graph, Origin, Package
from safefix.model.plan import Target
from safefix.model.project import Installed, Scope
from safefix.model.project_state import ProjectState
from safefix.model.proposal import Proposal
from safefix.model.reach import Select
from safefix.model.resolution import Resolution


def make_target(
    select: Select, state: ProjectState, resolution: Resolution, scope: Scope, damaged: Collection[str] = ()
) -> Target:
    graph, old = resolution.graph, state.graph.packages
    installed = state.installed or Installed(Scope(frozenset()))
    wanted = select(graph, scope)

    def is_in_place(package: Package) -> bool:
        if package.is_local:
            return package.origin is Origin.WORKSPACE or package.key in installed.links
        was = old.get(package.key, package)
        # A git dependency can move to another commit and keep its version.
        is_same_source = package.origin is Origin.REGISTRY or was.address == package.address
        return installed.packages.get(package.key) == package.release and is_same_source and package.key not in damaged

    written = with_bundles(graph, wanted, {key for key in wanted if not is_in_place(graph.packages[key])})
    present = installed.packages.keys() | installed.links
    in_use = select(state.graph, installed.scope) | installed.strays
    names = {graph.packages[key].name for key in wanted}
    kept = {key for key in installed.kept if installed.packages[key].name not in names}
    removed = ((in_use & present) - kept | set(damaged)) - wanted
    return Target(graph, scope, wanted, written, frozenset(removed), flags=resolution.flags)


def is_rewired(old: Graph, target: Target) -> bool:
    """Whether something in the tree is to load another package than it does, though both may be installed."""

    def loads(graph: Graph, key: str) -> set[tuple[str, str | None]]:
        return {(edge.name, edge.target) for edge in graph.packages[key].edges if edge.target in target.wanted}

    kept = target.wanted & old.packages.keys()
    return target.graph.is_by_owner and any(loads(old, key) != loads(target.graph, key) for key in kept)


def with_bundles(graph: Graph, wanted: frozenset[str], written: set[str]) -> frozenset[str]:
    """A package and what it bundles come from one archive."""
    archives = {graph.packages[key].bundled_in or key for key in written}
    return frozenset(key for key in wanted if (graph.packages[key].bundled_in or key) in archives)


def targets_elsewhere(select: Select, proposal: Proposal) -> tuple[Target, Target]:
    """Where nothing is installed: the step to the plan on a machine that has the scope, and the step back."""
    state, held = proposal.state, proposal.state.held

    def step(start: Resolution, end: Resolution) -> Target:
        packages = [start.graph.packages[key] for key in select(start.graph, held)]
        releases = {package.key: package.release for package in packages if not package.is_local}
        installed = Installed(held, releases, frozenset(p.key for p in packages if p.is_local))
        return make_target(select, replace(state, graph=start.graph, installed=installed), end, held)

    forward, backward = step(state.unchanged, proposal.resolution), step(proposal.resolution, state.unchanged)
    return replace(forward, run_scripts=not state.settings.ignore_scripts), replace(backward, run_scripts=False)
