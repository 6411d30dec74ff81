"""The `Planner` role for pip."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from safefix.ecosystems.declarations import loosened_ranges, outgrown_ranges, rewritten
from safefix.ecosystems.python.registry.facts import release_facts
from safefix.ecosystems.python.versions import version_key
from safefix.managers.pip.archives import Archives, sha256_of
from safefix.managers.pip.context import PipContext
from safefix.managers.pip.declarations import PipDeclarations
from safefix.managers.pip.files.write import NewLine, Pin, with_pins
from safefix.managers.pip.graph import as_pip
from safefix.managers.pip.resolve.candidates import PipCandidates
from safefix.managers.pip.resolve.explain import PipExplainer
from safefix.managers.pip.resolve.metadata import Metadata
from safefix.managers.pip.resolve.search import PipSearch
from safefix.managers.pip.resolve.views import Moves, bound_files
from safefix.model.bounds import Bounds
from safefix.model.command import Action, Command
from safefix.model.declaration import Declaration
from safefix.model.errors import NetworkError, PlanError
from safefix.model.finding import Finding
from safefix.model.graph import Graph, Package
from safefix.model.plan import Remaining
from safefix.model.project import Files, Release, Scope
from safefix.model.resolution import Request, Resolution
from safefix.model.risk import ReleaseFacts
from safefix.system.parallel import in_parallel


class PipPlanner:
    def __init__(self, context: PipContext, scratch: Path) -> None:
        self._context, self._scratch, self._metadata = context, scratch, dict[int, Metadata]()

    def minimal(self, request: Request) -> Resolution:
        context, graph, role = self._context, as_pip(request.graph), PipDeclarations(self._context)
        requirements, needed = context.requirements(request.files), graph.reachable(request.scope)
        loosened = loosened_ranges(role, requirements.declarations, request)
        search = self._search(request, graph, loosened)
        keys = dict.fromkeys(str(finding.release) for finding in request.findings if str(finding.release) in needed)
        search.solve(list(filter(None, map(graph.line_of, keys))))
        notes = ("pip has no overrides, so none is written.",) * (request.settings.overrides != "none")
        if not search.moves.moved:
            return Resolution(request.files, request.graph, notes=notes)
        candidates = PipCandidates(context, request, requirements, {})
        chosen = (
            (limit, Release(name, str(new)))
            for (name, old), new in search.moves.moved.items()
            for limit in candidates.limits(name, version_key(old))
        )
        # An implied range stands nowhere, and follows its pin.
        written = loosened.keys() - requirements.implied.values()
        files = rewritten(request.files, outgrown_ranges(role.versioning, written, chosen))
        files = self._written(files, bound_files(graph, request.scope), search.moves)
        return Resolution(files, context.read_graph(files), notes=notes)

    def _search(self, request: Request, graph: Graph, loosened: Mapping[Declaration, str]) -> PipSearch:
        context, own, limit = self._context, as_pip(graph), request.settings.max_download
        metadata = self._metadata.setdefault(limit, Metadata(context, self._scratch, limit))
        candidates = PipCandidates(context, request, own.requirements, loosened)
        return PipSearch(context, own, bound_files(own, request.scope), candidates, metadata)

    def _written(self, files: Files, paths: Sequence[str], moves: Moves) -> Files:
        requirements, changed, held = self._context.requirements(files), dict[str, bytes](), self._context.held
        for path in paths:
            file = requirements.parsed[path]
            lines = (line for line in file.lines if line.release in moves.moved)
            moved = {
                line: self._pin(line.name, line.pin, moves.moved[line.release], bool(line.hashes)) for line in lines
            }
            added = [
                NewLine(
                    name,
                    self._pin(name, None, each.version, file.is_hashed),
                    each.parent,
                    each.marker,
                    name in held.by_name,
                )
                for (own, name), each in moves.added.items()
                if own == path
            ]
            changed |= {path: with_pins(files[path], file, moved, added)} if moved or added else {}
        return {**files, **changed}

    def _pin(self, name: str, old: Version | None, new: Version, is_hashed: bool) -> Pin:
        """With the hash of the version's files for every platform. Where the index tells none, it is computed."""
        indexes = self._context.indexes
        files = [each for each in indexes.page(name, old).files[new] if is_hashed and not each.is_yanked]
        archives, release = Archives(indexes.client, self._scratch), Release(name, str(new))
        return Pin(new, sorted({each.sha256 or sha256_of(archives.get(release, each)) for each in files}))

    def native(self, request: Request) -> Resolution:
        """`pip-audit --fix` updates no hash and checks no dependency, so safefix's own search stands in for it."""
        return self.minimal(request)

    def by_commands(self, commands: Sequence[Command], request: Request) -> Resolution:
        graph = as_pip(request.graph)
        if fixed := frozenset().union(*(each.scope.workspaces for each in commands if each.action is Action.FIX)):
            return self.minimal(replace(request, scope=Scope(fixed)))
        for path in (
            each
            for command in commands
            for named in command.scope.workspaces
            for each in graph.requirements.closure(named)
        ):
            file = graph.requirements.parsed[path]
            if loose := [
                *file.others,
                *(line.name for line in file.lines if line.name not in graph.selected[path] and not line.pin),
            ]:
                raise PlanError(f"safefix installs only pinned packages from an index, and {path} has {loose[0]}")
        return Resolution(request.files, request.graph)

    def explain(self, findings: Sequence[Finding], resolution: Resolution, request: Request) -> list[Remaining]:
        request, graph = (
            replace(request, frozen=frozenset(), bounds=Bounds(), unavailable=frozenset()),
            as_pip(resolution.graph),
        )
        permitted = loosened_ranges(PipDeclarations(self._context), graph.requirements.declarations, request)
        candidates = PipCandidates(self._context, request, graph.requirements, permitted)
        explainer = PipExplainer(graph, candidates, lambda loosened: self._search(request, graph, loosened))
        return [Remaining(finding, *explainer.answer(finding)) for finding in findings]

    def describe(
        self, old: Collection[Package], new: Collection[Package], request: Request
    ) -> dict[Release, ReleaseFacts]:
        indexes, packages = self._context.indexes, [*old, *new]

        def facts(package: Package) -> ReleaseFacts:
            try:
                return release_facts(
                    indexes.client, indexes.page(package.name, version_key(package.version)), package.version
                )
            except NetworkError:
                return ReleaseFacts()

        return dict(zip((package.release for package in packages), in_parallel(facts, packages), strict=True))

    def frozen_install_problem(self, resolution: Resolution, request: Request) -> str | None:
        return None
