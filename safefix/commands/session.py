"""What every changing command shares: the lock, recovery, the scratch folder and a report that grows."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from safefix.managers.kind import managed_names
from safefix.managers.roles import Manager
from safefix.model.errors import BusyError, Exit, InputError, LowDiskError, RollbackError, SafefixError
from safefix.model.invocation import Invocation
from safefix.model.progress import Progress, no_progress
from safefix.model.project_state import ProjectState
from safefix.model.report import Report, Status
from safefix.model.rule import RuleSet
from safefix.model.units import listed
from safefix.model.verdict import Refusal, RefusalCode, RefusedError, refuse
from safefix.stages.estimate import planning_usages
from safefix.stages.judge.limits import judge_room_to_plan
from safefix.stages.survey import ProjectRoot, survey
from safefix.system import interrupts, watchdog
from safefix.system.journal import Phase, unfinished_phase
from safefix.system.lock import project_lock
from safefix.system.recovery import Recovery, recover
from safefix.system.restore import leftovers
from safefix.system.scratch import scratch_folder, temp_root

_STATUS = {Exit.NOT_PLANNED: Status.INCOMPLETE, Exit.ROLLED_BACK: Status.ROLLED_BACK}


@dataclass(frozen=True)
class Job:
    """What the caller asks for."""

    start: Path
    flags: Mapping[str, object] = field(default_factory=dict)
    """Settings, as `load_settings` takes them."""
    approve: Callable[[Report], bool] | None = None
    """Is shown the plan, and says whether to apply it. None makes the run a dry one."""
    invocation: Invocation = field(default_factory=Invocation)
    progress: Progress = no_progress
    save_plan: Path | None = None
    has_consent: bool = True
    """Whether a recovery may install. It comes before the question, and an install can run a project's code."""


class Session:
    def __init__(self, job: Job, command: str, stack: ExitStack) -> None:
        self.job, self.progress, self._stack = job, job.progress, stack
        self.report = Report(Status.PLANNED, Exit.CLEAN, command)
        self.recovery: Recovery | None = None
        self.unread: list[str] = []
        """What the audit could not read. With any of it, the run is never clean."""

    @cached_property
    def site(self) -> ProjectRoot:
        site = ProjectRoot.find(self.job.start, self.job.flags)
        self.update(root=site.root)
        if self.job.approve is None:
            if unfinished_phase(site.root) is Phase.CHANGING:
                self.warn(
                    "A fix is running or was interrupted, so the tree may be half changed. `safefix undo` recovers it."
                )
            return site
        self._stack.enter_context(project_lock(site.root))
        return self._recover(site.root) if unfinished_phase(site.root) else site

    def _recover(self, root: Path) -> ProjectRoot:
        with self.progress("Recovering from an interrupted fix"), interrupts.deferred():
            self.recovery = recovery = recover(root, managed_names())
        site = ProjectRoot.find(self.job.start, self.job.flags)
        if recovery and not recovery.is_rolled_back:
            why = f"{listed(list(recovery.edited))} changed after it" if recovery.edited else "its snapshot is gone"
            self.note(f"An interrupted fix was not rolled back, since {why}.")
        elif recovery:
            self.note("An interrupted fix was rolled back.")
            if recovery.edited:
                self.warn(
                    f"Left as it is, having been edited since the interrupted fix: {listed(list(recovery.edited))}."
                )
        if recovery and not recovery.is_tree_whole:
            from safefix.commands.verify import finish_recovery

            job = Job(root, approve=lambda _: self.job.has_consent, progress=self.progress)
            repair = Session(job, "verify", self._stack)
            repair.site = site
            self.note(*finish_recovery(repair, recovery.journal))
        return site

    @cached_property
    def rules(self) -> RuleSet:
        with self.progress("Reading the project's rules"):
            rules = self.site.read_rules()
        self.update(rules=rules)
        return rules

    @cached_property
    def scratch(self) -> Path:
        return self._stack.enter_context(scratch_folder())

    def survey(self, manager: Manager, rules: RuleSet) -> ProjectState:
        with self.progress("Reading the lockfile and the installed packages"):
            state = survey(self.site, manager, rules)
        self.update(projects=(*self.report.projects, state.overview))
        return state

    def make_room_to_plan(self, states: Iterable[tuple[Manager, ProjectState]]) -> None:
        """Refuses if there is none, and from here on has the watchdog guard what planning writes to."""
        pairs, settings = list(states), self.site.settings
        size = sum(len(data) for _, state in pairs for data in state.files.values())
        caches = [manager.reader.cache for manager, _ in pairs]
        refuse(judge_room_to_plan(planning_usages(temp_root(), caches, size, settings), self.job.invocation))
        self._stack.enter_context(watchdog.watching([temp_root(), *caches], settings.min_free_on))

    def update(self, **fields: Any) -> None:
        self.report = replace(self.report, **fields)

    def note(self, *notes: str) -> None:
        self.update(notes=tuple(dict.fromkeys((*self.report.notes, *notes))))

    def warn(self, *warnings: str) -> None:
        self.update(warnings=tuple(dict.fromkeys((*self.report.warnings, *warnings))))


def conduct(job: Job, command: str, flow: Callable[[Session], None]) -> Report:
    """Runs a flow, and turns the way it ends into the report's status."""
    with ExitStack() as stack:
        session = Session(job, command, stack)
        try:
            flow(session)
        except RefusedError as refused:
            _end_refused(session, refused.refusals)
        except BusyError as error:
            _end_refused(session, (Refusal(RefusalCode.BUSY, f"{str(error).capitalize()}. Wait for it to finish."),))
        except LowDiskError as error:
            _end_refused(session, (Refusal(RefusalCode.LOW_DISK, f"Planning was stopped: {error}."),))
        except SafefixError as error:
            if isinstance(error, InputError | RollbackError):
                session.update(status=Status.ERROR, exit_code=error.exit_code, error=str(error))
            else:
                session.update(status=_STATUS[error.exit_code], exit_code=error.exit_code, error=str(error))
    if session.report.root and (stuck := leftovers(session.report.root)):
        session.warn(
            f"A rollback could not delete some files, and moved them to {listed(stuck)}. Delete that yourself."
        )
    if session.unread:
        _end_unread(session)
    return session.report


def _end_unread(session: Session) -> None:
    report, shown = session.report, [f"Not audited: {sentence}." for sentence in session.unread]
    if report.status is Status.CLEAN:
        return session.update(status=Status.INCOMPLETE, exit_code=Exit.NOT_PLANNED, error="\n".join(shown), plan=None)
    session.warn(*shown)
    if session.site.settings.fail_on != "never":
        session.update(exit_code=max(report.exit_code, Exit.ADVISORIES))
    return None


def _end_refused(session: Session, refusals: tuple[Refusal, ...]) -> None:
    session.update(status=Status.REFUSED, exit_code=Exit.REFUSED, refusals=refusals)
