"""Orders the checks, and keeps whatever has been found when the time is up."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from safefix.managers.protocol import Manager
from safefix.model.check import Check, Diagnosis, Health, Topic
from safefix.model.errors import InputError, SafefixError
from safefix.model.rule import RuleSet
from safefix.model.situation import Situation
from safefix.pipeline.doctor.advisories import audit_checks, ignore_checks, updater_checks
from safefix.pipeline.doctor.commands import command_checks, rule_checks
from safefix.pipeline.doctor.disk import excluded_checks, interruption_check, lockfile_checks, space_checks
from safefix.pipeline.survey import Site, run_audit, survey
from safefix.stages.audit import Audit
from safefix.system.deadline import finishes_within
from safefix.system.parallel import in_parallel

HostChecks = Callable[[], Iterable[Check]]


def diagnose(start: Path | None, flags: Mapping[str, object], seconds: float, host_checks: HostChecks) -> Diagnosis:
    """With no folder, only the host's checks are made."""
    examination = _Examination()
    in_time = finishes_within(seconds, lambda: examination.run(start, flags, host_checks))
    checks, audits = list(examination.checks), dict(examination.audits)
    if not in_time:
        checks += _overdue(checks, examination.awaited if start else [], seconds)
    managers = ["", *examination.awaited]
    checks.sort(key=lambda check: (list(Topic).index(check.id), managers.index(check.manager)))
    return Diagnosis(
        tuple(checks),
        tuple(situation.overview for situation in list(examination.situations)),
        examination.rules,
        tuple(finding for name in sorted(audits) for finding in audits[name].findings),
    )


def _overdue(checks: list[Check], awaited: list[str], seconds: float) -> list[Check]:
    limit = f"within the time limit of {seconds:g} s"
    answered = {check.manager for check in checks if check.id is Topic.AUDIT}
    message = f"The audit did not finish {limit}, so the advisories are unknown."
    remedy = "Check the connection to the registry, raise --timeout, or pass --advisories FILE."
    late = [Check(Topic.AUDIT, Health.UNKNOWN, message, remedy, manager=n) for n in awaited if n not in answered]
    return late or [Check(Topic.UNFINISHED, Health.UNKNOWN, f"Some checks did not finish {limit}.", "Raise --timeout.")]


class _Examination:
    def __init__(self) -> None:
        self.checks: list[Check] = []
        self.rules = RuleSet()
        self.situations: list[Situation] = []
        self.audits: dict[str, Audit] = {}
        self.awaited = [""]
        """The managers whose audits are due, once they are known."""

    def run(self, start: Path | None, flags: Mapping[str, object], host_checks: HostChecks) -> None:
        self.checks += host_checks()
        if start is not None:
            with self._failing_as(Topic.AUDIT):
                self._examine_site(Site.find(start, flags))

    def _examine_site(self, site: Site) -> None:
        self.checks.append(interruption_check(site.root))
        self.rules = site.read_rules()
        self.checks += rule_checks(self.rules, site.root)
        managers = site.managers()
        self.checks += space_checks(site.root, managers, site.settings)
        self.awaited = [manager.project.manager for manager in managers]
        surveyed = []
        for manager in managers:
            with self._failing_as(Topic.AUDIT, manager.project.manager):
                self.situations.append(survey(site, manager, self.rules))
                surveyed.append((manager, self.situations[-1]))
        # Side by side, so that a registry that never answers holds up no other row.
        in_parallel(lambda job: job[0](*job[1]), [(step, p) for step in (self._audit, self._look) for p in surveyed])
        audits = list(self.audits.values())
        self.checks += ignore_checks(site.settings, audits, is_complete=len(audits) == len(managers))

    def _audit(self, manager: Manager, situation: Situation) -> None:
        name = manager.project.manager
        with self._failing_as(Topic.AUDIT, name):
            audited = run_audit(manager, situation)
            audit = self.audits[name] = audited.audit
            self._add(name, (Check(Topic.OUT_OF_SCOPE, Health.NOTE, gap) for gap in audited.gaps))
            self._add(name, audit_checks(situation, audit))
            if audit.findings:
                self._add(name, updater_checks(situation))

    def _look(self, manager: Manager, situation: Situation) -> None:
        for checks in (lockfile_checks, command_checks, excluded_checks):
            with self._failing_as(Topic.UNFINISHED, manager.project.manager):
                self._add(manager.project.manager, checks(manager, situation))

    def _add(self, manager: str, checks: Iterable[Check]) -> None:
        self.checks.extend([replace(check, manager=manager) for check in checks])

    @contextmanager
    def _failing_as(self, topic: Topic, manager: str = "") -> Iterator[None]:
        try:
            yield
        except (SafefixError, OSError) as error:
            what = "The audit" if topic is Topic.AUDIT else "A check"
            status = Health.ERROR if isinstance(error, InputError) else Health.UNKNOWN
            cause, _, advice = str(error).removesuffix(".").partition(". ")
            remedy = f"{advice}." if advice else "Correct that, and run the checks again."
            self._add(manager, [Check(topic, status, f"{what} could not run: {cause}.", remedy)])
