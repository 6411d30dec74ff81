"""Orders the checks, and keeps whatever has been found when the time is up."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from safefix.commands.doctor.advisories import audit_checks, ignore_checks, updater_checks
from safefix.commands.doctor.commands import command_checks, rule_checks
from safefix.commands.doctor.disk import excluded_checks, interruption_check, lockfile_checks, space_checks
from safefix.commands.sources import open_index
from safefix.commands.survey import Audited, Site, rules_for, run_audit, survey
from safefix.managers.protocol import Manager
from safefix.model.check import Check, Diagnosis, Health, Topic
from safefix.model.errors import InputError, SafefixError
from safefix.model.project_state import Situation
from safefix.model.rule import RuleSet
from safefix.rules.reader import configured_rules
from safefix.system.deadline import finishes_within
from safefix.system.parallel import in_parallel

HostChecks = Callable[[], Iterable[Check]]

_RAISE_LIMIT = "Raise --timeout."
_CHECK_REGISTRY = "Check the connection to the registry, raise --timeout, or pass --advisories FILE."


class Step(NamedTuple):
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
    if any(check.id is Topic.AUDIT and check.status is not Health.OK for check in checks) or flags.get("manager"):
        checks = [_for_its_manager(check) if examination.has_several_lockfiles else check for check in checks]
    managers = ["", *examination.managers]
    checks.sort(key=lambda check: (list(Topic).index(check.id), managers.index(check.manager)))
    return Diagnosis(
        tuple(checks),
        tuple(situation.overview for situation in list(examination.situations.values())),
        examination.rules,
        tuple(finding for name in sorted(audits) for finding in audits[name].audit.findings),
    )


def _audit_rows(audited: Audited) -> list[Check]:
    situation, audit = audited.situation, audited.audit
    rows = [
        *(Check(Topic.OUT_OF_SCOPE, Health.NOTE, gap) for gap in (*audited.index.notes, *audited.gaps)),
        *audit_checks(situation, audit),
    ]
    rows += updater_checks(situation) if audit.findings else ()
    return [replace(row, manager=situation.project.manager) for row in rows]


def _overdue(steps: list[Step], managers: list[str], checks: list[Check], seconds: float) -> Iterator[Check]:
    limit = f"within the time limit of {seconds:g} s"
    for step in steps or [Step("Some checks")]:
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
        self.situations: dict[str, Situation] = {}
        self.audits: dict[str, Audited] = {}
        self.running: list[Step] = []
        self.managers = [""]
        """Those whose audits are due, once they are known."""
        self.has_several_lockfiles = False
        self._rules_are_read = threading.Event()

    def run(self, start: Path | None, flags: Mapping[str, object], host_checks: HostChecks) -> None:
        with self._step(Step("Checking the Hermes profiles")):
            self.checks += host_checks()
        if start is not None:
            with self._failing_as(Topic.AUDIT):
                self._examine(start, flags)

    def _examine(self, start: Path, flags: Mapping[str, object]) -> None:
        with self._step(Step("Reading the project's manifests and settings")):
            site = Site.find(start, flags)
            self.checks.append(interruption_check(site.root))
            self.rules, managers = configured_rules(site.projects, site.settings), site.managers()
        self.managers = [manager.project.manager for manager in managers]
        self.has_several_lockfiles = sum(bool(project.lockfile) for project in site.projects) > 1
        with self._step(Step("Measuring the free space")):
            self.checks += space_checks(site.root, managers, site.settings)
        surveyed = [manager for manager in managers if self._survey(site, manager)]
        # Side by side, so that neither a slow registry nor a large project holds up the other's rows.
        jobs = [*(partial(self._audit, manager) for manager in surveyed), partial(self._read_rules, site, surveyed)]
        in_parallel(lambda job: job(), jobs)
        audits = [each.audit for each in self.audits.values()]
        self.checks += ignore_checks(site.settings, audits, is_complete=len(audits) == len(managers))

    def _survey(self, site: Site, manager: Manager) -> bool:
        name = manager.project.manager
        step = Step("Reading the lockfile and the installed packages", manager=name)
        with self._failing_as(Topic.AUDIT, name), self._step(step):
            self.situations[name] = survey(site, manager, self.rules)
            self._check(manager, lockfile_checks)
        return name in self.situations

    def _audit(self, manager: Manager) -> None:
        name = manager.project.manager
        settings = self.situations[name].settings
        remedy = _RAISE_LIMIT if settings.advisories else _CHECK_REGISTRY
        unknown = ", so the advisories are unknown"
        with self._failing_as(Topic.AUDIT, name):
            with self._step(Step("Preparing the audit", Topic.AUDIT, name, unknown)):
                index = open_index(manager, settings)
            with self._step(Step("The audit", Topic.AUDIT, name, unknown, remedy)):
                first = self.audits[name] = run_audit(manager, self.situations[name], index)
            # The project's text may narrow the scope. The index has its answers, so nothing is asked again.
            self._rules_are_read.wait()
            situation = self.situations[name]
            is_same = situation.excluded == first.situation.excluded
            self.audits[name] = replace(first, situation=situation) if is_same else run_audit(manager, situation, index)

    def _read_rules(self, site: Site, managers: list[Manager]) -> None:
        step = Step("Reading the project's files for rules", consequence=", so only those in the settings were applied")
        try:
            with self._failing_as(Topic.UNFINISHED), self._step(step):
                rules = site.read_rules()
                for manager in managers:
                    name = manager.project.manager
                    self.situations[name] = replace(self.situations[name], rules=rules_for(manager, rules))
                self.rules = rules
                self.checks += rule_checks(rules, site.root)
        finally:
            self._rules_are_read.set()
        for manager in managers:
            with self._step(Step("Weighing the fix commands", manager=manager.project.manager)):
                self._check(manager, command_checks)
            with self._step(Step("Measuring the excluded packages", manager=manager.project.manager)):
                self._check(manager, excluded_checks)

    def _check(self, manager: Manager, checks: Callable[[Manager, Situation], Iterable[Check]]) -> None:
        name = manager.project.manager
        with self._failing_as(Topic.UNFINISHED, name):
            self.checks += [replace(check, manager=name) for check in checks(manager, self.situations[name])]

    @contextmanager
    def _step(self, step: Step) -> Iterator[None]:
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
