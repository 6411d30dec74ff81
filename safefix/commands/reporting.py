"""Builds a run's report from the results of the stages that finished."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from safefix.model.audit import Audit
from safefix.model.comparison import Comparison
from safefix.model.errors import BusyError, Exit, LowDiskError, SafefixError
from safefix.model.finding import Finding
from safefix.model.plan import Plan
from safefix.model.project_state import ProjectState
from safefix.model.report import NotAudited, Report, Status
from safefix.model.settings import Settings
from safefix.model.units import listed
from safefix.model.verdict import Refusal, RefusalCode, RefusedError
from safefix.system.files import describe_unexpected
from safefix.system.restore import leftovers

_STATUS = {Exit.NOT_PLANNED: Status.INCOMPLETE, Exit.ROLLED_BACK: Status.ROLLED_BACK}


class ReportBuilder:
    """A flow adds the results of its stages, and decides nothing by them."""

    def __init__(self, command: str, *, is_member: bool = False) -> None:
        self.audited_files: set[str] = set()
        self.unmatched: dict[str, str] = {}
        """Warnings on what the user named and the project lacks. A recursive run gives only those that all share."""
        self._is_member, self._spares_backlog = is_member, False
        self._report = Report(Status.PLANNED, Exit.CLEAN, command)
        self._settings = Settings()
        self._unread: list[str] = []
        self._is_applied = False
        self._ending: tuple[Status, Exit] | None = None

    def add(self, **fields: Any) -> None:
        """Fields of the report that a stage gives as they are, such as `plan` or `estimate`."""
        self._report = replace(self._report, **fields)

    def note(self, *notes: str) -> None:
        self.add(notes=tuple(dict.fromkeys((*self._report.notes, *notes))))

    def warn(self, *warnings: str) -> None:
        self.add(warnings=tuple(dict.fromkeys((*self._report.warnings, *warnings))))

    def pass_over(self, *rows: NotAudited) -> None:
        """A file keeps the first reason that it was given."""
        by_file = {row.file: row for row in (*rows, *self._report.not_audited)}
        self.add(not_audited=tuple(sorted(by_file.values())))

    def add_comparison(self, comparison: Comparison | None, *, is_dry: bool) -> None:
        self._spares_backlog = is_dry
        self.add(comparison=comparison)

    def add_survey(self, state: ProjectState) -> None:
        self._settings = state.settings
        self.add(projects=(*self._report.projects, state.overview))

    def add_audits(self, audits: Sequence[Audit], *, is_whole: bool = True) -> None:
        self.audited_files |= {name for audit in audits for name in audit.state.files}
        self.pass_over(*(NotAudited(*row) for audit in audits for row in audit.state.graph.passed_over.items()))
        self._unread += (sentence for audit in audits for sentence in audit.state.graph.unread)
        self.add(
            audited=is_whole,
            findings=tuple(finding for audit in audits for finding in audit.findings),
            out_of_scope=tuple(finding for audit in audits for finding in audit.out_of_scope),
            ignored=tuple(each for audit in audits for each in audit.ignored),
        )

    def add_applied(self, plan: Plan | None) -> None:
        self._is_applied = True
        self.add(plan=plan)

    def end(self, status: Status, exit_code: Exit, **fields: Any) -> None:
        """For an outcome that does not follow from the findings and the plan."""
        self._ending = status, exit_code
        self.add(**fields)

    def build(self) -> Report:
        status, exit_code = self._ending or self._outcome()
        unmatched = () if self._is_member else self.unmatched.values()
        return replace(self._report, status=status, exit_code=exit_code, warnings=(*self._report.warnings, *unmatched))

    def _spare_backlog(self) -> None:
        """Against a baseline, a dry run with nothing new does not fail for what a fix of the rest would meet."""
        report = self._report
        is_stopped = self._ending is not None and self._ending[0] in (Status.REFUSED, Status.INCOMPLETE)
        if (
            self._spares_backlog
            and is_stopped
            and report.audited
            and not self._exit_for(report.findings, report.findings)
        ):
            self.warn(*(f"A fix would be refused: {refusal.message}" for refusal in report.refusals))
            self.warn(*[f"No fix could be planned: {report.error}"] * bool(report.error))
            self.end(Status.PLANNED, Exit.CLEAN, refusals=(), error=None, plan=None, estimate=None, suggestion=None)

    def finish(self) -> Report:
        """With anything that the audit could not read, the run is never clean."""
        if self._report.root and (stuck := leftovers(self._report.root)):
            self.warn(
                f"A rollback could not delete some files, and moved them to {listed(stuck)}. Delete that yourself."
            )
        self._spare_backlog()
        report, unread = self.build(), [f"Not audited: {sentence}." for sentence in self._unread]
        if unread and report.status is Status.CLEAN:
            self.end(Status.INCOMPLETE, Exit.NOT_PLANNED, error="\n".join(unread), plan=None)
        elif unread:
            self.warn(*unread)
            least = Exit.CLEAN if self._settings.fail_on == "never" else Exit.ADVISORIES
            self.end(report.status, max(report.exit_code, least))
        return self.build()

    def _outcome(self) -> tuple[Status, Exit]:
        report, plan = self._report, self._report.plan or Plan("")
        if self._is_applied:
            return Status.APPLIED, self._exit_for([each.finding for each in plan.remaining], ())
        if report.damage:
            return Status.PLANNED, Exit.ADVISORIES
        status = Status.CLEAN if plan.is_empty and not report.findings else Status.PLANNED
        return status, self._exit_for(report.findings, plan.fixed)

    def _exit_for(self, findings: Sequence[Finding], fixable: Sequence[Finding]) -> Exit:
        counted = {"any": findings, "fixable": fixable, "never": ()}[self._settings.fail_on]
        ranks = (finding.advisory.severity.rank for finding in counted if finding.is_new is not False)
        fails = any(rank >= self._settings.audit_level.rank for rank in ranks)
        return Exit.ADVISORIES if fails else Exit.CLEAN

    @contextmanager
    def catching(self, *, everything: bool = False) -> Iterator[None]:
        """A refusal or an expected error ends the block, and becomes the status. With `everything`, any error does."""
        try:
            yield
        except RefusedError as refused:
            self.end(Status.REFUSED, Exit.REFUSED, refusals=refused.refusals)
        except BusyError as error:
            refusal = Refusal(RefusalCode.BUSY, f"{str(error).capitalize()}. Wait for it to finish.")
            self.end(Status.REFUSED, Exit.REFUSED, refusals=(refusal,))
        except LowDiskError as error:
            refusal = Refusal(RefusalCode.LOW_DISK, f"Planning was stopped: {error}.")
            self.end(Status.REFUSED, Exit.REFUSED, refusals=(refusal,))
        except SafefixError as error:
            self.end(_STATUS.get(error.exit_code, Status.ERROR), error.exit_code, error=str(error))
        except Exception as error:
            if not everything or (message := describe_unexpected(error)) is None:
                raise
            self.end(Status.INCOMPLETE, Exit.NOT_PLANNED, error=message)


@contextmanager
def reporting(command: str) -> Iterator[ReportBuilder]:
    report = ReportBuilder(command)
    with report.catching():
        yield report
