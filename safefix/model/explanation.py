"""The answer to `safefix why`."""

from dataclasses import dataclass

from safefix.model.report import Report


@dataclass(frozen=True)
class Copy:
    """One place at which the lockfile or the disk has a package."""

    name: str
    version: str
    path: str
    in_scope: bool
    installed: bool
    trails: tuple[tuple[str, ...], ...]
    """For each package that depends on it, the shortest way there from a workspace."""


@dataclass(frozen=True)
class Explanation:
    subject: str
    copies: tuple[Copy, ...]
    report: Report
    """Of a dry run for the subject's advisories alone."""
