"""The versions that a locked package could move to, and what rules each of them out."""

from collections.abc import Iterable
from dataclasses import replace

from packaging.version import Version

from safefix.ecosystems.python.fixes import Fixes, newer_than
from safefix.ecosystems.python.project.declarations import specifiers_of
from safefix.ecosystems.python.registry.index import Published
from safefix.ecosystems.python.versions import allows, floor_of, parse_range
from safefix.managers.uv.context import UvContext
from safefix.managers.uv.declarations.manifests import Manifests
from safefix.managers.uv.lockfile.graph import as_uv
from safefix.managers.uv.lockfile.parse import Entry
from safefix.managers.uv.lockfile.wheels import wheel_for
from safefix.managers.uv.settings.cutoff import cutoff_for
from safefix.managers.uv.settings.indexes import Indexes
from safefix.model.declaration import Declaration
from safefix.model.project import Release
from safefix.model.resolution import Request
from safefix.system.parallel import in_parallel

_LAST_MINOR = 30


class UvCandidates(Fixes):
    def __init__(self, context: UvContext, request: Request, indexes: Indexes) -> None:
        super().__init__(request)
        self._context, self._indexes = context, indexes
        self._graph = as_uv(request.graph)

    def prefetch(self, entries: Iterable[Entry]) -> None:
        """Every listing side by side, and then one question about all their versions."""
        own = list(entries)
        self.ask_about(zip((entry.name for entry in own), in_parallel(self.newer, own), strict=True))

    def published(self, entry: Entry) -> tuple[Published, ...]:
        return self._indexes.page(entry).published

    def why_unlisted(self, entry: Entry) -> str:
        return self._indexes.page(entry).problem

    def why_withheld(self, entry: Entry, candidate: Published) -> str:
        """Empty unless planning has come upon it."""
        return self._indexes.withheld.get(Release(entry.name, str(candidate.version)), "")

    def newer(self, entry: Entry) -> list[Published]:
        return newer_than(self.published(entry), entry.parsed_version)

    def usable(self, entry: Entry, manifests: Manifests) -> list[Published]:
        limits = self.limits(entry, manifests)
        return [
            each
            for each in self.newer(entry)
            if all(allows(specifiers_of(limit), each.version) for limit in limits)
            and self._request.admits(Release(entry.name, str(each.version)))
            and self.suits_python(entry, each)
            and self.is_old_enough(entry, each)
            and not self.why_withheld(entry, each)
            and (self._request.settings.allow_build or self.needs_no_build(entry, each))
        ]

    def limits(self, entry: Entry, manifests: Manifests) -> list[Declaration]:
        """A declaration that does not allow the locked version is about another entry of that name."""
        return [each for each in manifests.in_force(entry.name) if allows(specifiers_of(each), entry.parsed_version)]

    def oldest_python(self, entry: Entry) -> Version:
        """Of those that the entry is locked for."""
        floor = floor_of(parse_range(self._graph.lockfile.requires_python))
        pythons = [floor, *(Version(f"3.{minor}") for minor in range(floor.minor + 1, _LAST_MINOR))]
        machines = (replace(self._graph.machine, python=python) for python in pythons)
        return next((each.python for each in machines if any(map(each.holds, entry.markers))), floor)

    def suits_python(self, entry: Entry, candidate: Published) -> bool:
        """It is enough that it suits this machine: uv keeps an older version for the older Pythons."""
        own = self._graph.machine.python if self._is_for_here(entry) else self.oldest_python(entry)
        return candidate.oldest_python <= max(own, self.oldest_python(entry))

    def is_old_enough(self, entry: Entry, candidate: Published) -> bool:
        cutoff = cutoff_for(self._context, entry)
        return cutoff is None or candidate.uploaded is None or candidate.uploaded <= cutoff.moment

    def needs_no_build(self, entry: Entry, candidate: Published) -> bool:
        machine = self._graph.machine
        # A package that has no wheel for this machine now may be for another platform altogether.
        if self._is_for_here(entry) and wheel_for(entry, machine, self._context.root):
            return machine.best_wheel(candidate.wheels) is not None
        return bool(candidate.wheels)

    def _is_for_here(self, entry: Entry) -> bool:
        return not entry.markers or any(map(self._graph.machine.holds, entry.markers))
