"""`safefix audit`: discover, read rules, audit, plan, estimate, judge, apply, verify."""

from itertools import product

from safefix.commands.auditing import audit_each, how_to_fix_alone
from safefix.commands.gates import conclude, price
from safefix.commands.partial import with_part_that_fits
from safefix.commands.proposal import Tools
from safefix.commands.session import Job, Session, conduct
from safefix.commands.strategies import RankedPlans, rank_plans
from safefix.model.errors import Exit, PlanError
from safefix.model.estimate import Estimate
from safefix.model.plan import Plan
from safefix.model.report import Report, Status
from safefix.model.verdict import refuse
from safefix.stages.judge.rules import judge_ban
from safefix.stages.judge.scope import judge_layout
from safefix.stages.propose.plan import is_selected
from safefix.stages.survey import Audited


def fix(job: Job) -> Report:
    return conduct(job, "audit", _fix)


def _fix(session: Session) -> None:
    audits = audit_each(session, session.site.managers())
    settings = session.site.settings
    if unmatched := [
        word for word in settings.only if not any(is_selected(f, [word]) for f in session.report.findings)
    ]:
        session.warn(f"--only {', '.join(unmatched)}: no advisory in scope has that name or is in that package.")
    if not session.report.findings and not session.job.save_plan:
        for each in (each for each in audits if each.manager.reader.unmet(each.state.files, each.state.graph)):
            tools = Tools(each.manager, each.state, session.scratch, each)
            with session.progress("Checking the lockfile"):
                session.warn(*tools.lockfile_warnings(tools.unchanged))
        plan = Plan("minimal" if settings.strategy == "auto" else settings.strategy)
        return session.update(status=Status.CLEAN, exit_code=Exit.CLEAN, plan=plan, estimate=Estimate())
    refuse(refusal for each in audits if each.audit.findings for refusal in judge_layout(each.state))
    session.make_room_to_plan((each.manager, each.state) for each in audits)
    with session.progress("Planning"):
        toolsets = [Tools(each.manager, each.state, session.scratch, each) for each in audits]
        rankings = [_plan(session, tools, audits) for tools in toolsets]
    priced = []
    for proposals in product(*(ranking.ranked for ranking in rankings)):
        refusals = [refusal for proposal in proposals for refusal in proposal.refusals]
        refusals += [r for p in proposals if not p.plan.is_empty for r in judge_ban(p.tools.state.rules)]
        estimate, limits = price(session, proposals, may_download=not refusals)
        priced.append((proposals, estimate, refusals, limits))
        if not limits:
            break
    proposals, estimate, refusals, limits = priced[0] if priced[-1][3] else priced[-1]
    rows = (row for ranking, chosen in zip(rankings, proposals, strict=True) for row in ranking.alternatives(chosen))
    session.update(alternatives=tuple(rows))
    session.note(*(note for ranking in rankings for note in ranking.notes))
    if limits and not refusals:
        limits = with_part_that_fits(session, toolsets, limits)
    return conclude(session, proposals, estimate, [*dict.fromkeys(refusals), *limits])


def _plan(session: Session, tools: Tools, audits: list[Audited]) -> RankedPlans:
    try:
        return rank_plans(tools, session.job.invocation)
    except PlanError:
        session.note(*(how_to_fix_alone(session, each) for each in audits if each is not tools.audited))
        raise
