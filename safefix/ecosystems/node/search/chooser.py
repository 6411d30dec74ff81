"""Chooses versions: for each dependency, the lowest one whose whole subtree can be made cleanest."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from safefix.ecosystems.node.project.manifest import bundled_names, dependencies, text_of
from safefix.ecosystems.node.project.overrides import Override
from safefix.ecosystems.node.search.candidates import Candidates, Need, need_of
from safefix.ecosystems.node.search.catalog import AdvisoryHit
from safefix.ecosystems.node.search.locked import CLEAN, LockedTree, OpenAdvisories, Pick
from safefix.ecosystems.node.versions import version_key
from safefix.model.finding import Severity, risk_of
from safefix.model.graph import EdgeKind
from safefix.model.project import Release

_UNOBTAINABLE = AdvisoryHit("", "", 0, "")
_MAX_DEPTH = 40
# How many safe versions are compared: a later patch may drop a dependency that the first one added.
_COMPARED = 4


class Choice(NamedTuple):
    pick: Pick | None
    """None where nothing fits, or the catalog is still fetching."""
    open_advisories: OpenAdvisories


def weight(open_advisories: OpenAdvisories) -> tuple[bool, int, int]:
    """Lower is better."""
    ranks = [rank for _, _, rank in {hit[:3] for hit in open_advisories}]
    return _UNOBTAINABLE in open_advisories, *risk_of(ranks)


class Chooser:
    def __init__(
        self,
        locked: LockedTree,
        candidates: Candidates,
        suspects: Collection[str] = (),
        vetoed: Collection[tuple[Need, Release]] = (),
    ) -> None:
        """`vetoed` are locked versions that stay. `suspects` lead to advisories, though the tree does not show it."""
        self.locked, self.candidates, self._catalog, self._vetoed = locked, candidates, candidates.catalog, vetoed
        self._packages = locked.graph.packages
        self.suspects = candidates.frozen.union(suspects, (self._packages[key].name for key in locked.tainted))
        """The dependencies to look into when a candidate version is rated. All others are assumed clean."""
        self._final: dict[object, Choice] = {}
        self._provisional: dict[object, Choice] = {}
        self._round, self._revision, self._guesses = self._catalog.round, self._catalog.revision, 0
        self._open: set[object] = set()

    def choose(self, need: Need, current: Pick | None) -> Choice:
        return self._remembered((need, current), Choice(current, CLEAN), lambda: self._choose(need, current))

    def open_advisories(self, pick: Pick, context: Override) -> OpenAdvisories:
        if pick.key is not None and pick.key not in self.locked.tainted:
            return CLEAN
        below = self._below_new if pick.key is None else self._below_locked
        return self._remembered(
            (pick, context),
            Choice(pick, self.locked.hits(pick.release)),
            lambda: Choice(pick, self.locked.hits(pick.release).union(*below(pick, context))),
        ).open_advisories

    def prefetch(self, starts: Iterable[str], context: Override, omit: frozenset[str]) -> None:
        """Asks the catalog for what a plan will need, without the cost of laying it out."""
        pending = [(Pick(self._packages[key].release, key), context) for key in starts if key in self.locked.tainted]
        seen = set(pending)
        while pending:
            for need, current in self._open_needs(*pending.pop(), omit):
                pick = self.choose(need, current).pick
                if pick and (pick.key is None or pick.key in self.locked.tainted) and (pick, need.context) not in seen:
                    seen.add((pick, need.context))
                    pending.append((pick, need.context))

    def _open_needs(self, pick: Pick, context: Override, omit: frozenset[str]) -> Iterator[tuple[Need, Pick | None]]:
        if pick.key is None:
            manifest = self._catalog.manifest(pick.release) or {}
            for name, spec, kind in dependencies(manifest):
                if self.locked.drives(kind, name, None) and name not in bundled_names(manifest):
                    yield need_of(context, name, spec), None
            return
        for edge in self._packages[pick.key].edges:
            target = self._packages[edge.target] if edge.target in self.locked.tainted else None
            if target and not edge.kind.groups & omit and self.locked.drives(edge.kind, edge.name, target.key):
                need = need_of(context, edge.name, edge.spec)
                # An edited pin or override no longer admits what is locked.
                yield (
                    need,
                    Pick(target.release, target.key) if target.is_local or need.spec.accepts(*target.release) else None,
                )

    def _remembered(self, key: object, in_cycle: Choice, compute: Callable[[], Choice]) -> Choice:
        """A choice that was made while metadata was loading holds for this round of the catalog alone."""
        catalog = self._catalog
        if self._round != catalog.round:
            self._provisional.clear()
            self._final = self._final if self._revision == catalog.revision else {}
            self._round, self._revision = catalog.round, catalog.revision
        if known := self._final.get(key):
            return known
        if key in self._provisional:
            self._guesses += 1
            return self._provisional[key]
        if key in self._open or len(self._open) > 2 * _MAX_DEPTH:
            return in_cycle
        doubts = catalog.misses + self._guesses
        self._open.add(key)
        try:
            choice = compute()
        finally:
            self._open.remove(key)
        (self._final if doubts == catalog.misses + self._guesses else self._provisional)[key] = choice
        return choice

    def _below_locked(self, pick: Pick, context: Override) -> Iterator[OpenAdvisories]:
        return (self.choose(*each).open_advisories for each in self._open_needs(pick, context, frozenset()))

    def _below_new(self, pick: Pick, context: Override) -> Iterator[OpenAdvisories]:
        manifest = self._catalog.manifest(pick.release) or {}
        bundled = bundled_names(manifest)
        if self.suspects.intersection(bundled):
            for inner in (self._catalog.bundle(pick.release, manifest) or {}).values():
                yield self.locked.hits(Release(text_of(inner, "name"), text_of(inner, "version")))
        for name, spec, kind in dependencies(manifest):
            need = need_of(context, name, spec)
            if need.spec.name in self.suspects and name not in bundled and self.locked.drives(kind, name, None):
                open_advisories = self.choose(need, None).open_advisories
                yield open_advisories - {_UNOBTAINABLE} if kind is EdgeKind.OPTIONAL else open_advisories

    def _choose(self, need: Need, current: Pick | None) -> Choice:
        if current and current.key and self._packages[current.key].is_local:
            return Choice(current, CLEAN)
        kept = Choice(current, self.open_advisories(current, need.context) if current else frozenset({_UNOBTAINABLE}))
        if current and (
            not kept.open_advisories or (need, current.release) in self._vetoed or self.locked.is_fixed(current)
        ):
            return kept
        if current and need.spec.name in self.candidates.frozen:
            return kept
        floor = version_key(current.release.version if current else "")
        present = [
            Choice(pick, self.open_advisories(pick, need.context))
            for release, pick in self.locked.versions_of(need.spec.name).items()
            if need.spec.range is not None and need.spec.accepts(release.name, release.version)
            if version_key(release.version) > floor and self.candidates.meets_limits(release)
        ]
        # `min` keeps the first of equals, so this is also the order of preference.
        options = [kept, *present]
        if not any(option.pick and not option.open_advisories for option in options):
            # The manager reuses a version that the tree has, so older ones are no candidates.
            oldest = current or (present[-1].pick if present else None)
            newer = self.candidates.newer(need.spec, oldest.release if oldest else None)
            if newer is None:
                # Metadata is still loading. Assume that it is clean, so that no ancestor is fetched yet.
                return Choice(current, CLEAN)
            # A package that is new to the tree starts on the latest major: `*` also admits very old versions.
            line = version_key(newer[-1].version).line if newer and not oldest else None
            latest = self._search([r for r in newer if version_key(r.version).line == line], need.context)
            options += (
                latest if latest and not latest[0].open_advisories else latest + self._search(newer, need.context)
            )
        return min(
            (o for o in options if not _trades_badly(kept.open_advisories, o.open_advisories) or not current),
            key=lambda o: weight(o.open_advisories),
        )

    def _newcomers(self, release: Release, context: Override) -> int:
        """How many of its dependencies the tree cannot supply."""
        declared = dependencies(self._catalog.manifest(release) or {})
        specs = (need_of(context, name, spec).spec for name, spec, kind in declared if "peer" not in kind.groups)
        return sum(
            not any(spec.accepts(r.name, r.version) for r in self.locked.versions_of(spec.name)) for spec in specs
        )

    def _search(self, releases: list[Release], context: Override) -> list[Choice]:
        """The best among the versions that are neither deprecated nor for other engines, then the best of all."""

        def choice(release: Release) -> Choice:
            return Choice(self.locked.pick_of(release), self.open_advisories(self.locked.pick_of(release), context))

        if not releases:
            return []
        if self._catalog.has_advisories(releases[0].name):
            own = [weight(self.locked.hits(release)) for release in releases]
            least = min(own)
            safest = [release for release, each in zip(releases, own, strict=True) if each == least]
        else:
            safest = releases
        lowest = list(islice(filter(self.candidates.is_preferred, safest), _COMPARED))
        if lowest and not choice(lowest[0]).open_advisories:
            leanest = choice(min(lowest, key=lambda release: self._newcomers(release, context)))
            return [choice(lowest[0]) if leanest.open_advisories else leanest]
        preferred = [release for release in safest if self.candidates.is_preferred(release)]
        return [_lowest_best(each, choice) for each in (preferred, safest, releases[-1:]) if each]


def _lowest_best(releases: list[Release], choice: Callable[[Release], Choice]) -> Choice:
    """Later versions seldom depend on worse things, so a bisection finds the first that is as good as the last."""
    lowest = choice(releases[0])
    if not lowest.open_advisories:
        return lowest
    # Trying every one of a few costs no more requests, and needs no such assumption.
    probes = releases if len(releases) <= 8 else releases[:: len(releases) // 4] + releases[-1:]
    best = min(probes, key=lambda release: weight(choice(release).open_advisories))
    goal, end = weight(choice(best).open_advisories), releases.index(best)
    return choice(
        releases[
            bisect_left(releases, True, hi=end, key=lambda release: weight(choice(release).open_advisories) <= goal)
        ]
    )


def _trades_badly(old: OpenAdvisories, new: OpenAdvisories) -> bool:
    """No number of mild advisories is worth a new severe one."""
    was, now = {hit[:3] for hit in old}, {hit[:3] for hit in new}
    brought = max((rank for _, _, rank in now - was), default=0)
    return brought >= Severity.HIGH.rank and brought > max((rank for _, _, rank in was - now), default=0)
