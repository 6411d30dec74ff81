"""Divides a plan into upgrades, by comparing which version each dependent gets before and after."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from safefix.model.change import Change, UpgradeKind, line_of, version_numbers
from safefix.model.finding import Finding, worst_first
from safefix.model.graph import Graph, Origin, Package
from safefix.model.project import Release
from safefix.model.proposal import Proposal
from safefix.model.upgrade import Step, Upgrade

_Owner = str | Release
"""A workspace's key, or a package."""


class _Link(NamedTuple):
    name: str
    target: Release
    is_peer: bool


_Line = tuple[str, tuple[int, ...]]
"""A package, and the major of its new version. Copies on different majors move apart."""
_Links = Mapping[_Owner, set[_Link]]


def upgrades_of(proposal: Proposal) -> tuple[Upgrade, ...]:
    plan = proposal.plan
    if not plan.changes:
        return ()
    difference = _Difference(proposal)
    upgrades = [difference.upgrade(lines) for lines in difference.families()]
    upgrades = _with_changes(sorted(upgrades, key=lambda each: each.urgency), plan.changes, difference)
    unclaimed = [change for change in plan.changes if not any(change in each.changes for each in upgrades)]
    upgrades += _catching_up([change for change in unclaimed if change.clears and change.new])
    manager = proposal.state.project.manager
    return tuple(sorted((replace(each, manager=manager) for each in upgrades), key=lambda each: each.urgency))


def _links_of(graph: Graph) -> _Links:
    def owner_of(package: Package) -> _Owner:
        # The node of a Python package's extra has no version of its own.
        base = graph.packages.get(package.key.partition("[")[0], package) if package.is_local else package
        return package.key if base.is_local else base.release

    links: dict[_Owner, set[_Link]] = {}
    for package in graph.packages.values():
        own = links.setdefault(owner := owner_of(package), set())
        for edge in package.edges if package.origin is not Origin.LINK else ():
            target = graph.packages.get(edge.target or "")
            if target and not target.is_local and target.release != owner:
                own.add(_Link(edge.name, target.release, "peer" in edge.kind.groups and not package.is_local))
    return links


def _below(links: _Links, starts: Iterable[Release], is_open: Callable[[Release], bool]) -> list[Release]:
    """The starts, and what the open ones among them lead to."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for release in found:
        fresh = sorted({link.target for link in links.get(release, ())} - seen) if is_open(release) else []
        seen.update(fresh)
        found += fresh
    return found


class _Difference:
    def __init__(self, proposal: Proposal) -> None:
        state, after = proposal.state, proposal.resolution.graph
        self._proposal, self._old, self._new = proposal, _links_of(state.graph), _links_of(after)
        self._staying = {after.packages[key].release for key in after.reachable(state.scope)}
        self._versions: dict[str, list[Release]] = {}
        for release in (owner for owner in self._old if isinstance(owner, Release)):
            self._versions.setdefault(release.name, []).append(release)
        self._steps = self._all_steps()
        self._leads: dict[_Line, dict[Step, list[_Owner]]] = {}
        self._edited = edited = {Release(each.name, each.version) for each in proposal.plan.breaks}
        provided = {link.target for steps in self._steps.values() for link in steps.values() if not link.is_peer}
        for owner, steps in self._steps.items():
            for step, link in steps.items():
                # A peer is mostly whatever another dependent has. Some lockfiles record none, though their plans do.
                if link.is_peer and (link.target in provided or (step.old is None and link.target in self._old)):
                    continue
                if owner in self._old or isinstance(owner, str) or (step.release in edited and not link.is_peer):
                    self._leads.setdefault(_line(step), {}).setdefault(step, []).append(owner)
        self._aliases = {(step.name, link.name) for steps in self._steps.values() for step, link in steps.items()}

    def _all_steps(self) -> dict[_Owner, dict[Step, _Link]]:
        """From the top down, so that each new version is compared with the one that its dependent had."""
        steps: dict[_Owner, dict[Step, _Link]] = {}
        pending = [(owner, owner) for owner in self._new if owner in self._old or isinstance(owner, str)]
        for owner, was in pending:
            if owner not in steps:
                steps[owner] = self._steps_of(owner, was)
                replacing_first = sorted(steps[owner], key=lambda step: step.old is None)
                pending += ((step.release, Release(step.name, step.old or step.new)) for step in replacing_first)
        return steps | {owner: self._steps_of(owner, owner) for owner in self._new if owner not in steps}

    def _steps_of(self, owner: _Owner, was: _Owner) -> dict[Step, _Link]:
        before, now = self._old.get(was, set()), self._new[owner]
        unchanged = {link[:2] for link in before}
        # Another copy of the owner may keep the old version, so that none is gone.
        gone = unchanged - {link[:2] for link in now}
        olds = {name: target.version for own in (unchanged, gone) for name, target in sorted(own, reverse=True)}
        return {
            Step(link.target.name, olds.get(link.name), link.target.version, isinstance(owner, str)): link
            for link in sorted(now)
            if link[:2] not in unchanged
        }

    def families(self) -> list[list[_Line]]:
        """The lines that lead each upgrade. What clears nothing goes with the move that it is there for."""
        ranked = sorted((self.upgrade([line]) for line in sorted(self._leads)), key=lambda each: each.urgency)
        family_of: dict[Upgrade, tuple[Upgrade, ...]] = {upgrade: (upgrade,) for upgrade in ranked}
        for upgrade in reversed(ranked):
            partners = [other for other in ranked if other is not upgrade and self._are_peers(upgrade, other)]
            if not partners and not upgrade.clears:
                partners = [other for other in ranked if other.clears and _go_together(upgrade, other)][:1]
            for other in partners:
                joined = tuple(dict.fromkeys(family_of[other] + family_of[upgrade]))
                family_of |= dict.fromkeys(joined, joined)
        families = (
            sorted(own, key=lambda u: (not u.leads[0].is_direct, u.urgency))
            for own in dict.fromkeys(family_of.values())
        )
        return [[_line(upgrade.leads[0]) for upgrade in family] for family in families]

    def _are_peers(self, one: Upgrade, other: Upgrade) -> bool:
        """Whether a new version has the other as a peer, and either follows it or keeps one version with it."""
        peers = {link.target for s in one.leads for link in self._new.get(s.release, ()) if link.is_peer}
        if peers.isdisjoint(step.release for step in other.leads):
            return False
        return not one.clears or not other.clears or _are_in_step(one, other)

    def upgrade(self, lines: Sequence[_Line]) -> Upgrade:
        steps = [step for line in lines for step in sorted(self._leads[line], key=self._telling_first)]
        # One step for each pair of versions, which is direct if any dependent is a workspace.
        leads = tuple(step for step in steps if step.is_direct or step._replace(is_direct=True) not in steps)
        new = self.arriving(leads)
        followers = [step for release in new if release not in self._old for step in self._steps[release]]
        aliases = {(alias, line) for name, line in lines for real, alias in self._aliases if real == name}
        breaks = tuple(each for each in self._proposal.plan.breaks if (each.name, line_of(each.version)) in aliases)
        owners = (owner for step, own in self._leads[lines[0]].items() if step[:3] == leads[0][:3] for owner in own)
        clears = self._cleared(self._own_part(self.leaving(leads), [*leads, *followers]), new)
        if breaks and not clears:
            # It takes one path to a vulnerable package away, and other upgrades take the rest.
            reached = {release.name for release in self.arriving(leads, whole=True)}
            dropped = [each for each in self.leaving(leads, whole=True) if each.name not in reached]
            clears = self._cleared(dropped, new)
        return Upgrade(
            leads[0].name,
            max((each.kind for each in breaks), key=list(UpgradeKind).index, default=UpgradeKind.IN_RANGE),
            leads,
            followers=tuple(step for step in dict.fromkeys(followers) if _line(step) not in lines),
            clears=clears,
            breaks=breaks,
            through=tuple(sorted({owner.name for owner in owners if isinstance(owner, Release)})),
        )

    def _telling_first(self, step: Step) -> tuple[object, ...]:
        return (
            not step.is_direct,
            step.release not in self._edited,
            step.old is None,
            version_numbers(step.old),
            step.new,
        )

    def arriving(self, leads: Iterable[Step], *, whole: bool = False) -> list[Release]:
        return _below(self._new, (step.release for step in leads), lambda each: whole or each not in self._old)

    def leaving(self, leads: Sequence[Step], *, whole: bool = False) -> list[Release]:
        starts = [Release(step.name, step.old) for step in leads if step.old]
        starts += (old for step in leads if step.old is None for old in self._versions.get(step.name, ()))
        return _below(self._old, starts, lambda each: whole or each not in self._staying)

    def _own_part(self, old: Iterable[Release], steps: Iterable[Step]) -> list[Release]:
        """Without what these steps merely stop needing, and another upgrade replaces."""
        own = {(step.name, step.old) for step in steps}
        others = {(step.name, step.old) for leads in self._leads.values() for step in leads} - own
        return [release for release in old if release not in others]

    def _cleared(self, old: Iterable[Release], new: Sequence[Release]) -> tuple[Finding, ...]:
        gone, left = set(old) - self._staying, self._proposal.plan.remaining
        carried_over = {each.finding.identity for each in left if each.finding.release in new}
        findings = self._proposal.audit.findings
        return worst_first(each for each in findings if each.release in gone and each.identity not in carried_over)


def _line(step: Step) -> _Line:
    return step.name, line_of(step.new)


def _are_in_step(one: Upgrade, other: Upgrade) -> bool:
    return not {(s.old, s.new) for s in one.leads}.isdisjoint((s.old, s.new) for s in other.leads)


def _go_together(idle: Upgrade, other: Upgrade) -> bool:
    """Whether one needs the other's version. A lockfile without peers shows those by their equal versions alone."""
    needs = any(step.release in a.releases for a, b in ((idle, other), (other, idle)) for step in b.leads)
    return needs or _are_in_step(idle, other)


def _with_changes(upgrades: Sequence[Upgrade], changes: Sequence[Change], difference: _Difference) -> list[Upgrade]:
    """A change goes to the upgrade that it leads, or else to the most urgent one that explains it."""
    claims = chain(
        ((each, [step.release for step in each.leads]) for each in upgrades),
        ((each, difference.arriving(each.leads)) for each in upgrades),
        ((each, difference.leaving(each.leads)) for each in upgrades),
        ((each, difference.arriving(each.leads, whole=True)) for each in upgrades),
        ((each, difference.leaving(each.leads, whole=True)) for each in upgrades),
    )
    owners: dict[Release, Upgrade] = {}
    for upgrade, releases in claims:
        owners = dict.fromkeys(releases, upgrade) | owners
    own: dict[Upgrade | None, list[Change]] = {}
    for change in changes:
        own.setdefault(owners.get(Release(change.name, change.new or change.old or "")), []).append(change)
    return [replace(each, changes=tuple(own.get(each, ()))) for each in upgrades]


def _catching_up(changes: Sequence[Change]) -> list[Upgrade]:
    """Where the lockfile has the fix already, and only the disk changes."""
    by_name = {change.name: [each for each in changes if each.name == change.name] for change in changes}
    return [
        Upgrade(
            name,
            UpgradeKind.IN_RANGE,
            tuple(dict.fromkeys(Step(name, change.old, change.new or "") for change in own)),
            changes=tuple(own),
            clears=worst_first({finding for change in own for finding in change.clears}),
        )
        for name, own in by_name.items()
    ]
