"""OSV records, for any ecosystem."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from safefix.model.errors import InputError
from safefix.model.finding import Advisory, Severity

_RATINGS = ((9, Severity.CRITICAL), (7, Severity.HIGH), (4, Severity.MODERATE), (0.1, Severity.LOW), (0, Severity.INFO))


@dataclass(frozen=True)
class Interval:
    introduced: str | None
    """None for "since the first version"."""
    end: str | None = None
    includes_end: bool = False


@dataclass(frozen=True)
class Affected:
    """One advisory's word on one package."""

    name: str
    advisory: Advisory
    intervals: tuple[Interval, ...]
    versions: tuple[str, ...]


def severity_named(word: object) -> Severity:
    name = str(word).strip().lower().replace("medium", "moderate")
    return next((severity for severity in Severity if severity == name), Severity.UNKNOWN)


def osv_records(document: Any) -> list[Any] | None:
    """The records in a document that is one, a list of them or a query's answer. None if it is not OSV."""
    if isinstance(document, dict) and isinstance(document.get("id"), str):
        return [document]
    records = document.get("vulns") if isinstance(document, dict) else document
    if isinstance(records, list) and not any(isinstance(r, dict) and "vulnerable_versions" in r for r in records):
        return records
    return None


def affected_in(record: Any, ecosystem: str, order: Callable[[str], Any], label: str) -> list[Affected]:
    """`order` is the ecosystem's sort key for versions: OSV does not promise sorted events."""
    try:
        return [] if record.get("withdrawn") else list(_affected(record, ecosystem, order))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        name = record.get("id", "a record") if isinstance(record, dict) else "a record"
        raise InputError(f"{label}: {name} is not a valid OSV record ({type(error).__name__}: {error})") from error


def _affected(record: Any, ecosystem: str, order: Callable[[str], Any]) -> Iterator[Affected]:
    names = [str(record["id"]), *map(str, record.get("aliases") or ())]
    for entry in record.get("affected") or ():
        package = entry.get("package") or {}
        if str(package.get("ecosystem", "")).lower() == ecosystem.lower():
            ranges = [each for each in entry.get("ranges") or () if each.get("type") != "GIT"]
            intervals = tuple(interval for each in ranges for interval in _intervals(each["events"], order))
            versions = tuple(map(str, entry.get("versions") or ()))
            yield Affected(str(package["name"]), _advisory(record, entry, names), intervals, versions)


def _advisory(record: Any, entry: Any, names: list[str]) -> Advisory:
    name = names[0] if names[0].startswith("GHSA-") else next((n for n in names if n.startswith("GHSA-")), names[0])
    places = (record.get("database_specific"), entry.get("database_specific"), entry.get("ecosystem_specific"))
    word = next((place["severity"] for place in places if place and place.get("severity")), None)
    title = str(record.get("summary") or record.get("details") or "").strip().partition("\n")[0]
    url = (
        f"https://github.com/advisories/{name}" if name.startswith("GHSA-") else f"https://osv.dev/vulnerability/{name}"
    )
    score = _score([*(entry.get("severity") or ()), *(record.get("severity") or ())])
    severity = severity_named(word)
    if severity is Severity.UNKNOWN and score is not None:
        severity = next(rating for lowest, rating in _RATINGS if score >= lowest)
    return Advisory(name, severity, title[:200], url, score=score or None, aliases=tuple(n for n in names if n != name))


def _score(ratings: list[Any]) -> float | None:
    """From the newest kind of CVSS vector that can be read."""
    if not ratings:
        return None
    import cvss

    for kind, scorer in (("CVSS_V4", cvss.CVSS4), ("CVSS_V3", cvss.CVSS3), ("CVSS_V2", cvss.CVSS2)):
        for vector in (rating.get("score") for rating in ratings if rating.get("type") == kind):
            with suppress(cvss.CVSSError):
                return float(scorer(str(vector)).base_score)
    return None


def merge_aliases(advisories: Iterable[Advisory]) -> dict[str, Advisory]:
    """Databases repeat each other. By id and alias, the one advisory that stands for all that share a name."""
    groups: list[tuple[set[str], list[Advisory]]] = []
    for advisory in advisories:
        names = {advisory.id, *advisory.aliases}
        joined = [group for group in groups if group[0] & names]
        groups = [group for group in groups if not group[0] & names]
        groups.append((names.union(*(own for own, _ in joined)), [advisory, *(a for _, own in joined for a in own)]))
    merged: dict[str, Advisory] = {}
    for names, members in groups:
        main = min(members, key=lambda a: (not a.id.startswith("GHSA-"), a.id, a.severity is Severity.UNKNOWN))
        rated = [each.severity for each in members if each.severity is not Severity.UNKNOWN]
        severity = max(rated, key=lambda each: each.rank, default=Severity.UNKNOWN)
        score = max((each.score for each in members if each.score), default=None)
        one = replace(main, severity=severity, score=score, aliases=tuple(sorted(names - {main.id})))
        merged |= dict.fromkeys(names, one)
    return merged


def _intervals(events: Any, order: Callable[[str], Any]) -> Iterator[Interval]:
    pairs = [(kind, str(version)) for event in events for kind, version in event.items() if kind != "limit"]
    # At one version, a fix closes the earlier interval before the next opens; `last_affected` closes after.
    turn = {"fixed": 0, "introduced": 1, "last_affected": 2}
    start: str | None = None
    for kind, version in sorted(pairs, key=lambda pair: (pair[1] != "0", order(pair[1]), turn[pair[0]])):
        if kind == "introduced":
            start = start or version
        elif start is not None:
            yield Interval(None if start == "0" else start, version, kind == "last_affected")
            start = None
    if start is not None:
        yield Interval(None if start == "0" else start)
