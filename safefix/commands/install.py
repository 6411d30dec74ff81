"""Applies approved proposals in one transaction: install, verify, run scripts, commit."""

from collections.abc import Sequence
from dataclasses import replace

from safefix.commands.proposal import Proposal
from safefix.commands.records.undo_record import dump_undo_record
from safefix.commands.session import Session
from safefix.model.errors import ApplyError, PlanError
from safefix.model.plan import Plan, Reason, Remaining, Target
from safefix.model.project import Installed
from safefix.model.units import listed
from safefix.model.verdict import Refusal, RefusalCode, refuse
from safefix.stages.apply import changing
from safefix.stages.preflight import check_writable
from safefix.stages.propose.plan import disk_after
from safefix.stages.verify import verify_contents, verify_files, verify_tree
from safefix.system.scratch import temp_root
from safefix.system.state import UNDO_RECORD
from safefix.system.transaction import Transaction


def install(session: Session, proposals: Sequence[Proposal]) -> list[Plan]:
    """Returns the plans, with what remains as counted from the disk."""
    root, active = session.site.root, [proposal for proposal in proposals if not proposal.plan.is_empty]
    for proposal in active:
        refuse(_judge_staleness(proposal))
    changed = {change.path: change.after for proposal in active for change in proposal.plan.files}
    installing = [(proposal, proposal.target) for proposal in active if proposal.target]
    footprints = [footprint for proposal in active for footprint in proposal.footprints()]
    check_writable(
        root, [*changed, *(footprint.home for footprint in footprints if footprint.linked or footprint.listed)]
    )
    if session.report.command not in ("undo", "verify"):
        changed[UNDO_RECORD] = dump_undo_record(active)
    lockfiles = [p.tools.state.project.lockfile for p, _ in installing if p.tools.state.project.lockfile]
    watched = [
        root,
        *(
            path
            for p, _ in installing
            for path in (p.tools.manager.reader.tree, p.tools.manager.reader.cache, temp_root())
        ),
    ]
    with changing(
        root, dict.fromkeys([*changed, *lockfiles]), footprints, watched, session.site.settings.min_free_on
    ) as transaction:
        transaction.write(changed)
        trees = {id(proposal): _install(session, proposal, target, transaction) for proposal, target in installing}
        for proposal, target in installing:
            trees[id(proposal)] = _run_scripts(session, proposal, target, transaction) or trees[id(proposal)]
        for proposal in active:
            verify_files(proposal.tools.manager, proposal.resolution.files)
        plans = [_recounted(proposal, trees.get(id(proposal))) for proposal in proposals]
        notes = [note for proposal, target in installing for note in proposal.tools.installer.install_notes(target)]
    session.note(*notes)
    return plans


def _judge_staleness(proposal: Proposal) -> list[Refusal]:
    manager, state = proposal.tools.manager, proposal.tools.state
    files = manager.reader.read_files()
    changed = sorted(path for path in files.keys() | state.files.keys() if files.get(path) != state.files.get(path))
    if not changed and manager.reader.read_installed(state.graph) != state.installed:
        changed = [manager.reader.tree.name]
    message = f"{listed(changed)} changed after the plan was made."
    return [Refusal(RefusalCode.STALE_PLAN, message, instead="safefix audit")] if changed else []


def _install(session: Session, proposal: Proposal, target: Target, transaction: Transaction) -> Installed:
    tools, before = proposal.tools, proposal.tools.state.installed
    with session.progress("Installing"):
        tools.installer.install(target, before, proposal.resolution.files, transaction)
    with session.progress("Verifying"):
        installed = verify_tree(tools.manager, target, disk_after(before, target))
        session.warn(*(f"Not compared with an archive: {line}." for line in verify_contents(tools.installer, target)))
    return installed


def _run_scripts(session: Session, proposal: Proposal, target: Target, transaction: Transaction) -> Installed | None:
    tools = proposal.tools
    names = sorted({package.name for package in tools.installer.scripted(target)})
    if not names:
        return None
    known = session.report.estimate.script_downloads if session.report.estimate else ()
    places = listed([script.goes_to for script in known if script.outside_bytes]) or "a cache in your home folder"
    session.note(
        f"Install scripts ran for {listed(names)}. What they leave outside the project, "
        f"such as in {places}, is never rolled back."
    )
    with session.progress("Running install scripts"):
        try:
            tools.installer.run_scripts(target, transaction)
        except PlanError as error:
            raise ApplyError(f"an install script failed: {error}") from error
        return verify_tree(tools.manager, target, disk_after(tools.state.installed, target), scripts_ran=True)


def _recounted(proposal: Proposal, installed: Installed | None) -> Plan:
    plan = proposal.plan
    if installed is None or installed.packages == disk_after(proposal.tools.state.installed, proposal.target):
        return plan
    foreseen = {(each.finding.identity, each.finding.version): each for each in plan.remaining}
    advice = "It came with the install, though the lockfile does not show it. Run safefix again."
    findings = proposal.tools.audit_of(proposal.resolution, proposal.target, installed)
    remaining = tuple(foreseen.get((f.identity, f.version)) or Remaining(f, Reason.UNKNOWN, advice) for f in findings)
    left = {finding.identity for finding in findings}
    return replace(plan, remaining=remaining, fixed=tuple(f for f in plan.fixed if f.identity not in left))
