"""Applies approved proposals in one transaction: install, verify, run scripts, commit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from safefix.commands.job import Job
from safefix.commands.records.undo_record import dump_undo_record
from safefix.commands.reporting import ReportBuilder
from safefix.commands.tools import Part, Tools
from safefix.model.errors import ApplyError, PlanError
from safefix.model.estimate import Estimate
from safefix.model.plan import Plan, Reason, Remaining, Target, disk_after
from safefix.model.project import Installed
from safefix.model.proposal import Intent, Proposal
from safefix.model.units import listed
from safefix.model.verdict import refuse
from safefix.stages.apply import changing
from safefix.stages.judge.gates import judge
from safefix.stages.judge.machine import ChangedFiles
from safefix.stages.preflight import changed_since_survey, check_writable
from safefix.stages.verify import verify_contents, verify_files, verify_tree
from safefix.system import interrupts
from safefix.system.scratch import temp_root
from safefix.system.state import UNDO_RECORD
from safefix.system.transaction import Footprint, Transaction


def install(
    job: Job, report: ReportBuilder, parts: Sequence[Part], cost: Estimate, try_out: Callable[[], bool] | None = None
) -> list[Plan] | None:
    """Returns the plans, with what remains as counted from the disk.

    `try_out` is called with the new tree in place. If it returns False, all is rolled back and the result is None.
    """
    active = [(tools, proposal) for tools, proposal in parts if not proposal.plan.is_empty]
    first = active[0][1]
    root = first.state.project.root
    refuse(judge(*(ChangedFiles(changed_since_survey(t.manager.reader, p.state), "planned") for t, p in active)))
    changed = {change.path: change.after for _, proposal in active for change in proposal.plan.files}
    steps = [_Install(job, report, tools, proposal, proposal.target) for tools, proposal in active if proposal.target]
    footprints = [footprint for step in steps for footprint in step.footprints()]
    check_writable(root, [*changed, *(each.home for each in footprints if each.linked or each.listed)])
    if first.intent not in (Intent.UNDO, Intent.REPAIR):
        changed[UNDO_RECORD] = dump_undo_record([proposal for _, proposal in active], job.run_id)
    files = [*changed, *filter(None, (step.proposal.state.project.lockfile for step in steps))]
    readers = [step.tools.manager.reader for step in steps]
    watched = [root, *(path for reader in readers for path in (reader.tree, reader.cache, temp_root()))]
    is_kept = True
    with changing(
        root, files, footprints, watched, first.state.settings.min_free_on, keep=lambda: is_kept
    ) as transaction:
        transaction.write(changed)
        trees = {step.tools: step.install(transaction) for step in steps}
        trees |= {step.tools: tree for step in steps if (tree := step.run_scripts(transaction, cost))}
        for tools, proposal in active:
            verify_files(tools.manager.reader, proposal.resolution.files)
        plans = [_recounted(proposal, trees.get(tools)) for tools, proposal in parts]
        notes = [note for step in steps for note in step.tools.installer.install_notes(step.target)]
        is_kept = try_out is None or try_out()
        if job.ends_the_run and is_kept:
            # A signal after the commit would have the run say that nothing was changed.
            interrupts.ignore_from_now()
    report.note(*notes if is_kept else ())
    return plans if is_kept else None


@dataclass(frozen=True)
class _Install:
    job: Job
    report: ReportBuilder
    tools: Tools
    proposal: Proposal
    target: Target

    def footprints(self) -> list[Footprint]:
        return self.tools.installer.footprints(self.target, self.proposal.state.installed)

    def install(self, transaction: Transaction) -> Installed:
        installer, before = self.tools.installer, self.proposal.state.installed
        with self.job.progress("Installing"):
            installer.install(self.target, before, self.proposal.resolution.files, transaction)
        with self.job.progress("Verifying"):
            installed = verify_tree(self.tools.manager.reader, self.target, disk_after(before, self.target))
            unchecked = verify_contents(installer, self.target)
        self.report.warn(*(f"Not compared with an archive: {line}." for line in unchecked))
        return installed

    def run_scripts(self, transaction: Transaction, cost: Estimate) -> Installed | None:
        if not (names := sorted({package.name for package in self.tools.installer.scripted(self.target)})):
            return None
        places = listed([script.goes_to for script in cost.script_downloads if script.outside_bytes])
        self.report.note(
            f"Install scripts ran for {listed(names)}. What they leave outside the project, "
            f"such as in {places or 'a cache in your home folder'}, is never rolled back."
        )
        with self.job.progress("Running install scripts"):
            try:
                self.tools.installer.run_scripts(self.target, transaction)
            except PlanError as error:
                raise ApplyError(f"an install script failed: {error}") from error
            expected = disk_after(self.proposal.state.installed, self.target)
            return verify_tree(self.tools.manager.reader, self.target, expected, scripts_ran=True)


def _recounted(proposal: Proposal, installed: Installed | None) -> Plan:
    plan, target = proposal.plan, proposal.target
    if installed is None or target is None or installed.packages == disk_after(proposal.state.installed, target):
        return plan
    foreseen = {(each.finding.identity, each.finding.version): each for each in plan.remaining}
    advice = "It came with the install, though the lockfile does not show it. Run safefix again."
    findings = proposal.audit.reaudit(proposal.resolution.graph, installed.packages, target.scope)
    remaining = tuple(foreseen.get((f.identity, f.version)) or Remaining(f, Reason.UNKNOWN, advice) for f in findings)
    left = {finding.identity for finding in findings}
    return replace(plan, remaining=remaining, fixed=tuple(f for f in plan.fixed if f.identity not in left))
