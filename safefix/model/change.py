"""The single changes that a plan makes: to packages, to declarations and to files."""

import re
from dataclasses import dataclass
from enum import StrEnum

from safefix.model.finding import Finding
from safefix.model.project import ROOT
from safefix.model.rule import Source


class UpgradeKind(StrEnum):
    """What has to give way, the mildest first."""

    IN_RANGE = "in-range"
    PIN = "pin"
    OVERRIDE = "override"
    MAJOR = "major"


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
    project: str = ROOT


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
    kind: UpgradeKind = UpgradeKind.MAJOR
    option: str = ""
    """The option under which a fix may make it."""
    version: str = ""
    """The one that it makes way for."""


@dataclass(frozen=True)
class FileChange:
    path: str
    before: bytes | None
    after: bytes | None
    """None where an undo removes a file that the fix made."""


def version_numbers(version: str | None) -> list[int]:
    """Enough to order two versions of any ecosystem, prereleases aside."""
    release = re.match(r"[0-9.!]*", version or "")
    return [int(number) for number in re.findall(r"[0-9]{1,16}", release[0] if release else "")]


def line_of(version: str | None) -> tuple[int, ...]:
    """The major, or before 1.0 the minor too."""
    numbers = version_numbers(version)
    return tuple(numbers[: 1 if numbers[:1] != [0] else 2])
