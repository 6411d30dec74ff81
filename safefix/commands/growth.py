"""What a change of the lockfile adds to a clean install."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from safefix.commands.job import EarlierInstall
from safefix.commands.tools import Tools
from safefix.managers.roles import Manager
from safefix.model.audit import Audit
from safefix.model.comparison import ExcludedNeed, Growth, Weighed, Weights
from safefix.model.errors import SafefixError
from safefix.model.graph import Graph, Origin, Package
from safefix.model.project import Release, Scope
from safefix.model.project_state import ProjectState
from safefix.model.rule import RuleKind
from safefix.model.units import MB, listed
from safefix.stages.propose.request import make_request
from safefix.system import watchdog
from safefix.system.scratch import scratch_folder, temp_root

_MEASURING_BUDGET = 20 * MB
"""Of archives that are downloaded to be sized exactly, for each side."""

_Copies = Mapping[Release, list[str]]


def measure_growth(manager: Manager, audit: Audit, old: EarlierInstall) -> Growth:
    state, graph = audit.state, audit.state.graph
    now, before = _copies(graph, manager.reader.select(graph, state.scope)), _copies(old.graph, old.keys)
    gained, lost = _beyond(now, before), _beyond(before, now)
    if not gained and not lost:
        return Growth(excluded_needs=tuple(_excluded_needs(state, old, {})))
    budget = min(_MEASURING_BUDGET, state.settings.max_download // 2)
    with watchdog.watching([temp_root()], state.settings.min_free_on), scratch_folder() as scratch:
        tools = Tools(manager, scratch)
        plus, minus = _weigh(tools, graph, gained, budget), _weigh(tools, old.graph, lost, budget)
        arrivals = [graph.packages[keys[0]] for release, keys in gained.items() if release not in before]
        scripted, unclear = _new_scripts(
            tools, audit, arrivals, [old.graph.packages[keys[0]] for keys in before.values()]
        )
    added = _weighed(graph, state.scope, gained, plus, kept=before.keys())
    sides = (graph, plus), (old.graph, minus)
    unsized = sorted({side.packages[key].name for side, own in sides for key, size in own.sizes.items() if not size})
    unknown = [f"the size of {listed(unsized, 4)}"] * bool(unsized) + [
        f"whether {listed(unclear, 4)} {'have' if unclear[1:] else 'has'} an install script"
    ] * bool(unclear)
    downloads = tuple(script for script in plus.script_downloads if script.package in map(str, scripted))
    is_exact = all(size and size.exact for _, own in sides for size in own.sizes.values())
    return Growth(
        added,
        _weighed(old.graph, old.scope, lost, minus, kept=now.keys()),
        tuple(each for each in added if each.release in scripted),
        downloads,
        tuple(_excluded_needs(state, old, {each.release: each.disk_bytes for each in added})),
        tuple(unknown),
        is_exact and not (plus.script_downloads or minus.script_downloads),
    )


def _copies(graph: Graph, keys: Collection[str]) -> _Copies:
    """What a package bundles is part of its size."""
    found: dict[Release, list[str]] = {}
    for package in (graph.packages[key] for key in sorted(keys)):
        if not package.is_local and not package.bundled_in and (package.version or package.origin is Origin.OTHER):
            found.setdefault(package.release, []).append(package.key)
    return found


def _beyond(copies: _Copies, others: _Copies) -> _Copies:
    more = {release: keys[len(others.get(release, ())) :] for release, keys in copies.items()}
    return {release: keys for release, keys in more.items() if keys}


def _weigh(tools: Tools, graph: Graph, copies: _Copies, budget: int) -> Weights:
    """A registry that fails must not fail the audit, which is done."""
    keys = [own[0] for own in copies.values()]
    try:
        return tools.installer.weigh(graph, keys, budget) if keys else Weights({})
    except SafefixError:
        return Weights(dict.fromkeys(keys))


def _weighed(
    graph: Graph, scope: Scope, copies: _Copies, weights: Weights, kept: Collection[Release]
) -> tuple[Weighed, ...]:
    """The heaviest first. A release that both sides have is `kept`, and only its number of copies differs."""
    parents, rows = graph.reachable(scope), []
    for release, keys in copies.items():
        size = weights.sizes.get(keys[0])
        download, disk = (size.download_bytes, size.disk_bytes) if size else (0, 0)
        for script in (each for each in weights.script_downloads if each.package == str(release)):
            download, disk = download + script.download_bytes, disk + script.tree_bytes
        through = next((each.name for each in graph.path_to(parents, keys[0]) if not each.is_local), "")
        rows.append(Weighed(release, 0 if release in kept else download, disk * len(keys), through.partition("[")[0]))
    return tuple(sorted(rows, key=lambda row: (-row.disk_bytes, row.release)))


def _new_scripts(
    tools: Tools, audit: Audit, arrivals: list[Package], before: list[Package]
) -> tuple[set[Release], list[str]]:
    """The releases with a script where no earlier version had one, and the names of which that is not known."""
    request = make_request(tools.manager.reader, audit)
    request = replace(request, settings=replace(request.settings, cooldown=0))

    def scripts_of(packages: list[Package]) -> dict[Release, bool | None]:
        asked = [each for each in packages if each.origin is Origin.REGISTRY and not each.has_install_script]
        try:
            facts = tools.planner.describe((), asked, request) if asked else {}
        except SafefixError:
            facts = {}
        told = {release: each.has_install_script for release, each in facts.items()}
        return {each.release: each.has_install_script or told.get(each.release) for each in packages}

    now = scripts_of(arrivals)
    names = {release.name for release, has_script in now.items() if has_script is not False}
    had = {release.name for release, has in scripts_of([each for each in before if each.name in names]).items() if has}
    return (
        {release for release, has_script in now.items() if has_script and release.name not in had},
        sorted({release.name for release, has_script in now.items() if has_script is None} - had),
    )


def _excluded_needs(state: ProjectState, old: EarlierInstall, sizes: Mapping[Release, int]) -> Iterator[ExcludedNeed]:
    """An excluded workspace itself, or by name the packages that it alone needed."""
    graph, omit = state.graph, state.scope.omit
    parents, had = graph.reachable(state.scope), old.graph.reachable(old.scope)
    was_wanted = {old.graph.packages[key].name for key in had}
    fresh = [key for key in parents if graph.packages[key].name not in was_wanted]
    folders = {workspace.name: workspace.folder for workspace in reversed(state.project.workspaces)}
    for folder in sorted(state.excluded - state.scope.workspaces) if fresh else ():
        alone = Scope(frozenset({folder}), omit)
        names = {old.graph.packages[key].name for key in old.graph.reachable(alone)}
        below = graph.reachable(alone) if graph.starts.get(folder) in parents else {}
        groups: dict[tuple[str, str], set[Release]] = {}
        for key in (key for key in fresh if key in below or graph.packages[key].name in names):
            path = graph.path_to(parents, key)
            wanted = [each for each in path if folders.get(each.name) in state.scope.workspaces]
            if wanted and wanted[-1] is not path[-1]:
                group = groups.setdefault((folders[wanted[-1].name], path[path.index(wanted[-1]) + 1].name), set())
                group |= set() if path[-1].is_local else {path[-1].release}
        rules = (rule for rule in state.rules.of_kind(RuleKind.EXCLUDE) if folder.startswith(rule.value))
        source = next((rule.sources[0] for rule in rules if rule.sources), None)
        for (workspace, through), releases in sorted(groups.items()):
            size = sum(sizes.get(release, 0) for release in releases)
            yield ExcludedNeed(workspace, folder, folders.get(through, through), len(releases), size, source)
