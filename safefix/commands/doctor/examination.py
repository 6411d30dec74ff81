"""Orders the checks, and keeps whatever has been found when the time is up."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from safefix.commands.doctor.advisories import audit_checks, ignore_checks, not_audited_checks, updater_checks
from safefix.commands.doctor.commands import command_checks, rule_checks
from safefix.commands.doctor.disk import excluded_checks, interruption_check, lockfile_checks, space_checks
from safefix.commands.doctor.overrides import override_checks
from safefix.commands.doctor.remedies import safefix_command
from safefix.commands.members import holds_only_projects
from safefix.managers.kind import kinds
from safefix.managers.roles import Manager
from safefix.model.audit import Audit
from safefix.model.check import Check, Diagnosis, Health, Topic
from safefix.model.errors import InputError, SafefixError
from safefix.model.project_state import ProjectState
from safefix.model.report import NotAudited
from safefix.model.rule import RuleSet
from safefix.rules.reader import configured_rules
from safefix.stages.audit.findings import audit
from safefix.stages.audit.sources import open_index
from safefix.stages.inventory import passed_over, take_inventory
from safefix.stages.survey import ProjectRoot, rules_for, survey
from safefix.system.deadline import finishes_within
from safefix.system.parallel import in_parallel

HostChecks = Callable[[], Iterable[Check]]

_FAILED = (Health.UNKNOWN, Health.ERROR)
_RAISE_LIMIT = "Raise --timeout."
_CHECK_REGISTRY = "Check the connection to the registry, raise --timeout, or pass --advisories FILE."


class Task(NamedTuple):
    """A piece of work, with the row that it becomes if it is still running when the time is up."""

    name: str
    topic: Topic = Topic.UNFINISHED
    manager: str = ""
    consequence: str = ""
    remedy: str = _RAISE_LIMIT


def diagnose(start: Path | None, flags: Mapping[str, object], seconds: float, host_checks: HostChecks) -> Diagnosis:
    """With no folder, only the host's checks are made."""
    examination = _Examination()
    in_time = finishes_within(seconds, lambda: examination.run(start, flags, host_checks))
    steps, checks, audits = list(examination.running), list(examination.checks), dict(examination.audits)
    checks += [check for name in audits for check in _audit_rows(audits[name])]
    if not in_time:
        checks += _overdue(steps, examination.managers if start else [], checks, seconds)
    secondary = [name for name in examination.managers if examination.managers[1:] and kinds()[name].is_secondary]
    checks = [
        replace(check, status=Health.NOTE) if check.manager in secondary and check.status in _FAILED else check
        for check in checks
    ]
    if any(check.id is Topic.AUDIT and check.status is not Health.OK for check in checks) or flags.get("manager"):
        checks = [_for_its_manager(check) if examination.has_several_lockfiles else check for check in checks]
    managers = ["", *examination.managers]
    checks.sort(key=lambda check: (list(Topic).index(check.id), managers.index(check.manager)))
    return Diagnosis(
        tuple(checks),
        tuple(state.overview for state in list(examination.states.values())),
        examination.rules,
        tuple(finding for name in sorted(audits) for finding in audits[name].findings),
        examination.not_audited,
    )


def _audit_rows(found: Audit) -> list[Check]:
    state = found.state
    rows = [
        *(Check(Topic.OUT_OF_SCOPE, Health.NOTE, gap) for gap in (*found.notes, *found.gaps)),
        *audit_checks(state, found),
    ]
    rows += updater_checks(state) if found.findings else ()
    return [replace(row, manager=state.project.manager) for row in rows]


def _overdue(steps: list[Task], managers: list[str], checks: list[Check], seconds: float) -> Iterator[Check]:
    limit = f"within the time limit of {seconds:g} s"
    for step in steps or [Task("Some checks")]:
        message = f"{step.name} did not finish {limit}{step.consequence}."
        yield Check(step.topic, Health.UNKNOWN, message, step.remedy, manager=step.manager)
    begun = {each.manager for each in checks if each.id is Topic.AUDIT} | {
        s.manager for s in steps if s.topic is Topic.AUDIT
    }
    for name in (name for name in managers if name not in begun):
        message = f"The audit did not start {limit}, so the advisories are unknown."
        yield Check(Topic.AUDIT, Health.UNKNOWN, message, _RAISE_LIMIT, manager=name)


def _for_its_manager(check: Check) -> Check:
    """A plain `safefix audit` takes every lockfile, and stops if one cannot be audited."""
    narrowed = check.remedy.replace("`safefix audit", f"`safefix audit --manager {check.manager}")
    return replace(check, remedy=narrowed) if check.manager else check


class _Examination:
    def __init__(self) -> None:
        self.checks: list[Check] = []
        self.rules = RuleSet()
        self.states: dict[str, ProjectState] = {}
        self.audits: dict[str, Audit] = {}
        self.running: list[Task] = []
        self.managers = [""]
        """Those whose audits are due, once they are known."""
        self.has_several_lockfiles = False
        self.not_audited: tuple[NotAudited, ...] = ()
        self._root: ProjectRoot | None = None
        self._rules_are_read = threading.Event()

    def run(self, start: Path | None, flags: Mapping[str, object], host_checks: HostChecks) -> None:
        with self._step(Task("Checking the Hermes profiles")):
            self.checks += host_checks()
        if start is not None:
            with self._failing_as(Topic.AUDIT):
                self._examine(start, flags)
            with self._failing_as(Topic.UNFINISHED), self._step(Task("Looking for other lockfiles")):
                self._name_the_rest(start)

    def _name_the_rest(self, start: Path) -> None:
        if self._root is None and not holds_only_projects(start):
            return
        top, projects = (self._root.path, self._root.projects) if self._root else (start.resolve(), ())
        # A lockfile that could not be read has a row of its own.
        tried = {
            p.lockfile or ""
            for p in projects
            if p.manager not in self.states and (p.manager in self.managers or not self.states)
        }
        read = tried.union(*(state.files for state in self.states.values()))
        self.not_audited = passed_over(
            take_inventory(top), projects, read, safefix_command("audit --recursive", top).strip("`")
        )
        self.not_audited += tuple(
            NotAudited(*row) for each in self.states.values() for row in each.graph.passed_over.items()
        )
        self.checks += not_audited_checks(self.not_audited)

    def _examine(self, start: Path, flags: Mapping[str, object]) -> None:
        with self._step(Task("Reading the project's manifests and settings")):
            project_root = self._root = ProjectRoot.find(start, flags)
            self.checks.append(interruption_check(project_root.path))
            self.rules, managers = (
                configured_rules(project_root.projects, project_root.settings),
                project_root.managers(),
            )
        self.managers = [manager.project.manager for manager in managers]
        self.has_several_lockfiles = sum(bool(project.lockfile) for project in project_root.projects) > 1
        with self._step(Task("Measuring the free space")):
            self.checks += space_checks(project_root.path, managers, project_root.settings)
        surveyed = [manager for manager in managers if self._survey(project_root, manager)]
        # Side by side, so that neither a slow registry nor a large project holds up the other's rows.
        jobs = [
            *(partial(self._audit, manager) for manager in surveyed),
            partial(self._read_rules, project_root, surveyed),
        ]
        in_parallel(lambda job: job(), jobs)
        audits = list(self.audits.values())
        self.checks += ignore_checks(project_root.settings, audits, is_complete=len(audits) == len(managers))

    def _survey(self, project_root: ProjectRoot, manager: Manager) -> bool:
        name = manager.project.manager
        step = Task("Reading the lockfile and the installed packages", manager=name)
        with self._failing_as(Topic.AUDIT, name), self._step(step):
            self.states[name] = survey(project_root, manager, self.rules)
            self._check(manager, lockfile_checks)
        return name in self.states

    def _audit(self, manager: Manager) -> None:
        name = manager.project.manager
        settings = self.states[name].settings
        remedy = _RAISE_LIMIT if settings.advisories else _CHECK_REGISTRY
        unknown = ", so the advisories are unknown"
        with self._failing_as(Topic.AUDIT, name):
            with self._step(Task("Preparing the audit", Topic.AUDIT, name, unknown)):
                index = open_index(manager, settings)
            with self._step(Task("The audit", Topic.AUDIT, name, unknown, remedy)):
                first = self.audits[name] = audit(manager.reader, self.states[name], index)
            # The project's text may narrow the scope. The index has its answers, so nothing is asked again.
            self._rules_are_read.wait()
            state = self.states[name]
            is_same = state.excluded == first.state.excluded
            self.audits[name] = replace(first, state=state) if is_same else audit(manager.reader, state, index)
        if name in self.audits:
            with self._step(Task("Checking the overrides", manager=name)):
                self._check(manager, lambda *_: override_checks(manager, self.audits[name]))

    def _read_rules(self, project_root: ProjectRoot, managers: list[Manager]) -> None:
        step = Task("Reading the project's files for rules", consequence=", so only those in the settings were applied")
        try:
            with self._failing_as(Topic.UNFINISHED), self._step(step):
                rules = project_root.read_rules()
                for manager in managers:
                    name = manager.project.manager
                    self.states[name] = replace(self.states[name], rules=rules_for(manager, rules))
                self.rules = rules
                self.checks += rule_checks(rules, project_root.path)
        finally:
            self._rules_are_read.set()
        for manager in managers:
            with self._step(Task("Weighing the fix commands", manager=manager.project.manager)):
                self._check(manager, command_checks)
            with self._step(Task("Measuring the excluded packages", manager=manager.project.manager)):
                self._check(manager, excluded_checks)

    def _check(self, manager: Manager, checks: Callable[[Manager, ProjectState], Iterable[Check]]) -> None:
        name = manager.project.manager
        with self._failing_as(Topic.UNFINISHED, name):
            self.checks += [replace(check, manager=name) for check in checks(manager, self.states[name])]

    @contextmanager
    def _step(self, step: Task) -> Iterator[None]:
        self.running.append(step)
        try:
            yield
        finally:
            self.running.remove(step)

    @contextmanager
    def _failing_as(self, topic: Topic, manager: str = "") -> Iterator[None]:
        try:
            yield
        except (SafefixError, OSError) as error:
            what = "The audit" if topic is Topic.AUDIT else "A check"
            status = Health.ERROR if isinstance(error, InputError) else Health.UNKNOWN
            cause, _, advice = str(error).removesuffix(".").partition(". ")
            remedy = f"{advice}." if advice else "Correct that, and run the checks again."
            self.checks.append(Check(topic, status, f"{what} could not run: {cause}.", remedy, manager=manager))
