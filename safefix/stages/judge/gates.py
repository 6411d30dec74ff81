"""The one list of gates. Each applies as soon as what it needs is known."""

from collections.abc import Iterable, Iterator

from safefix.model.command import Action
from safefix.model.invocation import Invocation
from safefix.model.project_state import ProjectState
from safefix.model.proposal import Intent, Proposal
from safefix.model.reach import Reach
from safefix.model.rule import RuleSet
from safefix.model.verdict import Refusal, RefusalCode
from safefix.stages.judge.limits import Budget, PlanningBudget, judge_limits, judge_room_to_plan
from safefix.stages.judge.machine import ChangedFiles, Preflight, judge_changed, judge_preflight
from safefix.stages.judge.rules import (
    judge_ban,
    judge_breaks,
    judge_flags,
    judge_patches,
    judge_risks,
    judge_violations,
)
from safefix.stages.judge.scope import judge_layout, judge_left_alone, judge_scope

Subject = RuleSet | ProjectState | Reach | PlanningBudget | Proposal | Budget | Preflight | ChangedFiles
SCOPE_CODES = (RefusalCode.EXCLUDED_WORKSPACE, RefusalCode.UNINSTALLED_WORKSPACE, RefusalCode.PRUNES_INSTALLED)


def judge(*subjects: Subject, invocation: Invocation | None = None) -> list[Refusal]:
    """The reasons to refuse, each once. They suggest `invocation` with other options, where that would help."""
    return list(dict.fromkeys(each for subject in subjects for each in _gates(subject, invocation or Invocation())))


def _gates(subject: Subject, invocation: Invocation) -> Iterable[Refusal]:
    match subject:
        case RuleSet():
            return judge_ban(subject)
        case ProjectState():
            return judge_layout(subject)
        case Reach(state=state, command=command):
            ban = judge_ban(state.rules) if command.action is Action.FIX else ()
            return [*judge_scope(subject), *judge_flags(state.rules, command), *ban]
        case PlanningBudget():
            return judge_room_to_plan(subject.usages, invocation)
        case Proposal():
            return _proposal_gates(subject, invocation)
        case Budget():
            return judge_limits(subject.estimate, subject.settings, invocation)
        case Preflight():
            return judge_preflight(subject)
        case ChangedFiles():
            return judge_changed(subject)


def _proposal_gates(proposal: Proposal, invocation: Invocation) -> Iterator[Refusal]:
    """An undo or a repair goes back to what the project had, so only its cost can refuse it."""
    if proposal.intent in (Intent.UNDO, Intent.REPAIR):
        return
    rules = proposal.state.rules
    yield from judge_breaks(proposal, invocation)
    yield from judge_risks(proposal)
    yield from judge_patches(proposal.lost_patches)
    yield from judge_violations(proposal.violations)
    yield from judge_left_alone(proposal)
    if proposal.intent is not Intent.COMMAND and not proposal.plan.is_empty:
        yield from judge_ban(rules)
    for command in proposal.commands:
        yield from judge_flags(rules, command)
