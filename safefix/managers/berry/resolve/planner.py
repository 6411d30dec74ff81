"""The `Planner` role for Yarn 3 and 4: the shared search, and Yarn itself in a scratch copy."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from safefix.ecosystems.node.project.arguments import FlagUse
from safefix.ecosystems.node.project.declared import Declared
from safefix.ecosystems.node.project.extensions import extended
from safefix.ecosystems.node.project.manifest import dependencies
from safefix.ecosystems.node.search.by_owner.planner import ByOwnerPlanner
from safefix.ecosystems.node.search.by_owner.walk import OwnerProblem, OwnerTree
from safefix.ecosystems.node.search.catalog import Catalog
from safefix.managers.berry.commands.parse import BerryCall
from safefix.managers.berry.context import BerryContext
from safefix.managers.berry.install.archives import open_store
from safefix.managers.berry.lockfile.parse import descriptor_of
from safefix.managers.berry.reader import BerryReader
from safefix.managers.berry.resolve.draft import draft_lockfile
from safefix.managers.berry.resolve.scratch import Run, ScratchYarn
from safefix.model.command import Action, Command
from safefix.model.graph import Edge, Graph, Package
from safefix.model.project import ROOT, Files
from safefix.model.resolution import Request, Resolution


class BerryPlanner(ByOwnerPlanner):
    def __init__(self, context: BerryContext, scratch: Path) -> None:
        def open_catalog(request: Request) -> Catalog:
            age = context.yarnrc.release_age(context.lockfile(request.files).version)
            extend = partial(extended, extensions=context.extensions)
            return Catalog(open_store(context, scratch), request.advisories, age, extend)

        super().__init__(context.declarations, context.machine, open_catalog, strict_engines="")
        self._context, self._yarn = context, ScratchYarn(context, scratch)

    def _problem(self, graph: Graph, declared: Declared, request: Request) -> OwnerProblem:
        graph, locked = self._with_peers(graph, request), self._context.lockfile(request.files).by_descriptor

        def locked_for(name: str, spec: str) -> Package | None:
            entry = locked.get(descriptor_of(name, spec))
            return graph.packages.get(entry.key) if entry else None

        return OwnerProblem(graph, request.scope, self._context.declared(declared.files).rules, locked_for=locked_for)

    def _with_peers(self, graph: Graph, request: Request) -> Graph:
        """Each package in scope gets its peers from the first dependent that leads to it."""
        packages, entries = dict(graph.packages), self._context.lockfile(request.files).entries
        for key, parent in graph.reachable(request.scope).items():
            if parent and key in entries and not packages[key].is_local:
                offered = {edge.name: edge.target for edge in packages[parent].edges}
                has = {edge.name for edge in packages[key].edges}
                peers = (need for need in dependencies(entries[key].as_manifest()) if "peer" in need[2].groups)
                edges = (Edge(*need, offered[need[0]]) for need in peers if offered.get(need[0]) and need[0] not in has)
                packages[key] = replace(packages[key], edges=(*packages[key].edges, *edges))
        return replace(graph, packages=packages)

    def _write(self, tree: OwnerTree, files: Files, request: Request) -> Resolution:
        chosen = {descriptor_of(name, spec): release for name, spec, release in self._asked(tree, files, request)}
        files = draft_lockfile(self._context, self._candidates(request), files, request.graph, chosen)
        return Resolution(files, self._context.read_graph(files))

    def _confirm(self, draft: Resolution, request: Request) -> Resolution:
        return self._locked(draft.files, [(ROOT, ["install"])], request)

    def _locked(self, files: Files, runs: Sequence[Run], request: Request) -> Resolution:
        files = self._yarn.lock(files, runs, request) if runs else files
        return (
            Resolution(files, self._context.read_graph(files))
            if files != request.files
            else self._unchanged_draft(request)
        )

    def native(self, request: Request) -> Resolution:
        return self._locked(request.files, self._upgrading_vulnerable(request), request)

    def _upgrading_vulnerable(self, request: Request) -> list[Run]:
        """Yarn has no fix. Its users resolve the vulnerable packages anew."""
        names = sorted({finding.package for finding in request.findings})
        return [(ROOT, ["up", "--recursive", *names])] if names else []

    def by_commands(self, commands: Sequence[Command], request: Request) -> Resolution:
        runs: list[Run] = []
        for call in (BerryCall.read(each.argv, each.folder, self._context.project) for each in commands):
            if call.is_frozen:
                BerryReader(self._context).check_in_step(request.files, request.graph)
            elif call.action is Action.FIX:
                runs += self._upgrading_vulnerable(request)
            else:
                everywhere = ["--all"] if call.verb == "remove" and call.words.is_on("all") else []
                runs.append(
                    (
                        call.workspace or ROOT,
                        [call.verb, *call.operands, *call.words.spelled(FlagUse.RESOLVE), *everywhere],
                    )
                )
        return self._locked(request.files, runs, request)

    def frozen_install_problem(self, resolution: Resolution, request: Request) -> str | None:
        context, own = self._context, self._context.own_cache
        is_left_behind = resolution.files != request.files and not context.read_state().releases
        if is_left_behind and own and any(own.glob("*.zip")):
            return "The project's own cache does not have the new versions yet. `yarn install` adds them"
        if is_left_behind and (context.root / ".pnp.cjs").is_file():
            return ".pnp.cjs still names the old versions. `yarn install` renews it"
        return None
