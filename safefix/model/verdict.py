"""Why a plan may not be applied."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from safefix.model.rule import Source


class RefusalCode(StrEnum):
    EXCLUDED_WORKSPACE = "excluded-workspace"
    UNINSTALLED_WORKSPACE = "uninstalled-workspace"
    PRUNES_INSTALLED = "prunes-installed"
    FORBIDDEN_FLAG = "forbidden-flag"
    MISSING_FLAG = "missing-flag"
    FIX_FORBIDDEN = "fix-forbidden"
    BREAKING_CHANGE = "breaking-change"
    AVOIDED_RISK = "avoided-risk"
    LOSES_PATCH = "loses-patch"
    RUNS_PROJECT_CODE = "runs-project-code"
    LOW_DISK = "low-disk"
    DOWNLOAD_LIMIT = "download-limit"
    UNSUPPORTED_LAYOUT = "unsupported-layout"
    WRONG_ENGINE = "wrong-engine"
    NOT_REMOVABLE = "not-removable"
    BREAKS_DEPENDENCY = "breaks-dependency"
    BUSY = "busy"
    STALE_PLAN = "stale-plan"
    EDITED_SINCE = "edited-since"


@dataclass(frozen=True)
class Refusal:
    code: RefusalCode
    message: str
    sources: tuple[Source, ...] = ()
    cost: str = ""
    instead: str = ""
    """A command to run in its place."""
    override: str = ""
    """How to lift it, such as switching off a misread rule."""


class RefusedError(Exception):
    """Ends a run with these refusals."""

    def __init__(self, refusals: Iterable[Refusal]) -> None:
        self.refusals = tuple(refusals)


class LayoutError(RefusedError):
    """safefix can audit the way in which the project is laid out, but cannot change it."""

    def __init__(self, why: str) -> None:
        super().__init__([unsupported_layout(why)])


def unsupported_layout(why: str) -> Refusal:
    return Refusal(
        RefusalCode.UNSUPPORTED_LAYOUT, why, override="Update those packages with the package manager itself."
    )


def refuse(refusals: Iterable[Refusal]) -> None:
    if found := tuple(dict.fromkeys(refusals)):
        raise RefusedError(found)
