"""A manager with its planner and its installer, which work in one scratch folder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from safefix.commands.job import Job
from safefix.managers.roles import Installer, Manager, Planner
from safefix.model.project_state import ProjectState
from safefix.model.proposal import Proposal
from safefix.model.verdict import refuse
from safefix.stages.estimate import planning_usages
from safefix.stages.judge.gates import judge
from safefix.stages.judge.limits import PlanningBudget
from safefix.system import watchdog
from safefix.system.scratch import scratch_folder, temp_root


class Tools:
    def __init__(self, manager: Manager, scratch: Path) -> None:
        self.manager, self._scratch = manager, scratch

    @cached_property
    def planner(self) -> Planner:
        return self.manager.planner(self._scratch)

    @cached_property
    def installer(self) -> Installer:
        return self.manager.installer(self._scratch)


Part = tuple[Tools, Proposal]
"""One manager's part of a run."""


@contextmanager
def planning_tools(job: Job, managers: Sequence[Manager], states: Sequence[ProjectState]) -> Iterator[list[Tools]]:
    """Refuses if there is no room to plan. While it lasts, the watchdog guards what planning writes to."""
    settings, caches = states[0].settings, [manager.reader.cache for manager in managers]
    size = sum(len(data) for state in states for data in state.files.values())
    refuse(judge(PlanningBudget(planning_usages(temp_root(), caches, size, settings)), invocation=job.invocation))
    with watchdog.watching([temp_root(), *caches], settings.min_free_on), scratch_folder() as scratch:
        yield [Tools(manager, scratch) for manager in managers]
