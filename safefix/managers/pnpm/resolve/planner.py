"""pnpm's side of planning: its own commands in a scratch copy, and safefix's search confirmed by one call."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path

from safefix.ecosystems.declarations import rewritten
from safefix.ecosystems.node.project.declared import Declared
from safefix.ecosystems.node.project.manifest import manifest_path, table
from safefix.ecosystems.node.project.unmet import unmet_edges
from safefix.ecosystems.node.registry.release_age import ReleaseAge
from safefix.ecosystems.node.search.by_owner.planner import ByOwnerPlanner
from safefix.ecosystems.node.search.by_owner.walk import OwnerProblem, OwnerTree
from safefix.ecosystems.node.search.catalog import Catalog
from safefix.managers.pnpm.commands.parse import Call, selection
from safefix.managers.pnpm.context import PnpmContext
from safefix.managers.pnpm.lockfile.draft import DraftLockfile, with_importers_of
from safefix.managers.pnpm.lockfile.graph import with_every_variant
from safefix.managers.pnpm.lockfile.lock_mismatches import may_be_outdated, mismatches
from safefix.managers.pnpm.lockfile.parse import REWRITE
from safefix.managers.pnpm.names import LOCKFILE
from safefix.managers.pnpm.resolve.ranges import Ranges
from safefix.managers.pnpm.resolve.scratch import RESOLVE_AGAIN, PnpmResolver, dump
from safefix.managers.pnpm.settings.layouts import refuse_layout
from safefix.managers.pnpm.settings.registries import Archives
from safefix.model.command import Action, Command
from safefix.model.errors import InputError
from safefix.model.finding import Finding
from safefix.model.graph import Graph
from safefix.model.plan import Reason, Remaining
from safefix.model.project import Files, Scope
from safefix.model.resolution import Request, Resolution
from safefix.model.settings import Settings

_DEFAULT_AGE_MINUTES = 1440
_AS_FIX = "pnpm's own fix writes open overrides, or installs every workspace. It is planned as an update within range."


class PnpmPlanner(ByOwnerPlanner):
    def __init__(self, context: PnpmContext, scratch: Path) -> None:
        strict = "engine-strict is on" if context.settings.is_on("engine-strict") else ""
        super().__init__(context.declarations, context.machine, self._new_catalog, strict_engines=strict)
        self._context, self._scratch = context, scratch
        self._resolvers: dict[bytes, PnpmResolver] = {}

    def by_commands(self, commands: Sequence[Command], request: Request) -> Resolution:
        refuse_layout(self._context.cannot_plan)
        files, notes = request.files, list[str]()
        for command in commands:
            call = Call.read(command.argv)
            chosen = selection(call, self._context.project, command.folder, self._context.settings)[0]
            if call.action is Action.FIX:
                files = self._update_vulnerable(files, chosen & request.scope.workspaces, request)
                notes.append(_AS_FIX)
            elif self._needs_resolving(call, files):
                files = self._run_for(files, call.for_planning(), chosen, request)
        return self._resolution(files, request, notes)

    def native(self, request: Request) -> Resolution:
        refuse_layout(self._context.cannot_plan)
        return self._resolution(self._update_vulnerable(request.files, request.scope.workspaces, request), request)

    def _needs_resolving(self, call: Call, files: Files) -> bool:
        if call.verb not in ("install", "ci", "prune") or call.words.is_on("fix-lockfile"):
            return True
        problem = next(mismatches(self._context.lockfile(files), self._context.declared(files)), None)
        if problem and (call.verb != "install" or call.words.is_on("frozen-lockfile")):
            raise InputError(f"{LOCKFILE} is out of step with {problem}. {REWRITE}")
        return problem is not None

    def _update_vulnerable(self, files: Files, folders: frozenset[str], request: Request) -> Files:
        needed = request.graph.reachable(Scope(folders, request.scope.omit))
        names = sorted({finding.package for finding in request.findings if any(p in needed for p in finding.paths)})
        return self._run_for(files, ["update", *names, "--no-save"], folders, request) if names else files

    def _run_for(self, files: Files, words: list[str], chosen: frozenset[str], request: Request) -> Files:
        """Never with a filter, under which pnpm 10 installs in spite of `--lockfile-only`.

        The command runs on every workspace, and what it did to those that are not chosen is taken back.
        """
        context, resolver = self._context, self._resolver(request)
        if words[0] in ("install", "dedupe") or not context.project.workspaces[1:]:
            return resolver.run(files, words)
        done = resolver.run(files, [*words, "--recursive", "--config.include-workspace-root=true"])
        if not (others := context.project.folders - chosen):
            return done
        restored = {**done, **{manifest_path(folder): files[manifest_path(folder)] for folder in others}}
        was, now = context.declared(files), context.declared(restored)
        used = {written for (folder, _), written in now.ranges.items() if folder in chosen}
        unused = {w: was.catalogs[key].spec for key, w in now.catalogs.items() if key in was.catalogs and w not in used}
        lockfile = with_importers_of(context.lockfile(done), context.lockfile(files), others)
        for (catalog, name), written in now.catalogs.items():
            if written in unused and (old := table(table(context.lockfile(files).document, "catalogs"), catalog)):
                table(table(lockfile.document, "catalogs"), catalog).update({name: old[name]} if name in old else {})
        return resolver.run({**rewritten(restored, unused), LOCKFILE: dump(lockfile)}, RESOLVE_AGAIN)

    def _resolution(self, files: Files, request: Request, notes: Sequence[str] = ()) -> Resolution:
        if files == request.files:
            return Resolution(request.files, request.graph, notes=tuple(notes))
        return Resolution(files, self._context.read_graph(files), notes=(*notes, *self._resolver(request).notes()))

    def minimal(self, request: Request) -> Resolution:
        refuse_layout(self._context.cannot_plan)
        searched = replace(request, frozen=request.frozen | self._context.lockfile(request.files).namesakes)
        best = super().minimal(searched)
        return best if request.draft else self._with_namesakes_updated(best, request)

    def _override_level(self, settings: Settings) -> str:
        """Under pnpm, `--bump-pins` includes compatible overrides."""
        return "compatible" if settings.overrides == "none" and settings.bump_pins else settings.overrides

    def _with_ranges(self, resolution: Resolution, request: Request) -> Graph:
        ranges = Ranges(
            self._context, self._catalog(request), resolution.graph, self._context.declared(resolution.files)
        )
        return with_every_variant(ranges.filled(request.scope))

    def _with_namesakes_updated(self, best: Resolution, request: Request) -> Resolution:
        """The search knows a package by its name and version alone, so pnpm moves those of several registries."""
        names = (self._context.lockfile(best.files).namesakes - request.frozen) & {f.package for f in request.findings}
        if not names:
            return best
        edges = (edge for package in best.graph.packages.values() for edge in package.edges if edge.target)
        aliases = {edge.name for edge in edges if best.graph.packages[str(edge.target)].name in names}
        words = ["update", *sorted(names | aliases), "--no-save"]
        files = self._run_for(best.files, words, request.scope.workspaces, request)
        return replace(self._resolution(files, request), obstacles=best.obstacles)

    def frozen_install_problem(self, resolution: Resolution, request: Request) -> str | None:
        """pnpm is asked only about a lockfile that it has not just written, and only where there is a doubt."""
        context, files = self._context, resolution.files
        if context.cannot_plan or files != request.files:
            return None
        declared = context.declared(files)
        unmet = unmet_edges(resolution.graph, declared.rules, lambda *_: True)
        is_unmet = any(package.is_local for package, _ in unmet)
        if is_unmet or may_be_outdated(context.lockfile(files), declared, context.settings):
            return self._resolver(request).frozen_install_problem()
        return None

    def _confirm(self, draft: Resolution, request: Request) -> Resolution:
        resolved = self._resolver(request).run(draft.files, RESOLVE_AGAIN)
        return self._resolution({**draft.files, LOCKFILE: resolved[LOCKFILE]}, request)

    def _problem(self, graph: Graph, declared: Declared, request: Request) -> OwnerProblem:
        own = self._context.declared(declared.files)
        ranges = Ranges(self._context, self._catalog(request), graph, own)
        # A range that is still being fetched counts as pinned, which would make the search fetch the ancestors.
        ranges.filled(request.scope)
        return OwnerProblem(graph, request.scope, own.rules, ranges.of)

    def _write(self, tree: OwnerTree, files: Files, request: Request) -> Resolution:
        context = self._context
        old, catalog = context.lockfile(request.files), self._catalog(request)
        draft = DraftLockfile(old, context.linker, tree, catalog, context.registry.prefix_for)
        lockfile = draft.lockfile(context.declared(request.files), context.declared(files))
        return Resolution({**files, LOCKFILE: dump(lockfile)}, context.graph_of(lockfile, files))

    def explain(self, findings: Sequence[Finding], resolution: Resolution, request: Request) -> list[Remaining]:
        declared, catalog = self._context.declared(resolution.files), self._catalog(request)
        ranges, answers = Ranges(self._context, catalog, resolution.graph, declared), dict[Finding, Remaining]()
        # What comes in as a peer can be held by a workspace that is out of scope.
        for scope in (request.scope, Scope(self._context.project.folders)):
            if unexplained := [f for f in findings if f not in answers or answers[f].reason is Reason.UNKNOWN]:
                filled = replace(resolution, graph=with_every_variant(ranges.filled(scope)))
                answers |= {e.finding: e for e in super().explain(unexplained, filled, replace(request, scope=scope))}
        return list(answers.values())

    def _resolver(self, request: Request) -> PnpmResolver:
        return self._resolvers.setdefault(
            request.files[LOCKFILE], PnpmResolver(self._context, self._scratch, request.files)
        )

    def _new_catalog(self, request: Request) -> Catalog:
        store = Archives(self._context.registry, self._context.root, self._scratch)
        return Catalog(store, request.advisories, self._release_age)

    @cached_property
    def _release_age(self) -> ReleaseAge | None:
        settings = self._context.settings
        minutes = settings.number("minimum-release-age")
        if minutes is None and self._context.major >= 11:
            minutes = _DEFAULT_AGE_MINUTES
        if not minutes:
            return None
        wait = timedelta(minutes=min(minutes, 10**8))
        exempt = tuple(settings.values("minimum-release-age-exclude"))
        return ReleaseAge(f"minimumReleaseAge={minutes:.0f}", datetime.now(UTC) - wait, wait, exempt)
