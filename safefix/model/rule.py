"""What a project documents about fixing advisories."""

import posixpath
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

MANIFESTS = ("package.json", "pyproject.toml")


class RuleKind(StrEnum):
    COMMAND = "command"
    EXCLUDE = "exclude"
    FORBID_FLAG = "forbid-flag"
    REQUIRE_FLAG = "require-flag"
    FORBID_FIX = "forbid-fix"


class Authority(StrEnum):
    PROSE = "prose"
    """Inferred from text, code or scripts, so it can be a misreading."""
    DIRECTIVE = "directive"
    """A `safefix:` comment."""
    SETTING = "setting"


@dataclass(frozen=True, order=True)
class Source:
    file: str
    """Relative to the project where it lies inside; a flag or variable name for those layers."""
    line: int
    """From 1; 0 where there is no file."""
    text: str = ""
    authority: Authority = Authority.PROSE

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass(frozen=True)
class Rule:
    kind: RuleKind
    value: str
    """A normalised command, a workspace folder, a flag, or empty for `forbid-fix`."""
    sources: tuple[Source, ...]
    """The most telling one first."""
    tools: frozenset[str] = frozenset()
    """The programs that a flag rule or ban speaks of; empty for any."""
    doubt: str = ""
    """For a proposal, why it is not enforced."""

    @property
    def label(self) -> str:
        """How the `disable-rules` setting names it."""
        return f"{self.kind} {self.value}".strip()

    @property
    def rests_on_prose(self) -> bool:
        return all(source.authority is Authority.PROSE for source in self.sources)


@dataclass(frozen=True)
class RuleConflict:
    holds: Rule
    yields: Rule
    why: str


@dataclass(frozen=True, order=True)
class Hint:
    """A passage that is not enforced, and why: the source of a proposal, or a directive with a mistake."""

    source: Source
    why: str


@dataclass(frozen=True, order=True)
class Updater:
    """The place where a project's own updater has git restore the lockfile, which undoes a local fix."""

    lockfile: str
    source: Source
    resets_everything: bool = False
    spares_edited_manifest: bool = False
    """Whether it keeps the lockfile if the manifest has changed too."""

    def undoes(self, changed: Collection[str]) -> bool:
        manifests = (posixpath.join(posixpath.dirname(self.lockfile), name) for name in MANIFESTS)
        return self.lockfile in changed and not (self.spares_edited_manifest and any(m in changed for m in manifests))


@dataclass(frozen=True)
class RuleSet:
    rules: tuple[Rule, ...] = ()
    """Those in force. A command stays here even if it conflicts with a constraint: the judge refuses it."""
    conflicts: tuple[RuleConflict, ...] = ()
    hints: tuple[Hint, ...] = ()
    disabled: tuple[Rule, ...] = ()
    warnings: tuple[str, ...] = ()
    """Recorded rules whose source or workspace has changed, and other settings that no longer match."""
    skipped: tuple[str, ...] = ()
    """A sentence for each file that was too large or could not be read."""
    proposals: tuple[Rule, ...] = ()
    """What the text suggests without stating it. Nothing enforces them."""
    updaters: tuple[Updater, ...] = ()

    def updater_of(self, lockfile: str | None) -> Updater | None:
        """One that restores the lockfile in particular is the better evidence."""
        own = (updater for updater in self.updaters if updater.lockfile == lockfile)
        return min(own, key=lambda updater: updater.resets_everything, default=None)

    def of_kind(self, kind: RuleKind) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.rules if rule.kind is kind)

    @property
    def excluded(self) -> frozenset[str]:
        return frozenset(rule.value for rule in self.of_kind(RuleKind.EXCLUDE))
