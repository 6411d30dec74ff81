"""The part of planning that every Node manager shares: search, draft, confirmation and reasons."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace

from safefix.ecosystems.node.machine import NodeMachine
from safefix.ecosystems.node.project.declared import NodeDeclarations
from safefix.ecosystems.node.project.manifest import table, text_of
from safefix.ecosystems.node.search.candidates import Candidates
from safefix.ecosystems.node.search.catalog import Catalog
from safefix.ecosystems.node.search.explain import Explainer
from safefix.ecosystems.node.search.locked import LockedTree
from safefix.ecosystems.node.search.search import Layout, Selection, Tree, search
from safefix.model.errors import ManagerError, RejectedError
from safefix.model.finding import AdvisorySource, Finding
from safefix.model.graph import Graph
from safefix.model.plan import Reason, Remaining
from safefix.model.project import ROOT
from safefix.model.resolution import Request, Resolution


class NodePlanner(ABC):
    """A manager adds how its lockfile is drafted and confirmed, and its own commands."""

    def __init__(
        self,
        declarations: NodeDeclarations,
        machine: NodeMachine,
        open_catalog: Callable[[Request], Catalog],
        *,
        strict_engines: str,
    ) -> None:
        self._declarations, self._machine, self._strict_engines = declarations, machine, strict_engines
        self._open_catalog, self._catalogs = open_catalog, dict[AdvisorySource, Catalog]()
        self._suspects = frozenset[str]()
        self._accepts_unchanged = False

    @abstractmethod
    def _draft(self, request: Request) -> Resolution:
        """The search's versions, in a lockfile. Where nothing moves, its files are the request's own."""

    def _confirm(self, draft: Resolution, request: Request) -> Resolution:
        """The draft as the manager completes it. Raises ManagerError if it will not."""
        return draft

    def _unchanged_draft(self, request: Request) -> Resolution:
        return Resolution(request.files, request.graph)

    def minimal(self, request: Request) -> Resolution:
        draft = self._draft(request)
        if request.draft or draft.files is request.files:
            return draft
        try:
            return replace(self._confirm(draft, request), obstacles=draft.obstacles)
        except ManagerError as error:
            # If it rejects even the present versions, no move is to blame.
            if not self._accepts_unchanged:
                self._confirm(self._unchanged_draft(request), request)
                self._accepts_unchanged = True
            raise RejectedError(str(error)) from error

    def explain(self, findings: Sequence[Finding], resolution: Resolution, request: Request) -> list[Remaining]:
        def with_obstacle(each: Remaining) -> Remaining:
            """Where a direct dependency's major step was allowed and not taken, the reason is what stood in its way."""
            name, is_direct = each.finding.package, len(each.finding.trail) == 2
            is_tried = each.reason is Reason.NEEDS_MAJOR and is_direct and request.settings.allows_major(name)
            obstacle = resolution.obstacles.get(name) if is_tried else None
            return Remaining(each.finding, obstacle.reason, obstacle.advice) if obstacle else each

        return list(map(with_obstacle, self._explainer(resolution, request).explain(findings, resolution.obstacles)))

    def frozen_install_problem(self, resolution: Resolution, request: Request) -> str | None:
        return None

    def _select(self, graph: Graph, layout: Layout[Tree], request: Request) -> Selection[Tree]:
        locked = LockedTree(graph, self._catalog(request), request.tolerated)
        selection = search(locked, layout, self._candidates(request), self._suspects)
        self._suspects = selection.lessons.suspects
        return selection

    def _explainer(self, resolution: Resolution, request: Request) -> Explainer:
        declared, candidates = self._declarations.declared(resolution.files), self._candidates(request)
        candidates = replace(candidates, frozen=frozenset())
        return Explainer(resolution.graph, request.scope, declared, candidates, self._suspects)

    def _catalog(self, request: Request) -> Catalog:
        if request.advisories not in self._catalogs:
            self._catalogs[request.advisories] = self._open_catalog(request)
        return self._catalogs[request.advisories]

    def _candidates(self, request: Request) -> Candidates:
        root = self._declarations.declared(request.files).manifests[ROOT]
        machine = self._machine.supporting(text_of(table(root, "engines"), "node"))
        return Candidates(
            self._catalog(request),
            machine,
            self._strict_engines,
            frozen=request.frozen,
            unavailable=request.unavailable,
        )
