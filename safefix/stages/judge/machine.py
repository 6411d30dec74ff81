"""Refusals for the state of this machine and of the project's files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from safefix.model.units import listed
from safefix.model.verdict import Refusal, RefusalCode


@dataclass(frozen=True)
class Preflight:
    """What would keep an install, or its rollback, from running."""

    manager: str
    wrong_engine: str | None
    stuck_folders: Sequence[str]


@dataclass(frozen=True)
class ChangedFiles:
    """The files and trees that are no longer as a plan, or the last fix, knew them."""

    names: Sequence[str]
    since: Literal["planned", "saved", "fixed"]


def judge_preflight(found: Preflight) -> Iterator[Refusal]:
    if found.wrong_engine:
        message = f"{found.manager} would not install here: {found.wrong_engine}"
        yield Refusal(RefusalCode.WRONG_ENGINE, message, override="Switch to that, and run safefix again.")
    elif names := listed(list(found.stuck_folders)):
        message = f"This user cannot change {names}, so the fix could be neither made nor rolled back."
        override = "A run under sudo or in a container leaves such folders. Make them yours, or delete them."
        yield Refusal(RefusalCode.NOT_REMOVABLE, message, override=override)


def judge_changed(changed: ChangedFiles) -> Iterator[Refusal]:
    names = listed(list(changed.names))
    if names and changed.since == "fixed":
        message = f"{names} changed after the last fix, and undoing that fix would lose the change."
        yield Refusal(RefusalCode.EDITED_SINCE, message, override="Use version control to go back.")
    elif names:
        saved = f"The plan is stale: {names} changed after it was saved."
        message = saved if changed.since == "saved" else f"{names} changed after the plan was made."
        yield Refusal(RefusalCode.STALE_PLAN, message, instead="safefix audit")
