"""What the caller of a command asks for."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from safefix.managers.roles import Manager
from safefix.model.audit import Audit
from safefix.model.finding import Finding
from safefix.model.graph import Graph
from safefix.model.invocation import Invocation
from safefix.model.progress import Progress, no_progress
from safefix.model.project import ROOT, Scope
from safefix.model.report import Report
from safefix.model.upgrade import Upgrade


class Choice(Protocol):
    """Narrows a plan to some of its upgrades. An approval is of the last choice."""

    def tick(self, kept: Collection[Upgrade]) -> Report: ...

    def finish(self) -> Report:
        """With the suggested command, which is too slow to find at each tick."""


class EarlierInstall(NamedTuple):
    graph: Graph
    scope: Scope
    keys: frozenset[str]
    """Of what that scope installs."""


class Earlier(NamedTuple):
    """One lockfile as a baseline has it."""

    findings: tuple[Finding, ...] = ()
    install: EarlierInstall | None = None
    warnings: tuple[str, ...] = ()


class Baseline(Protocol):
    label: str

    def earlier(self, folder: str, manager: Manager, audit: Audit) -> Earlier:
        """`folder` is the project's in a recursive run."""

    def has_already(self, folder: Path, file: str) -> bool:
        """Whether a lockfile that safefix cannot read is none of the change's doing."""


@dataclass(frozen=True)
class Job:
    start: Path
    flags: Mapping[str, object] = field(default_factory=dict)
    """Settings, as `load_settings` takes them."""
    approve: Callable[[Report, Choice | None], bool] | None = None
    """Is shown the plan, and says whether to apply it. None makes the run a dry one."""
    invocation: Invocation = field(default_factory=Invocation)
    progress: Progress = no_progress
    save_plan: Path | None = None
    has_consent: bool = True
    """Whether a recovery may install. It comes before the question, and an install can run a project's code."""
    ends_the_run: bool = True
    """False for a job within another, after which signals must work again."""
    baseline: Baseline | None = None
    project: str = ROOT
    """In a recursive run, this project's folder."""
    run_id: str = ""
    """Marks the undo records of a recursive run."""

    @property
    def only_compares(self) -> bool:
        """Whether it is a dry run against a baseline, which the older advisories must neither fail nor slow down."""
        return self.baseline is not None and self.approve is None and self.save_plan is None
