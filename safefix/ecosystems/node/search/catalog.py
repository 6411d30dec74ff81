"""What is published, fetched as it is needed.

A lookup of something that is not fetched yet starts the request, and returns None. `settle` runs a function again as
the answers arrive, so a search can be plain recursion and still have many requests under way.
"""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from safefix.ecosystems.node.project.manifest import Manifest, integrity_of, table, text_of
from safefix.ecosystems.node.registry.advisories import affecting
from safefix.ecosystems.node.registry.archive_store import ArchiveStore
from safefix.ecosystems.node.registry.bundles import read_bundle, read_shrinkwrap
from safefix.ecosystems.node.registry.client import Packument
from safefix.ecosystems.node.registry.release_age import ReleaseAge, parse_time
from safefix.model.errors import NetworkError, PlanError
from safefix.model.finding import Advisory, AdvisorySource
from safefix.model.graph import Package
from safefix.model.project import Release
from safefix.system.parallel import Background

Answer = TypeVar("Answer")
_MAX_ASKINGS = 5000
_CONNECTIONS = 24
_NOTHING = Packument("", {}, {}, {})


class AdvisoryHit(NamedTuple):
    name: str
    id: str
    rank: int
    version: str


class Catalog:
    def __init__(
        self,
        store: ArchiveStore,
        advisories: AdvisorySource,
        age: ReleaseAge | None,
        extend: Callable[[Manifest], Manifest] = lambda manifest: manifest,
    ) -> None:
        """`extend` makes the project's own changes to a published manifest."""
        self._extend = extend
        self._store, self._registry, self._advisories, self.age = store, store.registry, advisories, age
        self._packuments: dict[str, Packument] = {}
        self._full_packuments: dict[str, Packument] = {}
        self._manifests: dict[Release, Manifest] = {}
        self._complete: dict[Release, Manifest] = {}
        self._bundles: dict[Release, Mapping[str, Manifest]] = {}
        self._shrinkwraps: dict[Release, Sequence[Release]] = {}
        self._hits: dict[Release, frozenset[AdvisoryHit]] = {}
        self._known: dict[str, dict[str, Advisory]] = {}
        self._unaudited: set[Release] = set()
        # Each job gives a function that stores its answer, so nothing changes while a search is running.
        self._jobs = Background[Callable[[], None]](_CONNECTIONS)
        self._has_missed = False
        self.changes: list[str] = []
        """A package's name, for each time that more became known of it."""
        self.unavailable: dict[str, str] = {}

    def settle(self, ask: Callable[[], Answer], *, eagerly: bool = False) -> Answer:
        """The answer once nothing that it needs is missing. A cheap function is asked `eagerly`: before all arrives."""
        for _ in range(_MAX_ASKINGS):
            self._has_missed = False
            answer, seen = ask(), len(self.changes)
            while self._start_audit():
                for store in self._jobs.collect(1 + len(self._jobs.open) // 4):
                    store()
                if eagerly and len(self.changes) > seen:
                    break
            if len(self.changes) == seen:
                return answer
        raise PlanError("the search for safe versions did not come to an end")

    def _start_audit(self) -> bool:
        """Returns whether any request is under way."""
        if self._unaudited and "audit" not in self._jobs.open:
            releases = tuple(self._unaudited)
            self._jobs.start("audit", lambda: partial(self._store_audit, releases, self._advisories.lookup(releases)))
        return bool(self._jobs.open)

    @property
    def is_waiting(self) -> bool:
        return self._has_missed

    def audit(self, releases: Collection[Release]) -> None:
        self._store_audit(releases, self._advisories.lookup(releases))

    def _store_audit(self, releases: Collection[Release], found: Mapping[Release, Sequence[Advisory]]) -> None:
        changed = set()
        for release in releases:
            hits = _as_hits(release, found.get(release, ()))
            if hits != self._hits.get(release, hits):
                changed.add(release.name)
            self._hits[release] = hits
            if hits:
                self._known.setdefault(release.name, {}).update(
                    (each.id + each.affected, each) for each in found[release]
                )
        self._unaudited.difference_update(releases)
        self.changes += changed

    def hits(self, release: Release) -> frozenset[AdvisoryHit]:
        """Until the audit has been asked about this very version, a guess from the ranges seen so far."""
        hits = self._hits.get(release)
        if hits is None:
            known = self._known.get(release.name)
            hits = self._hits[release] = _as_hits(release, affecting(release, known.values())) if known else frozenset()
            self._unaudited.add(release)
        return hits

    def has_advisories(self, name: str) -> bool:
        return name in self._known

    def packument(self, name: str) -> Packument | None:
        return self._get(self._packuments, name, name, partial(self._fetch, name, full=False))

    def releases(self, name: str) -> list[Release]:
        """Lowest first. Empty while they are being fetched."""
        return (self.packument(name) or _NOTHING).releases

    def manifest(self, release: Release) -> Manifest | None:
        """Enough to resolve with. Empty if there is no such version."""
        if release not in self._manifests:
            if release.name not in self._packuments and not self.is_gated(release.name):
                return self.complete_manifest(release)
            if (packument := self.packument(release.name)) is None:
                return None
            self._manifests[release] = self._extend(packument.manifest(release.version))
        return self._manifests[release]

    def complete_manifest(self, release: Release) -> Manifest | None:
        """With `license` and `libc`, which abbreviated metadata lacks and a lockfile records."""
        if release not in self._complete and (full := self._full_packuments.get(release.name)):
            self._complete[release] = full.manifest(release.version)
        complete = self._get(self._complete, release, release.name, partial(self._fetch_version, release))
        if complete is None or complete:
            return complete and self._extend(complete)
        packument = self.packument(release.name)
        return None if packument is None else self._extend(packument.manifest(release.version))

    def bundle(self, release: Release) -> Mapping[str, Manifest] | None:
        """The manifests of the packages inside its archive, by their paths in it."""
        read = partial(self._read_archive, release, self.manifest(release) or {}, read_bundle)
        return self._get(self._bundles, release, release.name, lambda: read() or {})

    def shrinkwrap(self, release: Release) -> Sequence[Release] | None:
        read = partial(self._read_archive, release, self.manifest(release) or {}, read_shrinkwrap)
        return self._get(self._shrinkwraps, release, release.name, lambda: read() or [])

    def is_gated(self, name: str) -> bool:
        return self.age is not None and self.age.applies_to(name)

    def times(self, name: str) -> Mapping[str, Any] | None:
        """When each version was published, which takes the full metadata."""
        if (short := self.packument(name)) is None or short.published or not short.packed:
            return short.published if short else None
        full = self._get(self._full_packuments, name, name, partial(self._fetch, name, full=True))
        return full.published if full else None

    def published(self, release: Release) -> datetime | None:
        return parse_time((self.times(release.name) or {}).get(release.version))

    def is_younger(self, release: Release, than: datetime) -> bool:
        """False while that is unknown. Where the package has not changed since, no time is fetched."""
        packument = self.packument(release.name)
        if packument is None or (parse_time(packument.modified) or datetime.max.replace(tzinfo=than.tzinfo)) <= than:
            return False
        return (self.published(release) or than) > than

    def is_too_young(self, release: Release) -> bool:
        return self.age is not None and self.is_gated(release.name) and self.is_younger(release, self.age.cutoff)

    def _get(self, known: dict[Any, Answer], key: Hashable, name: str, fetch: Callable[[], Answer]) -> Answer | None:
        def store(answer: Answer) -> None:
            known[key] = answer
            self.changes.append(name)

        if key not in known:
            self._has_missed = True
            self._jobs.start((id(known), key), lambda: partial(store, fetch()))
        return known.get(key)

    def _fetch(self, name: str, *, full: bool) -> Packument:
        try:
            packument = self._registry.packument(name, full=full)
        except NetworkError as error:
            if not error.is_refusal:
                raise
            packument, self.unavailable[name] = None, str(error)
        if packument is None or not packument.packed:
            self.unavailable.setdefault(name, "the registry lists no version" if packument else "the registry lacks it")
        return packument or _NOTHING

    def _fetch_version(self, release: Release) -> Manifest:
        """Empty where the abbreviated metadata has to do."""
        complete = self._registry.manifest(release)
        may_name_libc = "linux" in self._manifests.get(release, {"os": ["linux"]}).get("os", ())
        if complete is None and may_name_libc and release.name not in self.unavailable:
            complete = self._fetch(release.name, full=True).manifest(release.version)
        return complete or {}

    def _read_archive(self, release: Release, manifest: Manifest, read: Callable[[Path, str], Answer]) -> Answer | None:
        address = text_of(table(manifest, "dist"), "tarball") or None
        try:
            archive = self._store.get(Package("", *release, address=address, integrity=integrity_of(manifest)))
        except NetworkError as error:
            if not error.is_refusal:
                raise
            # If the plan takes this version, the check finds that it cannot be downloaded.
            return None
        return read(archive, str(release))


def _as_hits(release: Release, advisories: Collection[Advisory]) -> frozenset[AdvisoryHit]:
    return frozenset(AdvisoryHit(release.name, each.id, each.severity.rank, release.version) for each in advisories)
