"""One command on several projects: each is planned by itself, and then there is one budget and one question.

Each project has its own lock and its own transaction, so one that fails is rolled back and the others go on.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace

from safefix.commands.concluding import carry_out
from safefix.commands.job import Job
from safefix.commands.offer import Offer
from safefix.commands.reporting import ReportBuilder
from safefix.model.combining import combined, seen_from_above
from safefix.model.errors import Exit
from safefix.model.estimate import Estimate, merge_estimates
from safefix.model.project import ROOT
from safefix.model.report import Report, Status
from safefix.model.rule import RuleSet
from safefix.model.settings import Settings
from safefix.model.upgrade import Upgrade
from safefix.model.verdict import Refusal
from safefix.stages.judge.gates import judge
from safefix.stages.judge.limits import Budget
from safefix.system import interrupts

Offering = Callable[[Job, ReportBuilder], AbstractContextManager[Offer | None]]
"""A flow up to its question. It holds the project's lock until it is left."""


@dataclass
class _Member:
    folder: str
    job: Job
    report: ReportBuilder
    offer: Offer | None = None
    """A dry run keeps none: with all that its planners have fetched, a hundred would fill the memory."""
    cost: Estimate | None = None
    """Of a plan that waits to be applied."""
    max_download: int = 0
    built: Report | None = None


class Batch:
    def __init__(self, job: Job, whole: Report, settings: Settings, held: ExitStack) -> None:
        """`whole` and `settings` are those of the top folder. `held` keeps the projects open."""
        self._job, self.whole, self._settings, self._held = job, whole, settings, held
        self._members: list[_Member] = []

    def add(self, folder: str, job: Job, offering: Offering) -> ReportBuilder:
        from safefix.system.http import close_idle_connections

        @contextmanager
        def progress(label: str) -> Iterator[None]:
            with self._job.progress(label if folder == ROOT else f"{label} in {folder}/"):
                yield

        job = replace(job, progress=progress)
        member = _Member(folder, job, ReportBuilder(self.whole.command, is_member=True))
        self._members.append(member)
        with member.report.catching(everything=True), ExitStack() as own:
            offer = own.enter_context(offering(job, member.report))
            if offer and offer.has_changes:
                member.cost, member.max_download = offer.cost, offer.settings.max_download
                if job.approve:
                    member.offer = offer
                    self._held.push(own.pop_all())
        close_idle_connections()
        return member.report

    def ask(self, *, may_choose: bool = False) -> bool:
        """Whether there is something to apply, which fits the budget and which the user has agreed to."""
        approve = self._job.approve
        if approve is None or not self._offers() or self._refusals():
            return False
        report = self.report()
        is_approved = approve(report, self if may_choose and report.plan and report.plan.upgrades else None)
        return is_approved and bool(self._offers()) and not self._refusals()

    def apply(self) -> None:
        waiting = [(member, member.offer) for member in self._members if member.offer and member.offer.has_changes]
        try:
            while waiting:
                member, offer = waiting[0]
                interrupts.resume()
                member.built = None
                with member.report.catching(everything=True):
                    carry_out(member.job, member.report, offer)
                del waiting[0]
            interrupts.ignore_from_now()
        except KeyboardInterrupt:
            for member, _ in waiting:
                member.built = None
                member.report.end(Status.INCOMPLETE, Exit.NOT_PLANNED, error="interrupted before it was changed")

    def tick(self, kept: Collection[Upgrade]) -> Report:
        for member in self._members:
            own = {replace(each, project=ROOT) for each in kept if each.project == member.folder}
            if member.offer and own != set(member.offer.plan.upgrades):
                member.offer.tick(own)
                member.built, member.cost = None, member.offer.cost if member.offer.has_changes else None
        return self._with_choice()

    def finish(self) -> Report:
        for member in self._members:
            if member.offer and member.offer.unticked:
                member.offer.finish()
                member.built = None
        return self._with_choice()

    def _with_choice(self) -> Report:
        report = self.report()
        return replace(report, refusals=(*report.refusals, *(r for each in self._offers() for r in each.refusals)))

    def report(self) -> Report:
        for member in self._members:
            member.built = member.built or seen_from_above(member.report.finish(), member.folder)
        whole, members = self.whole, [member.built for member in self._members if member.built]
        # A name that one project has is no mistake in the others.
        unmatched = [member.report.unmatched for member in self._members if member.report.audited_files]
        everywhere = [text for key, text in (unmatched or [{}])[0].items() if all(key in each for each in unmatched)]
        whole = replace(whole, warnings=(*whole.warnings, *everywhere))
        refusals = self._refusals()
        if refusals and self._job.only_compares and not any(each.exit_code for each in members):
            whole = replace(
                whole, warnings=(*whole.warnings, *(f"A fix would be refused: {r.message}" for r in refusals))
            )
        elif refusals:
            whole = replace(whole, status=Status.REFUSED, exit_code=Exit.REFUSED, refusals=tuple(refusals))
            stopped = (m.is_on_offer and m.has_changes for m in members)
            members = [
                replace(m, status=Status.REFUSED, exit_code=Exit.REFUSED) if is_stopped else m
                for m, is_stopped in zip(members, stopped, strict=True)
            ]
        return combined(whole, members)

    def _offers(self) -> Sequence[Offer]:
        return [member.offer for member in self._members if member.offer and member.offer.has_changes]

    def _refusals(self) -> list[Refusal]:
        """The top folder's own limits hold for the sum. Where it sets none, the projects' do."""
        if not (costs := [member.cost for member in self._members if member.cost]):
            return []
        cost, settings = replace(merge_estimates(costs), builds=()), self._settings
        if "max-download" not in settings.from_project:
            settings = replace(settings, max_download=max(member.max_download for member in self._members))
        if "min-free" in settings.from_project:
            floors = (settings.min_free_on(usage.filesystem.total_bytes) for usage in cost.usages)
            usages = (
                replace(u, min_free_bytes=max(u.min_free_bytes, f)) for u, f in zip(cost.usages, floors, strict=True)
            )
            cost = replace(cost, usages=tuple(usages))
        # In a folder that is no project, a ban can only be meant for all.
        is_project = any(member.folder == ROOT for member in self._members) or self.whole.command == "undo"
        rules = RuleSet(() if is_project else settings.rules)
        return judge(rules, Budget(cost, settings), invocation=self._job.invocation)
