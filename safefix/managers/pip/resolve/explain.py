"""Why an advisory is left, and what to do next."""

from collections.abc import Callable, Mapping

from packaging.version import Version

from safefix.ecosystems.declarations import source_of
from safefix.ecosystems.python.fixes import Answer, held_by, needs_build, newer_than, unavailable
from safefix.ecosystems.python.registry.index import Published
from safefix.ecosystems.python.versions import allows, version_key
from safefix.managers.pip.files.parse import Line
from safefix.managers.pip.graph import PipGraph
from safefix.managers.pip.resolve.candidates import PipCandidates
from safefix.managers.pip.resolve.search import PipSearch
from safefix.model.declaration import Declaration
from safefix.model.finding import Finding
from safefix.model.plan import Reason


class PipExplainer:
    def __init__(
        self, graph: PipGraph, candidates: PipCandidates, search: Callable[[Mapping[Declaration, str]], PipSearch]
    ) -> None:
        """`search` takes the ranges to look through in place of the declared ones."""
        self._graph, self._candidates, self._search = graph, candidates, search
        self._trials: dict[tuple[Line, Published], Answer] = {}

    def answer(self, finding: Finding) -> Answer:
        candidates, name, old = self._candidates, finding.package, version_key(finding.version)
        if (page := candidates.page(name, old)).problem:
            return unavailable(f"No fix for {name} can be looked for", page.problem)
        if not (fixes := candidates.free_of(finding, newer_than(page.published, old))):
            return candidates.without_fix(finding, old, page.published)
        if (line := self._graph.line_of(str(finding.release))) is None:
            advice = f"No requirements file pins it. Pin it, as {name}=={fixes[0].version}, and run safefix again."
            return Reason.EXTRANEOUS, advice, None
        machine = candidates.machine_for(line)
        if not (suited := [each for each in fixes if candidates.suits_python(name, old, each, machine)]):
            python = min(candidates.pythons(machine))
            advice = f"The fix, {name} {fixes[0].version}, needs Python {fixes[0].oldest_python} or later"
            return Reason.ENGINE, f"{advice}, and this pin is for Python {python.major}.{python.minor}.", None
        if not (aged := list(filter(candidates.is_old_enough, suited))):
            advice = f"The fix, {name} {suited[0].version}, was uploaded too late for pip's uploaded-prior-to."
            return Reason.TOO_YOUNG, f"{advice} Wait, or move that limit.", None
        limits = {each: candidates.range_of(each) for each in candidates.limits(name, old)}
        if not (in_range := [each for each in aged if all(allows(own, each.version) for own in limits.values())]):
            blocker = next(limit for limit in limits if not allows(limits[limit], aged[0].version))
            return self._held_by(blocker, old, aged[0].version, f"The fix is {name} {aged[0].version}")
        if not (usable := [each for each in candidates.usable(name, old, machine) if each in in_range]):
            return needs_build(name, in_range[0].version)
        if (line, usable[0]) not in self._trials:
            self._trials[line, usable[0]] = self._by_trial(line, usable)
        return self._trials[line, usable[0]]

    def _held_by(self, blocker: Declaration, old: Version, new: Version, lead: str) -> Answer:
        return held_by(blocker, source_of(self._graph.requirements.files, blocker), old, new, lead)

    def _by_trial(self, line: Line, fixes: list[Published]) -> Answer:
        """Tries the fix, and if there is no way, tries again with the project's own ranges lifted."""
        fix, plain = f"{line.name} {fixes[0].version}", self._search(self._candidates.loosened)
        if plain.move(line, fixes):
            return Reason.NOT_ATTEMPTED, f"{fix} fixes it, and is in range.", None, "--strategy minimal"
        requirements = self._graph.requirements
        free = self._search({each: each.name for each in requirements.declarations})
        for (name, old), new in free.moves.moved.items() if free.move(line, fixes) else ():
            for blocker in self._candidates.limits(name, version_key(old)):
                if not allows(self._candidates.range_of(blocker), new):
                    lead = f"The fix, {fix}, needs {name} {new}"
                    return self._held_by(blocker, version_key(old), new, lead)
        cause = plain.failures.get(line.release, "no versions suit each other")
        if cause.startswith("only a build"):
            return Reason.NEEDS_BUILD, f"The fix is {fix}, but {cause}. Upgrade it by hand.", None
        return Reason.HELD_BY_PARENT, f"No versions of the other packages allow {fix}: {cause}.", None
