"""What the fault benchmark holds a run to. It goes by the disk and the manager, and imports nothing of safefix."""

import json
import re
import shutil
from collections.abc import Sequence
from fnmatch import fnmatch

from benchmarks.fault_projects import Project
from scenarios.sandbox import Result

Fingerprint = dict[str, str]

# The table of exit codes in docs/commands.md, for a project in which every advisory has a fix.
_CLAIMS = {
    (0, "applied"): "new",
    (0, "clean"): "new",
    (1, "planned"): "old",
    (2, "error"): "old",
    (3, "refused"): "old",
    (4, "incomplete"): "old",
    (5, "rolled-back"): "old",
}
_TIMESTAMP = re.compile(r'(prunedAt|lastValidatedTimestamp|recordedAtNs|[cm]timeNs)"?:.*')


class BrokenError(Exception):
    pass


def differences(found: Fingerprint, wanted: Fingerprint) -> str:
    paths = sorted(path for path in found.keys() | wanted.keys() if found.get(path) != wanted.get(path))
    shown = (f"{'+' if path not in wanted else '-' if path not in found else '~'}{path}" for path in paths[:3])
    return f"{len(paths)} paths ({', '.join(shown)})" if paths else ""


def _matches(path: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch(path, pattern) for pattern in patterns)


def timeless(project: Project, found: Fingerprint) -> Fingerprint:
    """With the text of the manager's records in place of their digests, less the time of the install."""
    records = (path for path in found if _matches(path, project.records))
    found = {path: value for path, value in found.items() if not _matches(path, project.incidental)}
    return found | {path: _TIMESTAMP.sub("", (project.sandbox.root / path).read_text()) for path in records}


def state_of(project: Project, old: Fingerprint, new: Fingerprint) -> str:
    found = project.sandbox.fingerprint()
    if found == old:
        return "old"
    if (fixed := timeless(project, found)) == new:
        return "new"
    raise BrokenError(f"differs from the old in {differences(found, old)}, from the new in {differences(fixed, new)}")


def check_against_lockfile(project: Project) -> None:
    """Holds the tree to what the manager installs from the lockfile into an empty folder. This replaces the tree."""

    def installed() -> Fingerprint:
        passed_over = (*project.records, *project.incidental)
        return {path: value for path, value in project.sandbox.fingerprint().items() if not _matches(path, passed_over)}

    found = installed()
    shutil.rmtree(project.sandbox.root / project.tree, ignore_errors=True)
    if (result := project.sandbox.run(*project.install_locked)).code:
        raise BrokenError(f"`{' '.join(project.install_locked)}` fails: {result}")
    if different := differences(found, installed()):
        raise BrokenError(f"differs from a clean install of its lockfile in {different}")


def ending(result: Result) -> tuple[int, str]:
    """The exit code and the status of a run that ended in good order."""
    if re.search(r"Traceback \(most recent|internal error|Exception ignored", result.stdout + result.stderr):
        raise BrokenError("a traceback or an internal error")
    try:
        report = json.loads(result.stdout)
    except ValueError:
        raise BrokenError(f"exit {result.code} without a report") from None
    if report["exit_code"] != result.code:
        raise BrokenError(f"exit {result.code}, but the report says {report['exit_code']}")
    return result.code, report["status"]


def check_claims(results: Sequence[Result], state: str) -> None:
    """Of two runs at once, one may have changed nothing while the other made the fix."""
    endings = [ending(result) for result in results]
    claims = {_CLAIMS.get(each) for each in endings}
    is_applied = (0, "applied") in endings
    if None in claims or (not is_applied if state == "new" else claims != {"old"}):
        raise BrokenError(f"the project is {state}, but safefix ended with {endings}")
