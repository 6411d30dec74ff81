"""The `minimal` strategy for npm: the search by path, confirmed by one call to npm."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from safefix.ecosystems.declarations import loosened_ranges, outgrown_ranges, rewritten
from safefix.ecosystems.node.project.declared import Declared
from safefix.ecosystems.node.project.manifest import table
from safefix.ecosystems.node.project.overrides import contexts_of
from safefix.ecosystems.node.registry.archive_store import ArchiveStore
from safefix.ecosystems.node.registry.release_age import release_age
from safefix.ecosystems.node.search.by_path.layout import ByPath, PathProblem, PathTree
from safefix.ecosystems.node.search.catalog import Catalog
from safefix.ecosystems.node.search.explain import Explainer
from safefix.ecosystems.node.search.planner import NodePlanner
from safefix.ecosystems.node.search.search import Selection
from safefix.ecosystems.node.tree.paths import path_of
from safefix.managers.npm.commands.parse import LEGACY_PEERS, install_flags, scope_flags
from safefix.managers.npm.context import NpmContext
from safefix.managers.npm.install.cache import ContentCache
from safefix.managers.npm.lockfile.entries import completed, entries_for, with_flags, with_needs_of
from safefix.managers.npm.lockfile.extensions import extended
from safefix.managers.npm.lockfile.graph import flags_of
from safefix.managers.npm.lockfile.parse import Entries
from safefix.managers.npm.lockfile.reconcile import reconcile
from safefix.managers.npm.resolve.scratch import resolve_in_copy
from safefix.managers.npm.resolve.settled import is_settled
from safefix.model.declaration import Declaration
from safefix.model.graph import Graph
from safefix.model.project import ROOT, Files, Release, Scope
from safefix.model.resolution import Request, Resolution
from safefix.system.parallel import meanwhile


def own_flags(request: Request) -> tuple[str, ...]:
    return install_flags(request.required_flags, request.graph, request.forbidden_flags)


class MinimalPlanner(NodePlanner):
    def __init__(self, context: NpmContext, scratch: Path) -> None:
        strict = "engine-strict is on" if context.settings.is_on("engine-strict") else ""
        super().__init__(context.declarations, context.machine, self._new_catalog, strict_engines=strict)
        self._context, self._scratch = context, scratch
        self._prepared: tuple[object, Explainer] | None = None

    def _new_catalog(self, request: Request) -> Catalog:
        context, root = self._context, self._context.declared(request.files).manifests[ROOT]
        store = ArchiveStore(context.registry, context.root, self._scratch, ContentCache(context.cache).find)
        extend = partial(extended, extensions=table(root, "packageExtensions") if context.program.major >= 12 else {})
        return Catalog(store, request.advisories, release_age(context.settings), extend)

    def _draft(self, request: Request) -> Resolution:
        entries = self._entries(request)
        raised = self._raised_pins(request, entries)
        files = rewritten(request.files, raised)
        selection = self._solve(request, files, entries, frozenset(each.name for each in raised))
        draft = Resolution(request.files, request.graph, own_flags(request))
        if raised or any(node.is_new for node in selection.tree.values()):
            draft = self._as_draft(request, files, entries_for(self._catalog(request), selection.tree, entries))
        return replace(draft, obstacles=selection.lessons.obstacles)

    def _raised_pins(self, request: Request, entries: Entries) -> dict[Declaration, str]:
        """Found by a trial search with loosened ranges."""
        context, declared = self._context, self._context.declared(request.files)
        if not (loosened := loosened_ranges(context.declarations, declared.in_scope(request.scope), request)):
            return {}
        loose = rewritten(request.files, loosened)
        trial = self._solve(request, loose, entries, frozenset()).tree
        graph = context.graph_of(entries_for(self._catalog(request), trial, entries), loose)
        chosen = _chosen(request.graph, graph, context.declared(loose))
        return declared.with_twins(outgrown_ranges(context.declarations.versioning, loosened, chosen))

    def _solve(self, request: Request, files: Files, entries: Entries, edited: frozenset[str]) -> Selection[PathTree]:
        context = self._context
        is_as_read = files is request.files and entries is context.lockfile(files).entries
        problem = PathProblem(
            request.graph if is_as_read else context.graph_of(entries, files),
            context.declared(files).rules,
            request.scope,
            [path for path, entry in entries.items() if entry.get("hasShrinkwrap")],
            edited,
            with_peers=LEGACY_PEERS not in own_flags(request) and not context.settings.is_on("legacy-peer-deps"),
            # Version 1 cannot record why a peer is there, so `npm ls` would call a new one extraneous.
            adds_peers=context.lockfile(request.files).version > 1,
            hoists=context.settings.text("install-strategy") not in ("nested", "shallow"),
        )
        return self._select(problem.graph, ByPath(problem), request)

    def _entries(self, request: Request) -> Entries:
        lockfile = self._context.lockfile(request.files)
        if lockfile.version > 1:
            return lockfile.entries
        return completed(self._catalog(request), lockfile.entries, request.graph)

    def _unchanged_draft(self, request: Request) -> Resolution:
        return self._as_draft(request, request.files, self._entries(request))

    def _as_draft(self, request: Request, files: Files, entries: Entries) -> Resolution:
        context, graph = self._context, self._context.graph_of(entries, files)
        own = {
            path_of(folder): with_needs_of(manifest, entries.get(path_of(folder), {}))
            for folder, manifest in context.declared(files).manifests.items()
        }
        packages, old = with_flags({**entries, **own}, flags_of(graph)), context.lockfile(request.files)
        document = {key: old.document[key] for key in ("name", "version") if key in old.document}
        document |= {"lockfileVersion": max(3, old.version), "packages": packages}
        return Resolution(
            {**files, context.lockfile_name: json.dumps(document).encode()},
            context.graph_of(packages, files) if request.draft else graph,
            own_flags(request),
        )

    def _confirm(self, draft: Resolution, request: Request) -> Resolution:
        context, name = self._context, self._context.lockfile_name
        context.require_npm(request.files)
        old, new, planned = context.lockfile(request.files), context.lockfile(draft.files), draft.files
        # Older formats have a second half, which only npm knows how to write.
        is_simple = old.version == 3 and all(planned[path] == request.files[path] for path in planned if path != name)
        if not (is_simple and is_settled(old.entries, new.entries, draft.graph, context.declared(planned).rules)):
            # With the scope's flags, as the install will have: they make npm mend those workspaces' own ranges.
            scope = scope_flags(context.project, Scope(request.scope.workspaces), context.settings)
            words = ["install", *scope, *draft.flags, "--audit=false", "--save=true", "--prefer-offline"]
            # The search has heeded engines already, and npm would also hold the project's own against this machine.
            words.append("--engine-strict=false")
            # npm keeps one core busy for seconds, which is time enough to work out why the rest is left.
            with meanwhile(lambda: self._explainer(draft, request).prepare(request.advisories, request.tolerated)):
                resolved = resolve_in_copy(context, self._scratch, planned, [words], old.version)
            planned = {**planned, name: resolved[name]}
        files, graph = reconcile(context, request.files, request.graph, planned, draft)
        return replace(draft, files=files, graph=graph)

    def _explainer(self, resolution: Resolution, request: Request) -> Explainer:
        """The one that was prepared beside npm, if npm has changed nothing in scope."""
        manifests = {path: data for path, data in resolution.files.items() if path != self._context.lockfile_name}
        releases = {key: resolution.graph.packages[key].release for key in resolution.graph.reachable(request.scope)}
        if not self._prepared or self._prepared[0] != (manifests, releases):
            self._prepared = (manifests, releases), super()._explainer(resolution, request)
        return self._prepared[1]


def _chosen(before: Graph, after: Graph, declared: Declared) -> Iterator[tuple[Declaration, Release]]:
    """Each new version, with the dependency and the override that lead to it."""
    contexts = contexts_of(after, declared.rules)
    for package in after.packages.values():
        for edge in package.edges:
            target, was = after.packages.get(edge.target or ""), before.packages.get(edge.target or "")
            if target and not target.is_local and not (was and was.release == target.release):
                rule = contexts.get(package.key, declared.rules).follow(edge.name, edge.spec)[1]
                own = declared.ranges.get((package.key, edge.name))
                yield from ((each, target.release) for each in (own, rule and rule.declaration) if each)
