"""Says why each advisory that a plan leaves is left."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from safefix.managers.roles import Planner
from safefix.model.errors import SafefixError
from safefix.model.finding import Finding
from safefix.model.graph import Graph
from safefix.model.plan import Obstacle, Plan, Reason, Remaining
from safefix.model.resolution import Request, Resolution
from safefix.model.rule import Source
from safefix.model.upgrade import Upgrade

_NO_TREE = "A version in range clears it, but safefix found no tree that holds it. Upgrade {name} by hand."


def explained(
    plan: Plan, planner: Planner, resolution: Resolution, request: Request, patched: Mapping[str, Source]
) -> Plan:
    """Reasons that are given already stay."""
    findings = [remaining.finding for remaining in plan.remaining if not remaining.advice]
    needed = resolution.graph.reachable(request.scope) if findings else {}
    reasons = {f: reason for f in findings if (reason := _plain_reason(f, resolution.graph, needed, request, patched))}
    open_questions = [finding for finding in findings if finding not in reasons]
    try:
        answers = planner.explain(open_questions, resolution, request) if open_questions else []
    except SafefixError as error:
        answers = [Remaining(f, Reason.UNKNOWN, f"The reason could not be looked up: {error}.") for f in open_questions]
    is_meant_complete = plan.strategy != "command" and request.settings.strategy in ("auto", "minimal")
    for answer in answers:
        obstacle = resolution.left_out.get(answer.finding.release)
        is_frozen_out = answer.reason is Reason.NOT_ATTEMPTED or (answer.reason is Reason.PATCHED and not patched)
        if not obstacle and is_frozen_out and request.frozen - patched.keys():
            obstacle = Obstacle(Reason.NOT_SELECTED, "Its fix would move a package that --skip names.")
        if not obstacle and answer.reason is Reason.NOT_ATTEMPTED and is_meant_complete:
            obstacle = Obstacle(Reason.UNKNOWN, _NO_TREE.format(name=answer.finding.package))
        is_fixable = answer.reason in (Reason.NOT_ATTEMPTED, Reason.BRINGS_ADVISORY, Reason.PATCHED, Reason.UNKNOWN)
        reasons[answer.finding] = (
            Remaining(answer.finding, obstacle.reason, obstacle.advice, option=obstacle.option)
            if obstacle and is_fixable
            else answer
        )
    return replace(plan, remaining=tuple(reasons.get(each.finding, each) for each in plan.remaining))


def with_reasons_for_dropping(plan: Plan, first: Plan, dropped: Mapping[Upgrade, Obstacle]) -> Plan:
    """`plan` does without some upgrades of the `first`. What that one left too keeps its reason."""
    known = {key: each for each in first.remaining for key in (each.finding.identity, _copy(each.finding))}
    blamed = {key: why for upgrade, why in dropped.items() for f in upgrade.clears for key in (f.identity, _copy(f))}

    def with_reason(finding: Finding) -> Remaining:
        for key in (_copy(finding), finding.identity):
            if key in known:
                return replace(known[key], finding=finding)
            if key in blamed:
                return Remaining(finding, blamed[key].reason, blamed[key].advice)
        reason = next(iter(dropped.values())).reason if dropped else Reason.NOT_SELECTED
        return Remaining(finding, reason, "Its fix needs an upgrade that was left out.")

    return replace(plan, remaining=tuple(with_reason(each.finding) for each in plan.remaining))


def _copy(finding: Finding) -> tuple[str, ...]:
    return *finding.identity, finding.version


def _plain_reason(
    finding: Finding, graph: Graph, needed: Collection[str], request: Request, patched: Mapping[str, Source]
) -> Remaining | None:
    """Those that are the same for every manager."""
    name, locked = finding.package, [graph.packages[key] for key in finding.paths if key in needed]
    if finding.is_named(request.settings.skip):
        return Remaining(finding, Reason.NOT_SELECTED, "--skip leaves it out.")
    is_named = finding.is_named(request.settings.only) or any(f.identity == finding.identity for f in request.findings)
    if request.settings.only and not is_named:
        return Remaining(finding, Reason.NOT_SELECTED, "It is not among those that --only names.")
    if name in patched:
        advice = f"A new version of {name} would lose its patch. Upgrade it by hand and make the patch again."
        return Remaining(finding, Reason.PATCHED, advice, patched[name])
    if not locked:
        advice = f"It is installed, but nothing in scope needs it. Upgrade or delete {finding.paths[0]}."
        return Remaining(finding, Reason.EXTRANEOUS, advice)
    if all(package.version != finding.version for package in locked):
        advice = "The lockfile has another version, but this plan installs nothing. Install it to clear the disk too."
        return Remaining(finding, Reason.NOT_INSTALLED, advice)
    return None
