"""Explains why an advisory is left: finds the range, override or setting that blocks its fix."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from safefix.ecosystems.node.project.declared import Declared
from safefix.ecosystems.node.project.overrides import Override, contexts_of
from safefix.ecosystems.node.project.semver import is_pin
from safefix.ecosystems.node.search.candidates import Candidates, Need, need_of
from safefix.ecosystems.node.search.chooser import Chooser
from safefix.ecosystems.node.search.locked import LockedTree, Pick
from safefix.ecosystems.node.specs import Spec
from safefix.ecosystems.node.versions import version_key
from safefix.model.finding import AdvisorySource, Finding
from safefix.model.graph import Edge, Graph, Origin, Package
from safefix.model.plan import Obstacle, Reason, Remaining
from safefix.model.project import Release, Scope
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


class Explainer:
    def __init__(
        self, graph: Graph, scope: Scope, declared: Declared, candidates: Candidates, suspects: Collection[str] = ()
    ) -> None:
        self._graph, self._top, self._declared, self._catalog = graph, declared.rules, declared, candidates.catalog
        locked, lenient = LockedTree(graph, self._catalog), replace(candidates, strict_engines="", heeds_age=False)
        self._strict = Chooser(locked, candidates, suspects)
        has_policy = candidates.strict_engines or self._catalog.age is not None
        self._lenient = Chooser(locked, lenient, suspects) if has_policy else self._strict
        self._contexts = contexts_of(graph, self._top)
        self._dependents = graph.dependents(graph.reachable(scope))
        self._scope = scope
        self._published: dict[tuple[str, int], dict[Release, set[str]]] = {}
        self._ranges: dict[tuple[Chooser, Need, Release], list[Release]] = {}

    def explain(self, findings: Sequence[Finding], obstacles: Mapping[str, Obstacle]) -> list[Remaining]:
        return self._catalog.settle(lambda: [self._explain(finding, obstacles) for finding in findings])

    def prepare(self, advisories: AdvisorySource, tolerated: frozenset[tuple[str, str]]) -> None:
        """Fetches and works out in advance what `explain` will need."""
        copies: dict[Release, list[str]] = {}
        for key in self._strict.locked.tainted.intersection(self._graph.reachable(self._scope)):
            if not self._graph.packages[key].is_local:
                copies.setdefault(self._graph.packages[key].release, []).append(key)
        found = advisories.lookup(copies)
        findings = (Finding(each, *release, tuple(copies[release])) for release in found for each in found[release])
        self.explain([finding for finding in findings if finding.identity not in tolerated], {})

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
        key = name, self._catalog.revision
        if key not in self._published:
            releases = (Release(name, each) for each in packument.packed if version_key(each).is_release)
            self._published[key] = {each: {hit.id for hit in self._catalog.hits(each)} for each in releases}
        safe = [release for release, ids in self._published[key].items() if finding.advisory.id not in ids]
        newer = [release for release in safe if version_key(release.version) > version_key(finding.version)]
        if not newer:
            return self._without_newer(finding, copies, safe)
        blockers = list(self._blockers(finding, copies))
        if not blockers:
            return Remaining(finding, Reason.UNKNOWN, f"{newer[0]} is safe, but nothing in scope asks for this copy.")
        blocker = min(blockers, key=lambda each: _HARDEST_FIRST.index(each.reason))
        remaining = self._advice_for(finding, blocker, newer[0], obstacles)
        if others := sorted(
            {each.held.name for each in blockers if each.reason is blocker.reason} - {blocker.held.name}
        ):
            remaining = replace(remaining, advice=f"{remaining.advice} It also comes through {listed(others, 3)}.")
        if bundler := next((self._graph.packages[copy.bundled_in] for copy in copies if copy.bundled_in), None):
            return replace(
                remaining, reason=Reason.BUNDLED, advice=f"It is bundled in {bundler.release}. {remaining.advice}"
            )
        return remaining

    def _without_newer(self, finding: Finding, copies: list[Package], safe: list[Release]) -> Remaining:
        needs = [self._need(*pair) for copy in copies for pair in self._dependents.get(copy.key, ())]
        in_range = [r for r in safe if needs and all(need.spec.accepts(r.name, r.version) for need in needs)]
        if in_range:
            advice = f"The only safe version in range is older ({in_range[-1].version}), and safefix never downgrades."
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
                if edge.kind.groups & self._scope.omit or not self._strict.locked.drives(
                    edge.kind, edge.name, held.key
                ):
                    continue
                if blocker := self._blocker(finding, dependent, edge, held):
                    yield blocker
                elif dependent.key not in seen:
                    seen.add(dependent.key)
                    pending.append(dependent)

    def _blocker(self, finding: Finding, dependent: Package, edge: Edge, held: Package) -> _BlockingEdge | None:
        need = self._need(dependent, edge)
        can_move = held.origin is Origin.REGISTRY and not held.bundled_in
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
        return self._ranges.get(key, [])

    def _clears(self, chooser: Chooser, finding: Finding, need: Need, release: Release) -> bool:
        open_advisories = chooser.open_advisories(chooser.locked.pick_of(release), need.context)
        return all(hit[:2] != finding.identity and hit.name for hit in open_advisories)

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
        return (
            releases[bisect_left(releases, True, hi=len(releases) - 1, key=clears)]
            if releases
            else blocker.held.release
        )

    def _advice_for(
        self, finding: Finding, blocker: _BlockingEdge, first_safe: Release, obstacles: Mapping[str, Obstacle]
    ) -> Remaining:
        held = blocker.held
        if blocker.reason is Reason.HELD_BY_PARENT:
            advice = (
                f"{first_safe} is safe, but no release of {held.name} uses it yet. Ask for one, or replace {held.name}."
            )
            return Remaining(finding, blocker.reason, advice, self._declared.cite_edge(blocker.dependent, blocker.edge))
        cure = self._lowest_cure(finding, blocker)
        if blocker.reason is Reason.NOT_ATTEMPTED:
            return self._in_range(finding, blocker, cure, first_safe, obstacles)
        is_major = version_key(cure.version).line != version_key(held.version).line
        written_range = self._need(blocker.dependent, blocker.edge).spec.range or ""
        option = "--bump-pins" if is_pin(written_range) and not is_major else f"--allow-major {blocker.edge.name}"
        if blocker.rule:
            advice = f"An override holds {held.name} at {blocker.rule.value}; {cure.version} clears it (try {option})."
            written = blocker.rule.declaration
            return Remaining(finding, Reason.OVERRIDDEN, advice, self._declared.cite(written) if written else None)
        source = self._declared.cite_edge(blocker.dependent, blocker.edge)
        if is_major:
            advice = f"Needs {held.name} {cure.version}, a major step from {held.version} (try {option})."
            return Remaining(finding, Reason.NEEDS_MAJOR, advice, source)
        advice = f"{held.name} is pinned to {blocker.edge.spec}; {cure.version} clears it (try {option})."
        return Remaining(finding, Reason.PINNED, advice, source)

    def _in_range(
        self,
        finding: Finding,
        blocker: _BlockingEdge,
        cure: Release,
        first_safe: Release,
        obstacles: Mapping[str, Obstacle],
    ) -> Remaining:
        if obstacle := obstacles.get(blocker.held.name) or obstacles.get(finding.package):
            return Remaining(finding, obstacle.reason, obstacle.advice)
        if self._cures(self._strict, finding, blocker.need, blocker.held):
            picks = Pick(blocker.held.release, blocker.held.key), self._strict.locked.pick_of(cure)
            before, after = (
                {hit[:2] for hit in self._strict.open_advisories(pick, blocker.need.context)} for pick in picks
            )
            brought = sorted(f"{advisory} in {name}" for name, advisory in after - before)
            if brought:
                return Remaining(
                    finding,
                    Reason.NOT_ATTEMPTED,
                    f"{cure} clears it, but brings in {listed(brought, 2)}; wait for a later release.",
                )
            return Remaining(
                finding,
                Reason.NOT_ATTEMPTED,
                f"{cure} is in range and clears it, but this plan does not move it "
                f"(try --strategy minimal --only {finding.package}).",
            )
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
