"""The `packageExtensions` of npm 12 and of Yarn, which add dependencies to published manifests."""

from typing import Any

from safefix.ecosystems.node.project.manifest import Manifest, table, text_of
from safefix.ecosystems.node.specs import split_name
from safefix.ecosystems.node.versions import satisfies

APPLIED = "packageExtensionsApplied"
_ADDED = ("dependencies", "optionalDependencies")
_REPLACED = ("peerDependencies", "peerDependenciesMeta")


def extended(manifest: Manifest, extensions: Manifest) -> Manifest:
    """With the first extension that matches it."""
    for selector in extensions:
        name, versions = split_name(selector)
        if name == manifest.get("name") and (not versions or satisfies(text_of(manifest, "version"), versions)):
            return _with(manifest, selector, table(extensions, selector))
    return manifest


def _with(manifest: Manifest, selector: str, extension: Manifest) -> Manifest:
    result, own = dict(manifest), {name for field in _ADDED for name in table(manifest, field)}
    applied: dict[str, Any] = {"selector": selector}
    for field in (*_ADDED, *_REPLACED):
        if added := {
            name: value for name, value in table(extension, field).items() if field in _REPLACED or name not in own
        }:
            result[field], applied[field] = table(manifest, field) | added, list(added)
    return result | {APPLIED: applied}
