"""uv's side of planning: its own commands in a scratch copy, and safefix's search."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from safefix.ecosystems.declarations import loosened_ranges, outgrown_ranges, rewritten
from safefix.ecosystems.python.registry.facts import release_facts
from safefix.managers.uv.commands.flags import UvFlagUse, read_words
from safefix.managers.uv.commands.parse import member_for
from safefix.managers.uv.commands.program import UvError
from safefix.managers.uv.context import UvContext
from safefix.managers.uv.declarations.role import UvDeclarations, outgrown
from safefix.managers.uv.exports import exports_in, following
from safefix.managers.uv.lockfile.graph import as_uv
from safefix.managers.uv.lockfile.lock_mismatches import check_in_step
from safefix.managers.uv.lockfile.parse import Entry, Place
from safefix.managers.uv.resolve.candidates import UvCandidates
from safefix.managers.uv.resolve.explain import UvExplainer
from safefix.managers.uv.resolve.overriding import with_overrides
from safefix.managers.uv.resolve.scratch import UvResolver
from safefix.managers.uv.resolve.search import UvSearch
from safefix.managers.uv.settings.indexes import Indexes
from safefix.managers.uv.settings.known import unknown_keys
from safefix.managers.uv.workspace import LOCKFILE
from safefix.model.bounds import Bounds
from safefix.model.command import Command
from safefix.model.errors import InputError, NetworkError, PlanError
from safefix.model.finding import Finding
from safefix.model.graph import Package
from safefix.model.plan import Remaining
from safefix.model.project import ROOT, Files, Release, normal_name
from safefix.model.resolution import Request, Resolution
from safefix.model.risk import ReleaseFacts
from safefix.model.units import listed
from safefix.model.verdict import RefusedError
from safefix.system.parallel import in_parallel

_ADD_OPTIONS = ("--package", "--group", "--optional", "--dev", "--extra")


class UvPlanner:
    def __init__(self, context: UvContext, scratch: Path) -> None:
        self._context, self._scratch = context, scratch
        self._indexes = Indexes(context)

    def by_commands(self, commands: Sequence[Command], request: Request) -> Resolution:
        context, files, flags = self._context, request.files, list[str]()
        resolver = self._resolver(request, keeps_index=not any(command.redirects for command in commands))
        for command in commands:
            words = read_words(command.argv[1:])
            flags += words.spelled(UvFlagUse.INSTALL)
            verb, passed = words.operands[0], words.spelled(UvFlagUse.RESOLVE)
            is_frozen = not command.flags.isdisjoint(("--frozen", "--locked"))
            if "--locked" in command.flags:
                check_in_step(context, files)
            if verb == "add":
                own = [each for each in words.spelled() if each.partition("=")[0] in _ADD_OPTIONS]
                argv = ["add", *words.operands[1:], *own, *passed, "--no-sync"]
                member = member_for(words, command.folder, context.root, context.own_manifests) or ROOT
                files = resolver.run_or_refuse(files, argv, command.packages, member)
            elif not is_frozen and (passed or command.redirects or not self._is_in_step(files)):
                moving = [normal_name(re.split(r"[^\w.-]", each)[0]) for each in words.values("--upgrade-package")]
                files = resolver.run_or_refuse(files, ["lock", *passed], moving)
        return replace(self._resolution(files, request), flags=tuple(dict.fromkeys(flags)))

    def native(self, request: Request) -> Resolution:
        """uv has no fix of its own; this is what people do in its place."""
        names = sorted({entry.name for entry in self._vulnerable(request)})
        words = ["lock", *(f"--upgrade-package={name}" for name in names)]
        files = self._resolver(request).run_or_refuse(request.files, words, names) if names else request.files
        return self._checked(self._resolution(files, request), request)

    def minimal(self, request: Request) -> Resolution:
        files = self._upgraded(request)
        if request.settings.overrides != "none":
            files = with_overrides(self._context, files, request, partial(self._search, request))
        return self._checked(self._resolution(files, request), request)

    def _upgraded(self, request: Request) -> Files:
        context, files = self._context, request.files
        manifests, before = context.manifests(files), context.lockfile(files)
        role = UvDeclarations(context)
        ranges = loosened_ranges(role, manifests.declarations, request)
        search = self._search(request, rewritten(files, ranges))
        search.solve(self._vulnerable(request))
        if not search.has_moved:
            if any(error.wants_build for error in search.failures.values()):
                # Refuses if uv cannot resolve even what is locked without a build.
                self._resolver(request).run_or_refuse(files, ["lock", "--refresh"])
            return files
        moves = outgrown(manifests, before, search.lockfile).items()
        raised = outgrown_ranges(role.versioning, ranges, ((d, Release(d.name, str(new))) for d, (_, new) in moves))
        return search.settle(rewritten(files, raised)) if ranges else search.result

    def explain(self, findings: Sequence[Finding], resolution: Resolution, request: Request) -> list[Remaining]:
        request = replace(request, frozen=frozenset(), bounds=Bounds())
        candidates = UvCandidates(self._context, request, self._indexes)
        explainer = UvExplainer(self._context, resolution, candidates, lambda files: self._search(request, files))
        try:
            return explainer.explain(list(findings))
        except RefusedError as refused:
            raise PlanError(refused.refusals[0].message.rstrip(".")) from refused

    def describe(
        self, old: Collection[Package], new: Collection[Package], request: Request
    ) -> dict[Release, ReleaseFacts]:
        def facts(package: Package) -> ReleaseFacts:
            try:
                page = self._indexes.page_at(package.name, Place("registry", package.address or ""))
            except (NetworkError, PlanError):
                return ReleaseFacts()
            return release_facts(self._context.client, page, package.version)

        packages = [*old, *new]
        return dict(zip((package.release for package in packages), in_parallel(facts, packages), strict=True))

    def frozen_install_problem(self, resolution: Resolution, request: Request) -> str | None:
        """A lockfile that is in step with the manifests is one that uv installs."""
        return None

    def _resolver(self, request: Request, *, keeps_index: bool = True) -> UvResolver:
        may_build = request.settings.allow_build
        return UvResolver(self._context, self._indexes, self._scratch, may_build=may_build, keeps_index=keeps_index)

    def _search(self, request: Request, files: Files) -> UvSearch:
        return UvSearch(
            self._context, self._resolver(request), UvCandidates(self._context, request, self._indexes), request, files
        )

    def _is_in_step(self, files: Files) -> bool:
        try:
            check_in_step(self._context, files)
        except InputError:
            return False
        return True

    def _vulnerable(self, request: Request) -> list[Entry]:
        """The worst first. A copy that only the disk has needs an install, not another lockfile."""
        graph = as_uv(request.graph)
        needed = graph.reachable(request.scope)
        found = ((f, graph.entries[key]) for f in request.findings for key in f.paths if key in needed)
        return list(dict.fromkeys(entry for f, entry in found if entry.version == f.version and entry.is_from_index))

    def _resolution(self, files: Files, request: Request) -> Resolution:
        flags = tuple(read_words(request.required_flags).spelled(UvFlagUse.INSTALL))
        notes = self._notes()
        if files == request.files:
            return Resolution(request.files, request.graph, flags, notes=tuple(notes))
        graph = self._context.read_graph(files)
        resolver = self._resolver(request)
        for name in exports_in(files):
            try:
                exports = (resolver.export(each, name) for each in (request.files, files))
                files = {**files, name: following(files[name], *exports)}
            except UvError as error:
                notes.append(f"{name} cannot follow {LOCKFILE}, so export it again after the fix: {error}.")
        cutoff = self._context.lockfile(request.files).options.get("exclude-newer")
        if cutoff and "exclude-newer" not in graph.lockfile.options:
            notes.append(
                f"{LOCKFILE} was made with --exclude-newer {cutoff}. No setting says so, and like `uv lock`, "
                "this drops that limit."
            )
        return Resolution(files, graph, flags, notes=tuple(notes))

    def _notes(self) -> list[str]:
        config = self._context.config
        own = [layer for layer in self._context.layers if layer not in config.of_user.layers]
        unknown = {config.label(layer.file): keys for layer in own if (keys := unknown_keys(layer.values))}
        notes = [
            f"{file}: planned without {', '.join(keys)}, which safefix does not know." for file, keys in unknown.items()
        ]
        return notes + [
            f"While planning, {problem}." for problem in sorted(set(self._indexes.withheld.copy().values()))
        ]

    def _checked(self, resolution: Resolution, request: Request) -> Resolution:
        """The same name on another index can be another package."""
        before, after = as_uv(request.graph).lockfile.by_name, as_uv(resolution.graph).lockfile.by_name
        moved = [
            name
            for name in sorted(before.keys() & after.keys())
            if {each.place for each in after[name]} - {each.place for each in before[name]}
        ]
        if moved:
            raise PlanError(
                f"uv would take {listed(moved)} from another source than {LOCKFILE} names. "
                "Configure the indexes that it was made with"
            )
        return resolution
