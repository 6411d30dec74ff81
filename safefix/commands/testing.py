"""`--test`: keeps the upgrades under which the user's command passes.

Each trial is a transaction of its own that starts from the old project, so a kill at any moment is rolled back to that.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from safefix.commands.falling_back import below, lower_upgrades
from safefix.commands.install import install
from safefix.commands.job import Job
from safefix.commands.offer import Offer
from safefix.commands.pricing import judge_and_price
from safefix.commands.replanning import blaming, part_of, risks_among
from safefix.commands.reporting import ReportBuilder
from safefix.commands.suite import Suite
from safefix.commands.tools import Part
from safefix.model.change import UpgradeKind
from safefix.model.errors import ApplyError, ManagerError, PlanError
from safefix.model.estimate import Estimate
from safefix.model.passing import Passing, keep_passing
from safefix.model.plan import Obstacle, Plan, Reason
from safefix.model.proposal import Intent, merge_plans
from safefix.model.report import SuiteRuns
from safefix.model.risk import RiskKind
from safefix.model.units import counted, listed
from safefix.model.upgrade import SuiteOutcome, Upgrade
from safefix.stages.propose.proposal import propose
from safefix.system import interrupts

# How often a lower version is tried in place of one that failed: for a major step, and for a smaller one.
_STEPS_DOWN, _SMALL_STEPS_DOWN = 4, 2
_SIGNS_OF_HIJACKING = (RiskKind.NEW_INSTALL_SCRIPT, RiskKind.LOST_PROVENANCE, RiskKind.YOUNG)
# After this many failures with no pass between them, the tests are tried on the old project again.
_SUSPICIOUS = 3


class _Trial(NamedTuple):
    parts: Sequence[Part]
    cost: Estimate
    problem: str | None = None
    """Why it cannot be installed."""

    @property
    def upgrades(self) -> list[Upgrade]:
        return [upgrade for _, proposal in self.parts for upgrade in proposal.plan.upgrades]

    @property
    def key(self) -> object:
        """Equal for trials that would install the same."""
        return tuple((change.path, change.after) for _, proposal in self.parts for change in proposal.plan.files)

    @property
    def is_empty(self) -> bool:
        return all(proposal.plan.is_empty for _, proposal in self.parts)


def install_tested(job: Job, report: ReportBuilder, offer: Offer) -> None:
    tests = Suite(job, offer.parts)
    try:
        tests.check_passes_unchanged()
        _Search(job, report, tests, offer).run()
    finally:
        report.add(tests=SuiteRuns(tests.command, tests.runs))


class _Search:
    def __init__(self, job: Job, report: ReportBuilder, tests: Suite, offer: Offer) -> None:
        self._job, self._report, self._tests, self._offer = job, report, tests, offer
        self._whole = _Trial(offer.parts, offer.cost)
        self._results: dict[object, str | None] = {}
        self._applied: list[Plan] | None = None
        self._kept: list[Upgrade] = []
        self._failed: dict[Upgrade, str] = {}
        self._best: _Trial | None = None
        self._has_checked_again = False

    def run(self) -> None:
        if (failure := self._test(self._whole, keep=True)) is None:
            return self._finish(self._whole)
        if self._whole.parts[0][1].intent is not Intent.FIX or not self._whole.upgrades:
            raise ApplyError(f"`{self._tests.command}` fails with this change.\n{failure}")
        self._check_passes_with_the_old_lockfile()
        failed = self._try_out(self._whole.upgrades)
        for step in range(_STEPS_DOWN):
            is_due = any(step < _SMALL_STEPS_DOWN or each.kind is UpgradeKind.MAJOR for each in failed)
            failed = self._try_out(self._lower_upgrades(with_majors=True)) if is_due else []
        if any(each.kind is UpgradeKind.MAJOR for each in self._failed):
            self._try_out(self._lower_upgrades(with_majors=False))
        best = self._best or self._plan([])
        parts = blaming(best.parts, self._whole.parts, {each: self._obstacle(each) for each in self._failed})
        best = best._replace(parts=self._offer.suggest(parts, below(self._failed, self._kept)))
        if not best.is_empty:
            interrupts.raise_if_dropped()
            self._install_for_good(best)
        return self._finish(best)

    def _check_passes_with_the_old_lockfile(self) -> None:
        """Where the disk differs from the lockfile, every trial installs that difference too."""
        parts = [
            (
                tools,
                propose(
                    tools.manager,
                    p.audit,
                    Intent.FIX,
                    "minimal",
                    p.state.unchanged,
                    p.target.scope if p.target else None,
                ),
            )
            for tools, p in self._whole.parts
        ]
        names = list(dict.fromkeys(change.name for _, proposal in parts for change in proposal.plan.changes))
        if names and (failure := self._test(_Trial(parts, self._whole.cost))) is not None:
            raise ApplyError(
                f"`{self._tests.command}` fails with the lockfile as it stands, so no upgrade can be tested. "
                f"What is installed differs from it in {listed(names)}.\n{failure}"
            )

    def _obstacle(self, upgrade: Upgrade) -> Obstacle:
        advice = f"`{self._tests.command}` fails with {upgrade.name} {upgrade.leads[0].new}."
        return Obstacle(Reason.TESTS_FAILED, advice)

    def _install_for_good(self, best: _Trial) -> None:
        """Where other runs have come since it passed, they may have left something behind, so it is tested again."""
        if next(reversed(self._results)) == best.key:
            self._applied = install(self._job, self._report, best.parts, best.cost)
            return
        del self._results[best.key]
        if (failure := self._test(best, keep=True)) is not None:
            why = "fails with upgrades that it has passed before, so it may be flaky. Name a command that is not"
            raise ApplyError(f"`{self._tests.command}` {why}.\n{failure}")

    def _finish(self, trial: _Trial) -> None:
        shown = merge_plans([proposal.plan for _, proposal in trial.parts])
        plan = replace(merge_plans(self._applied), strategy=shown.strategy) if self._applied else shown
        passed = (replace(each, test=SuiteOutcome(True)) for each in plan.upgrades)
        failed = (replace(each, test=SuiteOutcome(False, why)) for each, why in self._failed.items())
        plan = replace(plan, upgrades=(*passed, *(each for each in failed if each not in plan.upgrades)))
        self._report.add(plan=plan, estimate=trial.cost)
        if self._applied:
            self._report.add_applied(plan)

    def _try_out(self, upgrades: Sequence[Upgrade]) -> list[Upgrade]:
        """Beside those that have passed, the mildest first. Returns those that failed."""
        if not upgrades:
            return []
        ordered = sorted(upgrades, key=lambda each: list(UpgradeKind).index(each.kind))
        passing = keep_passing(
            ordered, lambda batch: self._plan([*self._kept, *batch]), self._test, should_stop=self._check_not_flaky
        )
        self._kept, self._best = self._kept + passing.kept, passing.result or self._best
        self._failed |= passing.dropped
        return list(passing.dropped)

    def _check_not_flaky(self, passing: Passing[Upgrade, _Trial, str]) -> bool:
        """Tests that leave something behind can fail every run but the first, and each upgrade would be blamed."""
        if len(passing.dropped) == _SUSPICIOUS and not (passing.kept or self._kept or self._has_checked_again):
            self._has_checked_again = True
            self._tests.check_passes_unchanged()
        return False

    def _plan(self, upgrades: Sequence[Upgrade]) -> _Trial:
        interrupts.raise_if_dropped()
        if set(upgrades) == set(self._whole.upgrades):
            return self._whole
        try:
            with self._job.progress(f"Planning {counted(len(upgrades), 'upgrade')}"):
                parts = part_of(self._whole.parts, upgrades, self._offer.unticked)
        except PlanError as error:
            return self._whole._replace(problem=f"It could not be planned without the others: {error}")
        cost, refusals = judge_and_price(self._job, parts)
        trial = _Trial(parts, cost, refusals[0].message if refusals else None)
        risky = next((each for each in trial.upgrades if self._has_unseen_risk(each)), None)
        return (
            trial._replace(problem=f"Without the others, {risky.name} has a risk that was not shown.")
            if risky
            else trial
        )

    def _test(self, trial: _Trial, *, keep: bool = False) -> str | None:
        if trial.problem or trial.is_empty:
            return trial.problem
        key = trial.key
        label = f"Testing {counted(len(trial.upgrades), 'upgrade')}" if trial.upgrades else "Testing the change"
        label += "" if keep else f" of {len(self._whole.upgrades)}, to find those that fail"

        def try_out() -> bool:
            self._results[key] = self._tests.failure_with(trial.parts, label)
            return keep and self._results[key] is None

        if key not in self._results:
            interrupts.raise_if_dropped()
            try:
                self._applied = install(self._job, self._report, trial.parts, trial.cost, try_out)
            except ApplyError as error:
                # An interrupt, a full disk or a failing registry says nothing about the upgrades.
                if not isinstance(error.__cause__, ApplyError | ManagerError):
                    raise
                self._results[key] = f"The install failed: {error}"
        return self._results[key]

    def _lower_upgrades(self, *, with_majors: bool) -> list[Upgrade]:
        bounds = below(self._failed, self._kept, with_majors=with_majors).without(self._offer.unticked)
        with self._job.progress("Looking for lower versions"):
            found = lower_upgrades(self._whole.parts, self._failed, self._best.upgrades if self._best else (), bounds)
        risky = [each for each in found if self._has_unseen_risk(each)]
        self._report.note(
            *(f"{each.leads[0].release} was not tried: it has a risk that the plan did not show." for each in risky)
        )
        return [each for each in found if each not in risky and each not in self._kept]

    def _has_unseen_risk(self, upgrade: Upgrade) -> bool:
        """A version that was not in the plan may have no sign of hijacking that its package was not shown with."""
        seen = {(risk.kind, risk.release.name) for each in self._whole.upgrades for risk in each.risks}
        signs = {(risk.kind, risk.release.name) for risk in risks_among(upgrade, _SIGNS_OF_HIJACKING)}
        return bool(signs - seen or risks_among(upgrade, self._whole.parts[0][1].state.settings.avoid))
