"""The `minimal` strategy for npm: the search by path, with a call to npm only where its agreement is in doubt."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from safefix.ecosystems.declarations import loosened_ranges, outgrown_ranges, rewritten
from safefix.ecosystems.node.project.arguments import FlagUse
from safefix.ecosystems.node.project.declared import Declared
from safefix.ecosystems.node.project.extensions import extended
from safefix.ecosystems.node.project.manifest import table
from safefix.ecosystems.node.project.npmrc import Npmrc
from safefix.ecosystems.node.project.overrides import contexts_of
from safefix.ecosystems.node.registry.archive_store import ArchiveStore
from safefix.ecosystems.node.registry.release_age import release_age
from safefix.ecosystems.node.search.by_path.layout import ByPath, PathTree
from safefix.ecosystems.node.search.by_path.problem import PathProblem
from safefix.ecosystems.node.search.catalog import Catalog
from safefix.ecosystems.node.search.planner import NodePlanner
from safefix.ecosystems.node.search.search import Selection
from safefix.ecosystems.node.tree.paths import path_of
from safefix.managers.npm.commands.flags import read_words
from safefix.managers.npm.commands.parse import LEGACY_PEERS, install_flags, scope_flags
from safefix.managers.npm.context import NpmContext
from safefix.managers.npm.install.cache import ContentCache
from safefix.managers.npm.lockfile.entries import completed, entries_for, with_flags, with_needs_of
from safefix.managers.npm.lockfile.graph import flags_of
from safefix.managers.npm.lockfile.legacy import legacy_section
from safefix.managers.npm.lockfile.parse import Entries, legacy_entries
from safefix.managers.npm.lockfile.reconcile import reconcile
from safefix.managers.npm.resolve.scratch import resolve_in_copy
from safefix.managers.npm.resolve.settled import doubts, to_mend
from safefix.model.declaration import Declaration
from safefix.model.graph import Graph
from safefix.model.project import ROOT, Files, Release, Scope
from safefix.model.resolution import Request, Resolution
from safefix.system.parallel import meanwhile


class MinimalPlanner(NodePlanner):
    heeds_shrinkwraps = True

    def __init__(self, context: NpmContext, scratch: Path) -> None:
        strict = "engine-strict is on" if context.settings.is_on("engine-strict") else ""
        super().__init__(context.declarations, context.machine, self._new_catalog, strict_engines=strict)
        self._context, self._scratch = context, scratch
        self._completed: dict[bytes, Graph] = {}

    def _new_catalog(self, request: Request) -> Catalog:
        context, root = self._context, self._context.declared(request.files).manifests[ROOT]
        store = ArchiveStore(context.registry, context.root, self._scratch, ContentCache(context.cache).find)
        extend = partial(extended, extensions=table(root, "packageExtensions") if context.program.major >= 12 else {})
        return Catalog(store, request.advisories, release_age(self._settings(request)), extend)

    def _draft(self, request: Request) -> Resolution:
        context, entries, declared = self._context, self._entries(request), self._context.declared(request.files)
        loosened = loosened_ranges(context.declarations, declared.in_scope(request.scope), request)
        loose, raised = rewritten(request.files, loosened), dict[Declaration, str]()
        selection = self._solve(request, loose, entries, frozenset())
        if loosened:
            graph = context.graph_of(entries_for(self._catalog(request), selection.tree, entries), loose)
            chosen = _chosen(request.graph, graph, context.declared(loose))
            raised = declared.with_twins(outgrown_ranges(context.declarations.versioning, loosened, chosen))
        files = rewritten(request.files, raised)
        # A raised override holds for every copy, also those that the search had no reason to move.
        if {each.name for each in raised} & {rule.name for rule in declared.rules.descendants()}:
            selection = self._solve(request, files, entries, frozenset(each.name for each in raised))
        draft = Resolution(request.files, request.graph, self._own_flags(request))
        vulnerable = (path for finding in request.findings for path in finding.paths if path in entries)
        if raised or any(path not in selection.tree or selection.tree[path].is_new for path in vulnerable):
            planned = entries_for(self._catalog(request), selection.tree, entries)
            draft = self._as_draft(request, files, self._pruned(planned, files) if self._is_stale(request) else planned)
        return replace(draft, obstacles=selection.lessons.obstacles)

    def _solve(self, request: Request, files: Files, entries: Entries, edited: frozenset[str]) -> Selection[PathTree]:
        context, rules = self._context, self._context.declared(files).rules
        is_as_read = files is request.files and entries is context.lockfile(files).entries
        graph = request.graph if is_as_read else context.graph_of(entries, files)
        problem = PathProblem(
            graph,
            rules,
            request.scope,
            edited,
            frozenset(to_mend(entries, graph, rules, request, with_peers=self._heeds_peers(request))),
            with_peers=self._heeds_peers(request),
            # Version 1 cannot record why a peer is there, so `npm ls` would call a new one extraneous.
            adds_peers=context.lockfile(request.files).version > 1,
            hoists=self._settings(request).text("install-strategy") not in ("nested", "shallow"),
            prunes_optional_peers=context.program.is_at_least("11.5"),
        )
        return self._select(graph, ByPath(problem), request)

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
        if old.version == 1 or "dependencies" in old.document:
            contexts, was = contexts_of(graph, context.declared(files).rules), legacy_entries(old.document, old.label)
            document["dependencies"] = legacy_section(packages, dict(was), contexts)
        return Resolution(
            context.with_draft(files, document),
            context.graph_of(packages, files) if request.draft else graph,
            self._own_flags(request),
        )

    def _confirm(self, draft: Resolution, request: Request) -> Resolution:
        context, name, planned = self._context, self._context.lockfile_name, draft.files
        context.require_npm(request.files)
        if not self._is_settled(draft, request):
            # With the scope's flags, as the install will have: they make npm mend those workspaces' own ranges.
            scope = scope_flags(context.project, Scope(request.scope.workspaces), context.settings)
            words = ["install", *scope, *draft.flags, "--audit=false", "--save=true", "--prefer-offline"]
            # The search has heeded engines already, and npm would also hold the project's own against this machine.
            words.append("--engine-strict=false")
            # npm keeps one core busy for seconds, which is time enough to work out why the rest is left.
            with meanwhile(lambda: self._left(draft, request)):
                resolved = resolve_in_copy(
                    context, self._scratch, planned, [words], context.lockfile(request.files).version
                )
            planned = {**planned, name: resolved[name]}
        files, graph = reconcile(context, request.files, request.graph, planned, draft)
        return replace(draft, files=files, graph=graph)

    def _is_settled(self, draft: Resolution, request: Request) -> bool:
        context = self._context
        old, new = context.lockfile(request.files), context.lockfile(draft.files)
        found = doubts(
            old.entries,
            new.entries,
            draft.graph,
            context.declared(draft.files).rules,
            with_peers=self._heeds_peers(request),
        )
        return old.version <= 3 and not any(found)

    def _is_stale(self, request: Request) -> bool:
        """Whether a manifest has changed since it was locked. npm then also prunes the tree."""
        old, manifests = self._context.lockfile(request.files), self._context.declared(request.files).manifests
        own = ((old.entries.get(path_of(folder), {}), manifest) for folder, manifest in manifests.items())
        return old.version > 1 and any(with_needs_of(manifest, entry) != entry for entry, manifest in own)

    def _pruned(self, entries: Entries, files: Files) -> Entries:
        graph = self._context.graph_of(entries, files)
        needed = graph.reachable(Scope(frozenset(graph.starts)))
        unneeded = {
            key for key, each in graph.packages.items() if not each.is_local and (each.sealed_in or key) not in needed
        }
        return {path: entry for path, entry in entries.items() if path not in unneeded}

    def _with_peers(self, request: Request) -> Graph:
        """The locked graph. Version 1 records no peers, so there they come from the registry."""
        context, locked = self._context, request.files[self._context.lockfile_name]
        if context.lockfile(request.files).version > 1:
            return request.graph
        if locked not in self._completed:
            self._completed[locked] = context.graph_of(self._entries(request), request.files)
        return self._completed[locked]

    def _with_ranges(self, resolution: Resolution, request: Request) -> Graph:
        """Version 1 records an override's version in place of the range that it replaces."""
        if not self._context.declared(resolution.files).rules.children:
            return resolution.graph
        return self._with_peers(replace(request, files=resolution.files, graph=resolution.graph))

    def _own_flags(self, request: Request) -> tuple[str, ...]:
        words = (*request.required_flags, *request.documented_flags)
        return install_flags(words, self._with_peers(request), request.forbidden_flags)

    def _heeds_peers(self, request: Request) -> bool:
        """A documented command's flag does not count: the project's `npm ci` may well run without it."""
        flags = install_flags(request.required_flags, self._with_peers(request), request.forbidden_flags)
        return LEGACY_PEERS not in flags and not self._context.settings.is_on("legacy-peer-deps")

    def _settings(self, request: Request) -> Npmrc:
        """With the flags that the project requires or documents."""
        words = read_words(" ".join((*request.required_flags, *request.documented_flags)).split())
        return self._context.settings.with_flags(words.spelled(FlagUse.RESOLVE, FlagUse.RESOLVE_AND_INSTALL))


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
