"""What a fix will do."""

import re
from dataclasses import dataclass
from enum import StrEnum

from safefix.model.finding import Finding
from safefix.model.graph import Graph
from safefix.model.project import Installed, Release, Scope
from safefix.model.rule import Source


@dataclass(frozen=True)
class Change:
    path: str
    name: str
    old: str | None
    """None for an addition."""
    new: str | None
    """None for a removal."""
    on_disk: bool = True
    """False where only the lockfile changes."""
    clears: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Edit:
    """A change to a dependency or override that one of the project's manifests declares."""

    source: Source
    name: str
    old: str | None
    new: str | None


@dataclass(frozen=True)
class Break:
    """A change that needs the user's word: see "breaking" in docs/commands.md."""

    name: str
    description: str
    source: Source | None = None
    is_upgrade: bool = True
    """Only upgrades can be permitted with `--allow-major`."""
    crosses_major: bool = True
    """Upgrades that do not are permitted by `--bump-pins`."""


@dataclass(frozen=True)
class FileChange:
    path: str
    before: bytes | None
    after: bytes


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


@dataclass(frozen=True)
class Remaining:
    finding: Finding
    reason: Reason
    advice: str
    """Why it is left and what to do next, in a sentence or two."""
    source: Source | None = None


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


def version_numbers(version: str | None) -> list[int]:
    """Enough to order two versions of any ecosystem, prereleases aside."""
    release = re.match(r"[0-9.!]*", version or "")
    return [int(number) for number in re.findall(r"[0-9]{1,16}", release[0] if release else "")]
