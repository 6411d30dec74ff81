"""The versions that a pin could move to, and what rules each of them out."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from safefix.ecosystems.python.fixes import Fixes, newer_than, patches_of
from safefix.ecosystems.python.machine import PythonMachine
from safefix.ecosystems.python.project.declarations import specifiers_of
from safefix.ecosystems.python.registry.index import IndexPage, Published
from safefix.ecosystems.python.versions import allows, parse_range
from safefix.managers.pip.context import PipContext
from safefix.managers.pip.files.parse import Line
from safefix.managers.pip.files.requirements import Requirements
from safefix.model.declaration import Declaration
from safefix.model.project import Release
from safefix.model.resolution import Request

_OLDEST_MINOR, _LAST_MINOR = 6, 30


class PipCandidates(Fixes):
    def __init__(
        self, context: PipContext, request: Request, requirements: Requirements, loosened: Mapping[Declaration, str]
    ) -> None:
        """`loosened` has the wider range that the search may use in place of a declared one."""
        super().__init__(request)
        self._context, self.requirements, self.loosened = context, requirements, loosened

    def page(self, name: str, locked: Version | None) -> IndexPage:
        return self._context.indexes.page(name, locked)

    def newer(self, line: Line) -> list[Published]:
        assert line.pin
        return newer_than(self.page(line.name, line.pin).published, line.pin)

    def machine_for(self, line: Line) -> PythonMachine:
        """This one, or for a line that is for another Python, the oldest of those."""
        here = self._context.machine
        others = (replace(here, python=Version(f"3.{minor}.99")) for minor in range(_OLDEST_MINOR, _LAST_MINOR))
        return next((each for each in (here, *others) if each.holds(line.marker)), here)

    def limits(self, name: str, locked: Version | None) -> list[Declaration]:
        """A range that does not allow the locked version is about another line of that name."""
        own = (each for each in self.requirements.declarations if each.name == name)
        return [each for each in own if locked is None or allows(specifiers_of(each), locked)]

    def range_of(self, limit: Declaration) -> SpecifierSet:
        return specifiers_of(limit._replace(spec=self.loosened.get(limit, limit.spec)))

    def pythons(self, machine: PythonMachine) -> list[Version]:
        """A new version has to suit this machine, and the Python that the files were compiled for."""
        compiled = filter(None, (file.python for file in self.requirements.parsed.values()))
        return [machine.python, *(Version(f"{each}.99") for each in compiled if machine == self._context.machine)]

    def suits_python(self, name: str, locked: Version | None, candidate: Published, machine: PythonMachine) -> bool:
        ranges = [parse_range(file.python) for file in self.page(name, locked).files[candidate.version]]
        return all(any(allows(each, python) for each in ranges) for python in self.pythons(machine))

    def is_old_enough(self, candidate: Published) -> bool:
        cutoff = self._context.settings.cutoff
        return cutoff is None or candidate.uploaded is None or candidate.uploaded < cutoff

    def needs_no_build(self, name: str, locked: Version | None, candidate: Published) -> bool:
        """A package that has no wheel for this machine now may be for another platform, or be built anyway."""
        machine, files = self._context.machine, self.page(name, locked).files.get(locked) if locked else None
        had_none = files is not None and machine.best_wheel(file.name for file in files) is None
        is_spared = had_none and name not in self._context.held.by_name
        return is_spared or machine.best_wheel(candidate.wheels) is not None

    def usable(self, name: str, locked: Version | None, machine: PythonMachine) -> list[Published]:
        """Those above the locked version, or with none, all releases."""
        request, published = self._request, self.page(name, locked).published
        ranges = list(map(self.range_of, self.limits(name, locked)))
        return [
            each
            for each in (newer_than(published, locked) if locked else published)
            if (locked or not each.version.is_prerelease)
            and all(allows(wanted, each.version) for wanted in ranges)
            and request.admits(release := Release(name, str(each.version)))
            and release not in request.unavailable
            and self.suits_python(name, locked, each, machine)
            and self.is_old_enough(each)
            and (request.settings.allow_build or self.needs_no_build(name, locked, each))
        ]

    def followers(self, name: str, now: Version | None, versions: Iterable[Published]) -> list[Published]:
        """In the order to try for a package that has to move or to come: none less safe than `now`."""
        own, bounds = list(versions), self._request.bounds
        self.ask_about([(name, own)])
        safe = [each for each in own if now is None or self.weight(name, each.version) <= self.weight(name, now)]
        wanted = [each for each in safe if bounds.wanted and Release(name, str(each.version)) in bounds.wanted]
        tiers = [by_minor(tier) for tier in self.settled_first(safe)]
        # A new package comes in its newest version, as pip would take it.
        if now is None:
            tiers = [sorted(tier, key=lambda each: each.version, reverse=True) for tier in tiers]
            tiers = [sorted(tier, key=lambda each: self.weight(name, each.version)) for tier in tiers]
        return list(dict.fromkeys([*wanted, *(each for tier in tiers for each in tier)]))


def by_minor(versions: list[Published]) -> list[Published]:
    """The newest patch of each minor, the lowest minor first."""
    firsts = {each.version.release[:2]: each for each in reversed(versions)}
    return [patches_of(first, versions)[-1] for first in reversed(firsts.values())]
