"""The effective settings of a run."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from fnmatch import fnmatchcase
from pathlib import Path

from safefix.model.finding import Finding, Severity
from safefix.model.project import is_named
from safefix.model.risk import RiskKind
from safefix.model.rule import Rule, RuleKind, Source
from safefix.model.units import GB, MB, Threshold


@dataclass(frozen=True)
class Ignore:
    id: str
    reason: str
    path: tuple[str, ...] = ()
    """Package names, in order. The ignore holds only where every path to the package passes through them."""
    expires: date | None = None
    """The last day on which it holds."""
    source: Source | None = None
    package: str = ""
    """A pattern that the package's name must match."""
    until_fixed: bool = False
    is_pattern: bool = False
    """Whether `*` in the id stands for any text."""

    def names(self, finding: Finding) -> bool:
        advisory = finding.advisory
        if (self.package and not is_named(finding.package, [self.package])) or (self.until_fixed and advisory.has_fix):
            return False
        matches = (fnmatchcase(each, self.id) for each in (advisory.id, *advisory.aliases))
        return advisory.is_called(self.id) or (self.is_pattern and any(matches))

    def has_expired(self, today: date) -> bool:
        return self.expires is not None and self.expires < today


@dataclass(frozen=True)
class RecordedSource:
    """Where `safefix init` found a rule that it wrote into the settings."""

    kind: RuleKind
    value: str
    file: str
    text: str


@dataclass(frozen=True)
class Settings:
    strategy: str = "auto"
    manager: str | None = None
    bump_pins: bool = False
    cooldown: float = 3
    """In days."""
    allow_major: tuple[str, ...] = ()
    overrides: str = "none"
    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    avoid: tuple[RiskKind, ...] = ()
    suggest: bool = True
    test: str | None = None
    test_timeout: int | None = None
    """In seconds."""
    allow: tuple[str, ...] = ()
    include_uninstalled: bool = False
    ignore_scripts: bool = False
    min_free: tuple[Threshold, ...] = (Threshold(size=GB, percent=5),)
    """The largest holds: a project can add a threshold to the machine's, but not replace it."""
    max_download: int = 200 * MB
    audit_level: Severity = Severity.INFO
    omit: frozenset[str] = frozenset()
    fail_on: str = "any"
    advisories: Path | None = None
    ignores: tuple[Ignore, ...] = ()
    osv_url: str = "https://api.osv.dev"
    osv_private: bool = False
    allow_build: bool = False
    rules: tuple[Rule, ...] = ()
    """As written in any layer, `--exclude` included: workspaces may still be globs or package names."""
    disable_rules: tuple[str, ...] = ()
    recorded: tuple[RecordedSource, ...] = ()
    from_project: Mapping[str, Source] = field(default_factory=dict, compare=False)
    """By key, the single values that a project's file gave."""
    users_advisories: Path | None = None
    """The user's own `advisories`, where a project's file names others."""
    is_osv_users: bool = False
    """Whether the user chose `osv_url`."""

    @property
    def settled_by(self) -> datetime | None:
        """A version that was published later is within the cooldown."""
        return datetime.now(UTC) - timedelta(days=self.cooldown) if self.cooldown else None

    def allows_major(self, name: str) -> bool:
        return is_named(name, self.allow_major)

    def counts(self, findings: Iterable[Finding]) -> bool:
        """Whether these advisories, if they stay, can make the exit code 1."""
        return self.fail_on != "never" and any(
            each.advisory.severity.rank >= self.audit_level.rank for each in findings
        )

    def min_free_on(self, total_bytes: int) -> int:
        return max(threshold.on(total_bytes) for threshold in self.min_free)
