"""Which published versions a dependency may move to."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from safefix.ecosystems.node.machine import NodeMachine
from safefix.ecosystems.node.project.manifest import Manifest, has_install_script, table
from safefix.ecosystems.node.project.overrides import Override
from safefix.ecosystems.node.search.catalog import Catalog
from safefix.ecosystems.node.specs import Spec, parse_spec
from safefix.ecosystems.node.versions import parse_range, version_key
from safefix.model.bounds import Bounds
from safefix.model.errors import RejectedError
from safefix.model.project import Release


class Need(NamedTuple):
    """A dependency, after overrides."""

    spec: Spec
    context: Override
    """The overrides that hold below it."""

    def within(self, other: "Need") -> "Need":
        """For the versions that both admit."""
        if self.spec.range is None or other.spec.range is None:
            return other
        pairs = product(self.spec.range.split("||"), other.spec.range.split("||"))
        return self._replace(spec=Spec(self.spec.name, " || ".join(map(" ".join, pairs))))


@lru_cache(maxsize=1 << 16)
def need_of(context: Override, name: str, spec: str) -> Need:
    below, rule = context.follow(name, spec)
    return Need(parse_spec(name, rule.value if rule else spec), below)


@dataclass(frozen=True)
class Candidates:
    catalog: Catalog
    machine: NodeMachine
    strict_engines: str = ""
    """Why a version's `engines` must hold, as a clause. Empty where they need not."""
    heeds_age: bool = True
    frozen: frozenset[str] = frozenset()
    unavailable: frozenset[Release] = frozenset()
    settled_by: datetime | None = None
    """What was published later is within the cooldown."""
    heeds_shrinkwraps: bool = False
    bounds: Bounds = field(default_factory=Bounds)
    may_downgrade: bool = True
    _in_range: dict[Spec, list[Release]] = field(default_factory=dict)

    def newer(self, spec: Spec, than: Release | None) -> list[Release] | None:
        """Lowest first. None while the catalog is still fetching."""
        if spec.name in self.frozen or (spec.range is None and spec.tag is None) or (than and spec.is_exact):
            return []
        if spec not in self._in_range:
            if (found := self._matching(spec)) is None:
                return None
            self._in_range[spec] = found
        releases = self._in_range[spec]
        if than:
            releases = releases[
                bisect_right(releases, version_key(than.version), key=lambda r: version_key(r.version)) :
            ]
        if self.unavailable:
            releases = [release for release in releases if release not in self.unavailable]
        if self.bounds.wanted is not None or self.bounds.ceilings or self.bounds.banned:
            wanted = list(filter(self.bounds.may_move_to, releases))
            releases = wanted if wanted or than else list(filter(self.bounds.admits, releases))
        if self.heeds_age and self.catalog.is_gated(spec.name):
            releases = [release for release in releases if not self.catalog.is_too_young(release)]
        if self.strict_engines:
            releases = [release for release in releases if self.machine.fits_engines(self._manifest(release))]
        return releases

    def default_for(self, spec: Spec, known: Iterable[Release]) -> Release | None:
        """For a dependency that the search leaves to the manager: a known version with no advisory, or the newest."""
        if spec.range is None and spec.tag is None:
            raise RejectedError(f"{spec.name} is not from a registry, so only the package manager can lock it")
        fitting = [
            each for each in known if spec.range is not None and spec.accepts(*each) and not self.catalog.hits(each)
        ]
        return max(fitting or self.newer(spec, None) or [], key=lambda each: version_key(each.version), default=None)

    def is_young(self, release: Release) -> bool:
        return self.settled_by is not None and self.catalog.is_younger(release, self.settled_by)

    def is_unsuited(self, release: Release) -> bool:
        manifest = self._manifest(release)
        return bool(manifest.get("deprecated")) or not self.machine.fits_engines(manifest)

    def risks(self, release: Release, old: Release | None) -> int:
        """Counts a new install script and lost provenance, the marks of a hijacked release."""
        was, now = self._manifest(old) if old else {}, self._manifest(release)
        has_lost = "attestations" in table(was, "dist") and "attestations" not in table(now, "dist")
        return has_lost + (has_install_script(now) and not has_install_script(was))

    def _manifest(self, release: Release) -> Manifest:
        return self.catalog.manifest(release) or {}

    def _matching(self, spec: Spec) -> list[Release] | None:
        if spec.is_exact and not self.catalog.has_advisories(spec.name):
            # One small document in place of the package's whole history.
            exact = Release(spec.name, (spec.range or "").lstrip("=v ").strip())
            manifest = self.catalog.manifest(exact)
            return None if manifest is None else [exact] if manifest else []
        packument = self.catalog.packument(spec.name)
        if packument is None:
            return None
        if spec.range is None:
            return [each for each in packument.releases if each.version == packument.tags.get(spec.tag or "")]
        releases, latest = (
            packument.within(parse_range(spec.range)),
            Release(spec.name, str(packument.tags.get("latest"))),
        )
        # What lies above `latest` is a preview, which npm too takes only where the range leaves no choice.
        return releases[: releases.index(latest) + 1] if latest in releases else releases
