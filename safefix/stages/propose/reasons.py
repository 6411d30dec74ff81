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

_NO_TREE = "A version in range clears it, but safefix found no tree that holds it. Upgrade {name} by hand."


def explained(
    plan: Plan, planner: Planner, resolution: Resolution, request: Request, patched: Mapping[str, Source]
) -> Plan:
    findings = [remaining.finding for remaining in plan.remaining]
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
        if not obstacle and answer.reason is Reason.NOT_ATTEMPTED and is_meant_complete:
            obstacle = Obstacle(Reason.UNKNOWN, _NO_TREE.format(name=answer.finding.package))
        is_fixable = answer.reason in (Reason.NOT_ATTEMPTED, Reason.BRINGS_ADVISORY, Reason.PATCHED, Reason.UNKNOWN)
        reasons[answer.finding] = (
            Remaining(answer.finding, obstacle.reason, obstacle.advice) if obstacle and is_fixable else answer
        )
    return replace(plan, remaining=tuple(reasons[finding] for finding in findings))


def _plain_reason(
    finding: Finding, graph: Graph, needed: Collection[str], request: Request, patched: Mapping[str, Source]
) -> Remaining | None:
    """Those that are the same for every manager."""
    name, locked = finding.package, [graph.packages[key] for key in finding.paths if key in needed]
    if not finding.is_selected(request.settings.only):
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
