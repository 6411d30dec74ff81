"""Plans each strategy that the settings ask for, and ranks the results."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from safefix.commands.documented import Documented, weigh_documented, weigh_generic
from safefix.commands.proposal import Proposal, Tools
from safefix.model.errors import InputError, NetworkError, PlanError, SafefixError
from safefix.model.finding import count_advisories
from safefix.model.invocation import Invocation
from safefix.model.plan import Plan
from safefix.model.project import Scope
from safefix.model.report import Alternative
from safefix.model.units import counted
from safefix.model.verdict import refuse
from safefix.stages.judge.rules import judge_breaks, judge_patches
from safefix.stages.judge.scope import judge_left_alone, resulting_scope
from safefix.stages.propose.sound import checked
from safefix.system.parallel import in_parallel


@dataclass(frozen=True)
class RankedPlans:
    """One manager's plans, the best first, and what is known of the project's own commands."""

    ranked: list[Proposal]
    documented: list[Documented]
    own: Proposal | SafefixError | None = None
    """What planning those commands came to."""
    notes: tuple[str, ...] = ()

    def alternatives(self, chosen: Proposal) -> list[Alternative]:
        tools, is_chosen = chosen.tools, chosen.plan.strategy == "documented"
        is_refused = isinstance(self.own, Proposal) and bool(self.own.refusals)
        outcome = self._outcome(chosen.plan)
        rows = [
            each.as_alternative()
            if each.outcome
            else each.as_alternative(outcome, chosen=is_chosen, refused=is_refused)
            for each in self.documented
        ]
        return [*rows, weigh_generic(tools.manager, tools.state)]

    def _outcome(self, chosen: Plan) -> str:
        if self.own is None:
            return f"was not planned, as the strategy is {chosen.strategy}"
        if isinstance(self.own, SafefixError):
            return f"could not be planned: {self.own}"
        plan, together = self.own.plan, sum(not each.outcome for each in self.documented) > 1
        fixed = counted(count_advisories(plan.fixed), "advisory", "advisories")
        effect = f"would fix {fixed} by changing {counted(len(plan.changes), 'package')}"
        effect = ("together with the others, " if together else "") + (effect if plan.changes else "fixes nothing")
        if self.own.refusals:
            return f"{effect}: refused ({', '.join(dict.fromkeys(refusal.code for refusal in self.own.refusals))})"
        if chosen.strategy == "documented" or chosen.is_empty:
            return effect
        return f"{effect}; the {chosen.strategy} plan {'fixes more' if _left(chosen) < _left(plan) else 'costs less'}"


def rank_plans(tools: Tools, invocation: Invocation) -> RankedPlans:
    strategy = tools.state.settings.strategy
    documented = weigh_documented(tools.manager, tools.state, tools.request.findings)
    if not tools.findings:
        return RankedPlans(
            [Proposal(tools, tools.unchanged, Plan("minimal" if strategy == "auto" else strategy), None)], documented
        )
    usable = [each for each in documented if not each.outcome]
    if strategy == "documented":
        _check_documented(documented, usable)
        own = judged(_by_documented(tools, usable), invocation)
        return RankedPlans([own], documented, own)
    if strategy != "auto":
        return RankedPlans([judged(_by_planner(tools, strategy), invocation)], documented)
    attempts: list[Callable[[], Proposal]] = [lambda: _by_planner(tools, "minimal")]
    attempts += [lambda: _by_documented(tools, usable)] if usable else []
    _ = tools.planner, tools.installer  # Made once, before the threads share them.
    main, *others = in_parallel(lambda attempt: _attempt(attempt, invocation), attempts)
    notes: tuple[str, ...] = ()
    if isinstance(main, SafefixError) and not isinstance(main, NetworkError):
        notes = (f"The minimal plan failed, so the manager's own fix was tried: {main}",)
        native = _attempt(lambda: _by_planner(tools, "native"), invocation)
        main = main if isinstance(native, SafefixError) else native
    proposals = [result for result in (*others, main) if isinstance(result, Proposal)]
    if isinstance(main, SafefixError) and all(proposal.refusals for proposal in proposals):
        raise main
    return RankedPlans(_rank(proposals), documented, others[0] if others else None, notes)


def _check_documented(documented: list[Documented], usable: list[Documented]) -> None:
    if not documented:
        raise InputError(
            "--strategy documented: this project documents no fix command ('safefix rules' shows what was read)"
        )
    if not usable:
        refuse(dict.fromkeys(refusal for each in documented for refusal in each.refusals))
        if unknown := next((each for each in documented if each.command.unknown or each.command.redirects), None):
            raise InputError(f"{unknown.rule.sources[0]}: `{unknown.rule.value}` {unknown.outcome}")


def _attempt(plan: Callable[[], Proposal], invocation: Invocation) -> Proposal | SafefixError:
    try:
        return judged(plan(), invocation)
    except (PlanError, NetworkError) as error:
        return error


def _by_planner(tools: Tools, strategy: str) -> Proposal:
    resolve = tools.planner.minimal if strategy == "minimal" else tools.planner.native
    return _if_of_use(tools.propose(strategy, checked(tools, resolve), tools.install_scope))


def _if_of_use(proposal: Proposal) -> Proposal:
    """A tree that merely differs from its lockfile is installed only if that clears an advisory."""
    if proposal.plan.files or proposal.plan.fixed or any(change.clears for change in proposal.plan.changes):
        return proposal
    return proposal.tools.propose(proposal.plan.strategy, proposal.resolution, None)


def _by_documented(tools: Tools, usable: list[Documented]) -> Proposal:
    commands = [each.command for each in usable]
    scope = tools.install_scope
    if scope:
        # `--allow` can let a documented command install more than is there.
        more = (resulting_scope(tools.state, c).workspaces for c in commands if not c.lockfile_only)
        scope = Scope(scope.workspaces.union(*more), scope.omit)
    resolution = checked(tools, partial(tools.planner.by_commands, commands))
    proposal = tools.propose("documented", resolution, scope, ignore_scripts=any(c.ignore_scripts for c in commands))
    return replace(proposal, plan=replace(proposal.plan, commands=tuple(each.rule.value for each in usable)))


def judged(proposal: Proposal, invocation: Invocation) -> Proposal:
    tools, plan = proposal.tools, proposal.plan
    refusals = [*judge_breaks(plan, tools.state.settings, invocation), *judge_patches(plan, tools.patched)]
    if proposal.target and plan.strategy != "minimal":
        refusals += judge_left_alone(tools.state, proposal.target, tools.manager.reader.select)
    return replace(proposal, refusals=tuple(refusals))


def _left(plan: Plan) -> int:
    return count_advisories(remaining.finding for remaining in plan.remaining)


def _rank(proposals: list[Proposal]) -> list[Proposal]:
    """Most cleared, then cheapest. The sort is stable, and the documented plan comes first."""
    allowed = [proposal for proposal in proposals if not proposal.refusals] or proposals
    is_tied = len(allowed) > 1 and len({_left(proposal.plan) for proposal in allowed}) == 1

    def cost(proposal: Proposal) -> tuple[int, int, int]:
        download = proposal.estimate(0).total_download_bytes if is_tied and proposal.target else 0
        return _left(proposal.plan), download, len(proposal.plan.changes)

    best, *rest = sorted(allowed, key=cost)
    # A plan that fixes nothing is no fallback for one that does not fit.
    return [best, *(proposal for proposal in rest if proposal.plan.fixed)]
