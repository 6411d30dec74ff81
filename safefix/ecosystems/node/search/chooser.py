"""Chooses versions: for each dependency, an early one whose whole subtree can be made cleanest."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from safefix.ecosystems.node.project.manifest import bundled_names, dependencies, text_of
from safefix.ecosystems.node.project.overrides import Override
from safefix.ecosystems.node.search.attempt import Lessons
from safefix.ecosystems.node.search.candidates import Candidates, Need, need_of
from safefix.ecosystems.node.search.catalog import Answer
from safefix.ecosystems.node.search.locked import BY_DOWNGRADE, CLEAN, LockedTree, OpenAdvisories, Pick
from safefix.ecosystems.node.search.memo import Memo
from safefix.ecosystems.node.search.preference import (
    UNOBTAINABLE,
    Choice,
    Weigh,
    best_of,
    few_of,
    is_worth_milder_ones,
    stepping_down,
    trades_badly,
    weight,
)
from safefix.ecosystems.node.specs import LOCAL_SPECS, parse_spec
from safefix.ecosystems.node.versions import release_key, version_key
from safefix.model.graph import EdgeKind
from safefix.model.project import Release

_CYCLE_ROUNDS = 3


class Chooser:
    def __init__(self, locked: LockedTree, candidates: Candidates, lessons: Lessons) -> None:
        self.locked, self.candidates, self._catalog = locked, candidates, candidates.catalog
        self._packages, self._memo, self._changes_seen = locked.graph.packages, Memo[Choice](), 0
        self.lessons, self.tainted = Lessons(), locked.tainted
        """The keys of the packages that have to be looked at: those that lead to an advisory, or to an eviction."""
        self.suspects = frozenset[str]()
        """The dependencies to look into when a candidate version is rated. All others are assumed clean."""
        self.declined: dict[str, set[tuple[str, str]]] = {}
        """By name, the advisories for whose sake a version was passed over that clears others."""
        self.learn(lessons)

    def learn(self, lessons: Lessons) -> None:
        """Forgets only the choices that the new lessons bear on."""
        old, packages = self.lessons, self._packages
        evicted = [key for key, each in packages.items() if each.release in lessons.evicted] if lessons.evicted else []
        tainted = self.locked.tainted | self.locked.with_ancestors(evicted)
        names = (*(packages[key].name for key in tainted), *(release.name for release in lessons.evicted))
        suspects = self.candidates.frozen.union(self.candidates.bounds.barred_names, lessons.suspects, names)
        releases = {release for release, _ in lessons.evicted.items() ^ old.evicted.items()}
        releases |= (lessons.banned ^ old.banned) | (lessons.held_back ^ old.held_back)
        self._memo.forget(hit.name for hit in lessons.stuck ^ old.stuck)
        self._memo.forget(packages[key].name for key in self.locked.with_ancestors(tainted ^ self.tainted))
        self._memo.forget(
            (suspects ^ self.suspects).union(lessons.orphans ^ old.orphans, (release.name for release in releases))
        )
        self._memo.forget(name for name, brought in self.declined.items() if brought & (lessons.left ^ old.left))
        self.lessons, self.tainted, self.suspects = lessons, tainted, suspects

    def choose(self, need: Need, current: Pick | None) -> Choice:
        self._catch_up()
        return self._memo.get((need, current), partial(self._choose, need, current)) or Choice(current, CLEAN)

    def open_advisories(self, pick: Pick, context: Override) -> OpenAdvisories:
        if pick.key is not None and pick.key not in self.tainted:
            return CLEAN
        self._catch_up()
        rated = self._memo.get((pick, context), partial(self._rate, pick, context))
        return rated.open_advisories if rated else self._hits(pick.release)

    def may_take(self, release: Release) -> bool:
        return release not in self.lessons.banned and release not in self.lessons.held_back

    def is_as_good(self, need: Need, other: Pick, chosen: Pick) -> bool:
        """Whether a later version, which the plan adds anyway, can stand in for the chosen one."""
        return (
            release_key(other.release) >= release_key(chosen.release)
            and need.spec.range is not None
            and need.spec.accepts(*other.release)
            and self.may_take(other.release)
            and weight(self.open_advisories(other, need.context)) <= weight(self.open_advisories(chosen, need.context))
        )

    def worth_rating(self, releases: list[Release]) -> list[Release]:
        """All, unless each would cost a download."""
        if len(releases) > 1 and any(map(self._needs_archive, (releases[0], releases[-1]))):
            return few_of(self.candidates, self._hits, releases)
        return releases

    def _needs_archive(self, release: Release) -> bool:
        """Whether a bundle or a shrinkwrap decides what lies below it."""
        manifest = self._catalog.manifest(release) or {}
        has_shrinkwrap = self.candidates.heeds_shrinkwraps and manifest.get("_hasShrinkwrap")
        return bool(has_shrinkwrap) or not self.suspects.isdisjoint(bundled_names(manifest))

    def prefetch(self, starts: Iterable[str], context: Override, omit: frozenset[str]) -> None:
        """Fetches what a plan will need, without the cost of laying it out each time that more arrives."""
        tops = [(Pick(self._packages[key].release, key), context) for key in starts if key in self.tainted]

        needs: dict[tuple[Pick, Override], list[tuple[Need, Pick | None]]] = {}

        def walk() -> None:
            pending, seen = list(tops), set[object]()
            while pending:
                if not needs.get(entry := pending.pop()):
                    needs[entry] = list(self._open_needs(*entry, omit))
                for asked in needs[entry]:
                    if asked not in seen:
                        seen.add(asked)
                        if (pick := self.choose(*asked).pick) and (pick.key is None or pick.key in self.tainted):
                            pending.append((pick, asked[0].context))

        self.settle(walk)

    def settle(self, ask: Callable[[], Answer], *, eagerly: bool = True) -> Answer:
        """The answer once all is fetched, and the choices within each cycle agree with each other."""
        answer = self._catalog.settle(ask, eagerly=eagerly)
        # A guess in a cycle depends on where the cycle was entered, which must not depend on the network's timing.
        has_guessed = self._memo.drop_guesses()
        for round_number in range(_CYCLE_ROUNDS if has_guessed else 0):
            if round_number and not self._memo.improve_guesses():
                break
            answer = self._catalog.settle(ask)
        return answer

    def _catch_up(self) -> None:
        if self._changes_seen != len(changes := self._catalog.changes):
            self._memo.forget(changes[self._changes_seen :])
            self._changes_seen = len(changes)

    def _hits(self, release: Release) -> OpenAdvisories:
        hits, held_in_place = self.locked.hits(release), self.lessons.evicted.get(release)
        hits = hits - self.lessons.stuck if hits else hits
        return hits | held_in_place if held_in_place else hits

    def _hits_inside(self, release: Release) -> OpenAdvisories:
        self._memo.reads(release.name)
        return self._hits(release)

    def _rate(self, pick: Pick, context: Override) -> Choice:
        self._memo.reads(pick.release.name)
        if pick.key is None:
            below = self._below_new(pick.release, context)
        else:
            below = (self.choose(*each).open_advisories for each in self._open_needs(pick, context, frozenset()))
        return Choice(pick, self._hits(pick.release).union(*below))

    def _open_needs(self, pick: Pick, context: Override, omit: frozenset[str]) -> Iterator[tuple[Need, Pick | None]]:
        if pick.key is None:
            yield from ((need, None) for need, _ in self._needs_of_new(pick.release, context))
            return
        package = self._packages[pick.key]
        for edge in package.edges:
            target = self._packages[edge.target] if edge.target in self.tainted else None
            if target and not edge.kind.groups & omit and self._drives(edge.kind, edge.name, target.key):
                need = need_of(context, edge.name, self.locked.range_of(package, edge))
                # An edited pin or override no longer admits what is locked.
                is_kept = target.is_local or target.sealed_in or need.spec.accepts(*target.release)
                yield need, Pick(target.release, target.key) if is_kept else None

    def _drives(self, kind: EdgeKind, name: str, target: str | None) -> bool:
        if "peer" not in kind.groups:
            return True
        self._memo.reads(name)
        return name in self.lessons.orphans or self.locked.is_peer_only(kind, name, target)

    def _needs_of_new(self, release: Release, context: Override) -> Iterator[tuple[Need, EdgeKind]]:
        manifest = self._catalog.manifest(release) or {}
        if not (self.candidates.heeds_shrinkwraps and manifest.get("_hasShrinkwrap")):
            bundled = bundled_names(manifest)
            for name, spec, kind in dependencies(manifest):
                if name not in bundled and self._drives(kind, name, None):
                    yield need_of(context, name, spec), kind

    def _below_new(self, release: Release, context: Override) -> Iterator[OpenAdvisories]:
        manifest = self._catalog.manifest(release) or {}
        for name in (bundled := bundled_names(manifest)):
            self._memo.reads(name)
        if not self.suspects.isdisjoint(bundled):
            for inner in (self._catalog.bundle(release) or {}).values():
                yield self._hits_inside(Release(text_of(inner, "name"), text_of(inner, "version")))
        if self.candidates.heeds_shrinkwraps and manifest.get("_hasShrinkwrap"):
            yield from map(self._hits_inside, self._catalog.shrinkwrap(release) or ())
        for need, kind in self._needs_of_new(release, context):
            if need.spec.range is None and any(spec.startswith(LOCAL_SPECS) for spec in self._new_unranged(release)):
                # A published package that depends on a folder of its author's is a broken release.
                yield frozenset({UNOBTAINABLE})
            if need.spec.name not in self.suspects:
                self._memo.reads(need.spec.name)
                continue
            found = self.choose(need, None).open_advisories
            # npm would bring in an optional dependency that only a ban keeps out.
            may_be_absent = "optional" in kind.groups and need.spec.name not in self.lessons.obstacles
            yield found - {UNOBTAINABLE} if may_be_absent else found

    def _new_unranged(self, release: Release) -> set[str]:
        """The tags, addresses and paths that it depends on, and no locked version of it does."""
        manifest = self._catalog.manifest(release) or {}
        locked = (self._packages[str(pick.key)] for pick in self.locked.versions_of(release.name).values())
        known = {*bundled_names(manifest), *(edge.name for package in locked for edge in package.edges)}
        needs = (each[:2] for each in dependencies(manifest) if each[0] not in known)
        return {spec for name, spec in needs if parse_spec(name, spec).range is None}

    def _choose(self, need: Need, current: Pick | None) -> Choice:
        name = need.spec.name
        self._memo.reads(current.release.name if current else name)
        if current and current.key and self._packages[current.key].is_local:
            return Choice(current, CLEAN)
        kept = Choice(current, self.open_advisories(current, need.context) if current else frozenset({UNOBTAINABLE}))
        if current and (not kept.open_advisories or self.locked.is_fixed(current) or name in self.candidates.frozen):
            return kept
        floor = version_key(current.release.version if current else "")
        present = [
            self._rated(need, release)
            for release in self.locked.versions_of(name)
            if need.spec.range is not None and need.spec.accepts(*release)
            if release_key(release) > floor and self.may_take(release)
            if not current or self.candidates.bounds.may_move_to(release)
        ]
        # `min` keeps the first of equals, so this is also the order of preference.
        options, had = [kept, *present], {hit[:2] for hit in kept.open_advisories}
        weigh = partial(weight, free=self.lessons.left - had) if current and self.lessons.left else weight
        if not any(option.pick and not option.open_advisories for option in options):
            # The manager reuses a version that the tree has, so older ones are no candidates.
            oldest = current or (present[-1].pick if present else None)
            if (newer := self.candidates.newer(need.spec, oldest and oldest.release)) is None:
                # Metadata is still loading. Assume that it is clean, so that no ancestor is fetched yet.
                return Choice(current, CLEAN)
            options += self._published(need, newer, oldest and oldest.release, weigh)
        if current:
            options = [each for each in options if not trades_badly(kept.open_advisories, each.open_advisories)]
        best = min(options, key=lambda option: weigh(option.open_advisories))
        if best.open_advisories:
            bolder = (
                each for each in options if is_worth_milder_ones(name, each.open_advisories, best.open_advisories)
            )
            best = min(bolder, key=lambda option: weigh(option.open_advisories), default=best)
        if current and (stays := {hit[:2] for hit in best.open_advisories}):
            others = ({hit[:2] for hit in option.open_advisories} for option in options)
            self.declined.setdefault(name, set()).update(*(each - had for each in others if stays - each))
        return min([best, *self._downgrades(need, best)], key=lambda option: weigh(option.open_advisories))

    def _downgrades(self, need: Need, best: Choice) -> Iterable[Choice]:
        """The last resort, for an indirect dependency whose older releases do without a vulnerable package."""
        locked = (each for each in self.locked.versions_of(need.spec.name) if need.spec.accepts(*each))
        below = (hit for hit in best.open_advisories if hit.name != need.spec.name and hit.rank != BY_DOWNGRADE)
        if not any(hit.version for hit in below) or not (old := min(locked, key=release_key, default=None)):
            return ()
        if (
            need.spec.range is None
            or need.spec.is_exact
            or self.locked.is_direct(old)
            or not self.candidates.may_downgrade
        ):
            return ()
        in_range = filter(self.may_take, self.candidates.newer(need.spec, None) or ())
        older = [
            each
            for each in in_range
            if release_key(each) < release_key(old) and release_key(each).line == release_key(old).line
            if self.candidates.bounds.may_move_to(each)
        ]
        if older and self._needs_archive(older[-1]):
            return ()
        found = stepping_down(partial(self._rated, need), older, best)
        # What lies behind an address is not audited, so it may well be the same vulnerable package.
        return (each for each in found if each.pick and not self._new_unranged(each.pick.release))

    def _rated(self, need: Need, release: Release) -> Choice:
        pick = self.locked.pick_of(release)
        return Choice(pick, self.open_advisories(pick, need.context))

    def _published(self, need: Need, releases: list[Release], old: Release | None, weigh: Weigh) -> list[Choice]:
        if need.spec.name in self.lessons.obstacles:
            allowed = [each for each in releases if each not in self.lessons.banned]
            releases = list(filter(self.may_take, allowed)) or ([] if old else allowed)
        if not (releases := self.worth_rating(releases)):
            return []
        is_known = self._catalog.has_advisories(need.spec.name) or any(r in self.lessons.evicted for r in releases)
        best = partial(best_of, self.candidates, partial(self._rated, need), self._hits if is_known else None, weigh)
        if old:
            return best(releases, old)
        # A package that is new to the tree starts on the latest major: `*` also admits very old versions.
        line, highest = (
            release_key(releases[-1]).line,
            next(iter(self.locked.versions_of(need.spec.name)), None),
        )
        latest = [each for each in releases if release_key(each).line == line]
        is_forced_down = highest is not None and release_key(highest).line > line
        found = best(latest, highest, is_late=is_forced_down)
        return found + best(releases, highest) if found[0].open_advisories and latest != releases else found
