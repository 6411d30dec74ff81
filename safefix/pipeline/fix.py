"""`safefix audit`: discover, read rules, audit, plan, estimate, judge, apply, verify."""

from collections.abc import Sequence
from datetime import date
from itertools import product

from safefix.managers.protocol import Manager
from safefix.model.errors import Exit
from safefix.model.estimate import Estimate
from safefix.model.plan import Plan
from safefix.model.project import workspace_label
from safefix.model.report import Alternative, Report, Status
from safefix.model.situation import Situation
from safefix.pipeline.documented import weigh_documented, weigh_generic
from safefix.pipeline.gates import conclude, exit_for, price
from safefix.pipeline.partial import with_part_that_fits
from safefix.pipeline.proposal import Bench
from safefix.pipeline.session import Job, Session, conduct
from safefix.pipeline.strategies import hold_contest
from safefix.pipeline.survey import Audited, run_audit
from safefix.stages.audit import ignore_warnings
from safefix.stages.judge.rules import judge_ban
from safefix.stages.plan import is_selected


def fix(job: Job) -> Report:
    return conduct(job, "audit", _fix)


def _fix(session: Session) -> None:
    audits = audit_all(session, survey_all(session, session.site.managers()))
    settings = session.site.settings
    if unmatched := [
        word for word in settings.only if not any(is_selected(f, [word]) for f in session.report.findings)
    ]:
        session.warn(f"--only {', '.join(unmatched)}: no advisory in scope has that name or is in that package.")
    if not session.report.findings and not session.job.save_plan:
        plan = Plan("minimal" if settings.strategy == "auto" else settings.strategy)
        return session.update(status=Status.CLEAN, exit_code=Exit.CLEAN, plan=plan, estimate=Estimate())
    session.make_room_to_plan((each.manager, each.situation) for each in audits)
    with session.progress("Planning"):
        benches = [Bench(each.manager, each.situation, session.scratch, each) for each in audits]
        contests = [hold_contest(bench, session.job.invocation) for bench in benches]
    priced = []
    for proposals in product(*(contest.ranked for contest in contests)):
        refusals = [refusal for proposal in proposals for refusal in proposal.refusals]
        refusals += [r for p in proposals if not p.plan.is_empty for r in judge_ban(p.bench.situation.rules)]
        estimate, limits = price(session, proposals, may_download=not refusals)
        priced.append((proposals, estimate, refusals, limits))
        if not limits:
            break
    proposals, estimate, refusals, limits = priced[0] if priced[-1][3] else priced[-1]
    rows = (row for contest, chosen in zip(contests, proposals, strict=True) for row in contest.alternatives(chosen))
    session.update(alternatives=tuple(rows))
    session.note(*(note for contest in contests for note in contest.notes))
    if limits and not refusals:
        limits = with_part_that_fits(session, benches, limits)
    return conclude(session, proposals, estimate, [*dict.fromkeys(refusals), *limits])


def survey_all(session: Session, managers: Sequence[Manager]) -> list[tuple[Manager, Situation]]:
    situations = [(manager, session.survey(manager, session.rules)) for manager in managers]
    for manager, situation in situations:
        manager.check_in_step(situation.files, situation.graph)
    return situations


def audit_all(session: Session, situations: Sequence[tuple[Manager, Situation]]) -> list[Audited]:
    with session.progress("Auditing"):
        audits = [run_audit(manager, situation) for manager, situation in situations]
    settings, results = session.site.settings, [each.audit for each in audits]
    findings = tuple(finding for result in results for finding in result.findings)
    session.update(
        audited=True,
        findings=findings,
        out_of_scope=tuple(finding for result in results for finding in result.out_of_scope),
        ignored=tuple(each for result in results for each in result.ignored),
        alternatives=tuple(row for each in audits for row in _unplanned_alternatives(each)),
        exit_code=exit_for(findings, (), settings),
    )
    session.warn(*(gap for each in audits for gap in each.gaps))
    session.warn(*ignore_warnings(settings.ignores, results, date.today()))
    session.note(*(note for _, situation in situations for note in _kept_workspaces(situation)))
    return audits


def _unplanned_alternatives(audited: Audited) -> list[Alternative]:
    documented = weigh_documented(audited.manager, audited.situation, audited.audit.findings)
    return [
        *(each.as_alternative("was not planned") for each in documented),
        weigh_generic(audited.manager, audited.situation),
    ]


def _kept_workspaces(situation: Situation) -> list[str]:
    graph, notes = situation.graph, []
    parents = graph.reachable(situation.scope) if situation.excluded else {}
    for folder in sorted(situation.excluded - situation.scope.workspaces):
        if graph.starts.get(folder) in parents:
            needer = graph.trail(parents, graph.starts[folder])[0]
            named = next((w.folder for w in situation.project.workspaces if w.name == needer), needer)
            notes.append(f"{folder} is excluded, but kept: {workspace_label(named)} depends on it.")
        elif folder in situation.held.workspaces:
            notes.append(f"{folder} is excluded but installed. It stays, and its own packages are left alone.")
    return notes
