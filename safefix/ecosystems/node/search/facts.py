"""What the registry says of the versions that a plan takes, and of those that they replace."""

from collections.abc import Collection
from datetime import datetime

from safefix.ecosystems.node.project.manifest import Manifest, has_install_script, table, text_of
from safefix.ecosystems.node.registry.release_age import parse_time
from safefix.ecosystems.node.search.catalog import Catalog
from safefix.model.project import Release
from safefix.model.risk import ReleaseFacts


def release_facts(
    catalog: Catalog, old: Collection[Release], new: Collection[Release], *, settled_by: datetime | None
) -> dict[Release, ReleaseFacts]:
    def published(release: Release) -> datetime | None:
        """Exact times take the full metadata, which only a package that has changed of late is worth."""
        if settled_by is None or release not in new or (packument := catalog.packument(release.name)) is None:
            return None
        modified = parse_time(packument.modified)
        return modified if modified and modified <= settled_by else catalog.published(release)

    def facts(release: Release) -> ReleaseFacts:
        when, manifest = published(release), catalog.complete_manifest(release)
        if not manifest:
            return ReleaseFacts(published=when)
        deprecated = manifest.get("deprecated")
        return ReleaseFacts(
            has_install_script(manifest),
            "attestations" in table(manifest, "dist"),
            when,
            str(deprecated) if deprecated else "",
            _text_or(manifest, "license", "type") or None,
            _text_or(manifest, "repository", "url"),
            text_of(manifest, "gitHead"),
        )

    return catalog.settle(lambda: {release: facts(release) for release in (*old, *new)})


def _text_or(manifest: Manifest, key: str, inner: str) -> str:
    """For a field that is either a string or an object."""
    return text_of(manifest, key) or text_of(table(manifest, key), inner)
