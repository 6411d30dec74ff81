"""The parts of a fix that are kept or dropped as one."""

from dataclasses import dataclass, field
from typing import NamedTuple

from safefix.model.change import Break, Change, UpgradeKind
from safefix.model.finding import Finding, count_advisories
from safefix.model.project import ROOT, Release
from safefix.model.risk import Risk, RiskKind


class Step(NamedTuple):
    """Some dependent gets another version of a package."""

    name: str
    old: str | None
    """None where it did not need the package before."""
    new: str
    is_direct: bool = False

    @property
    def release(self) -> Release:
        return Release(self.name, self.new)


@dataclass(frozen=True)
class SuiteOutcome:
    has_passed: bool
    output: str = ""
    """The end of what a failing run printed."""


@dataclass(frozen=True)
class Upgrade:
    """One package's move, with the peers that must move along and all that the new versions need."""

    name: str
    kind: UpgradeKind
    leads: tuple[Step, ...]
    """The steps that no other causes, those of `name` first."""
    manager: str = ""
    followers: tuple[Step, ...] = field(default=(), compare=False)
    """The steps below the new versions. Other upgrades may need some of them too."""
    changes: tuple[Change, ...] = field(default=(), compare=False)
    """Each of a plan's changes belongs to one upgrade at most."""
    clears: tuple[Finding, ...] = field(default=(), compare=False)
    """Worst first."""
    breaks: tuple[Break, ...] = field(default=(), compare=False)
    through: tuple[str, ...] = field(default=(), compare=False)
    """The packages that stay as they are, and get the new version of `name`."""
    risks: tuple[Risk, ...] = field(default=(), compare=False)
    unknown_risks: tuple[RiskKind, ...] = field(default=(), compare=False)
    link: str = field(default="", compare=False)
    """To the comparison of the two versions, or to the release notes."""
    test: SuiteOutcome | None = field(default=None, compare=False)
    project: str = ROOT

    @property
    def releases(self) -> frozenset[Release]:
        return frozenset(step.release for step in (*self.leads, *self.followers))

    @property
    def options(self) -> tuple[str, ...]:
        """Those that permit it."""
        return tuple(dict.fromkeys(each.option for each in self.breaks if each.option))

    @property
    def is_major_override(self) -> bool:
        return any(each.kind is UpgradeKind.OVERRIDE and each.crosses_major for each in self.breaks)

    @property
    def has_failed(self) -> bool:
        return self.test is not None and not self.test.has_passed

    @property
    def urgency(self) -> tuple[int, int, str]:
        """Sorts the worst advisory first, and then the most advisories."""
        return -self.clears[0].advisory.severity.rank if self.clears else 1, -count_advisories(self.clears), self.name
