"""Compares installed packages with what their wheels recorded. It needs no network."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property, partial

from safefix.ecosystems.python.tree.contents import describe, faulty_files
from safefix.ecosystems.python.tree.environment import Distribution, Environment
from safefix.model.report import Damage, Inspection
from safefix.system.parallel import in_parallel


class Inspector:
    def __init__(
        self,
        environment: Environment | None,
        found: Mapping[str, Distribution],
        listings: Mapping[str, Mapping[str, int]],
        *,
        names_installer: bool,
    ) -> None:
        """`found` and `listings` are by key. The latter are the wheels' own directories, as read before the install."""
        self._environment, self._found, self._listings = environment, found, listings
        self._all = environment.distributions() if environment else []
        # The environment may have been made under another setting than the present one.
        self._names_installer = names_installer and 2 * sum(map(_names_its_installer, self._all)) >= len(self._all)

    def inspect(self, names: Mapping[str, str]) -> Inspection:
        """`names` are those of the packages to inspect, by key."""
        own = sorted(names)
        problems = zip(own, in_parallel(self._problem, own, workers=4), strict=True)
        return Inspection(tuple(Damage(key, names[key], problem) for key, problem in problems if problem))

    def _problem(self, key: str) -> str | None:
        found, environment = self._found.get(key), self._environment
        if found is None or environment is None:
            return "is missing"
        if found.record is None:
            return f"{found.info.name}/RECORD is missing or cut short"
        if self._names_installer and not _names_its_installer(found):
            return "was not installed to the end"
        if sum(each.name == found.name for each in self._all) > 1:
            return "is installed twice"
        faults = faulty_files(found.record, partial(environment.path_of, owner=found), by_hash=True)
        faults |= self._unrecorded(key, found)
        # Where two packages ship one file, the later one's copy is there, and neither is damaged.
        faults = {path: fault for path, fault in faults.items() if fault == "is missing" or self._owners[path] < 2}
        return describe(faults) if faults else None

    def _unrecorded(self, key: str, found: Distribution) -> dict[str, str]:
        paths = (path for path in self._listings.get(key, ()) if not path.partition("/")[0].endswith(".data"))
        return {path: "is missing" for path in paths if not (found.info.parent / path).exists()}

    @cached_property
    def _owners(self) -> Counter[str]:
        return Counter(path for each in self._all for path in {row.path for row in each.record or ()})


def _names_its_installer(found: Distribution) -> bool:
    """An installer adds this row last, after the package's scripts. Until then RECORD is the wheel's own."""
    return any(row.path.endswith(".dist-info/INSTALLER") for row in found.record or ())
