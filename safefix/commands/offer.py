"""The plan at the question, which the user can narrow to some of its upgrades."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from safefix.commands.job import Job
from safefix.commands.pricing import judge_and_price
from safefix.commands.replanning import blaming, part_of
from safefix.commands.reporting import ReportBuilder
from safefix.commands.suggesting import with_suggestion
from safefix.commands.tools import Part
from safefix.model.bounds import Bounds
from safefix.model.estimate import Estimate
from safefix.model.plan import Obstacle, Plan, Reason
from safefix.model.proposal import Intent, merge_plans
from safefix.model.report import Report
from safefix.model.upgrade import Upgrade
from safefix.model.verdict import Refusal

_NOT_CHOSEN = Obstacle(Reason.NOT_SELECTED, "Its upgrade was not chosen.")


class Offer:
    def __init__(self, job: Job, report: ReportBuilder, parts: Sequence[Part], cost: Estimate) -> None:
        self._job, self._report, self._whole = job, report, parts
        self.parts, self.cost, self.refusals = parts, cost, list[Refusal]()
        self.unticked: list[Upgrade] = []
        self.settings, self.intent = parts[0][1].state.settings, parts[0][1].intent
        self.is_applied = False

    @property
    def has_changes(self) -> bool:
        return not self.plan.is_empty

    @property
    def is_tested(self) -> bool:
        return bool(self.settings.test) and self.intent not in (Intent.UNDO, Intent.REPAIR) and self.has_changes

    @property
    def plan(self) -> Plan:
        return merge_plans([proposal.plan for _, proposal in self.parts])

    def tick(self, kept: Collection[Upgrade]) -> Report:
        self.unticked = [each for _, proposal in self._whole for each in proposal.plan.upgrades if each not in kept]
        with self._job.progress("Planning"):
            parts = part_of(self._whole, kept, self.unticked)
        self.parts = blaming(parts, self._whole, dict.fromkeys(self.unticked, _NOT_CHOSEN))
        self.cost, self.refusals = judge_and_price(self._job, self.parts)
        return self._shown()

    def finish(self) -> Report:
        self.parts = self.suggest(self.parts, Bounds())
        return self._shown()

    def suggest(self, parts: Sequence[Part], bounds: Bounds) -> list[Part]:
        """Gives the report the command that clears more than `parts`, and still leaves what was unticked."""
        advised, suggestion = with_suggestion(self._job, parts, bounds, [each.name for each in self.unticked])
        self._report.add(suggestion=suggestion)
        return advised

    def _shown(self) -> Report:
        self._report.add(plan=self.plan, estimate=self.cost)
        return replace(self._report.build(), refusals=tuple(self.refusals))
