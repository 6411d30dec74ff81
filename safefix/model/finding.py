"""Advisories, and the packages that they hit."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol, runtime_checkable

from safefix.model.project import ROOT, Release, is_named
from safefix.model.rule import Source


class Severity(StrEnum):
    INFO = "info"
    LOW = "low"
    MODERATE = "moderate"
    HIGH = "high"
    CRITICAL = "critical"
    UNKNOWN = "unknown"

    @property
    def rank(self) -> int:
        """An unrated advisory passes every level, since it may be critical."""
        return _RANKS[self]


_RANKS = {**{severity: rank for rank, severity in enumerate(Severity)}, Severity.UNKNOWN: 4}


@dataclass(frozen=True)
class Advisory:
    id: str
    severity: Severity
    title: str = ""
    url: str = ""
    affected: str = ""
    """The vulnerable versions, in the ecosystem's range syntax."""
    score: float | None = None
    aliases: tuple[str, ...] = ()

    @property
    def has_fix(self) -> bool:
        """Whether it names a version that ends it."""
        return "<" in self.affected.replace("<=", "")

    def is_called(self, name: str) -> bool:
        return name.casefold() in (own.casefold() for own in (self.id, *self.aliases))


class AdvisorySource(Protocol):
    def lookup(self, releases: Collection[Release]) -> Mapping[Release, tuple[Advisory, ...]]:
        """The advisories of each release that has any. Raises AuditError rather than guess."""


@runtime_checkable
class PartialSource(Protocol):
    """An advisory source that may have to pass over some packages."""

    def gaps(self) -> list[str]:
        """A sentence, without its full stop, for each part of what was looked up that it could not speak for."""


def merge_answers(
    answers: Iterable[Mapping[Release, tuple[Advisory, ...]]],
) -> dict[Release, tuple[Advisory, ...]]:
    """Those of several sources. Where two have one advisory, the later one's text holds."""
    found: dict[Release, dict[str, Advisory]] = {}
    for answer in answers:
        for release, advisories in answer.items():
            found.setdefault(release, {}).update({each.id: each for each in advisories})
    return {release: tuple(by_id.values()) for release, by_id in found.items()}


@runtime_checkable
class ChosenSource(Protocol):
    """An advisory source whose address follows the package manager's settings."""

    def chosen_by_project(self) -> str | None:
        """Its address, if the project's settings make it another than the user's."""


@dataclass(frozen=True)
class Finding:
    """One advisory on one version of a package, wherever its copies lie."""

    advisory: Advisory
    package: str
    version: str
    paths: tuple[str, ...] = ()
    """Graph keys of the copies."""
    trail: tuple[str, ...] = ()
    """The shortest dependency path, from a workspace to the package."""
    workspaces: tuple[str, ...] = ()
    """Folders of the workspaces that need it."""
    locked_at: Source | None = None
    """Its line in the lockfile."""
    is_new: bool | None = None
    """None without a baseline."""
    project: str = ROOT
    """In a report of several projects, the folder of its own."""

    @property
    def identity(self) -> tuple[str, str]:
        """What counts as one advisory in a project."""
        return self.package, self.advisory.id

    @property
    def counted_as(self) -> tuple[str, str, str]:
        """What counts as one in a report's totals."""
        return self.project, *self.identity

    @property
    def release(self) -> Release:
        return Release(self.package, self.version)

    def is_named(self, words: Collection[str]) -> bool:
        """By its package or its advisory."""
        return is_named(self.package, words) or any(map(self.advisory.is_called, words))


def count_advisories(findings: Iterable[Finding]) -> int:
    return len({finding.counted_as for finding in findings})


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda f: (-f.advisory.severity.rank, f.package, f.version, f.advisory.id)))


def risk_of(ranks: Collection[int]) -> tuple[int, int]:
    """Orders sets of advisories, given by their severities' ranks: fewer first, then milder."""
    return len(ranks), sum(4**rank for rank in ranks)
