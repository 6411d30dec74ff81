"""The `minimal` strategy: safefix's own search, confirmed by one call to npm."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from safefix.ecosystems.node.project.manifest import manifest_path, section_of, table, text_of
from safefix.ecosystems.node.project.overrides import read_overrides
from safefix.ecosystems.node.project.pins import find_pins, outgrown, rewritten
from safefix.ecosystems.node.registry.archive_store import ArchiveStore
from safefix.ecosystems.node.registry.release_age import release_age
from safefix.ecosystems.node.search.by_path.layout import NpmSearch, Problem, Solution
from safefix.ecosystems.node.search.candidates import Candidates
from safefix.ecosystems.node.search.catalog import Catalog
from safefix.ecosystems.node.search.explain import Citations, Explainer
from safefix.ecosystems.node.tree.paths import path_of
from safefix.managers.confirming import Confirmation
from safefix.managers.npm.commands.parse import LEGACY_PEERS, install_flags, scope_flags
from safefix.managers.npm.commands.program import NpmError
from safefix.managers.npm.context import NpmContext
from safefix.managers.npm.install.cache import ContentCache
from safefix.managers.npm.lockfile.entries import completed, entries_for, with_flags, with_needs_of
from safefix.managers.npm.lockfile.extensions import extended
from safefix.managers.npm.lockfile.graph import flags_of
from safefix.managers.npm.lockfile.parse import Entries
from safefix.managers.npm.lockfile.reconcile import reconcile
from safefix.managers.npm.resolve.scratch import resolve_in_copy
from safefix.managers.npm.resolve.settled import is_settled
from safefix.model.finding import Finding
from safefix.model.plan import Remaining
from safefix.model.project import ROOT, Files, Scope
from safefix.model.resolution import Request, Resolution
from safefix.system.formats import cite
from safefix.system.parallel import meanwhile


def own_flags(request: Request) -> tuple[str, ...]:
    return install_flags(request.required_flags, request.graph, request.forbidden_flags)


class MinimalPlanner:
    def __init__(self, context: NpmContext, scratch: Path) -> None:
        self._context, self._scratch = context, scratch
        self._catalog: Catalog | None = None
        self._prepared: tuple[object, Explainer] | None = None

    def plan(self, request: Request) -> Resolution:
        return Confirmation(
            search=partial(self._search, request),
            confirm=partial(self._confirm, request=request),
            untouched=lambda: self._as_draft(request, request.files, self._entries(request)),
            rejection=NpmError,
        ).plan(request.frozen)

    def _confirm(self, draft: Resolution, request: Request) -> Resolution:
        if request.draft or draft.files is request.files:
            return draft
        context, name = self._context, self._context.lockfile_name
        context.require_npm(request.files)
        old, new, planned = context.lockfile(request.files), context.lockfile(draft.files), draft.files
        overrides = read_overrides(context.manifests(planned)[ROOT])
        # Older formats have a second half, which only npm knows how to write.
        is_simple = old.version == 3 and all(planned[path] == request.files[path] for path in planned if path != name)
        if not (is_simple and is_settled(old.entries, new.entries, draft.graph, overrides)):
            # With the scope's flags, as the install will have: they make npm mend those workspaces' own ranges.
            scope = scope_flags(context.project, Scope(request.scope.workspaces), context.settings)
            words = ["install", *scope, *draft.flags, "--audit=false", "--save=true", "--prefer-offline"]
            # The search has heeded engines already, and npm would also hold the project's own against this machine.
            words.append("--engine-strict=false")
            # npm keeps one core busy for seconds, which is time enough to work out why the rest is left.
            with meanwhile(lambda: self._explainer(draft, request).prepare(request.advisories, request.tolerated)):
                planned = {
                    **planned,
                    name: resolve_in_copy(context, self._scratch, planned, [words], old.version)[name],
                }
        files, graph = reconcile(context, request.files, request.graph, planned, draft)
        return replace(draft, files=files, graph=graph)

    def _search(self, request: Request, frozen: frozenset[str]) -> tuple[Resolution, list[str]]:
        context, settings, files = self._context, request.settings, request.files
        entries, edited = self._entries(request), frozenset[str]()
        if pins := find_pins(
            files, request.scope.workspaces, bump_pins=settings.bump_pins, majors=settings.allow_major
        ):
            loose = rewritten(files, {pin: pin.loosened for pin in pins})
            trial = self._solve(request, loose, entries, frozen, edited)
            graph = context.graph_of(entries_for(self._catalog_for(request), trial.nodes, entries), loose)
            moved_pins = outgrown(pins, loose, graph, request.graph)
            if moved_pins:
                files, edited = rewritten(files, moved_pins), frozenset(pin.name for pin in moved_pins)
        solution = self._solve(request, files, entries, frozen, edited)
        if not edited and not any(node.is_new for node in solution.nodes.values()):
            return Resolution(request.files, request.graph, own_flags(request), solution.obstacles), []
        draft = self._as_draft(request, files, entries_for(self._catalog_for(request), solution.nodes, entries))
        return replace(draft, obstacles=solution.obstacles), sorted({*solution.moved, *edited} - frozen)

    def _solve(
        self, request: Request, files: Files, entries: Entries, frozen: frozenset[str], edited: frozenset[str]
    ) -> Solution:
        context = self._context
        is_as_read = files is request.files and entries is context.lockfile(files).entries
        problem = Problem(
            request.graph if is_as_read else context.graph_of(entries, files),
            entries,
            read_overrides(context.manifests(files)[ROOT]),
            request.scope,
            request.tolerated,
            edited,
            with_peers=LEGACY_PEERS not in own_flags(request) and not context.settings.is_on("legacy-peer-deps"),
            adds_peers=context.lockfile(request.files).version > 1,
            hoists=context.settings.text("install-strategy") not in ("nested", "shallow"),
        )
        return NpmSearch(problem, self._candidates(request, frozen)).solve()

    def _entries(self, request: Request) -> Entries:
        lockfile = self._context.lockfile(request.files)
        return (
            lockfile.entries
            if lockfile.version > 1
            else completed(self._catalog_for(request), lockfile.entries, request.graph)
        )

    def _as_draft(self, request: Request, files: Files, entries: Entries) -> Resolution:
        context, graph = self._context, self._context.graph_of(entries, files)
        own = {
            path_of(folder): with_needs_of(manifest, entries.get(path_of(folder), {}))
            for folder, manifest in context.manifests(files).items()
        }
        packages = with_flags({**entries, **own}, flags_of(graph))
        old = context.lockfile(request.files).document
        document = {key: old[key] for key in ("name", "version") if key in old} | {
            "lockfileVersion": max(3, context.lockfile(request.files).version),
            "packages": packages,
        }
        return Resolution(
            {**files, context.lockfile_name: json.dumps(document).encode()},
            context.graph_of(packages, files) if request.draft else graph,
            own_flags(request),
        )

    def explain(self, findings: Sequence[Finding], resolution: Resolution, request: Request) -> list[Remaining]:
        return self._explainer(resolution, request).explain(findings, resolution.obstacles)

    def _explainer(self, resolution: Resolution, request: Request) -> Explainer:
        files = resolution.files
        manifests = {path: data for path, data in files.items() if path != self._context.lockfile_name}
        tree = (
            manifests,
            {key: resolution.graph.packages[key].release for key in resolution.graph.reachable(request.scope)},
        )
        if self._prepared and self._prepared[0] == tree:
            return self._prepared[1]
        citations = Citations(
            lambda owner, edge: cite(
                files,
                manifest_path(owner.key if manifest_path(owner.key) in files else ROOT),
                (section_of(edge.kind), edge.name),
            ),
            lambda rule: cite(files, manifest_path(ROOT), rule.place),
        )
        overrides = read_overrides(self._context.manifests(files)[ROOT])
        explainer = Explainer(
            resolution.graph, request.scope, overrides, self._candidates(request, frozenset()), citations
        )
        self._prepared = tree, explainer
        return explainer

    def _catalog_for(self, request: Request) -> Catalog:
        if self._catalog is None:
            context = self._context
            store = ArchiveStore(context.registry, context.root, self._scratch, ContentCache(context.cache).find)
            extensions = (
                table(context.manifests(request.files)[ROOT], "packageExtensions")
                if context.program.major >= 12
                else {}
            )
            self._catalog = Catalog(
                store, request.advisories, release_age(context.settings), partial(extended, extensions=extensions)
            )
        return self._catalog

    def _candidates(self, request: Request, frozen: frozenset[str]) -> Candidates:
        context = self._context
        machine = context.machine.supporting(text_of(table(context.manifests(request.files)[ROOT], "engines"), "node"))
        strict = context.settings.is_on("engine-strict")
        return Candidates(self._catalog_for(request), machine, strict, frozen=frozen, unavailable=request.unavailable)
