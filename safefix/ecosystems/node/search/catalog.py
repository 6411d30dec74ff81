"""What is published, fetched in rounds.

A lookup of something that is not fetched yet returns None, and queues the request. `settle` sends the queued requests
in parallel and runs its function again, so a search can be plain recursion and still batch its requests.
"""

from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from functools import partial
from typing import NamedTuple, TypeVar

from safefix.ecosystems.node.project.manifest import Manifest, integrity_of, table, text_of
from safefix.ecosystems.node.registry.archive import reading
from safefix.ecosystems.node.registry.archive_store import ArchiveStore
from safefix.ecosystems.node.registry.client import Packument
from safefix.ecosystems.node.registry.release_age import ReleaseAge, parse_time
from safefix.ecosystems.node.versions import satisfies
from safefix.model.errors import InputError, NetworkError, PlanError
from safefix.model.finding import Advisory, AdvisorySource
from safefix.model.graph import Package
from safefix.model.project import Release
from safefix.model.units import MB
from safefix.system.formats.json_file import parse_json_object
from safefix.system.parallel import in_parallel

Answer = TypeVar("Answer")
_MAX_ROUNDS = 200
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
        self._manifests: dict[Release, Manifest] = {}
        self._complete: dict[Release, Manifest | None] = {}
        self._bundles: dict[Release, Mapping[str, Manifest]] = {}
        self._hits: dict[Release, frozenset[AdvisoryHit]] = {}
        self._known: dict[str, set[Advisory]] = {}
        self._unaudited: set[Release] = set()
        self._jobs: dict[object, Callable[[], None]] = {}
        self.misses = 0
        """Counts the lookups that found nothing fetched yet. A result computed while this rose is provisional."""
        self.revision = 0
        """Counts the audits whose result differed from what `hits` had guessed."""
        self.round = 0
        """Counts the calls that `settle` has made."""
        self.unavailable: dict[str, str] = {}

    def settle(self, ask: Callable[[], Answer]) -> Answer:
        for _ in range(_MAX_ROUNDS):
            self.round += 1
            answer, revision, was_open = ask(), self.revision, bool(self._jobs)
            jobs, self._jobs = list(self._jobs.values()), {}
            if self._unaudited:
                jobs.insert(0, partial(self.audit, tuple(self._unaudited)))
            in_parallel(lambda job: job(), jobs, _CONNECTIONS)
            if not was_open and revision == self.revision:
                return answer
        raise PlanError("the search for safe versions did not come to an end")

    @property
    def is_waiting(self) -> bool:
        return bool(self._jobs)

    def audit(self, releases: Collection[Release]) -> None:
        found = self._advisories.lookup(releases)
        for release in releases:
            hits = _as_hits(release, found.get(release, ()))
            self.revision += hits != self._hits.get(release, hits)
            self._hits[release] = hits
            if hits:
                self._known.setdefault(release.name, set()).update(found[release])
        self._unaudited.difference_update(releases)

    def hits(self, release: Release) -> frozenset[AdvisoryHit]:
        """Until the audit has been asked about this very version, a guess from the ranges seen so far."""
        hits = self._hits.get(release)
        if hits is None:
            known = self._known.get(release.name, ())
            matching = [each for each in known if satisfies(release.version, each.affected, with_prereleases=True)]
            hits = self._hits[release] = _as_hits(release, matching)
            self._unaudited.add(release)
        return hits

    def has_advisories(self, name: str) -> bool:
        return name in self._known

    def packument(self, name: str) -> Packument | None:
        if name not in self._packuments:
            self._want(name, partial(self._load_packument, name))
        return self._packuments.get(name)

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
        if release not in self._complete and not self.is_gated(release.name):
            self._want(release, partial(self._load_version, release))
            return None
        if complete := self._complete.get(release):
            return self._extend(complete)
        packument = self.packument(release.name)
        return None if packument is None else self._extend(packument.manifest(release.version))

    def bundle(self, release: Release, manifest: Manifest) -> Mapping[str, Manifest] | None:
        """The manifests of the packages inside its archive, by their paths in it."""
        if release not in self._bundles:
            self._want((release, "bundle"), partial(self._load_bundle, release, manifest))
        return self._bundles.get(release)

    def is_gated(self, name: str) -> bool:
        return self.age is not None and self.age.applies_to(name)

    def published(self, release: Release) -> datetime | None:
        return parse_time(self._packuments.get(release.name, _NOTHING).published.get(release.version))

    def is_too_young(self, release: Release) -> bool:
        published = self.published(release) if self.is_gated(release.name) else None
        return self.age is not None and published is not None and published > self.age.cutoff

    def _want(self, key: object, job: Callable[[], None]) -> None:
        self.misses += 1
        self._jobs.setdefault(key, job)

    def _load_packument(self, name: str) -> None:
        # Only full metadata has the times of publication.
        self._packuments[name] = self._fetch(name, full=self.is_gated(name))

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

    def _load_version(self, release: Release) -> None:
        complete = self._registry.manifest(release)
        may_name_libc = "linux" in self._manifests.get(release, {"os": ["linux"]}).get("os", ())
        if complete is None and may_name_libc and release.name not in self.unavailable:
            complete = self._fetch(release.name, full=True).manifest(release.version)
        self._complete[release] = complete

    def _load_bundle(self, release: Release, manifest: Manifest) -> None:
        address = text_of(table(manifest, "dist"), "tarball") or None
        try:
            archive = self._store.get(
                Package("", release.name, release.version, address=address, integrity=integrity_of(manifest))
            )
        except NetworkError as error:
            if not error.is_refusal:
                raise
            # If the plan takes this version, the check finds that it cannot be downloaded.
            self._bundles[release] = {}
            return
        bundle = {}
        with reading(archive, str(release)) as members:
            for member in members:
                folder = member.path.removesuffix("/package.json")
                if folder != member.path and _is_package_folder(folder) and member.size < MB:
                    try:
                        bundle[folder] = parse_json_object(member.open().read(), member.path)
                    except InputError:
                        continue
        self._bundles[release] = bundle


def _is_package_folder(folder: str) -> bool:
    first, *names = f"/{folder}".split("/node_modules/")
    return not first and bool(names) and all(name.count("/") == name.startswith("@") for name in names)


def _as_hits(release: Release, advisories: Collection[Advisory]) -> frozenset[AdvisoryHit]:
    return frozenset(AdvisoryHit(release.name, each.id, each.severity.rank, release.version) for each in advisories)
