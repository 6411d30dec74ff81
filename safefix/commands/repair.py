"""Finds and reinstalls damaged packages, for `verify` and after a fix that was killed."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from safefix.commands.auditing import read_project_rules, survey_project
from safefix.commands.concluding import judge_and_conclude
from safefix.commands.job import Job
from safefix.commands.reporting import ReportBuilder
from safefix.commands.tools import Tools
from safefix.managers.roles import Manager
from safefix.model.audit import Audit
from safefix.model.errors import PlanError, RollbackError, SafefixError
from safefix.model.plan import Target
from safefix.model.project import ROOT, Installed, Scope
from safefix.model.project_state import ProjectState
from safefix.model.proposal import Intent, Proposal
from safefix.model.report import Damage
from safefix.model.resolution import Resolution
from safefix.model.rule import RuleSet
from safefix.model.units import counted, listed
from safefix.model.verdict import RefusedError, refuse
from safefix.stages.judge.gates import judge
from safefix.stages.propose.proposal import propose
from safefix.stages.propose.request import in_utf8, required_flags
from safefix.stages.survey import ProjectRoot
from safefix.stages.verify import find_damage
from safefix.system.disk import stored_path
from safefix.system.journal import Journal
from safefix.system.scratch import scratch_folder


class InspectedTree(NamedTuple):
    tools: Tools
    state: ProjectState
    scope: Scope
    damage: Sequence[Damage]


def inspect_trees(
    job: Job, root: ProjectRoot, rules: RuleSet, scratch: Path, report: ReportBuilder
) -> list[InspectedTree]:
    surveyed = [(manager, survey_project(job, root, manager, rules, report)) for manager in root.managers()]
    refuse(judge(*(state for _, state in surveyed)))
    trees = []
    for manager, state in ((manager, state) for manager, state in surveyed if state.installed):
        tools, scope = Tools(manager, scratch), _scope(manager, state)
        with job.progress("Comparing packages with their archives"):
            found = find_damage(manager.reader, tools.installer, state, scope)
        if unchecked := list(found.unchecked):
            report.warn(f"{counted(len(unchecked), 'package')} could not be checked. {listed(unchecked, 3)}.")
        trees.append(InspectedTree(tools, state, scope, found.damage))
    return trees


def _scope(manager: Manager, state: ProjectState) -> Scope:
    """A tree without optional packages may have lost them to a failed download, unless the settings omit them."""
    configured = manager.commands.parse(manager.kind.generic_fix, ROOT, ambient=True).scope.omit | state.settings.omit
    return Scope(state.held.workspaces, state.held.omit - ({"optional"} - configured))


def repair_trees(job: Job, report: ReportBuilder, trees: Iterable[InspectedTree]) -> bool:
    """Returns whether no damage is left."""
    parts = [(tree.tools, _repair(tree, report)) for tree in trees if tree.damage]
    return not parts or judge_and_conclude(job, report, parts)


def _repair(tree: InspectedTree, report: ReportBuilder) -> Proposal:
    manager, state, damaged = tree.tools.manager, tree.state, [each.path for each in tree.damage]
    manager.reader.check_in_step(state.files, state.graph)
    flags = manager.commands.install_flags(required_flags(manager, state).argv, state.graph)
    resolution = Resolution(in_utf8(state.files), state.graph, flags)
    proposal = propose(manager, Audit(state), Intent.REPAIR, "repair", resolution, tree.scope, damaged=damaged)
    if repatched := sorted(manager.reader.patched().keys() & {change.name for change in proposal.plan.changes}):
        report.warn(f"Reinstalling {listed(repatched)} removes the project's patch; apply it again afterwards.")
    return proposal


def finish_recovery(outer: Job, root: ProjectRoot, journal: Journal) -> list[str]:
    """Brings what an interrupted fix may have touched in line with the lockfile that stands. Returns notes."""
    job = Job(root.path, approve=lambda *_: outer.has_consent, progress=outer.progress, ends_the_run=False)
    unshown = ReportBuilder("verify")
    try:
        with scratch_folder() as scratch:
            trees = inspect_trees(job, root, read_project_rules(job, root, unshown), scratch, unshown)
            unbuilt = sorted({name for tree in trees for name in _maybe_unbuilt(journal, tree)})
            trees = [tree._replace(damage=_left_by(journal, tree)) for tree in trees]
            if not repair_trees(job, unshown, trees):
                raise PlanError("that takes an install, which you have not agreed to")
    except (SafefixError, RefusedError) as error:
        cause = error.refusals[0].message if isinstance(error, RefusedError) else str(error)
        raise RollbackError(
            f"after an interrupted fix, the installed packages could not be brought in line with the lockfile: "
            f"{cause.rstrip('.')}. Run 'safefix verify --repair'"
        ) from error
    repairs = sum(len(tree.damage) for tree in trees)
    mended = f", after {counted(repairs, 'repair')}" if repairs else ""
    scripts = [f"The install scripts of {listed(unbuilt)} may not have run. Rebuild those."] if unbuilt else []
    return [*scripts, f"The installed packages match the lockfile{mended}."]


def _is_touched(journal: Journal, tree: InspectedTree, key: str) -> bool:
    paths = tree.tools.manager.reader.paths_of(tree.state.graph, [key])
    stored = (stored_path(tree.state.project.root, path) for path in paths)
    return not all(path.exists() for path in paths) or not paths or any(map(journal.covers, stored))


def _left_by(journal: Journal, tree: InspectedTree) -> list[Damage]:
    installed = tree.state.installed or Installed(tree.scope)
    strays = sorted((installed.strays & installed.packages.keys()) - tree.state.graph.packages.keys())
    extra = [Damage(key, installed.packages[key].name, "is not in the lockfile") for key in strays]
    return [each for each in (*tree.damage, *extra) if _is_touched(journal, tree, each.path)]


def _maybe_unbuilt(journal: Journal, tree: InspectedTree) -> list[str]:
    """A fix runs scripts last. They are not run now, since the user may have had them off."""
    wanted = tree.tools.manager.reader.select(tree.state.graph, tree.scope)
    scripted = tree.tools.installer.scripted(Target(tree.state.graph, tree.scope, wanted, wanted, frozenset()))
    return [package.name for package in scripted if _is_touched(journal, tree, package.key)]
