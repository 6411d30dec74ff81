"""What has changed since a baseline: the advisories that are gone, and what an install now costs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from safefix.model.estimate import ScriptDownload, Size
from safefix.model.finding import Finding
from safefix.model.project import ROOT, Release
from safefix.model.rule import Source


class Weights(NamedTuple):
    """What some packages cost a machine with an empty cache."""

    sizes: Mapping[str, Size | None]
    """By graph key; None where the size is unknown."""
    script_downloads: tuple[ScriptDownload, ...] = ()


@dataclass(frozen=True)
class Weighed:
    """A version that an install has gained or lost, with what its script is known to fetch. Each copy takes disk."""

    release: Release
    download_bytes: int
    disk_bytes: int
    through: str = ""
    """The direct dependency that brings it."""
    project: str = ROOT


@dataclass(frozen=True)
class ExcludedNeed:
    """Packages that only an excluded workspace needed, and that a wanted one needs now."""

    workspace: str
    excluded: str
    through: str
    """The dependency of `workspace` that brings them, which can be the excluded workspace itself."""
    packages: int
    disk_bytes: int
    source: Source | None
    """Of the rule."""
    project: str = ROOT


@dataclass(frozen=True)
class Growth:
    """How a clean install of the scope differs from one of the baseline."""

    added: tuple[Weighed, ...] = ()
    removed: tuple[Weighed, ...] = ()
    new_scripts: tuple[Weighed, ...] = ()
    script_downloads: tuple[ScriptDownload, ...] = ()
    """Those of the new scripts."""
    excluded_needs: tuple[ExcludedNeed, ...] = ()
    unknown: tuple[str, ...] = ()
    exact: bool = True

    @property
    def download_bytes(self) -> int:
        return sum(each.download_bytes for each in self.added) - sum(each.download_bytes for each in self.removed)

    @property
    def disk_bytes(self) -> int:
        return sum(each.disk_bytes for each in self.added) - sum(each.disk_bytes for each in self.removed)


@dataclass(frozen=True)
class Comparison:
    baseline: str
    """The revision or the file, as a person would name it."""
    cleared: tuple[Finding, ...] = ()
    growth: Growth | None = None
    """None for a baseline that is a report, which holds no lockfile."""
    commands: tuple[str, ...] = ()
    """For each project with new advisories, the command that fixes only those."""


def merge_comparisons(comparisons: Sequence[Comparison]) -> Comparison | None:
    if not comparisons:
        return None
    growths = [each.growth for each in comparisons if each.growth]
    lists = ("added", "removed", "new_scripts", "script_downloads", "excluded_needs", "unknown")
    merged = {name: tuple(item for each in growths for item in getattr(each, name)) for name in lists}
    return Comparison(
        comparisons[0].baseline,
        tuple(finding for each in comparisons for finding in each.cleared),
        Growth(**merged, exact=all(each.exact for each in growths)) if growths else None,
        tuple(command for each in comparisons for command in each.commands),
    )
