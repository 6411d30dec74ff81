"""Explains why an advisory is left: finds the range, override or setting that blocks its fix."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from safefix.ecosystems.node.project.declared import Declared
from safefix.ecosystems.node.project.overrides import Override, contexts_of
from safefix.ecosystems.node.project.semver import permitting_option
from safefix.ecosystems.node.search.attempt import Lessons
from safefix.ecosystems.node.search.candidates import Candidates, Need, need_of
from safefix.ecosystems.node.search.chooser import Chooser
from safefix.ecosystems.node.search.locked import BY_DOWNGRADE, LockedTree, Pick
from safefix.ecosystems.node.search.preference import UNOBTAINABLE
from safefix.ecosystems.node.specs import Spec
from safefix.ecosystems.node.versions import parse_range, version_key
from safefix.model.finding import Finding
from safefix.model.graph import Edge, Graph, Origin, Package
from safefix.model.plan import Obstacle, Reason, Remaining
from safefix.model.project import Release, Scope
from safefix.model.resolution import Request
from safefix.model.units import listed

_HARDEST_FIRST = (Reason.HELD_BY_PARENT, Reason.NEEDS_MAJOR, Reason.OVERRIDDEN, Reason.PINNED, Reason.NOT_ATTEMPTED)


@dataclass(frozen=True)
class _BlockingEdge:
    """An edge on which the fix depends."""

    reason: Reason
    dependent: Package
    edge: Edge
    held: Package
    need: Need
    """The range within which a better version exists."""
    rule: Override | None = None


def findings_in(graph: Graph, request: Request) -> tuple[Finding, ...]:
    """Every advisory in scope that the request does not tolerate."""
    parents, copies = graph.reachable(request.scope), dict[Release, list[str]]()
    for key in sorted(parents):
        if not graph.packages[key].is_local:
            copies.setdefault(graph.packages[key].release, []).append(key)
    found = request.advisories.lookup(copies)
    trails = {release: min((graph.trail(parents, key) for key in copies[release]), key=len) for release in found}
    findings = (Finding(each, *r, tuple(copies[r]), trails[r]) for r in found for each in found[r])
    return tuple(finding for finding in findings if finding.identity not in request.tolerated)


class Explainer:
    def __init__(
        self, graph: Graph, scope: Scope, declared: Declared, candidates: Candidates, suspects: Collection[str] = ()
    ) -> None:
        self._graph, self._top, self._declared, self._catalog = graph, declared.rules, declared, candidates.catalog
        locked, lenient = LockedTree(graph, self._catalog), replace(candidates, strict_engines="", heeds_age=False)
        # A cure must not count on a peer's going, unless a workspace decides that peer's version.
        tainted = (graph.packages[key].release for key in locked.tainted)
        indirect = frozenset(release.name for release in tainted if not locked.is_direct(release))
        self._strict = Chooser(locked, candidates, Lessons(frozenset(suspects), orphans=indirect))
        has_policy = candidates.strict_engines or self._catalog.age is not None
        self._lenient = Chooser(locked, lenient, self._strict.lessons) if has_policy else self._strict
        self._contexts = contexts_of(graph, self._top)
        self._dependents = graph.dependents(graph.reachable(scope))
        self._scope, self._answers = scope, dict[object, Remaining]()
        self._ranges: dict[tuple[Chooser, Need, Release], list[Release]] = {}

    def explain(self, findings: Sequence[Finding], obstacles: Mapping[str, Obstacle]) -> list[Remaining]:
        def question(finding: Finding) -> object:
            return finding.identity, finding.version, finding.paths, finding.trail[1:2], tuple(obstacles.items())

        if new := {question(each): each for each in findings if question(each) not in self._answers}:
            self._answers |= self._lenient.settle(
                lambda: {key: self._explain(new[key], obstacles) for key in new}, eagerly=False
            )
        return [replace(self._answers[question(finding)], finding=finding) for finding in findings]

    def _explain(self, finding: Finding, obstacles: Mapping[str, Obstacle]) -> Remaining:
        name = finding.package
        copies = [self._graph.packages[key] for key in finding.paths if key in self._graph.packages]
        if all(copy.origin is not Origin.REGISTRY for copy in copies):
            return Remaining(finding, Reason.PINNED, f"{name} comes from git or a file; point that at a fixed version.")
        packument = self._catalog.packument(name)
        if packument is None or name in self._catalog.unavailable:
            return Remaining(
                finding, Reason.UNAVAILABLE, f"Its versions are unknown: {self._catalog.unavailable.get(name)}."
            )
        later = packument.within(parse_range(f">{finding.version}"))
        if (first_safe := next(self._safe(finding, later), None)) is None:
            return self._without_newer(finding, copies, list(self._safe(finding, packument.within(parse_range("*")))))
        blockers = list(self._blockers(finding, copies))
        if not blockers:
            return Remaining(finding, Reason.UNKNOWN, f"{first_safe} is safe, but nothing in scope asks for this copy.")
        blocker = min(
            blockers, key=lambda each: (_HARDEST_FIRST.index(each.reason), each.held.name not in finding.trail)
        )
        remaining = self._advice_for(finding, blocker, first_safe, obstacles)
        if blocker.held.name not in finding.trail:
            remaining = replace(remaining, trail=self._trail_through(blocker, copies))
        if others := sorted(
            {each.held.name for each in blockers if each.reason is blocker.reason} - {blocker.held.name}
        ):
            remaining = replace(remaining, advice=f"{remaining.advice} It also comes through {listed(others, 3)}.")
        if sealed := next((copy for copy in copies if copy.sealed_in), None):
            how = "It is bundled in" if sealed.bundled_in else "It is locked by the shrinkwrap of"
            advice = f"{how} {self._graph.packages[str(sealed.sealed_in)].release}. {remaining.advice}"
            return replace(remaining, reason=Reason.BUNDLED, advice=advice)
        return remaining

    def _trail_through(self, blocker: _BlockingEdge, copies: list[Package]) -> tuple[str, ...]:
        graph = self._graph
        below = graph.walk([blocker.held.key], lambda edge, _: not edge.kind.groups & self._scope.omit)
        end = next(copy.key for copy in copies if copy.key in below)
        return graph.trail(graph.reachable(self._scope), blocker.dependent.key) + graph.trail(below, end)

    def _safe(self, finding: Finding, releases: Iterable[Release]) -> Iterator[Release]:
        return (each for each in releases if version_key(each.version).is_release and not self._has(finding, each))

    def _has(self, finding: Finding, release: Release) -> bool:
        return release.name == finding.package and any(
            hit.id == finding.advisory.id for hit in self._catalog.hits(release)
        )

    def _without_newer(self, finding: Finding, copies: list[Package], safe: list[Release]) -> Remaining:
        needs = [self._need(*pair) for copy in copies for pair in self._dependents.get(copy.key, ())]
        in_range = [r for r in safe if needs and all(need.spec.accepts(r.name, r.version) for need in needs)]
        if in_range:
            advice = (
                f"The only safe version in range is older ({in_range[-1].version}), and safefix does not go back to it."
            )
            return Remaining(finding, Reason.ONLY_OLDER, f"{advice} Pin it yourself, or wait for a fix.")
        direct = finding.trail[1] if len(finding.trail) > 1 else finding.package
        advice = (
            f"No fixed version of {finding.package} is published. Upgrade or replace {direct}, or record an ignore."
        )
        return Remaining(
            finding,
            Reason.NO_FIX,
            advice.replace("Upgrade or replace", "Replace") if direct == finding.package else advice,
        )

    def _need(self, dependent: Package, edge: Edge) -> Need:
        return need_of(self._contexts.get(dependent.key, self._top), edge.name, edge.spec)

    def _blockers(self, finding: Finding, copies: list[Package]) -> Iterator[_BlockingEdge]:
        """Walks up from the package until each path meets an edge that could move, or a workspace."""
        pending, seen = list(copies), {copy.key for copy in copies}
        while pending:
            held = pending.pop(0)
            for dependent, edge in self._dependents.get(held.key, ()):
                if edge.kind.groups & self._scope.omit:
                    continue
                if blocker := self._blocker(finding, dependent, edge, held):
                    yield blocker
                elif "peer" in edge.kind.groups and self._is_provided(held):
                    continue
                elif dependent.key not in seen:
                    seen.add(dependent.key)
                    pending.append(dependent)

    def _is_provided(self, peer: Package) -> bool:
        """Whether a workspace has it. Then that range holds it before any peer's does."""
        return any(dependent.is_local for dependent, _ in self._dependents.get(peer.key, ()))

    def _blocker(self, finding: Finding, dependent: Package, edge: Edge, held: Package) -> _BlockingEdge | None:
        need = self._need(dependent, edge)
        can_move = held.origin is Origin.REGISTRY and not held.sealed_in
        if can_move and self._cures(self._lenient, finding, need, held):
            return _BlockingEdge(Reason.NOT_ATTEMPTED, dependent, edge, held, need)
        rule = self._contexts.get(dependent.key, self._top).follow(edge.name, edge.spec)[1]
        any_newer = Need(Spec(held.name, f">={held.version}"), need.context)
        if can_move and (rule or dependent.is_local) and self._cures(self._lenient, finding, any_newer, held):
            return _BlockingEdge(
                Reason.OVERRIDDEN if rule else Reason.NEEDS_MAJOR, dependent, edge, held, any_newer, rule
            )
        return _BlockingEdge(Reason.HELD_BY_PARENT, dependent, edge, held, need) if dependent.is_local else None

    def _newer(self, chooser: Chooser, need: Need, held: Package) -> list[Release]:
        key = chooser, need, held.release
        if key not in self._ranges and (releases := chooser.candidates.newer(need.spec, held.release)) is not None:
            self._ranges[key] = releases
        return chooser.worth_rating(self._ranges.get(key, []))

    def _clears(self, chooser: Chooser, finding: Finding, need: Need, release: Release) -> bool:
        if self._has(finding, release):
            return False
        name, found = finding.package, chooser.open_advisories(chooser.locked.pick_of(release), need.context)
        own = (hit for hit in found if hit.name == name and hit.rank != BY_DOWNGRADE)
        return UNOBTAINABLE not in found and all(hit.id != finding.advisory.id for hit in own)

    def _cures(self, chooser: Chooser, finding: Finding, need: Need, held: Package) -> bool:
        """True while metadata is still loading, so that no ancestor is fetched yet."""
        releases = self._newer(chooser, need, held)
        if (chooser, need, held.release) not in self._ranges:
            return True
        probes = releases if held.name == finding.package else releases[-1:]
        return any(self._clears(chooser, finding, need, release) for release in reversed(probes))

    def _lowest_cure(self, finding: Finding, blocker: _BlockingEdge) -> Release:
        releases = self._newer(self._lenient, blocker.need, blocker.held)

        def clears(release: Release) -> bool:
            return self._clears(self._lenient, finding, blocker.need, release)

        if blocker.held.name == finding.package:
            return next(filter(clears, releases), blocker.held.release)
        # The newest patch of each minor, as a plan would take it.
        heads = list({version_key(release.version)[:2]: release for release in releases}.values())
        return heads[bisect_left(heads, True, hi=len(heads) - 1, key=clears)] if heads else blocker.held.release

    def _advice_for(
        self, finding: Finding, blocker: _BlockingEdge, first_safe: Release, obstacles: Mapping[str, Obstacle]
    ) -> Remaining:
        held = blocker.held
        if blocker.reason is Reason.HELD_BY_PARENT:
            advice = f"{first_safe} is safe, but no release of {held.name} uses it yet."
            return Remaining(finding, blocker.reason, advice, self._declared.cite_edge(blocker.dependent, blocker.edge))
        cure = self._lowest_cure(finding, blocker)
        # No option frees a pin for a version that is too young.
        is_held_back = self._catalog.is_too_young(cure) and not self._cures(self._strict, finding, blocker.need, held)
        if blocker.reason is Reason.NOT_ATTEMPTED or is_held_back:
            return self._in_range(finding, blocker, cure, first_safe, obstacles)
        is_major = version_key(cure.version).line != version_key(held.version).line
        if (written_range := self._need(blocker.dependent, blocker.edge).spec.range) is None:
            rule = blocker.rule and blocker.rule.declaration
            advice = f"{held.name} is given by an address or a tag, which safefix does not change. {cure} clears it."
            source = self._declared.cite(rule) if rule else self._declared.cite_edge(blocker.dependent, blocker.edge)
            return Remaining(finding, Reason.OVERRIDDEN if blocker.rule else Reason.PINNED, advice, source)
        option = permitting_option(blocker.edge.name, written_range, held.release, cure)
        if blocker.rule:
            advice = f"An override holds {held.name} at {blocker.rule.value}; {cure.version} clears it."
            written = blocker.rule.declaration
            return Remaining(finding, Reason.OVERRIDDEN, advice, written and self._declared.cite(written), option)
        source = self._declared.cite_edge(blocker.dependent, blocker.edge)
        if is_major:
            advice = f"Needs {held.name} {cure.version}, a major step from {held.version}."
            return Remaining(finding, Reason.NEEDS_MAJOR, advice, source, option)
        advice = f"{held.name} is pinned to {blocker.edge.spec}; {cure.version} clears it."
        return Remaining(finding, Reason.PINNED, advice, source, option)

    def _in_range(
        self,
        finding: Finding,
        blocker: _BlockingEdge,
        cure: Release,
        first_safe: Release,
        obstacles: Mapping[str, Obstacle],
    ) -> Remaining:
        if obstacle := obstacles.get(blocker.held.name) or obstacles.get(finding.package):
            return Remaining(finding, obstacle.reason, obstacle.advice, option=obstacle.option)
        if self._cures(self._strict, finding, blocker.need, blocker.held):
            picks = Pick(blocker.held.release, blocker.held.key), self._strict.locked.pick_of(cure)
            before, after = (
                {
                    hit[:2]
                    for hit in self._strict.open_advisories(pick, blocker.need.context)
                    if hit.rank != BY_DOWNGRADE
                }
                for pick in picks
            )
            brought = sorted(f"{advisory} in {name}" for name, advisory in after - before)
            if brought:
                return Remaining(
                    finding,
                    Reason.BRINGS_ADVISORY,
                    f"{cure} clears it, but brings in {listed(brought, 2)}; wait for a later release.",
                )
            advice = f"{cure} is in range and clears it, but this plan does not move it."
            return Remaining(finding, Reason.NOT_ATTEMPTED, advice, option="--strategy minimal")
        age = self._catalog.age
        young = next(filter(self._catalog.is_too_young, (cure, first_safe)), None)
        if age and (young or not self._strict.candidates.strict_engines):
            published = self._catalog.published(young) if young else None
            until = f"until {published + age.wait:%Y-%m-%d}" if published and age.wait else "for now"
            subject = young or f"A package that {cure} needs"
            return Remaining(
                finding,
                Reason.TOO_YOUNG,
                f"{subject} clears it, but {age.setting} holds it back {until}. Run safefix again then.",
            )
        advice = f"{cure} clears it, but needs another version of Node or npm"
        return Remaining(finding, Reason.ENGINE, f"{advice}, and {self._strict.candidates.strict_engines}.")
