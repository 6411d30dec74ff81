"""pnpm's side of planning: its own commands in a scratch copy, and safefix's search confirmed by one call."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from pathlib import Path

from safefix.ecosystems.node.project.manifest import manifest_path, table, text_of
from safefix.ecosystems.node.project.unmet import unmet_edges
from safefix.ecosystems.node.registry.release_age import ReleaseAge
from safefix.ecosystems.node.search.by_owner.layout import PnpmSearch
from safefix.ecosystems.node.search.by_owner.walk import OwnerProblem
from safefix.ecosystems.node.search.candidates import Candidates
from safefix.ecosystems.node.search.catalog import Catalog
from safefix.ecosystems.node.search.explain import Citations, Explainer
from safefix.ecosystems.node.versions import version_key
from safefix.managers.confirming import Confirmation
from safefix.managers.pnpm.commands.parse import Call, selection
from safefix.managers.pnpm.commands.program import PnpmError
from safefix.managers.pnpm.context import PnpmContext
from safefix.managers.pnpm.declarations import pins
from safefix.managers.pnpm.declarations.declared import Written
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
from safefix.model.finding import AdvisorySource, Finding
from safefix.model.plan import Reason, Remaining
from safefix.model.project import ROOT, Files, Release, Scope
from safefix.model.resolution import Request, Resolution

_MAX_STEPS = 2
_DEFAULT_AGE_MINUTES = 1440
_AS_FIX = "pnpm's own fix writes open overrides, or installs every workspace. It is planned as an update within range."


class PnpmPlanner:
    def __init__(self, context: PnpmContext, scratch: Path) -> None:
        self._context, self._scratch = context, scratch
        self._catalogs: dict[AdvisorySource, Catalog] = {}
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
        return resolver.run({**pins.rewritten(restored, unused), LOCKFILE: dump(lockfile)}, RESOLVE_AGAIN)

    def _resolution(self, files: Files, request: Request, notes: Sequence[str] = ()) -> Resolution:
        if files == request.files:
            return Resolution(request.files, request.graph, notes=tuple(notes))
        return Resolution(files, self._context.read_graph(files), notes=(*notes, *self._resolver(request).notes()))

    def minimal(self, request: Request) -> Resolution:
        """pnpm settles the peers, and so can bring in versions that the search has yet to look at."""
        refuse_layout(self._context.cannot_plan)
        best = self._minimal_step(request)
        for _ in range(_MAX_STEPS if best.files is not request.files and not request.draft else 0):
            frozen = request.frozen | {
                name for name, why in best.obstacles.items() if why.reason is Reason.MANAGER_FAILED
            }
            better = self._minimal_step(replace(request, files=best.files, graph=best.graph, frozen=frozen))
            if better.files == best.files:
                break
            best = replace(better, obstacles={**best.obstacles, **better.obstacles})
        return best if request.draft else self._with_namesakes_updated(best, request)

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

    def _minimal_step(self, request: Request) -> Resolution:
        return Confirmation(
            search=partial(self._search, request),
            confirm=partial(self._confirm, request=request),
            untouched=lambda: Resolution(dict(request.files), request.graph),
            rejection=PnpmError,
        ).plan(request.frozen)

    def _confirm(self, draft: Resolution, request: Request) -> Resolution:
        if request.draft or draft.files is request.files:
            return draft
        resolved = self._resolver(request).run(draft.files, RESOLVE_AGAIN)
        return self._resolution({**draft.files, LOCKFILE: resolved[LOCKFILE]}, request)

    def _search(self, request: Request, frozen: frozenset[str]) -> tuple[Resolution, list[str]]:
        context, catalog, old = self._context, self._catalog(request), self._context.lockfile(request.files)
        declared = context.declared(request.files)
        pinned = pins.find_pins(declared, request.scope, request.settings)
        loose = pins.rewritten(request.files, {written: pin.loosened for written, pin in pinned.items()})
        graph = context.graph_of(old, loose) if pinned else request.graph
        ranges, may_override = Ranges(context, catalog, graph, declared), pins.can_override(declared)
        terms = OwnerProblem(
            graph, request.scope, context.declared(loose).rules, ranges, may_override and request.settings.bump_pins
        )
        search = PnpmSearch(terms, self._candidates(request, frozen | old.namesakes), request.tolerated)
        tree = search.solve()
        if not tree.moves:
            return Resolution(request.files, request.graph, obstacles=search.obstacles), []
        files = pins.with_new_overrides(
            pins.rewritten(request.files, pins.outgrown(pinned, declared, tree)), declared, tree
        )
        lockfile = DraftLockfile(old, context.linker, tree, catalog, context.registry.prefix_for).lockfile(
            declared, context.declared(files)
        )
        draft = Resolution({**files, LOCKFILE: dump(lockfile)}, context.graph_of(lockfile, files), (), search.obstacles)
        return draft, sorted({move.old.name for move in tree.moves} - frozen)

    def explain(self, findings: Sequence[Finding], resolution: Resolution, request: Request) -> list[Remaining]:
        declared = self._context.declared(resolution.files)
        citations = Citations(
            lambda owner, edge: declared.cite(
                declared.ranges.get((owner.key, edge.name)) or Written(manifest_path(ROOT), (), edge.name, "")
            ),
            lambda rule: declared.cite(declared.written_for(rule)),
        )
        ranges = Ranges(self._context, self._catalog(request), resolution.graph, declared)
        candidates, answers = self._candidates(request, frozenset()), dict[Finding, Remaining]()
        # What comes in as a peer can be held by a workspace that is out of scope.
        for scope in (request.scope, Scope(self._context.project.folders)):
            if unexplained := [f for f in findings if f not in answers or answers[f].reason is Reason.UNKNOWN]:
                explainer = Explainer(
                    with_every_variant(ranges.filled(scope)), scope, declared.rules, candidates, citations
                )
                answers |= {each.finding: each for each in explainer.explain(unexplained, resolution.obstacles)}
        may_override = pins.can_override(declared) and not request.settings.bump_pins
        return [
            _with_override_hint(each, self._catalog(request)) if may_override else each for each in answers.values()
        ]

    def _resolver(self, request: Request) -> PnpmResolver:
        return self._resolvers.setdefault(
            request.files[LOCKFILE], PnpmResolver(self._context, self._scratch, request.files)
        )

    def _catalog(self, request: Request) -> Catalog:
        if request.advisories not in self._catalogs:
            store = Archives(self._context.registry, self._context.root, self._scratch)
            self._catalogs[request.advisories] = Catalog(store, request.advisories, self._release_age)
        return self._catalogs[request.advisories]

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

    def _candidates(self, request: Request, frozen: frozenset[str]) -> Candidates:
        context = self._context
        node = text_of(table(context.declared(request.files).manifests[ROOT], "engines"), "node")
        strict = context.settings.is_on("engine-strict")
        return Candidates(
            self._catalog(request),
            context.machine.supporting(node),
            strict,
            frozen=frozen,
            unavailable=request.unavailable,
        )


def _with_override_hint(remaining: Remaining, catalog: Catalog) -> Remaining:
    finding = remaining.finding
    packument = catalog.packument(finding.package) if remaining.reason is Reason.HELD_BY_PARENT else None
    locked = version_key(finding.version)
    for version in packument.packed if packument else ():
        key = version_key(version)
        is_safe = all(hit.id != finding.advisory.id for hit in catalog.hits(Release(finding.package, version)))
        if key.is_release and key > locked and key.line == locked.line and is_safe:
            return replace(remaining, advice=f"{remaining.advice} Or try --bump-pins, which writes an override.")
    return remaining
