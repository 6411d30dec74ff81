"""Runs the command that `--test` names."""

import os
import re
import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from safefix.commands.job import Job
from safefix.commands.tools import Part
from safefix.managers.roles import Manager
from safefix.model.errors import InputError, LowDiskError, PlanError, TimeLimitError
from safefix.model.project_state import ProjectState
from safefix.model.units import listed
from safefix.model.verdict import Refusal, RefusalCode, RefusedError
from safefix.stages.preflight import changed_since_survey
from safefix.stages.propose.request import install_scope
from safefix.system import process, watchdog
from safefix.system.connection import redact
from safefix.system.scratch import temp_root
from safefix.system.state import STATE_FOLDER

_FIRST_RUN_SECONDS = 1800
# An upgrade can make the tests hang, and each such run would otherwise take the whole limit.
_SLOWDOWN, _GRACE_SECONDS = 4, 60
_LAST_LINES, _LONGEST_LINE = 20, 300
# Runners list what passed after what failed, which would push the error out of the last lines.
_PASSED = re.compile(r"\s*(?:PASS |[✓✔√] |ok [0-9])")


def why_untestable(manager: Manager, state: ProjectState) -> str | None:
    if not state.settings.test or install_scope(manager, state):
        return None
    if state.installed:
        return "--test needs the fix installed, and the project allows a fix of its lockfile alone"
    command = manager.commands.install_command(state.held)
    how = f"with `{command}`" if command else "the workspaces that you use"
    return f"--test needs the packages installed, and none of {state.project.lockfile} is. First install {how}"


def check_testable(job: Job, manager: Manager, state: ProjectState) -> list[str]:
    """A dry run runs no test, and gets a warning in place of the error."""
    if (problem := why_untestable(manager, state)) and job.approve:
        raise InputError(f"{problem}. Nothing was changed")
    return [f"{problem}."] if problem else []


class Suite:
    def __init__(self, job: Job, parts: Sequence[Part]) -> None:
        state = parts[0][1].state
        self._job, self._parts, self._root, self._settings = job, parts, state.project.root, state.settings
        self.command, self.runs = state.settings.test or "", 0
        self._seconds: float = state.settings.test_timeout or _FIRST_RUN_SECONDS
        own = {name: value for tools, _ in parts for name, value in tools.manager.kind.test_variables.items()}
        # Test runners that would watch for changes run once under CI.
        self._variables = {"CI": "true", **os.environ, **own}

    def check_passes_unchanged(self) -> None:
        started = time.monotonic()
        try:
            with watchdog.watching([self._root, temp_root()], self._settings.min_free_on):
                failure = self._run("Testing the project as it is")
        except LowDiskError as error:
            raise RefusedError([Refusal(RefusalCode.LOW_DISK, f"The tests were stopped: {error}.")]) from error
        if failure is not None:
            raise PlanError(f"`{self.command}` fails before any change, so it cannot judge a fix.\n{failure}")
        if changed := [
            path for tools, p in self._parts for path in changed_since_survey(tools.manager.reader, p.state)
        ]:
            raise PlanError(f"`{self.command}` changed {listed(changed)}. Name a command that only runs the tests")
        if self._settings.test_timeout is None:
            self._seconds = _SLOWDOWN * (time.monotonic() - started) + _GRACE_SECONDS

    def failure_with(self, parts: Sequence[Part], label: str) -> str | None:
        """The end of the output if the tests fail. It is called with `parts` installed, inside their transaction."""
        planned = {path: data for _, p in parts for path, data in p.resolution.files.items() if not p.plan.is_empty}
        try:
            failure = self._run(label)
        finally:
            edited = self._keep_edits(planned)
        if edited:
            raise InputError(f"{listed(edited)} changed while the tests ran. A copy is in {STATE_FOLDER}/edited")
        return failure

    def _keep_edits(self, planned: Mapping[str, bytes]) -> list[str]:
        """Tests take long enough for someone to edit a manifest, which the rollback would overwrite."""
        files = {path: self._root / path for path in planned if ".." not in Path(path).parts}
        edited = [path for path, file in files.items() if file.is_file() and file.read_bytes() != planned[path]]
        for path in edited:
            (copy := self._root / STATE_FOLDER / "edited" / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(files[path], copy)
        return edited

    def _run(self, label: str) -> str | None:
        self.runs += 1
        try:
            with self._job.progress(f"{label} (run {self.runs})"):
                done = process.run(self.command, cwd=self._root, env=self._variables, timeout=self._seconds)
        except TimeLimitError as error:
            return f"{_tail(error.output)}\n{error}; --test-timeout sets that limit.".strip()
        return _tail(done.stdout) or f"It exited with {done.code}, and printed nothing." if done.code else None


def _tail(output: str) -> str:
    lines = [line.rstrip() for line in output[-100_000:].splitlines() if line.strip() and not _PASSED.match(line)]
    return "\n".join(redact(line)[:_LONGEST_LINE] for line in lines[-_LAST_LINES:])
