"""Advisories for npm packages, from the registry's bulk endpoint or from files."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from safefix.ecosystems.node.project.manifest import strings, table, text_of
from safefix.ecosystems.node.registry.client import Registry
from safefix.ecosystems.node.versions import parse_range, parse_version, version_key
from safefix.ecosystems.osv import Affected, affected_in, osv_records, severity_named
from safefix.model.errors import AuditError, InputError, NetworkError
from safefix.model.finding import Advisory
from safefix.model.project import Release
from safefix.system.connection import public_address
from safefix.system.formats.json_file import parse_json

Known = dict[str, list[Advisory]]
_range_of = lru_cache(maxsize=1 << 14)(partial(parse_range, with_prereleases=True))
_GHSA = re.compile(r"GHSA(?:-[0-9A-Za-z]+)+")


class BulkEndpoint:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def lookup(self, releases: Collection[Release]) -> Mapping[Release, tuple[Advisory, ...]]:
        versions: dict[str, list[str]] = {}
        for release in releases:
            if parse_version(release.version):
                versions.setdefault(release.name, []).append(release.version)
        if not versions:
            return {}
        address = public_address(self._registry.main)
        try:
            known = parse_bulk(parse_json(self._registry.bulk_audit(versions), "its answer"), "its answer")
            return _matching(known, releases, "its answer")
        except (NetworkError, InputError) as error:
            cause = str(error).removeprefix(f"{address}: ")
            denied = isinstance(error, NetworkError) and error.status in (401, 403)
            hint = "Check the token in .npmrc, or pass" if denied else "Use a registry that serves audits, or pass"
            raise AuditError(f"the audit at {address} failed: {cause}. {hint} --advisories FILE") from error

    def chosen_by_project(self) -> str | None:
        return public_address(self._registry.main) if self._registry.is_chosen_by_project else None


class NodeAdvisoryFiles:
    def __init__(self, path: Path) -> None:
        from safefix.ecosystems.advisory_files import documents

        self._label = str(path)
        self._known: Known = {}
        for label, document in documents(path):
            records = osv_records(document)
            found = parse_bulk(document, label) if records is None else _from_osv(records, label)
            for name, advisories in found.items():
                self._known.setdefault(name, []).extend(advisories)

    def lookup(self, releases: Collection[Release]) -> Mapping[Release, tuple[Advisory, ...]]:
        return _matching(self._known, releases, self._label)

    def gaps(self) -> list[str]:
        return [] if self._known else [f"{self._label} has no advisory for any npm package, so it can find none here"]


def affecting(release: Release, advisories: Iterable[Advisory]) -> list[Advisory]:
    version = parse_version(release.version)
    return [each for each in advisories if version and (wanted := _range_of(each.affected)) and wanted.allows(version)]


def _matching(known: Known, releases: Collection[Release], label: str) -> dict[Release, tuple[Advisory, ...]]:
    for advisory in (each for name in {release.name for release in releases} for each in known.get(name, ())):
        if _range_of(advisory.affected) is None:
            raise InputError(f"{label}: {advisory.id} has the unreadable range {advisory.affected[:80]!r}")
    found = ((release, affecting(release, known[release.name])) for release in releases if release.name in known)
    return {release: tuple({each.id: each for each in hits}.values()) for release, hits in found if hits}


def parse_bulk(document: Any, label: str) -> Known:
    """Strict, since an error page in JSON must not read as "no advisories"."""
    if isinstance(document, dict) and "auditReportVersion" in document:
        raise InputError(f"{label}: this is a report of 'npm audit'; safefix needs the bulk form or OSV records")
    if not isinstance(document, dict) or not all(isinstance(rows, list) for rows in document.values()):
        raise InputError(f"{label}: expected advisories in npm's bulk form, {{name: [advisory, ...]}}")
    return {name: [_bulk_advisory(row, name, label) for row in rows] for name, rows in document.items()}


def _bulk_advisory(row: Any, name: str, label: str) -> Advisory:
    if not isinstance(row, dict) or not isinstance(row.get("vulnerable_versions"), str):
        raise InputError(f'{label}: an advisory of {name} has no "vulnerable_versions"')
    url, number = text_of(row, "url"), str(row.get("id", ""))
    named = _GHSA.search(f"{text_of(row, 'github_advisory_id')} {url} {number}")
    score = table(row, "cvss").get("score")
    return Advisory(
        id=named[0] if named else number or url or name,
        severity=severity_named(row.get("severity")),
        title=text_of(row, "title"),
        url=url,
        affected=row["vulnerable_versions"],
        score=float(score) if isinstance(score, int | float) and 0 < score <= 10 else None,
        aliases=tuple(strings(row.get("cves"))) + ((number,) if named and number and number != named[0] else ()),
    )


def _from_osv(records: list[Any], label: str) -> Known:
    known: Known = {}
    for record in records:
        for affected in affected_in(record, "npm", version_key, label):
            rows = (replace(affected.advisory, affected=text) for text in _ranges(affected))
            known.setdefault(affected.name, []).extend(rows)
    return known


def _ranges(affected: Affected) -> list[str]:
    ranges = []
    for interval in affected.intervals:
        lower = f">={interval.introduced}" if interval.introduced else ""
        upper = f"{'<=' if interval.includes_end else '<'}{interval.end}" if interval.end else ""
        ranges.append(f"{lower} {upper}".strip() or "*")
    return ranges + [version for version in affected.versions if parse_version(version)]
