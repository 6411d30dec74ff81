"""What doctor finds."""

from dataclasses import dataclass, field
from enum import StrEnum

from safefix.model.errors import Exit
from safefix.model.finding import Finding
from safefix.model.report import NotAudited, Overview
from safefix.model.rule import RuleSet, Source

DEFAULT_SECONDS = 20.0


class Topic(StrEnum):
    """What a check is about, in the order of the rows."""

    AUDIT = "audit"
    ADVISORIES = "advisories"
    OUT_OF_SCOPE = "out-of-scope"
    NOT_AUDITED = "not-audited"
    IGNORES = "ignores"
    OVERRIDES = "overrides"
    LOCKFILE = "lockfile"
    UPDATER = "updater"
    DOCUMENTED = "documented-command"
    CONFLICT = "conflict"
    RULES = "rules"
    GENERIC = "generic-fix"
    EXCLUDED = "excluded-installed"
    SPACE = "free-space"
    INTERRUPTED = "interrupted-fix"
    GUARD = "hermes-guard"
    PROFILE_SETTINGS = "hermes-settings"
    MEMORY = "hermes-memory"
    UNFINISHED = "unfinished"


class Health(StrEnum):
    OK = "ok"
    NOTE = "note"
    """Worth knowing. It leaves the exit code alone."""
    WARNING = "warning"
    UNKNOWN = "unknown"
    """The check could not be made, which is never the same as passing it."""
    ERROR = "error"
    """The options, the settings or the project's files cannot be used."""

    @property
    def exit_code(self) -> Exit:
        return _EXITS.get(self, Exit.CLEAN)


_EXITS = {Health.WARNING: Exit.ADVISORIES, Health.UNKNOWN: Exit.NOT_PLANNED, Health.ERROR: Exit.BAD_INPUT}


@dataclass(frozen=True)
class Check:
    id: Topic
    status: Health
    message: str
    """Stands on its own, as one line."""
    remedy: str = ""
    subject: str = ""
    """The workspace, filesystem, command or profile, where a topic has several rows."""
    source: Source | None = None
    manager: str = ""
    """Empty for a check that is not about one package manager."""


@dataclass(frozen=True)
class Diagnosis:
    checks: tuple[Check, ...]
    projects: tuple[Overview, ...] = ()
    rules: RuleSet = field(default_factory=RuleSet)
    findings: tuple[Finding, ...] = ()
    """In scope. Unless `audited` is true, there may be more."""
    not_audited: tuple[NotAudited, ...] = ()

    @property
    def audited(self) -> bool:
        return {check.status for check in self.checks if check.id is Topic.AUDIT} == {Health.OK}

    @property
    def exit_code(self) -> Exit:
        return max((check.status.exit_code for check in self.checks), default=Exit.CLEAN)
