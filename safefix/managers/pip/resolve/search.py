"""Moves each vulnerable pin to the lowest version that clears the most, with whatever has to follow it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from packaging.version import Version

from safefix.ecosystems.python.registry.index import Published
from safefix.ecosystems.python.versions import allows
from safefix.managers.pip.context import PipContext
from safefix.managers.pip.files.parse import Line
from safefix.managers.pip.graph import PipGraph
from safefix.managers.pip.resolve.candidates import PipCandidates, by_minor
from safefix.managers.pip.resolve.metadata import Metadata
from safefix.managers.pip.resolve.views import Addition, Moves, Unmet, View
from safefix.model.project import Release, normal_name
from safefix.system.parallel import in_parallel

# For each version of a vulnerable package: how many remedies are tried for one unmet requirement, and in all.
_REMEDIES, _STEPS = 4, 150
_MINORS_TRIED, _AT_ONCE = 12, 8


class PipSearch:
    def __init__(
        self, context: PipContext, graph: PipGraph, files: Sequence[str], candidates: PipCandidates, metadata: Metadata
    ) -> None:
        """`files` are those that may change."""
        self._context, self._graph, self._candidates, self._metadata = context, graph, candidates, metadata
        self._files, self._steps_left = [path for path in files if path in graph.pins], 0
        self.moves = Moves()
        self.failures: dict[Release, str] = {}
        """For each pin, a clause on why its best version could not be had."""

    def solve(self, lines: Sequence[Line]) -> None:
        """The worst first. A later move can make way for an earlier one, so what is left gets a second turn."""
        candidates = self._candidates
        candidates.ask_about(zip((line.name for line in lines), in_parallel(candidates.newer, lines), strict=True))
        for _ in range(2):
            before = self.moves
            for line in lines:
                now = self.moves.moved.get(line.release) or line.pin
                usable = candidates.usable(line.name, line.pin, candidates.machine_for(line))
                later = (each for each in usable if now and each.version > now)
                has_wheel = partial(candidates.needs_no_build, line.name, line.pin)
                any(self.move(line, tier) for tier in candidates.tiers(Release(line.name, str(now)), later, has_wheel))
            if self.moves is before:
                return

    def move(self, line: Line, versions: list[Published]) -> bool:
        """To the first of these that everything else can be made to suit."""
        views = self._views(line)
        # The lowest patch of a minor can suit a parent's cap that the newest does not.
        for each in dict.fromkeys([*by_minor(versions)[:_MINORS_TRIED], *versions[:1]]):
            self._steps_left = _STEPS
            if not self._is_known(line.name, line.pin, each.version):
                self.failures.setdefault(line.release, f"only a build could tell what {line.name} {each.version} needs")
            elif found := self._settled(
                replace(self.moves, moved={**self.moves.moved, line.release: each.version}), views, line
            ):
                self.moves = found
                return True
        return False

    def _views(self, subject: Line) -> list[View]:
        graph, held, machine = self._graph, self._context.held, self._candidates.machine_for(subject)
        groups = [
            tuple(each for each in graph.requirements.closure(path) if each in graph.pins) for path in self._files
        ]
        # Each file has to hold by itself, and the installed ones together.
        return [View(graph, files, held, machine, subject) for files in dict.fromkeys([*groups, held.files]) if files]

    def _is_known(self, name: str, old: Version | None, new: Version) -> bool:
        """Whether its requirements are. One that has always needed a build is taken to need what it did."""
        requires = self._metadata.requires
        return requires(name, new) is not None or (old is not None and requires(name, old) is None)

    def _settled(self, moves: Moves, views: Sequence[View], subject: Line) -> Moves | None:
        unmet = next((each for view in views for each in view.unmet(moves, self._metadata.requires)), None)
        if unmet is None:
            return moves
        for remedy in islice(self._remedies(unmet, moves, subject), _REMEDIES):
            self._steps_left -= 1
            if self._steps_left > 0 and (found := self._settled(remedy, views, subject)):
                return found
        version = unmet.view.changed(moves).get(unmet.parent) or unmet.view.before(unmet.parent)
        which = (
            ""
            if unmet.parent in unmet.view.lines or unmet.parent in unmet.view.changed(moves)
            else ", which no file pins,"
        )
        self.failures.setdefault(
            subject.release, f"{unmet.parent} {version}{which} needs {unmet.child}{unmet.requirement.specifier}"
        )
        return None

    def _remedies(self, unmet: Unmet, moves: Moves, subject: Line) -> Iterator[Moves]:
        """A later version of what is needed, or else of what needs it. Nothing is ever downgraded."""
        view, child, parent, candidates = unmet.view, unmet.child, unmet.parent, self._candidates
        changed, line = view.changed(moves), view.lines.get(child)
        now = changed.get(child) or view.before(child)
        if child != subject.name and (line is None or line.file in self._changeable):
            usable = candidates.usable(child, view.before(child) if line else None, view.machine)
            fitting = [each for each in usable if allows(unmet.requirement.specifier, each.version)]
            # A package that this plan has added can take any other version.
            floor = now if line else view.before(child)
            options = candidates.followers(
                child, floor, (each for each in fitting if not floor or each.version >= floor)
            )
            known = {pin.pin for pins in self._graph.pins.values() for pin in pins.values() if pin.name == child}
            known |= {each.version for (_, name), each in moves.added.items() if name == child}
            shared = [
                each
                for each in fitting
                if line is None and each.version in known and not candidates.open_advisories(child, each.version)
            ]
            for each in (
                each for each in (*shared, *options) if self._is_known(child, view.before(child), each.version)
            ):
                yield self._with(moves, unmet, each.version)
        if now and parent != subject.name and (line := view.lines.get(parent)) and line.file in self._changeable:
            for version in self._admitting(line, changed.get(parent), child, now, view):
                yield replace(moves, moved={**moves.moved, line.release: version})

    @property
    def _changeable(self) -> set[str]:
        return {line.file for path in self._files for line in self._graph.pins[path].values()}

    def _with(self, moves: Moves, unmet: Unmet, version: Version) -> Moves:
        view, asked = unmet.view, unmet.requirement
        if line := view.lines.get(unmet.child):
            return replace(moves, moved={**moves.moved, line.release: version})
        added = {name: path for path, name in moves.added if path in view.files}
        owner = view.lines.get(unmet.parent)
        path = (
            added.get(unmet.child)
            or added.get(unmet.parent)
            or next((p for p in view.files if owner in self._graph.pins[p].values()), view.files[0])
        )
        markers = [
            each for each in (owner.marker if owner else "", str(asked.marker or "")) if each and "extra" not in each
        ]
        marker = markers[0] if len(markers) == 1 else " and ".join(f"({each})" for each in markers)
        addition = Addition(version, unmet.parent, frozenset(asked.extras), marker)
        return replace(moves, added={**moves.added, (path, unmet.child): addition})

    def _admitting(
        self, parent: Line, now: Version | None, child: str, version: Version, view: View
    ) -> Iterator[Version]:
        """The parent's later versions that have no quarrel with this version of the child."""
        candidates, floor = self._candidates, now or parent.pin
        later = (
            each for each in candidates.usable(parent.name, parent.pin, view.machine) if floor and each.version > floor
        )
        options = [each.version for each in candidates.followers(parent.name, floor, later)]
        for start in range(0, len(options), _AT_ONCE):
            batch = options[start : start + _AT_ONCE]
            for each, needs in zip(
                batch, in_parallel(partial(self._metadata.requires, parent.name), batch), strict=True
            ):
                asked = (
                    r for r in needs or () if normal_name(r.name) == child and view.machine.holds(str(r.marker or ""))
                )
                if needs is not None and all(allows(requirement.specifier, version) for requirement in asked):
                    yield each
