"""What a fix will do."""

from dataclasses import dataclass
from enum import StrEnum

from safefix.model.change import Break, Change, Edit, FileChange
from safefix.model.finding import Finding
from safefix.model.graph import Graph
from safefix.model.project import Installed, Release, Scope
from safefix.model.rule import Source
from safefix.model.upgrade import Upgrade


class Reason(StrEnum):
    PINNED = "pinned"
    OVERRIDDEN = "overridden"
    NEEDS_MAJOR = "needs-major"
    HELD_BY_PARENT = "held-by-parent"
    """No published version of any ancestor lets go of it."""
    BUNDLED = "bundled"
    TOO_YOUNG = "too-young"
    NO_FIX = "no-fix"
    ONLY_OLDER = "only-older"
    PEER_CONFLICT = "peer-conflict"
    ENGINE = "engine"
    PATCHED = "patched"
    EXTRANEOUS = "extraneous"
    NOT_SELECTED = "not-selected"
    AVOIDED = "avoided"
    """The fix has a risk that `--avoid` names."""
    TESTS_FAILED = "tests-failed"
    MANAGER_FAILED = "manager-failed"
    UNAVAILABLE = "unavailable"
    """The registry withholds the fix, or something that it needs."""
    FAILED_CHECK = "failed-check"
    """The move would leave a dependency unmet."""
    BRINGS_ADVISORY = "brings-advisory"
    """The fix has as many advisories of its own, or a more severe one."""
    NEEDS_BUILD = "needs-build"
    NOT_INSTALLED = "not-installed"
    """The lockfile has the fix, and the disk does not."""
    NOT_ATTEMPTED = "not-attempted"
    """A fix in range exists, which this strategy or command does not make."""
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Obstacle:
    """What kept a package from moving, where only the planner can know."""

    reason: Reason
    advice: str
    option: str = ""


@dataclass(frozen=True)
class Remaining:
    finding: Finding
    reason: Reason
    advice: str
    """Why it is left and what to do next, in a sentence or two."""
    source: Source | None = None
    option: str = ""
    """The options under which a fix would clear it."""
    trail: tuple[str, ...] = ()
    """The path through the dependency that the advice names, if that is not the finding's own."""

    @property
    def full_advice(self) -> str:
        return f"{self.advice} Try {self.option}." if self.option else self.advice

    @property
    def path(self) -> tuple[str, ...]:
        return self.trail or self.finding.trail


@dataclass(frozen=True)
class Plan:
    """The part of a fix that is shown."""

    strategy: str
    """`documented`, `native`, `minimal`, `command`, `undo` or `repair`."""
    commands: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()
    edits: tuple[Edit, ...] = ()
    files: tuple[FileChange, ...] = ()
    fixed: tuple[Finding, ...] = ()
    introduced: tuple[Finding, ...] = ()
    remaining: tuple[Remaining, ...] = ()
    """Every finding in scope after the fix, the introduced ones included."""
    breaks: tuple[Break, ...] = ()
    upgrades: tuple[Upgrade, ...] = ()
    """The worst advisory first. Those that failed the tests are among them, though their changes are not made."""

    @property
    def is_empty(self) -> bool:
        return not self.changes and not self.files


@dataclass(frozen=True)
class Target:
    """The tree that applying a plan must leave on disk."""

    graph: Graph
    scope: Scope
    wanted: frozenset[str]
    """Keys of everything that the scope installs."""
    written: frozenset[str]
    """Keys of the packages to unpack: new, changed or damaged ones."""
    removed: frozenset[str]
    """Keys of installed packages that nothing needs any longer."""
    run_scripts: bool = True
    flags: tuple[str, ...] = ()
    """The manager's flags that the lockfile was resolved under, and that the install needs too."""


def disk_after(installed: Installed | None, target: Target | None) -> dict[str, Release]:
    packages = dict(installed.packages) if installed else {}
    if target is None:
        return packages
    written = (target.graph.packages[key] for key in target.written)
    kept = {
        key: release for key, release in packages.items() if key not in target.removed and key not in target.written
    }
    return kept | {package.key: package.release for package in written if not package.is_local}
