"""The `Planner` role for Yarn: the shared search, and Yarn's commands worked out on the lockfile."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from safefix.ecosystems.node.project.declared import Declared
from safefix.ecosystems.node.project.manifest import dependencies, manifest_path
from safefix.ecosystems.node.registry.archive_store import ArchiveStore
from safefix.ecosystems.node.search.by_owner.planner import ByOwnerPlanner
from safefix.ecosystems.node.search.by_owner.walk import OwnerProblem, OwnerTree
from safefix.ecosystems.node.search.catalog import Catalog
from safefix.ecosystems.node.specs import Spec, split_name
from safefix.managers.yarn.commands.parse import YarnCall
from safefix.managers.yarn.context import YarnContext
from safefix.managers.yarn.reader import YarnReader
from safefix.managers.yarn.resolve.edits import edited_manifest
from safefix.managers.yarn.resolve.relock import Relocker
from safefix.model.command import Action, Command
from safefix.model.errors import PlanError
from safefix.model.graph import Edge, Graph, Package
from safefix.model.project import ROOT, Files
from safefix.model.resolution import Request, Resolution


class YarnPlanner(ByOwnerPlanner):
    def __init__(self, context: YarnContext, scratch: Path) -> None:
        def open_catalog(request: Request) -> Catalog:
            return Catalog(
                ArchiveStore(context.registry, context.root, scratch, lambda _: None), request.advisories, None
            )

        strict = "" if context.settings.is_on("ignore-engines") else "Yarn would refuse to install it"
        super().__init__(context.declarations, context.machine, open_catalog, strict_engines=strict)
        self._context = context

    def native(self, request: Request) -> Resolution:
        """Yarn has no fix. Its users delete the vulnerable entries, and install."""
        return self._resolution(self._without_vulnerable(request.files, request), request)

    def by_commands(self, commands: Sequence[Command], request: Request) -> Resolution:
        files = request.files
        for command in commands:
            call = YarnCall.read(command.argv, command.folder, self._context.project)
            is_fix = call.action is Action.FIX
            files = self._without_vulnerable(files, request) if is_fix else self._after(call, files, request)
        return self._resolution(files, request)

    def _without_vulnerable(self, files: Files, request: Request) -> Files:
        vulnerable = {finding.release for finding in request.findings}
        unlocked = {each for each, e in self._context.lockfile(files).by_descriptor.items() if e.release in vulnerable}
        return Relocker(self._context, self._candidates(request), files).relock(files, {}, unlocked)

    def _after(self, call: YarnCall, files: Files, request: Request) -> Files:
        context, candidates, folder = self._context, self._candidates(request), call.workspace or ROOT

        def newest(spec: Spec) -> str:
            if not (releases := candidates.catalog.settle(lambda: candidates.newer(spec, None))):
                raise PlanError(f"the registry has no {spec.name}@{spec.tag} that Yarn would install here")
            return releases[-1].version

        if call.words.is_on("frozen-lockfile") or call.words.is_on("pure-lockfile"):
            YarnReader(context).check_in_step(files, context.read_graph(files))
            return files
        path = manifest_path(folder)
        edited = {**files, path: edited_manifest(call, files[path], path, newest)}
        lockfile, names = context.lockfile(files), {split_name(each)[0] for each in call.operands}
        named = [each for each in context.declared(edited).descriptors([folder]) if split_name(each)[0] in names]
        unlocked = {"upgrade": lockfile.below(named) if names else lockfile.by_descriptor, "add": named}
        return Relocker(context, candidates, files, prunes=True).relock(edited, {}, set(unlocked.get(call.verb, ())))

    def _resolution(self, files: Files, request: Request) -> Resolution:
        if files == request.files:
            return Resolution(request.files, request.graph)
        return Resolution(files, self._context.read_graph(files))

    def _problem(self, graph: Graph, declared: Declared, request: Request) -> OwnerProblem:
        graph, locked = self._with_peers(graph, request), self._context.lockfile(request.files).by_descriptor

        def locked_for(name: str, spec: str) -> Package | None:
            entry = locked.get(f"{name}@{spec}")
            return graph.packages.get(str(entry.release)) if entry else None

        rules = self._context.declared(declared.files).rules
        return OwnerProblem(graph, request.scope, rules, locked_for=locked_for)

    def _with_peers(self, graph: Graph, request: Request) -> Graph:
        """The lockfile has no peers. Those among a workspace's own dependencies are the ones that a move can split."""
        catalog, context = self._catalog(request), self._context
        entries = {str(entry.release): entry for entry in context.lockfile(request.files).entries}
        own = {at: {edge.name: edge.target for edge in graph.packages[at].edges} for at in graph.starts}
        providers = {
            key: own[ROOT] | own[at] for at in sorted(request.scope.workspaces & own.keys()) for key in own[at].values()
        }
        keys = [key for key in providers if key and key in entries and entries[key].is_published]
        local = {key: context.local_manifest(entries[key]) for key in keys}
        manifests = catalog.settle(lambda: {k: local[k] or catalog.manifest(entries[k].release) or {} for k in keys})
        packages = dict(graph.packages)
        for key, manifest in manifests.items():
            has = {edge.name for edge in packages[key].edges}
            peers = (each for each in dependencies(manifest) if "peer" in each[2].groups and each[0] not in has)
            edges = (Edge(name, spec, kind, providers[key].get(name)) for name, spec, kind in peers)
            packages[key] = replace(packages[key], edges=(*packages[key].edges, *(e for e in edges if e.target)))
        return replace(graph, packages=packages)

    def _write(self, tree: OwnerTree, files: Files, request: Request) -> Resolution:
        chosen = {f"{name}@{spec}": release for name, spec, release in self._asked(tree, files, request)}
        relocker = Relocker(self._context, self._candidates(request), request.files)
        return self._resolution(relocker.relock(files, chosen), request)
