"""What the `safefix` package offers to other programs."""

import os
from collections.abc import Sequence
from pathlib import Path

from safefix.commands.doctor.examination import diagnose
from safefix.hosts.hermes.checks import profile_checks
from safefix.model.check import DEFAULT_SECONDS, Check, Diagnosis, Health, Topic

__all__ = ["Check", "Diagnosis", "Health", "Topic", "doctor"]


def doctor(
    path: str | os.PathLike[str] = ".",
    *,
    timeout: float = DEFAULT_SECONDS,
    min_free: str | int | None = None,
    audit_level: str | None = None,
    omit: Sequence[str] | None = None,
    advisories: str | os.PathLike[str] | None = None,
    exclude: Sequence[str] | None = None,
    manager: str | None = None,
    fail_on: str | None = None,
) -> Diagnosis:
    """The rows of `safefix doctor` for the project around `path`, within `timeout` seconds.

    The other arguments take what the flags of the same names take; None leaves one to the settings.
    It writes and prints nothing, and can be called from any thread. A bad argument, a broken project or a failed
    audit is a row, not an exception. Messages quote the project and the registry: escape them for your medium.
    """
    flags = {
        "min-free": min_free,
        "audit-level": audit_level,
        "omit": _words(omit),
        "advisories": None if advisories is None else os.fspath(advisories),
        "exclude": _words(exclude),
        "manager": manager,
        "fail-on": fail_on,
    }
    given = {key: value for key, value in flags.items() if value is not None}
    return diagnose(Path(path), given, timeout, profile_checks)


def _words(words: Sequence[str] | None) -> list[str] | None:
    return None if words is None else [words] if isinstance(words, str) else list(words)
