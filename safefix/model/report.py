"""Everything that a run has to say."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from safefix.model.comparison import Comparison
from safefix.model.errors import Exit
from safefix.model.estimate import Estimate
from safefix.model.finding import Finding
from safefix.model.plan import Plan
from safefix.model.project import ROOT
from safefix.model.rule import RuleSet, Source
from safefix.model.settings import Ignore
from safefix.model.upgrade import Upgrade
from safefix.model.verdict import Refusal


class Status(StrEnum):
    CLEAN = "clean"
    PLANNED = "planned"
    APPLIED = "applied"
    REFUSED = "refused"
    INCOMPLETE = "incomplete"
    """The audit or the plan could not be completed. Nothing changed."""
    ROLLED_BACK = "rolled-back"
    ERROR = "error"


@dataclass(frozen=True)
class Overview:
    """One manager's view of the project."""

    name: str
    manager: str
    lockfile: str
    installed: bool
    """False where nothing is on disk, so that the scope is the lockfile's."""
    in_scope: tuple[str, ...]
    left_out: tuple[str, ...]
    omit: tuple[str, ...] = ()
    project: str = ROOT


@dataclass(frozen=True, order=True)
class NotAudited:
    """A lockfile or a requirements file that a run has passed over."""

    file: str
    reason: str
    """A phrase that can follow one file or several."""
    is_project: bool = False
    """Whether it stands for a Node or Python project that safefix cannot read."""


@dataclass(frozen=True)
class Alternative:
    """A command that was weighed: the project's own, or the manager's generic fix."""

    kind: str
    """`documented` or `generic`."""
    command: str
    outcome: str
    """What it would do and why it lost, as a phrase that follows the command: "would add 646 packages: refused"."""
    source: Source | None = None
    chosen: bool = False
    refused: bool = False


@dataclass(frozen=True)
class Ignored:
    finding: Finding
    ignore: Ignore


@dataclass(frozen=True)
class Damage:
    """An installed package, or a leftover, that is not as it should be."""

    path: str
    name: str
    problem: str


@dataclass(frozen=True)
class Suggestion:
    """A command that clears more than the plan, and what it would do beyond the plan."""

    command: str
    upgrades: tuple[Upgrade, ...]
    clears: tuple[Finding, ...]
    """Those of the plan's remaining advisories that would be left in no copy."""
    costs: tuple[Finding, ...] = ()
    """The advisories that it would bring in or leave, and the plan does not."""
    test: str = ""
    """The user's test command, or else the project's own."""
    install_first: str = ""
    """Where nothing is installed, the command that installs. The suggested one then runs no tests."""


@dataclass(frozen=True)
class SuiteRuns:
    command: str
    count: int = 0


@dataclass(frozen=True)
class Report:
    status: Status
    exit_code: Exit
    command: str = "audit"
    """`audit`, `run`, `apply`, `undo`, `verify` or `why`."""
    root: Path | None = None
    """For renderers that need repository paths. It is never printed."""
    projects: tuple[Overview, ...] = ()
    rules: RuleSet = field(default_factory=RuleSet)
    audited: bool = False
    """Unless this is set, an empty `findings` says nothing."""
    findings: tuple[Finding, ...] = ()
    """In scope, before the fix."""
    out_of_scope: tuple[Finding, ...] = ()
    ignored: tuple[Ignored, ...] = ()
    alternatives: tuple[Alternative, ...] = ()
    plan: Plan | None = None
    suggestion: Suggestion | None = None
    tests: SuiteRuns | None = None
    estimate: Estimate | None = None
    refusals: tuple[Refusal, ...] = ()
    damage: tuple[Damage, ...] = ()
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    error: str | None = None
    not_audited: tuple[NotAudited, ...] = ()
    comparison: Comparison | None = None
    members: tuple["Report", ...] = ()
    """In a recursive run, each project's own report. The other fields are then their sum."""
    project: str = ROOT
    """A member's folder."""

    @property
    def has_several_projects(self) -> bool:
        return any(member.project != ROOT for member in self.members)

    @property
    def alone(self) -> "Report":
        """For a run on one project, recursive or not: the report that has its plan and its suggestion."""
        return self.members[0] if self.members else self

    @property
    def has_changes(self) -> bool:
        return self.plan is not None and not self.plan.is_empty

    @property
    def has_details(self) -> bool:
        return bool(self.findings or self.has_changes or self.ignored or self.out_of_scope)

    @property
    def is_on_offer(self) -> bool:
        """Whether its plan stands, being neither refused nor failed."""
        if any(member.has_changes for member in self.members):
            return any(member.is_on_offer and member.has_changes for member in self.members)
        return self.status in (Status.CLEAN, Status.PLANNED, Status.APPLIED)

    @property
    def all_warnings(self) -> tuple[str, ...]:
        """The run's own and those about its rules, each once."""
        return tuple(dict.fromkeys(self.warnings + self.rules.warnings))


@dataclass(frozen=True)
class Inspection:
    damage: tuple[Damage, ...]
    """`path` is a graph key where reinstalling that package is the cure, or else a leftover to delete."""
    unchecked: tuple[str, ...] = ()
    """A sentence for each package whose archive could not be had."""
