"""The settings of uv that safefix knows."""

from collections.abc import Iterator, Mapping
from typing import Any

from safefix.ecosystems.python.project.pyproject import table
from safefix.managers.uv.workspace import SETTINGS_FILE

NO_BACKEND = "safefix_runs_no_build"
"""A module that does not exist. uv builds a member in spite of `--no-build` if it cannot use its metadata."""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_FOR_RESOLVING = _names(
    """add-bounds allow-insecure-host build-constraint-dependencies concurrent-downloads conflicts
    constraint-dependencies default-groups dependency-groups dependency-metadata dev-dependencies environments
    exclude-dependencies exclude-newer exclude-newer-package extra-index-url find-links fork-strategy http-proxy
    https-proxy index index-strategy index-url keyring-provider managed minimum-libc-version native-tls no-index
    no-proxy no-sources no-sources-package offline override-dependencies package prerelease prerelease-package preview
    preview-features proxy-index required-environments required-version resolution sources system-certs torch-backend
    workspace"""
)
_FOR_BUILDING = _names(
    """build-backend cache-keys concurrent-builds config-settings config-settings-package extra-build-dependencies
    extra-build-variables no-binary no-binary-package no-build no-build-isolation no-build-isolation-package
    no-build-package require-build-hashes"""
)
_NOT_FOR_PLANNING = _names(
    """attestations audit cache-dir check-url compile-bytecode concurrent-installs graalpy-install-mirror link-mode
    no-cache pip publish-url pyodide-install-mirror pypy-install-mirror python-downloads python-downloads-json-url
    python-install-mirror python-preference reinstall reinstall-package trusted-publishing upgrade upgrade-package"""
)
_OF_AN_INDEX = _names(
    """artifact-base-url authenticate cache-control default exclude-newer exclude-newer-package explicit format
    hash-algorithm ignore-error-codes name proxy-for publish-url url"""
)
_OF_A_SOURCE = _names(
    "branch editable extra git group index lfs marker package path rev subdirectory tag url workspace"
)
_INDEX_LISTS = ("index", "proxy-index")


def settings_in(file: str, document: dict[str, Any]) -> dict[str, Any]:
    return document if file.endswith(SETTINGS_FILE) else table(document, "tool", "uv")


def known_settings(settings: Mapping[str, Any], *, may_build: bool) -> dict[str, Any]:
    """Those that planning needs."""
    known = _FOR_RESOLVING | _FOR_BUILDING if may_build else _FOR_RESOLVING
    kept = {key: value for key, value in settings.items() if key in known}
    for name in kept.keys() & _INDEX_LISTS:
        kept[name] = [{key: row[key] for key in row if key in _OF_AN_INDEX} for row in _tables(kept[name])]
    return kept


def unknown_keys(settings: Mapping[str, Any]) -> list[str]:
    return sorted(settings.keys() - _FOR_RESOLVING - _FOR_BUILDING - _NOT_FOR_PLANNING)


def unknown_index_keys(settings: Mapping[str, Any]) -> list[str]:
    """Those that may change where a package comes from."""
    found = {key for key in unknown_keys(settings) if "index" in key}
    found |= {
        f"{name}.{key}"
        for name in _INDEX_LISTS
        for row in _tables(settings.get(name))
        for key in row.keys() - _OF_AN_INDEX
    }
    return sorted(found) + unknown_source_keys(settings)


def unknown_source_keys(settings: Mapping[str, Any]) -> list[str]:
    sources = table(settings, "sources").items()
    return sorted(
        {f"sources.{name}.{key}" for name, own in sources for row in _tables(own) for key in row.keys() - _OF_A_SOURCE}
    )


def _tables(value: Any) -> Iterator[dict[str, Any]]:
    return (row for row in (value if isinstance(value, list) else [value]) if isinstance(row, dict))
