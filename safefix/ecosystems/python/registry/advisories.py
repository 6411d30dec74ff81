"""Advisories for Python packages, from an OSV service or from files."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from safefix.ecosystems.osv import Affected, Interval, affected_in, merge_aliases, osv_records
from safefix.ecosystems.osv_service import OsvService
from safefix.ecosystems.python.versions import parse_version, version_key
from safefix.model.errors import AuditError, InputError
from safefix.model.finding import Advisory
from safefix.model.project import Release
from safefix.model.units import counted, listed

_ECOSYSTEM = "PyPI"


class PublicAdvisories:
    """Asks the service, and tells it no name that `may_ask` holds back."""

    def __init__(self, service: OsvService, may_ask: Callable[[str], bool]) -> None:
        self._service, self._may_ask = service, may_ask
        self._known: dict[str, dict[str, Advisory]] = {}
        self._unasked: set[str] = set()

    def lookup(self, releases: Collection[Release]) -> Mapping[Release, tuple[Advisory, ...]]:
        asked = {release: _public(release) for release in releases if self._may_ask(release.name)}
        self._unasked |= {release.name for release in releases if release not in asked}
        if self._unasked and not asked and not self._known:
            raise AuditError(f"nothing could be audited. {self.gaps()[0]}")
        hits = self._service.query(set(asked.values()), _ECOSYSTEM)
        for release in asked.values():
            known = self._known.setdefault(release.name, {})
            known |= {record["id"]: self._read(record, release.name) for record in hits.get(release, ())}
        merged = {name: merge_aliases(self._known[name].values()) for name in {release.name for release in hits}}
        return {
            release: tuple(dict.fromkeys(merged[release.name][record["id"]] for record in hits[public]))
            for release, public in asked.items()
            if public in hits
        }

    def gaps(self) -> list[str]:
        sentence = (
            f"The OSV service was not asked about {counted(len(self._unasked), 'package')} that may be private: "
            f"{listed(sorted(self._unasked))}. Pass --osv-private to send it those names, or use --advisories FILE"
        )
        return [sentence] if self._unasked else []

    def _read(self, record: dict[str, object], name: str) -> Advisory:
        try:
            entries = affected_in(record, _ECOSYSTEM, version_key, "the OSV service")
        except InputError as error:
            raise AuditError(str(error)) from error
        own = [entry for entry in entries if canonicalize_name(entry.name) == name]
        if not own:
            raise AuditError(f"the OSV service names {record['id']} for {name}, but that record is not about it")
        return _with_range(own)


class PythonAdvisoryFiles:
    """Passes over what is for other ecosystems, so that one file or folder can serve a whole project."""

    def __init__(self, path: Path) -> None:
        from safefix.ecosystems.advisory_files import documents

        self._path, self._known = path, dict[str, list[Affected]]()
        has_records = False
        for label, document in documents(path):
            records = [] if document == {} else osv_records(document)
            if records is None and not (isinstance(document, dict) and all(type(v) is list for v in document.values())):
                raise InputError(f"{label}: expected OSV records")
            has_records |= records is not None
            for record in records or ():
                for entry in affected_in(record, _ECOSYSTEM, version_key, label):
                    self._known.setdefault(canonicalize_name(entry.name), []).append(entry)
        if not has_records:
            raise InputError(
                f"{path}: has advisories in npm's form only, and Python packages need OSV records. "
                "Name a folder that has both, or choose one lockfile with --manager"
            )

    def lookup(self, releases: Collection[Release]) -> Mapping[Release, tuple[Advisory, ...]]:
        merged = {name: self._merged(name) for name in {release.name for release in releases} & self._known.keys()}
        hits = {}
        for release in releases:
            if release.name in merged and (version := parse_version(_public(release).version)):
                ids = (entry.advisory.id for entry in self._known[release.name] if _hits(entry, version))
                hits[release] = tuple(dict.fromkeys(merged[release.name][id] for id in ids))
        return {release: found for release, found in hits.items() if found}

    def gaps(self) -> list[str]:
        return [] if self._known else [f"{self._path} holds no advisory for any Python package"]

    def _merged(self, name: str) -> dict[str, Advisory]:
        by_id: dict[str, list[Affected]] = {}
        for entry in self._known[name]:
            by_id.setdefault(entry.advisory.id, []).append(entry)
        return merge_aliases(map(_with_range, by_id.values()))


def _public(release: Release) -> Release:
    """A local build, such as `2.1.0+cpu`, has the flaws of the version that it was built from."""
    return Release(release.name, release.version.partition("+")[0])


def _hits(entry: Affected, version: Version) -> bool:
    return version in map(parse_version, entry.versions) or any(_is_within(each, version) for each in entry.intervals)


def _is_within(interval: Interval, version: Version) -> bool:
    if interval.introduced and version < version_key(interval.introduced):
        return False
    end = version_key(interval.end) if interval.end else None
    return end is None or version < end or (interval.includes_end and version == end)


def _with_range(entries: list[Affected]) -> Advisory:
    ranges = []
    for interval in (each for entry in entries for each in entry.intervals):
        lower = f">={interval.introduced}" if interval.introduced else ""
        upper = f"{'<=' if interval.includes_end else '<'}{interval.end}" if interval.end else ""
        ranges.append(",".join(filter(None, (lower, upper))) or "*")
    exact = [f"=={version}" for entry in entries for version in entry.versions]
    return replace(entries[0].advisory, affected=" || ".join(dict.fromkeys(ranges or exact)))
