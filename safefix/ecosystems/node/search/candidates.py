"""Which published versions a dependency may move to."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from safefix.ecosystems.node.machine import NodeMachine
from safefix.ecosystems.node.project.manifest import Manifest
from safefix.ecosystems.node.project.overrides import Override
from safefix.ecosystems.node.search.catalog import Catalog
from safefix.ecosystems.node.specs import Spec, parse_spec
from safefix.ecosystems.node.versions import parse_range, version_key
from safefix.model.project import Release

Limit = Callable[[Manifest], bool]


class Need(NamedTuple):
    """A dependency, after overrides."""

    spec: Spec
    context: Override
    """The overrides that hold below it."""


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
    limits: Mapping[str, Sequence[Limit]] = field(default_factory=dict)
    """By name, what a new version must satisfy besides its range."""
    _in_range: dict[Spec, list[Release]] = field(default_factory=dict)

    def newer(self, spec: Spec, than: Release | None) -> list[Release] | None:
        """Lowest first. None while the catalog is still fetching."""
        if spec.name in self.frozen or (spec.range is None and spec.tag is None) or (than and spec.is_exact):
            return []
        if spec not in self._in_range:
            if (found := self._matching(spec)) is None:
                return None
            self._in_range[spec] = found
        floor = version_key(than.version if than else "")
        releases = [r for r in self._in_range[spec] if version_key(r.version) > floor and r not in self.unavailable]
        if self.heeds_age and self.catalog.is_gated(spec.name):
            releases = [release for release in releases if not self.catalog.is_too_young(release)]
        if self.strict_engines:
            releases = [release for release in releases if self.machine.fits_engines(self._manifest(release))]
        return list(filter(self.meets_limits, releases)) if spec.name in self.limits else releases

    def meets_limits(self, release: Release) -> bool:
        return all(limit(self._manifest(release)) for limit in self.limits.get(release.name, ()))

    def is_preferred(self, release: Release) -> bool:
        manifest = self._manifest(release)
        return not manifest.get("deprecated") and self.machine.fits_engines(manifest)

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
            return [
                Release(spec.name, version)
                for version in packument.packed
                if version == packument.tags.get(spec.tag or "")
            ]
        wanted = parse_range(spec.range)
        versions = [version for version in packument.packed if wanted and wanted.allows(version_key(version))]
        return [Release(spec.name, version) for version in _up_to_latest(versions, packument.tags)]


def _up_to_latest(versions: list[str], tags: Mapping[str, object]) -> list[str]:
    """What lies above `latest` is a preview, which npm too takes only where the range leaves no choice."""
    latest = str(tags.get("latest"))
    return versions[: versions.index(latest) + 1] if latest in versions else versions
