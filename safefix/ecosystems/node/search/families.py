"""Keeps each package and its peers in agreement, so that they move together or not at all.

Where two clash, each remedy is tried only after the one before it has failed:

1. Evict the older of the two, which makes the chooser move it, and its parents if need be.
2. Hold the newer peer back to a version that the other can follow.
3. Set the two apart, if the layout can give the package a peer of its own.
4. Ban the version that came in.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from functools import cache, partial
from typing import NamedTuple

from safefix.ecosystems.node.project.manifest import dependencies
from safefix.ecosystems.node.project.semver import permitting_option
from safefix.ecosystems.node.search.attempt import Attempt, Lessons, PeerLink
from safefix.ecosystems.node.search.candidates import need_of
from safefix.ecosystems.node.search.catalog import AdvisoryHit
from safefix.ecosystems.node.search.chooser import Chooser
from safefix.ecosystems.node.search.locked import HELD_IN_PLACE, OpenAdvisories
from safefix.ecosystems.node.search.preference import weight
from safefix.ecosystems.node.versions import lowest_allowed, parse_range, release_key
from safefix.model.finding import Severity
from safefix.model.plan import Obstacle, Reason
from safefix.model.project import Release

_TOGETHER = timedelta(days=1)
# After this many tries, a package that has not followed its peer is taken to be unable to move at all.
_MOST_TRIES = 4


class _Clash(NamedTuple):
    link: PeerLink
    is_in_step: bool
    older: Release
    """The one that would have to catch up."""
    newer: Release


class Families:
    def __init__(self, chooser: Chooser) -> None:
        self._chooser, self._locked, self._catalog = chooser, chooser.locked, chooser.candidates.catalog
        self._failures = Counter[tuple[str, str]]()

    def reconciled(self, attempt: Attempt) -> Lessons | None:
        """The lessons for the next attempt. None if all peers agree."""
        links = sorted(set(attempt.peers), key=lambda link: (link.dependent, link.peer, sorted(link.new)))
        if not (clashes := self._catalog.settle(lambda: [clash for link in links if (clash := self._clash(link))])):
            return None
        lessons = self._chooser.lessons
        evicted = self._catalog.settle(partial(self._evicting, attempt, clashes))
        if evicted.keys() - lessons.evicted.keys():
            return replace(lessons, evicted=evicted)
        involved: set[str] = set()
        for clash in clashes:
            # One remedy may end the family's other clashes too.
            if involved.isdisjoint(names := (clash.older.name, clash.newer.name)):
                lessons = self._catalog.settle(partial(self._giving_way, lessons, attempt, clash))
                self._failures[names] += 1
            involved.update(names)
        return lessons

    def _clash(self, link: PeerLink) -> _Clash | None:
        before = self._locked.peers.get((link.dependent.name, link.name), ())
        wanted, own, peer = need_of(link.context, link.name, link.spec).spec, link.dependent, link.peer
        held = [(was, its) for was, spec, its in before if _is_met(link, spec, its)]
        if not _is_met(link, link.spec, peer):
            if not (link.is_binding or (held and len(held) == len(before))):
                return None
            is_peer_older = release_key(peer) < lowest_allowed(wanted.range or "") or (
                peer not in link.new and _admits_later(wanted.range or "", peer)
            )
        elif (own, peer) in self._chooser.lessons.apart:
            return None
        elif own.version != peer.version and any(self._are_in_step(link, *pair) for pair in held):
            is_peer_older = release_key(peer) < release_key(own)
        else:
            return None
        return _Clash(link, _is_met(link, link.spec, peer), *((peer, own) if is_peer_older else (own, peer)))

    def _are_in_step(self, link: PeerLink, was: Release, its_peer: Release) -> bool:
        """Whether the two had one version, and have released each later one together. No range need say so."""
        low, high = sorted(release_key(each) for each in (link.dependent, link.peer))
        floor = release_key(was)
        if was.version != its_peer.version or its_peer.name != link.peer.name or low < floor:
            return False
        own, peers = (
            [each for each in self._releases(old) if release_key(each) > floor and release_key(each).is_release]
            for old in (was, its_peer)
        )
        # One of the two may be a release ahead for a while.
        pairs = [p for p in zip(own, peers, strict=False) if min(release_key(each) for each in p) <= high]
        if not pairs or any(one.version != other.version for one, other in pairs):
            return False
        one, other = pairs[-1]
        if lowest_allowed(self._spec_of(one, link)) == release_key(one):
            return True
        first, second = self._catalog.published(one), self._catalog.published(other)
        return first is None or second is None or abs(first - second) <= _TOGETHER

    def _spec_of(self, dependent: Release, link: PeerLink) -> str:
        if dependent == link.dependent:
            return link.spec
        declared = dependencies(self._catalog.manifest(dependent) or {})
        return next((spec for name, spec, kind in declared if name == link.name and "peer" in kind.groups), "*")

    def _agree(self, clash: _Clash, older: Release, newer: Release) -> bool:
        dependent, peer = (older, newer) if clash.older == clash.link.dependent else (newer, older)
        is_met = _is_met(clash.link, self._spec_of(dependent, clash.link), peer)
        return is_met and (not clash.is_in_step or older.version == newer.version)

    def _catching_up(self, clash: _Clash) -> Release | None:
        """The lowest version with which the older of the two would agree."""
        later = (each for each in self._releases(clash.older) if release_key(each) > release_key(clash.older))
        return next((r for r in later if self._chooser.may_take(r) and self._agree(clash, r, clash.newer)), None)

    def _evicting(self, attempt: Attempt, clashes: Iterable[_Clash]) -> dict[Release, OpenAdvisories]:
        lessons, cleared = self._chooser.lessons, cache(attempt.cleared_through)
        evicted, goals = dict(lessons.evicted), dict[Release, tuple[Release, _Clash]]()
        for clash in clashes:
            old, goal = clash.older, self._catching_up(clash)
            is_apart = (clash.link.dependent, clash.link.peer) in lessons.apart
            is_tried = old in lessons.evicted or old in lessons.evicted_in_vain
            if goal and not (is_apart or is_tried or self._locked.range_against(old, goal)):
                goals[old] = max(goals.get(old, (goal, clash)), (goal, clash), key=lambda pair: release_key(pair[0]))
        for old, (goal, clash) in goals.items():
            causes = cleared(clash.newer) or {AdvisoryHit(old.name, "", Severity.HIGH.rank, "")}
            hits = frozenset(
                hit._replace(id=HELD_IN_PLACE + hit.id.lstrip(HELD_IN_PLACE), version="") for hit in causes
            )
            evicted[old] = hits
            for each in self._releases(old):
                if each in self._locked.versions_of(old.name) or release_key(each) <= release_key(old):
                    continue
                if release_key(each) < release_key(goal) or self._overshoots(clash, each, goal):
                    evicted.setdefault(each, hits)
                else:
                    evicted.pop(each, None)
        return evicted

    def _overshoots(self, clash: _Clash, release: Release, goal: Release) -> bool:
        """Whether it would leave its peer behind in turn, and for no fix of its own."""
        if release_key(release).line != release_key(goal).line or self._agree(clash, release, clash.newer):
            return False
        return weight(self._locked.hits(release)) >= weight(self._locked.hits(goal))

    def _releases(self, like: Release) -> list[Release]:
        """Of that package. Prereleases count only where it is one."""
        packument = self._catalog.packument(like.name)
        return [] if packument is None else packument.stable if release_key(like).is_release else packument.releases

    def _giving_way(self, lessons: Lessons, attempt: Attempt, clash: _Clash) -> Lessons:
        link, pair = clash.link, (clash.link.dependent, clash.link.peer)
        cleared = [hit for move in attempt.moves if move.new.release == clash.older for hit in move.clears]
        if cleared and not any(hit.version for hit in cleared) and clash.older in link.new:
            # It came only to make way for another fix, and is itself in the way.
            obstacle = self._obstacle(clash, clash.older)
            return replace(lessons.with_obstacle(attempt, clash.older, obstacle), banned=lessons.banned | {clash.older})
        mover = clash.newer if clash.newer in link.new else clash.older
        fixes = (
            move for move in attempt.moves if move.new.release == mover and any(hit.version for hit in move.clears)
        )
        # Holding a peer back helps only if the version that it left was good enough.
        is_fix = any(_is_met(link, link.spec, move.old) for move in fixes)
        may_hold_back = is_fix and mover == clash.newer == link.peer and mover not in lessons.held_back
        # Dates alone do not block a fix for the sake of a package that its own parent holds back.
        is_loose = not self._locked.is_direct(link.dependent) and lowest_allowed(link.spec) != release_key(
            link.dependent
        )
        if pair not in lessons.apart and (is_loose if clash.is_in_step else not may_hold_back):
            return replace(lessons, apart=lessons.apart | {pair}, evicted={})
        unsuited = {mover, *self._unsuited(clash, mover)}
        lessons = lessons.with_obstacle(attempt, mover, self._obstacle(clash, mover))
        if may_hold_back:
            return replace(lessons, held_back=lessons.held_back | unsuited)
        return replace(lessons, banned=lessons.banned | unsuited)

    def _unsuited(self, clash: _Clash, mover: Release) -> Iterable[Release]:
        """The mover's versions that would fail in the same way. On another line, other peers may be in play."""
        own = (each for each in self._releases(mover) if release_key(each).line == release_key(mover).line)
        own = (each for each in own if each not in self._locked.versions_of(mover.name))
        old, goal = clash.older, self._catching_up(clash)
        if mover == old:
            # A version past the goal stays open, since the other may follow it.
            behind = (each for each in own if goal is None or release_key(each) < release_key(goal))
            return (each for each in behind if not self._agree(clash, each, clash.newer))
        floor = next(
            (each for each in self._locked.versions_of(old.name) if release_key(each) <= release_key(old)), old
        )
        reachable = [old, floor] + [
            each
            for each in (self._releases(old) if self._failures[old.name, mover.name] < _MOST_TRIES else ())
            if release_key(floor) < release_key(each) and (goal is None or release_key(each) < release_key(goal))
            if self._chooser.may_take(each) and not self._locked.range_against(old, each)
        ]
        return (each for each in own if not any(self._agree(clash, other, each) for other in reachable))

    def _obstacle(self, clash: _Clash, mover: Release) -> Obstacle:
        link, other = clash.link, clash.older if mover == clash.newer else clash.newer
        if mover == clash.newer and self._is_limited(other.name):
            return self._chooser.lessons.obstacles[other.name]
        bond = (
            f"{link.dependent.name} and {link.peer.name} must have one version"
            if clash.is_in_step
            else f"{link.dependent} needs {link.name}@{link.spec} as a peer"
        )
        goal = self._catching_up(clash) if mover == clash.newer else None
        if goal and (written := self._locked.range_against(other, goal)):
            why, option = f"{other.name} is held to {written}.", permitting_option(other.name, written, other, goal)
        else:
            why, option = f"{other.name} cannot move along. Upgrade the two together.", ""
        return Obstacle(Reason.PEER_CONFLICT, f"{mover} would clear it, but {bond}, and {why}", option)

    def _is_limited(self, name: str) -> bool:
        lessons = self._chooser.lessons
        return any(each.name == name for each in lessons.banned | lessons.held_back)


def _is_met(link: PeerLink, spec: str, peer: Release) -> bool:
    """By its version alone: an alias can stand in for a peer."""
    wanted = need_of(link.context, link.name, spec).spec
    return wanted.accepts(wanted.name, peer.version)


def _admits_later(spec: str, release: Release) -> bool:
    wanted, later = parse_range(spec), parse_range(f">{release.version}")
    return wanted is not None and later is not None and wanted.intersects(later)
