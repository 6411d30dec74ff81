"""Plans each strategy that the settings ask for, and ranks the results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from safefix.commands.documented import Documented, weigh_documented, weigh_generic
from safefix.commands.explaining import with_reasons
from safefix.commands.replanning import avoiding_risks, shared_flags
from safefix.commands.tools import Tools
from safefix.managers.roles import Installer, Manager
from safefix.model.audit import Audit
from safefix.model.command import Command
from safefix.model.errors import InputError, NetworkError, PlanError, SafefixError
from safefix.model.estimate import Estimate
from safefix.model.finding import count_advisories
from safefix.model.plan import Plan, Reason
from safefix.model.project import Scope
from safefix.model.proposal import Intent, Proposal
from safefix.model.reach import resulting_scope
from safefix.model.report import Alternative
from safefix.model.resolution import Request
from safefix.model.settings import Settings
from safefix.model.units import counted
from safefix.model.verdict import Refusal, RefusalCode, refuse
from safefix.stages.estimate import estimate
from safefix.stages.judge.gates import judge
from safefix.stages.propose.proposal import propose
from safefix.stages.propose.request import install_scope, make_request
from safefix.stages.propose.sound import sound_resolution

_FIXABLE_IN_RANGE = (Reason.UNKNOWN, Reason.FAILED_CHECK, Reason.MANAGER_FAILED)


@dataclass(frozen=True)
class RankedPlans:
    """One manager's plans, the best first, and what is known of the project's own commands."""

    ranked: list[Proposal]
    documented: list[Documented]
    own: Proposal | SafefixError | None = None
    """What planning those commands came to."""
    notes: tuple[str, ...] = ()
    is_outdone: bool = False

    def alternatives(self, manager: Manager, chosen: Proposal) -> list[Alternative]:
        is_chosen = chosen.plan.strategy == "documented"
        is_refused = isinstance(self.own, Proposal) and bool(_refusals(self.own))
        outcome = self._outcome(chosen.plan)
        rows = [
            each.as_alternative()
            if each.outcome
            else each.as_alternative(outcome, chosen=is_chosen, refused=is_refused)
            for each in self.documented
        ]
        return [*rows, weigh_generic(manager, chosen.state)]

    def _outcome(self, chosen: Plan) -> str:
        if self.own is None:
            why = (
                "the minimal plan leaves nothing that it could fix"
                if self.is_outdone
                else f"the strategy is {chosen.strategy}"
            )
            return f"was not planned, as {why}"
        if isinstance(self.own, SafefixError):
            return f"could not be planned: {self.own}"
        plan, together = self.own.plan, sum(not each.outcome for each in self.documented) > 1
        fixed = counted(count_advisories(plan.fixed), "advisory", "advisories")
        effect = f"would fix {fixed} by changing {counted(len(plan.changes), 'package')}"
        effect = ("together with the others, " if together else "") + (effect if plan.changes else "fixes nothing")
        if refusals := _refusals(self.own):
            return f"{effect}: refused ({', '.join(dict.fromkeys(refusal.code for refusal in refusals))})"
        if chosen.strategy == "documented" or chosen.is_empty:
            return effect
        return f"{effect}; the {chosen.strategy} plan {'fixes more' if _left(chosen) < _left(plan) else 'costs less'}"


def empty_plan(settings: Settings) -> Plan:
    return Plan("minimal" if settings.strategy == "auto" else settings.strategy)


def rank_plans(tools: Tools, audit: Audit) -> RankedPlans:
    state, request = audit.state, make_request(tools.manager.reader, audit)
    strategy, documented = state.settings.strategy, weigh_documented(tools.manager, state, request.findings)
    if not audit.findings:
        return RankedPlans([Proposal(Intent.FIX, audit, state.unchanged, empty_plan(state.settings), None)], documented)
    usable = [each for each in documented if not each.outcome]
    by_planner, by_documented = (
        partial(_by_planner, tools, audit, request),
        partial(_by_documented, tools, audit, request, usable),
    )
    if strategy == "documented":
        _check_documented(documented, usable)
        return RankedPlans([own := by_documented()], documented, own)
    if strategy != "auto":
        return RankedPlans([by_planner(strategy)], documented)
    commands = [each.command for each in usable]
    flags = shared_flags(commands)
    main = _attempt(partial(_by_planner, tools, audit, replace(request, documented_flags=flags), "minimal", commands))
    if isinstance(main, Proposal) and usable:
        main = with_reasons(tools, main)
    others = [_attempt(by_documented)] if usable and _may_do_better(commands, main) else []
    notes: tuple[str, ...] = ()
    if isinstance(main, SafefixError) and not isinstance(main, NetworkError):
        notes = (f"The minimal plan failed, so the manager's own fix was tried: {main}",)
        native = _attempt(partial(by_planner, "native"))
        main = main if isinstance(native, SafefixError) else native
    proposals = [result for result in (*others, main) if isinstance(result, Proposal)]
    if isinstance(main, Proposal) and not _refusals(main):
        # Another plan must not leave what this one fixes.
        proposals = [_sharing_reasons(each, main) for each in proposals if _open(each.plan) <= _open(main.plan)]
    if isinstance(main, SafefixError) and all(map(_refusals, proposals)):
        raise main
    return RankedPlans(_rank(tools.installer, proposals), documented, others[0] if others else None, notes, not others)


def _may_do_better(commands: Sequence[Command], minimal: Proposal | SafefixError) -> bool:
    """Whether the project's own commands are worth planning too, which takes the manager seconds."""
    if isinstance(minimal, SafefixError) or _refusals(minimal):
        return True
    state, graph = minimal.state, minimal.resolution.graph
    if state.installed and any(
        not resulting_scope(state, each).workspaces <= state.held.workspaces for each in commands
    ):
        return True
    paths = {path for each in minimal.plan.remaining if each.reason in _FIXABLE_IN_RANGE for path in each.finding.paths}
    return any(not paths.isdisjoint(graph.reachable(command.scope)) for command in commands if paths)


def _sharing_reasons(proposal: Proposal, minimal: Proposal) -> Proposal:
    own, known = proposal.resolution, minimal.resolution
    return replace(
        proposal, resolution=replace(own, obstacles=known.obstacles, left_out={**known.left_out, **own.left_out})
    )


def _check_documented(documented: list[Documented], usable: list[Documented]) -> None:
    if not documented:
        raise InputError(
            "--strategy documented: this project documents no fix command ('safefix rules' shows what was read)"
        )
    if not usable:
        refuse(refusal for each in documented for refusal in each.refusals)
        if unknown := next((each for each in documented if each.command.unknown or each.command.redirects), None):
            raise InputError(f"{unknown.rule.sources[0]}: `{unknown.rule.value}` {unknown.outcome}")


def _open(plan: Plan) -> set[tuple[str, str]]:
    return {remaining.finding.identity for remaining in plan.remaining}


def _left(plan: Plan) -> int:
    return count_advisories(remaining.finding for remaining in plan.remaining)


def _attempt(plan: Callable[[], Proposal]) -> Proposal | SafefixError:
    try:
        return plan()
    except (PlanError, NetworkError) as error:
        return error


def _by_planner(
    tools: Tools, audit: Audit, request: Request, strategy: str, commands: Sequence[Command] = ()
) -> Proposal:
    """`commands` are the documented ones that the plan stands in for."""
    manager, resolve = tools.manager, tools.planner.minimal if strategy == "minimal" else tools.planner.native
    resolution = sound_resolution(manager.reader, tools.installer, audit.state, request, resolve)
    proposal = propose(
        manager, audit, Intent.FIX, strategy, resolution, install_scope(manager, audit.state), commands=commands
    )
    if proposal.plan.files or proposal.plan.fixed or any(change.clears for change in proposal.plan.changes):
        return avoiding_risks(tools, proposal)
    # A tree that merely differs from its lockfile is installed only if that clears an advisory.
    return propose(manager, audit, Intent.FIX, strategy, resolution, None)


def _by_documented(tools: Tools, audit: Audit, request: Request, usable: list[Documented]) -> Proposal:
    manager, state, commands = tools.manager, audit.state, [each.command for each in usable]
    if scope := install_scope(manager, state):
        # `--allow` can let a documented command install more than is there.
        more = (resulting_scope(state, each).workspaces for each in commands if not each.lockfile_only)
        scope = Scope(scope.workspaces.union(*more), scope.omit)
    resolve = partial(tools.planner.by_commands, commands)
    resolution = sound_resolution(manager.reader, tools.installer, state, request, resolve)
    proposal = propose(manager, audit, Intent.FIX, "documented", resolution, scope, commands=commands)
    plan = replace(proposal.plan, commands=tuple(each.rule.value for each in usable))
    return avoiding_risks(tools, replace(proposal, plan=plan))


def _refusals(proposal: Proposal) -> list[Refusal]:
    """A ban holds for every plan alike, so it does not rank them."""
    return [refusal for refusal in judge(proposal) if refusal.code is not RefusalCode.FIX_FORBIDDEN]


def _rank(installer: Installer, proposals: list[Proposal]) -> list[Proposal]:
    """Most cleared, then cheapest. The sort is stable, and the documented plan comes first."""
    allowed = [proposal for proposal in proposals if not _refusals(proposal)] or proposals
    is_tied = len(allowed) > 1 and len({_left(proposal.plan) for proposal in allowed}) == 1

    def cost(proposal: Proposal) -> tuple[int, int, int]:
        priced = estimate([(installer, proposal)], may_download=False) if is_tied else Estimate()
        return _left(proposal.plan), priced.total_download_bytes, len(proposal.plan.changes)

    best, *rest = sorted(allowed, key=cost)
    # A plan that fixes nothing is no fallback for one that does not fit.
    return [best, *(proposal for proposal in rest if proposal.plan.fixed)]
