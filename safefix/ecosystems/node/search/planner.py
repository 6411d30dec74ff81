"""The part of planning that every Node manager shares: search, draft, confirmation and reasons."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from safefix.ecosystems.node.machine import NodeMachine
from safefix.ecosystems.node.project.declared import NodeDeclarations
from safefix.ecosystems.node.project.manifest import table, text_of
from safefix.ecosystems.node.search.attempt import Lessons
from safefix.ecosystems.node.search.candidates import Candidates
from safefix.ecosystems.node.search.catalog import Catalog
from safefix.ecosystems.node.search.chooser import Chooser
from safefix.ecosystems.node.search.explain import Explainer, findings_in
from safefix.ecosystems.node.search.facts import release_facts
from safefix.ecosystems.node.search.locked import LockedTree
from safefix.ecosystems.node.search.overriding import (
    NewOverride,
    Overrides,
    harmless,
    needed_overrides,
    worthwhile,
)
from safefix.ecosystems.node.search.search import Layout, Selection, Tree, search
from safefix.model.bounds import Bounds
from safefix.model.errors import ManagerError, RejectedError
from safefix.model.finding import AdvisorySource, Finding, count_advisories
from safefix.model.graph import Edge, Graph, Package
from safefix.model.plan import Reason, Remaining
from safefix.model.project import ROOT, Files, Release
from safefix.model.resolution import Request, Resolution
from safefix.model.risk import ReleaseFacts, RiskKind
from safefix.model.settings import Settings

_MORE_STEPS = 2
_OVERRIDE_ROUNDS = 6


class NodePlanner(ABC):
    """A manager adds how its lockfile is drafted and confirmed, and its own commands."""

    heeds_shrinkwraps = False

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
        self._explained: tuple[object, Explainer] | None = None

    @abstractmethod
    def _draft(self, request: Request) -> Resolution:
        """The search's versions, in a lockfile. Where nothing moves, its files are the request's own."""

    def _confirm(self, draft: Resolution, request: Request) -> Resolution:
        """The draft as the manager completes it. Raises ManagerError if it will not."""
        return draft

    def _unchanged_draft(self, request: Request) -> Resolution:
        return Resolution(request.files, request.graph)

    def _with_ranges(self, resolution: Resolution, request: Request) -> Graph:
        """With the published range on each edge that leads to an advisory, where the lockfile lacks it."""
        return resolution.graph

    def _override_level(self, settings: Settings) -> str:
        return settings.overrides

    def minimal(self, request: Request) -> Resolution:
        best, level = self._upgraded(request), self._override_level(request.settings)
        if level == "none":
            return best
        rest = replace(request, files=best.files, graph=best.graph)
        if (draft := self._draft_with_overrides(best, rest, across_majors=level == "any")) is best:
            return best
        return replace(self._confirmed(draft, rest), obstacles={**best.obstacles, **draft.obstacles})

    def _draft_with_overrides(self, start: Resolution, request: Request, *, across_majors: bool) -> Resolution:
        """Each round drafts from the start again, with the overrides that the last draft used or still needs."""
        declared_in, draft, written, tried = self._declarations.declared, start, Overrides(), set[NewOverride]()
        vulnerable = findings_in(start.graph, request)

        def with_overrides(files: Files, overrides: Overrides) -> Files:
            return {**files, **declared_in(files).with_overrides(each.declaration for each in overrides.values())}

        for rounds_left in reversed(range(_OVERRIDE_ROUNDS)):
            graph, declared = self._with_ranges(draft, request), declared_in(draft.files)
            locked = LockedTree(graph, self._catalog(request), request.tolerated)
            chooser = Chooser(locked, self._candidates(request), Lessons(self._suspects))
            needed = needed_overrides(graph, declared, chooser, request, across_majors=across_majors)
            new = {place: each for place, each in needed.items() if each not in tried and rounds_left}
            tried.update(new.values())
            new = harmless(new, declared_in(with_overrides(draft.files, new)), graph, across_majors=across_majors)
            if (overrides := worthwhile(written, declared, locked) | new) == written:
                break
            files = with_overrides(start.files, written := overrides)
            own = frozenset(Release(each.declaration.name, each.declaration.spec) for each in written.values())
            draft = self._draft(replace(request, files=files, findings=vulnerable, own_overrides=own)) if own else start
        return draft

    def _upgraded(self, request: Request) -> Resolution:
        """What one search has learnt can stand in the way of a fix, so the fixes that it leaves get another."""
        best = self._step(request)
        for _ in range(0 if request.draft else _MORE_STEPS):
            left = self._left(best, request)
            in_range = (each.finding for each in left if each.reason is Reason.NOT_ATTEMPTED)
            if not (fixable := tuple(finding for finding in in_range if finding.package not in request.frozen)):
                break
            others = {each.finding.identity for each in left} - {finding.identity for finding in fixable}
            rest = replace(request, files=best.files, graph=best.graph, findings=fixable)
            try:
                step = self._step(replace(rest, tolerated=request.tolerated | others))
            except RejectedError:
                break
            step = replace(step, obstacles={**best.obstacles, **step.obstacles})
            if step.files is best.files or _count(self._left(step, request)) > _count(left):
                return replace(best, obstacles=step.obstacles)
            best = step
        return best

    def _left(self, resolution: Resolution, request: Request) -> list[Remaining]:
        graph = self._with_ranges(resolution, request)
        explainer = self._explainer(replace(resolution, graph=graph), request)
        return explainer.explain(findings_in(graph, request), resolution.obstacles)

    def _step(self, request: Request) -> Resolution:
        draft = self._draft(request)
        return draft if draft.files is request.files else self._confirmed(draft, request)

    def _confirmed(self, draft: Resolution, request: Request) -> Resolution:
        if request.draft:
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
            return (
                Remaining(each.finding, obstacle.reason, obstacle.advice, option=obstacle.option) if obstacle else each
            )

        return list(map(with_obstacle, self._explainer(resolution, request).explain(findings, resolution.obstacles)))

    def describe(
        self, old: Collection[Package], new: Collection[Package], request: Request
    ) -> dict[Release, ReleaseFacts]:
        releases = ({package.release for package in packages} for packages in (old, new))
        return release_facts(self._catalog(request), *releases, settled_by=request.settings.settled_by)

    def frozen_install_problem(self, resolution: Resolution, request: Request) -> str | None:
        return None

    def _select(
        self,
        graph: Graph,
        layout: Layout[Tree],
        request: Request,
        range_of: Callable[[Package, Edge], str] = lambda _, edge: edge.spec,
    ) -> Selection[Tree]:
        locked = LockedTree(graph, self._catalog(request), request.tolerated, range_of)
        selection = search(locked, layout, self._candidates(request), self._suspects)
        self._suspects = selection.lessons.suspects
        return selection

    def _explainer(self, resolution: Resolution, request: Request) -> Explainer:
        """The last one, with what it has worked out, if nothing in scope has changed since."""
        graph, declared = resolution.graph, self._declarations.declared(resolution.files)
        packages = {
            key: (graph.packages[key].release, graph.packages[key].edges) for key in graph.reachable(request.scope)
        }
        subject = request.scope, request.advisories, self._declarations.read(resolution.files), packages
        if not self._explained or self._explained[0] != subject:
            candidates = replace(
                self._candidates(request), frozen=frozenset(), unavailable=frozenset(), bounds=Bounds()
            )
            self._explained = subject, Explainer(graph, request.scope, declared, candidates, self._suspects)
        return self._explained[1]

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
            settled_by=request.settings.settled_by,
            heeds_shrinkwraps=self.heeds_shrinkwraps,
            bounds=request.bounds,
            # Where any override may be written, that is the better way past a parent.
            may_downgrade=RiskKind.DOWNGRADE not in request.settings.avoid and request.settings.overrides != "any",
        )


def _count(left: Sequence[Remaining]) -> int:
    return count_advisories(each.finding for each in left)
