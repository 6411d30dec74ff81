"""Exit codes, and the errors that lead to them."""

from enum import IntEnum


class Exit(IntEnum):
    CLEAN = 0
    ADVISORIES = 1
    BAD_INPUT = 2
    REFUSED = 3
    NOT_PLANNED = 4
    ROLLED_BACK = 5
    HALF_CHANGED = 6


class SafefixError(Exception):
    """An expected failure. Its message names the file or address and the cause."""

    exit_code = Exit.NOT_PLANNED


class InputError(SafefixError):
    """Bad usage, settings or project files."""

    exit_code = Exit.BAD_INPUT


class UnsupportedError(InputError):
    """The project uses a manager that safefix cannot fix with."""


class NetworkError(SafefixError):
    """A server could not be reached, or its answer cannot be used."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_refusal(self) -> bool:
        """Whether the server works, and withholds or lacks this one thing."""
        return self.status in (401, 403, 404, 410, 423, 451)


class AuditError(SafefixError):
    """The advisories are unknown, which is never the same as none."""


class PlanError(SafefixError):
    """No plan could be made."""


class ManagerError(PlanError):
    """The package manager ran, and failed."""


class TimeLimitError(PlanError):
    """A process was ended for taking too long."""

    def __init__(self, message: str, output: str) -> None:
        super().__init__(message)
        self.output = output


class RejectedError(PlanError):
    """The manager rejects a plan for what it moves, so a smaller plan may pass."""


class ApplyError(SafefixError):
    """An install or its verification failed."""

    exit_code = Exit.ROLLED_BACK


class LowDiskError(SafefixError):
    """Free space fell below the threshold while work was under way."""

    exit_code = Exit.REFUSED


class BusyError(SafefixError):
    """Another run holds the project's lock."""

    exit_code = Exit.REFUSED


class RollbackError(SafefixError):
    """A rollback could not finish. Its journal stays, so that it can be run again."""

    exit_code = Exit.HALF_CHANGED
