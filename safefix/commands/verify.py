"""`safefix verify`: find damaged packages, and reinstall just those."""

from dataclasses import replace

from safefix.commands.gates import conclude, price
from safefix.commands.proposal import Proposal, Tools
from safefix.commands.session import Job, Session, conduct
from safefix.managers.roles import Manager
from safefix.model.errors import Exit, PlanError, RollbackError, SafefixError
from safefix.model.plan import Target
from safefix.model.project import ROOT, Installed, Scope
from safefix.model.project_state import ProjectState
from safefix.model.report import Damage, Report, Status
from safefix.model.rule import RuleSet
from safefix.model.units import counted, listed
from safefix.model.verdict import RefusedError, refuse
from safefix.stages.judge.scope import judge_layout
from safefix.system import interrupts
from safefix.system.disk import stored_path
from safefix.system.journal import Journal


def verify(job: Job, *, repair: bool) -> Report:
    return conduct(job, "verify", lambda session: _verify(session, repair))


def finish_recovery(session: Session, journal: Journal) -> list[str]:
    """Brings what an interrupted fix may have touched in line with the lockfile that stands. Returns notes."""
    try:
        found = _installed(session, session.rules)
        unbuilt = sorted({name for tools, scope in found for name in _maybe_unbuilt(tools, scope, journal)})
        damaged = [(tools, scope, _left_by(journal, session, tools, scope)) for tools, scope in found]
        _report_and_repair(session, damaged, repair=True)
        if session.report.status is Status.PLANNED:
            raise PlanError("that takes an install, which you have not agreed to")
    except (SafefixError, RefusedError) as error:
        cause = error.refusals[0].message if isinstance(error, RefusedError) else str(error)
        raise RollbackError(
            f"after an interrupted fix, the installed packages could not be brought in line with the lockfile: "
            f"{cause.rstrip('.')}. Run 'safefix verify --repair'"
        ) from error
    interrupts.heed_again()
    mended = f", after {counted(len(session.report.damage), 'repair')}" if session.report.damage else ""
    scripts = [f"The install scripts of {listed(unbuilt)} may not have run. Rebuild those."] if unbuilt else []
    return [*scripts, f"The installed packages match the lockfile{mended}."]


def _is_touched(journal: Journal, tools: Tools, key: str) -> bool:
    root, paths = tools.manager.project.root, tools.manager.reader.paths_of(tools.state.graph, [key])
    stored = (stored_path(root, path) for path in paths)
    return not all(path.exists() for path in paths) or not paths or any(map(journal.covers, stored))


def _left_by(journal: Journal, session: Session, tools: Tools, scope: Scope) -> list[Damage]:
    installed = tools.state.installed or Installed(scope)
    strays = sorted((installed.strays & installed.packages.keys()) - tools.state.graph.packages.keys())
    extra = [Damage(key, installed.packages[key].name, "is not in the lockfile") for key in strays]
    return [each for each in (*_inspect(session, tools, scope), *extra) if _is_touched(journal, tools, each.path)]


def _maybe_unbuilt(tools: Tools, scope: Scope, journal: Journal) -> list[str]:
    """A fix runs scripts last. They are not run now, since the user may have had them off."""
    graph = tools.state.graph
    wanted = tools.manager.reader.select(graph, scope)
    scripted = tools.installer.scripted(Target(graph, scope, wanted, wanted, frozenset()))
    return [package.name for package in scripted if _is_touched(journal, tools, package.key)]


def _verify(session: Session, repair: bool) -> None:
    found = _installed(session, session.rules if repair else RuleSet())
    if not found:
        session.note("Nothing is installed, so there is nothing to verify.")
    _report_and_repair(session, [(tools, scope, _inspect(session, tools, scope)) for tools, scope in found], repair)


def _installed(session: Session, rules: RuleSet) -> list[tuple[Tools, Scope]]:
    states = [(manager, session.survey(manager, rules)) for manager in session.site.managers()]
    refuse(refusal for _, state in states for refusal in judge_layout(state))
    return [(Tools(m, s, session.scratch), _scope(m, s)) for m, s in states if s.installed]


def _report_and_repair(session: Session, damaged: list[tuple[Tools, Scope, list[Damage]]], repair: bool) -> None:
    damage = tuple(each for _, _, own in damaged for each in own)
    session.update(
        damage=damage,
        status=Status.PLANNED if damage else Status.CLEAN,
        exit_code=Exit.ADVISORIES if damage else Exit.CLEAN,
    )
    if not damage or not repair:
        return
    proposals = [_repair(session, *each) for each in damaged if each[2]]
    conclude(session, proposals, *price(session, proposals))
    if session.report.status is not Status.APPLIED:
        session.update(status=Status.PLANNED, exit_code=Exit.ADVISORIES)


def _scope(manager: Manager, state: ProjectState) -> Scope:
    """A tree without optional packages may have lost them to a failed download, unless the settings omit them."""
    configured = manager.commands.parse(manager.kind.generic_fix, ROOT, ambient=True).scope.omit | state.settings.omit
    return Scope(state.held.workspaces, state.held.omit - ({"optional"} - configured))


def _inspect(session: Session, tools: Tools, scope: Scope) -> list[Damage]:
    state, graph = tools.state, tools.state.graph
    on_disk = state.installed.packages if state.installed else {}
    wanted = tools.manager.reader.select(graph, scope)
    swapped = [
        Damage(key, release.name, f"is {release.version}, but the lockfile has {graph.packages[key].version}")
        for key, release in on_disk.items()
        if key in wanted
        and release.version
        and release != graph.packages[key].release
        and not graph.packages[key].is_local
    ]
    with session.progress("Comparing packages with their archives"):
        keys = wanted - {each.path for each in swapped}
        inspection = tools.installer.inspect(graph, keys, fresh=False, budget=state.settings.max_download)
    if inspection.unchecked:
        session.warn(
            f"{counted(len(inspection.unchecked), 'package')} could not be checked. "
            f"{listed(list(inspection.unchecked), 3)}."
        )
    return sorted([*swapped, *inspection.damage], key=lambda each: each.path)


def _repair(session: Session, tools: Tools, scope: Scope, damage: list[Damage]) -> Proposal:
    tools.manager.reader.check_in_step(tools.state.files, tools.state.graph)
    resolution = replace(
        tools.unchanged, flags=tools.manager.commands.install_flags(tools.required.argv, tools.state.graph)
    )
    proposal = tools.propose("repair", resolution, scope, damaged=[each.path for each in damage])
    if repatched := sorted(tools.patched.keys() & {change.name for change in proposal.plan.changes}):
        session.warn(f"Reinstalling {listed(repatched)} removes the project's patch; apply it again afterwards.")
    return proposal
