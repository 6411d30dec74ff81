"""The `Planner` role for Bun: the shared search, and Bun's own commands in a scratch copy."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from safefix.ecosystems.node.project.arguments import FlagUse
from safefix.ecosystems.node.project.declared import Declared
from safefix.ecosystems.node.project.manifest import Manifest
from safefix.ecosystems.node.registry.archive_store import ArchiveStore
from safefix.ecosystems.node.registry.relay import DIRECT, relay
from safefix.ecosystems.node.search.by_owner.planner import ByOwnerPlanner
from safefix.ecosystems.node.search.by_owner.walk import OwnerProblem, OwnerTree
from safefix.ecosystems.node.search.catalog import Catalog
from safefix.managers.bun.commands.parse import BunCall
from safefix.managers.bun.commands.program import without_settings
from safefix.managers.bun.context import BunContext
from safefix.managers.bun.kind import LOCKFILE
from safefix.managers.bun.lockfile.parse import BunLockfile, LockEntry
from safefix.managers.bun.lockfile.write import dump_lockfile
from safefix.managers.bun.resolve.relock import Relocker
from safefix.managers.bun.settings import bun_release_age
from safefix.model.command import Action, Command
from safefix.model.errors import ManagerError, PlanError, RejectedError
from safefix.model.graph import Graph
from safefix.model.project import ROOT, Files
from safefix.model.resolution import Request, Resolution
from safefix.system.scratch import copy_into
from safefix.system.text import Style, decode

_FROZEN, _RELOCK = ["install", "--frozen-lockfile", "--dry-run"], ["install", "--lockfile-only"]


class BunPlanner(ByOwnerPlanner):
    def __init__(self, context: BunContext, scratch: Path) -> None:
        self._context, self._scratch, self._age = context, scratch, bun_release_age(context.settings)
        store = ArchiveStore(context.registry, context.root, scratch, lambda _: None)
        super().__init__(
            context.declarations, context.machine, lambda r: Catalog(store, r.advisories, self._age), strict_engines=""
        )

    def _problem(self, graph: Graph, declared: Declared, request: Request) -> OwnerProblem:
        return OwnerProblem(graph, request.scope, self._context.declared(declared.files).rules)

    def _write(self, tree: OwnerTree, files: Files, request: Request) -> Resolution:
        locked_for = self._context.files_of(request.graph)
        files = Relocker(self._context, self._candidates(request), tree).relock(locked_for, files)
        return Resolution(files, self._context.read_graph(files))

    def _confirm(self, draft: Resolution, request: Request) -> Resolution:
        """Bun lays the lockfile out in its own way, where it is at hand and can read the project in a copy."""
        context, program = self._context, self._context.program
        if not program.path or not program.is_at_least(program.oldest):
            return draft
        try:
            written = self._in_copy(draft.files, [(ROOT, [*_RELOCK, *self._age_flags()])], request)
        except ManagerError as error:
            try:
                self._in_copy(context.files_at_start, [(ROOT, _RELOCK)], request)
            except ManagerError:
                return draft
            raise RejectedError(str(error)) from error
        head = context.lockfile(draft.files).document
        files = {**draft.files, LOCKFILE: self._with_addresses(written[LOCKFILE], draft.files, head)}
        return Resolution(files, context.read_graph(files))

    def native(self, request: Request) -> Resolution:
        return self.by_commands([Command(("bun", "audit", "fix"), Action.FIX, request.scope)], request)

    def by_commands(self, commands: Sequence[Command], request: Request) -> Resolution:
        context, runs = self._context, []
        for call in (BunCall.read(each.argv, each.folder, context.project) for each in commands):
            context.program.require()
            if call.action is Action.FIX and not context.program.is_at_least("1.4"):
                raise PlanError(f"bun {context.program.version} has no `audit fix`")
            is_frozen = call.verb == ["ci"] or call.words.is_on("frozen-lockfile")
            words = [*call.verb, *call.operands, *self._age_flags(), *call.words.spelled(FlagUse.RESOLVE)]
            runs.append((call.workspace or ROOT, _FROZEN if is_frozen else [*words, "--lockfile-only"]))
        if (files := self._in_copy(request.files, runs, request)) == request.files:
            return self._unchanged_draft(request)
        old, new = context.lockfile(request.files).document, context.lockfile(files).document
        # Bun would move the lockfile to its own version, which a colleague's older Bun cannot read.
        head = {key: value for key, value in new.items() if key != "configVersion" or key in old}
        head |= {"lockfileVersion": old["lockfileVersion"]} if new["lockfileVersion"] == 2 else {}
        files = {**files, LOCKFILE: self._with_addresses(files[LOCKFILE], request.files, head)}
        return Resolution(files, context.read_graph(files))

    def _age_flags(self) -> list[str]:
        if self._age is None or self._age.wait is None:
            return []
        exempt = [f"--minimum-release-age-excludes={name}" for name in self._age.exempt]
        return [f"--minimum-release-age={self._age.wait.total_seconds():.0f}", *exempt]

    def _in_copy(self, files: Files, runs: Sequence[tuple[str, Sequence[str]]], request: Request) -> Files:
        """The files after each run in its folder. The copy has none of the project's settings."""
        inputs = {path: data for path, data in files.items() if path not in ("bunfig.toml", ".npmrc")}
        copy = copy_into(self._scratch, self._context.root, inputs)
        with relay(self._context.registry, request) as address:
            own = [*without_settings(self._scratch), f"--registry={address}", f"--cache-dir={self._scratch / 'bun'}"]
            for folder, words in runs:
                self._context.program.run([*words, *own], copy / folder, DIRECT)
        # Bun deletes a lockfile that would be empty.
        written = {path: (copy / path).read_bytes() for path in inputs if (copy / path).is_file()}
        shutil.rmtree(copy)
        changed = {path: data for path, data in written.items() if data != files[path]}
        if LOCKFILE not in written:
            raise PlanError(f"bun would delete {LOCKFILE}, since no dependency is left")
        return {**files, **{path: Style.of(files[path]).with_newlines(decode(data)) for path, data in changed.items()}}

    def _with_addresses(self, written: bytes, before: Files, head: Manifest) -> bytes:
        """Bun fills in every address, with the registry that it was run with."""
        old, new = self._context.lockfile(before), BunLockfile.parse(written)

        def readdressed(entry: LockEntry) -> LockEntry:
            if entry.is_published and (was := old.entries.get(entry.key)):
                return was
            if not entry.is_published:
                return entry
            address = self._context.hosts.address_for(entry.release, entry.address)
            return LockEntry([entry.row[0], address, *entry.row[2:]])

        rows = {place: readdressed(entry) for place, entry in new.rows.items()}
        bundled = [place for place, entry in new.rows.items() if entry.fields.get("bundled")]
        return dump_lockfile(old, head, rows, bundled)
