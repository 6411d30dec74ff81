"""A plan, with all that is needed to price, to judge and to apply it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from safefix.model.audit import Audit
from safefix.model.command import Command
from safefix.model.plan import Plan, Target
from safefix.model.project_state import ProjectState
from safefix.model.resolution import Resolution
from safefix.model.rule import Source


class Intent(Enum):
    FIX = auto()
    COMMAND = auto()
    """One that the user has typed."""
    SAVED_PLAN = auto()
    UNDO = auto()
    REPAIR = auto()


@dataclass(frozen=True)
class Proposal:
    intent: Intent
    audit: Audit = field(repr=False)
    resolution: Resolution = field(repr=False)
    plan: Plan
    target: Target | None = field(repr=False)
    """None where nothing is installed or removed."""
    commands: tuple[Command, ...] = ()
    """Those that it was planned from."""
    violations: tuple[str, ...] = ()
    """A clause for each dependency that it would break."""
    lost_patches: Mapping[str, Source] = field(default_factory=dict)
    excluded_changes: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """By excluded workspace that is installed anyway, the keys of its own packages that would change."""

    @property
    def state(self) -> ProjectState:
        return self.audit.state


def merge_plans(plans: Sequence[Plan]) -> Plan:
    strategies = dict.fromkeys(plan.strategy for plan in plans if not plan.is_empty) or [plans[0].strategy]
    parts = ("commands", "changes", "edits", "files", "fixed", "introduced", "remaining", "breaks", "upgrades")
    return Plan(
        "+".join(strategies), **{part: tuple(item for plan in plans for item in getattr(plan, part)) for part in parts}
    )
