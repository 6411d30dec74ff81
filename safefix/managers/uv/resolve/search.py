"""Finds early versions that clear the most advisories. uv resolves every trial, so each result is its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from packaging.version import Version

from safefix.ecosystems.python.fixes import patches_of
from safefix.ecosystems.python.registry.index import Published
from safefix.ecosystems.python.versions import crosses_major
from safefix.managers.uv.commands.program import UvError
from safefix.managers.uv.context import UvContext
from safefix.managers.uv.lockfile.parse import Entry, UvLockfile
from safefix.managers.uv.resolve.candidates import UvCandidates
from safefix.managers.uv.resolve.scratch import UvResolver
from safefix.model.project import Files, Release
from safefix.model.resolution import Request

Admitted = dict[str, frozenset[Version]]
_ROUNDS = 3


@dataclass(frozen=True)
class UpgradeOptions:
    entry: Entry
    tiers: list[list[Published]]
    """Versions that are equally safe, in rising order. The safest come first."""
    locked: frozenset[Version]
    """Every version of that name in the entry's lockfile."""


class UvSearch:
    def __init__(
        self, context: UvContext, resolver: UvResolver, candidates: UvCandidates, request: Request, files: Files
    ) -> None:
        self._context, self._resolver, self._candidates, self._request = context, resolver, candidates, request
        self._files, self._manifests, self._start = files, context.manifests(files), context.lockfile(files)
        self._admitted: Admitted = {}
        self._floors: set[str] = set()
        self._upgraded: dict[str, Entry] = {}
        self.result = files
        self.failures: dict[str, UvError] = {}
        """By package, why its best version could not be had."""

    @property
    def lockfile(self) -> UvLockfile:
        return self._context.lockfile(self.result)

    @property
    def has_moved(self) -> bool:
        return bool(self._admitted)

    def can_move(self, entry: Entry, versions: list[Published]) -> bool:
        return self._lowest_of(UpgradeOptions(entry, [versions], self._start.versions_of(entry.name)), versions)

    def best_fix(self, entry: Entry, *, across_majors: bool) -> Published | None:
        """The version that a search would try first, if no other package's range stood in its way."""
        self._candidates.prefetch([entry])
        old, offered = entry.parsed_version, self._options_for(entry).tiers
        tiers = ([each for each in tier if across_majors or not crosses_major(old, each.version)] for tier in offered)
        return next((patches_of(tier[0], tier)[-1] for tier in tiers if tier), None)

    def solve(self, entries: Sequence[Entry]) -> None:
        """What a move brings in can have advisories of its own, which the next round takes up."""
        for _ in range(_ROUNDS):
            self._candidates.prefetch(entries)
            self._upgrade_all([options for entry in entries if (options := self._options_for(entry)).tiers])
            self.lower_bystanders()
            moved = [
                e for e in self.lockfile.entries if e.is_from_index and e.name not in self._admitted and self._is_new(e)
            ]
            self._request.advisories.lookup([entry.release for entry in moved])
            if not (entries := [e for e in moved if self._candidates.open_advisories(e.name, e.version)]):
                return

    def settle(self, files: Files) -> Files:
        """The same versions, locked for other manifests."""
        moved = {
            e.name: self.lockfile.versions_of(e.name)
            for e in self.lockfile.entries
            if e.is_from_index and self._is_new(e)
        }
        return self._resolver.run_or_refuse(files, ["lock", *self._flags(moved)], moved)

    def _options_for(self, entry: Entry) -> UpgradeOptions:
        candidates, usable = self._candidates, self._candidates.usable(entry, self._manifests)
        tiers = candidates.tiers(entry.release, usable, partial(candidates.needs_no_build, entry))
        return UpgradeOptions(entry, tiers, self.lockfile.versions_of(entry.name))

    def _upgrade_all(self, upgrades: list[UpgradeOptions]) -> None:
        """Tries all at once, then each half. A single package that fails is tried with its less safe versions."""
        if not upgrades or self._try(
            [(options, patches_of(options.tiers[0][0], options.tiers[0])) for options in upgrades]
        ):
            return
        if len(upgrades) > 1:
            self._upgrade_all(upgrades[: len(upgrades) // 2])
            self._upgrade_all(upgrades[len(upgrades) // 2 :])
            return
        (options,) = upgrades
        for tier in options.tiers:
            if self._lowest_of(options, tier):
                return

    def _lowest_of(self, options: UpgradeOptions, versions: list[Published]) -> bool:
        """uv takes the highest version that it may, so the lowest minor is found by halving what it is offered."""
        before = self._admitted
        if not self._try([(options, versions)], before):
            return False
        low = 0
        while True:
            locked = self.lockfile.versions_of(options.entry.name)
            high = next((index for index, each in enumerate(versions) if each.version in locked), 0)
            if low >= high:
                break
            middle = low if low == 0 else (low + high) // 2
            if not self._try([(options, versions[: middle + 1])], before):
                low = middle + 1
        if (patches := patches_of(versions[high], versions))[1:] and versions[high].version in locked:
            self._try([(options, patches)], before)
        return True

    def lower_bystanders(self) -> None:
        """uv moves a package that blocks a fix to its newest version. This takes the lowest that is as safe."""
        done = set(self._admitted)
        while entry := next((e for e in self._bystanders() if e.name not in done), None):
            done.add(entry.name)
            self._candidates.prefetch([entry])
            new = max(self.lockfile.versions_of(entry.name))
            worst = self._candidates.weight(entry.name, new)
            versions = [
                each
                for each in self._candidates.usable(entry, self._manifests)
                if each.version <= new and self._candidates.weight(entry.name, each.version) <= worst
            ]
            if versions and versions[0].version < new:
                any(
                    self._lowest_of(UpgradeOptions(entry, [t], frozenset()), t)
                    for t in self._candidates.settled_first(versions)
                )

    def _bystanders(self) -> list[Entry]:
        now = self.lockfile
        single = (entry for entry, *others in self._start.by_name.values() if entry.is_from_index and not others)
        return [
            entry for entry in single if (locked := now.versions_of(entry.name)) and entry.parsed_version not in locked
        ]

    def _is_new(self, entry: Entry) -> bool:
        return entry.parsed_version not in self._start.versions_of(entry.name)

    def _try(self, offers: list[tuple[UpgradeOptions, list[Published]]], base: Admitted | None = None) -> bool:
        admitted = dict(self._admitted if base is None else base)
        for options, versions in offers:
            name, old = options.entry.name, options.entry.parsed_version
            others = admitted.get(name, options.locked)
            admitted[name] = (
                others - {old} | {each.version for each in versions} | self._for_older_pythons(options, versions)
            )
            self._upgraded[name] = options.entry
        try:
            files, floors = self._without_downgrades(admitted)
        except UvError as error:
            if not (error.is_conflict or error.wants_build or error.unavailable):
                raise
            if len(offers) == 1:
                self.failures.setdefault(offers[0][0].entry.name, error)
            return False
        lockfile = self._context.lockfile(files)
        if self._barred(lockfile):
            return False
        for options, versions in offers:
            locked = lockfile.versions_of(options.entry.name)
            if options.entry.parsed_version in locked and locked.isdisjoint(each.version for each in versions):
                return False
        self._admitted, self._floors, self.result = admitted, floors, files
        return True

    def _for_older_pythons(self, options: UpgradeOptions, versions: list[Published]) -> set[Version]:
        """Where the offer leaves out a Python that the project supports, the best version that does not."""
        floor = self._candidates.oldest_python(options.entry)
        if any(each.oldest_python <= floor for each in versions):
            return set()
        lower = (
            e.version
            for tier in options.tiers
            for e in tier
            if e.oldest_python <= floor and e.version < versions[0].version
        )
        return {next(lower, options.entry.parsed_version)}

    def _without_downgrades(self, admitted: Admitted) -> tuple[Files, set[str]]:
        """To allow a fix uv may also downgrade a parent, or move one that must stay. Each of those gets a range."""
        floors = set(self._floors)
        while True:
            own = [f"--upgrade-package={name}{self._range_for(name)}" for name in sorted(floors - admitted.keys())]
            files = self._resolver.run(self._files, ["lock", *self._flags(admitted), *own], admitted)
            lockfile = self._context.lockfile(files)
            fallen = {
                entry.name
                for entry in lockfile.entries
                if entry.is_from_index
                and entry.parsed_version < min(self._start.versions_of(entry.name), default=entry.parsed_version)
            }
            fallen |= self._barred(lockfile) & self._start.by_name.keys()
            if fallen <= floors:
                return files, floors
            floors |= fallen

    def _barred(self, lockfile: UvLockfile) -> set[str]:
        new = (entry for entry in lockfile.entries if entry.is_from_index and self._is_new(entry))
        return {entry.name for entry in new if not self._request.admits(entry.release)}

    def _range_for(self, name: str) -> str:
        locked = self._start.versions_of(name)
        if name not in self._request.frozen | self._request.bounds.barred_names:
            return f">={min(locked).public}"
        newer = (each.version for each in self._candidates.newer(self._start.by_name[name][0]))
        return self._exactly(name, locked.union(v for v in newer if self._request.admits(Release(name, str(v)))))

    def _flags(self, admitted: Admitted) -> list[str]:
        return [
            f"--upgrade-package={name}{self._exactly(name, versions)}" for name, versions in sorted(admitted.items())
        ]

    def _exactly(self, name: str, versions: frozenset[Version]) -> str:
        """A range that holds these versions and no other that is published."""
        low, high = min(versions), max(versions)
        if low == high:
            return f"=={low}"
        entry = self._upgraded.get(name) or self.lockfile.by_name[name][0]
        between = (each.version for each in self._candidates.published(entry) if low < each.version < high)
        return ",".join(
            [f">={low.public}", f"<={high.public}", *(f"!={each}" for each in between if each not in versions)]
        )
