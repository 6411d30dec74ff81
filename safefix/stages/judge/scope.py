"""Refusals for what would be on disk: excluded or absent workspaces, and pruning."""

import shlex
from collections.abc import Collection, Iterator

from safefix.model.command import Command
from safefix.model.project import without_suffix, workspace_label
from safefix.model.project_state import ProjectState
from safefix.model.proposal import Proposal
from safefix.model.reach import Reach, workspace_labels
from safefix.model.rule import RuleKind
from safefix.model.units import counted, listed
from safefix.model.verdict import Refusal, RefusalCode, unsupported_layout
from safefix.stages.judge.rules import how_to_disable


def judge_scope(reach: Reach) -> Iterator[Refusal]:
    command = reach.command
    if command.lockfile_only:
        return
    if reach.excluded:
        message = f"`{command}` would install {_with_weights(reach.excluded, reach)}, which this project keeps out."
        yield _excluded(reach.state, reach.excluded, message)
    if reach.absent:
        verb = "is" if len(reach.absent) == 1 else "are"
        message = f"`{command}` would install {_with_weights(reach.absent, reach)}, which {verb} not installed here."
        override = _how_to_allow(reach.absent)
        yield Refusal(RefusalCode.UNINSTALLED_WORKSPACE, message, instead="safefix audit", override=override)
    if reach.pruned:
        yield _pruning(reach.state, command, reach)


def judge_left_alone(proposal: Proposal) -> Iterator[Refusal]:
    """An excluded workspace that is installed anyway keeps its own packages as they are."""
    if changes := proposal.excluded_changes:
        count = counted(len(frozenset().union(*changes.values())), "package")
        message = f"This would change {count} of {workspace_labels(changes)}, which this project keeps out."
        yield _excluded(proposal.state, changes, message)


def judge_layout(state: ProjectState) -> Iterator[Refusal]:
    if state.installed and state.installed.unsupported:
        yield unsupported_layout(state.installed.unsupported)


def _excluded(state: ProjectState, folders: Collection[str], message: str) -> Refusal:
    by_folder = {rule.value: rule for rule in state.rules.of_kind(RuleKind.EXCLUDE)}
    rules = list(dict.fromkeys(by_folder.get(folder) or by_folder[without_suffix(folder)] for folder in folders))
    sources = tuple(dict.fromkeys(source for rule in rules for source in rule.sources))
    override = f"{_how_to_allow(folders)} {how_to_disable(rules)}".strip()
    return Refusal(RefusalCode.EXCLUDED_WORKSPACE, message, sources, instead="safefix audit", override=override)


def _pruning(state: ProjectState, command: Command, reach: Reach) -> Refusal:
    workspaces = sorted(state.graph.workspaces_among(reach.pruned) | (state.held.workspaces - reach.scope.workspaces))
    groups = sorted(reach.scope.omit - state.held.omit)
    causes = [workspace_labels(workspaces)] if workspaces else []
    causes += [f"the {' and '.join(groups)} dependencies"] if groups else []
    message = (
        f"`{command}` would remove {counted(len(reach.pruned), 'installed package')}: those of {' and '.join(causes)}."
    )
    instead = " ".join(["safefix audit", *(f"--omit {group}" for group in groups)])
    return Refusal(RefusalCode.PRUNES_INSTALLED, message, instead=instead)


def _with_weights(folders: Collection[str], reach: Reach) -> str:
    weights = {folder: f" ({counted(weight, 'package')})" for folder, weight in reach.weights.items() if weight}
    return listed([workspace_label(folder) + weights.get(folder, "") for folder in folders])


def _how_to_allow(folders: Collection[str]) -> str:
    return f"If that is what you want, add `{' '.join(f'--allow {shlex.quote(folder)}' for folder in folders)}`."
