"""A plan with all that is needed to price and to apply it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from pathlib import Path

from safefix.managers.roles import Installer, Manager, Planner
from safefix.model.command import Command
from safefix.model.estimate import Estimate
from safefix.model.finding import Finding
from safefix.model.plan import Plan, Target
from safefix.model.project import Installed, Scope
from safefix.model.project_state import ProjectState
from safefix.model.resolution import Request, Resolution
from safefix.model.rule import RuleKind, Source
from safefix.model.verdict import Refusal, refuse
from safefix.stages.audit import audit
from safefix.stages.estimate import estimate, hypothetical_estimate
from safefix.stages.judge.scope import judge_layout
from safefix.stages.propose.plan import disk_after, explained, make_plan, make_request, make_target
from safefix.stages.survey import Audited, located
from safefix.system.transaction import Footprint


@dataclass
class Tools:
    """One manager's tools for one run."""

    manager: Manager
    state: ProjectState
    scratch: Path
    audited: Audited | None = None
    """None for the commands that need no advisories."""

    @cached_property
    def planner(self) -> Planner:
        return self.manager.planner(self.scratch)

    @cached_property
    def installer(self) -> Installer:
        return self.manager.installer(self.scratch)

    @cached_property
    def patched(self) -> dict[str, Source]:
        return dict(self.manager.reader.patched())

    @cached_property
    def required(self) -> Command:
        """The flags that the project requires, read as a command so that safefix's own calls can keep to them."""
        flags = [word for rule in self.state.rules.of_kind(RuleKind.REQUIRE_FLAG) for word in rule.value.split()]
        return self.manager.commands.parse([*self.manager.kind.generic_fix, *flags], ".", ambient=False)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.audited.audit.findings if self.audited else ()

    @cached_property
    def request(self) -> Request:
        assert self.audited is not None
        ignored = (each.finding for each in self.audited.audit.ignored)
        return make_request(self.state, self.findings, ignored, self.audited.index, self.patched)

    @property
    def unchanged(self) -> Resolution:
        return Resolution(self.state.files, self.state.graph)

    @property
    def install_scope(self) -> Scope | None:
        """What a fix installs. None where it changes the lockfile alone."""
        installed = self.state.installed
        return installed.scope if installed and not self.required.lockfile_only else None

    def propose(
        self,
        strategy: str,
        resolution: Resolution,
        scope: Scope | None,
        *,
        damaged: Collection[str] = (),
        ignore_scripts: bool = False,
    ) -> "Proposal":
        state = self.state
        refuse(judge_layout(state) if scope else ())
        target = make_target(self.manager, state, resolution, scope, damaged) if scope else None
        if target and (ignore_scripts or self.required.ignore_scripts or state.settings.ignore_scripts):
            target = replace(target, run_scripts=False)
        if target and not target.written and not target.removed:
            target = None
        after = self.audit_of(resolution, target)
        return Proposal(
            self,
            resolution,
            make_plan(self.manager, state, resolution, target, strategy, self.findings, after),
            target,
        )

    def lockfile_warnings(self, resolution: Resolution) -> list[str]:
        if self.audited is None:
            return []
        problem = self.planner.frozen_install_problem(resolution, self.request)
        return [f"{problem}."] if problem else []

    def audit_of(
        self, resolution: Resolution, target: Target | None, installed: Installed | None = None
    ) -> tuple[Finding, ...]:
        """The findings once a plan is applied: foreseen, or from what is really `installed`."""
        if self.audited is None:
            return ()
        on_disk = installed.packages if installed else disk_after(self.state.installed, target)
        state = self.state
        if target:
            state = replace(state, installed=Installed(target.scope))
        findings = audit(state, resolution.graph, on_disk, self.audited.index, date.today()).findings
        return located(self.manager, self.state, findings)


@dataclass(frozen=True)
class Proposal:
    tools: Tools = field(repr=False)
    resolution: Resolution = field(repr=False)
    plan: Plan
    target: Target | None = field(repr=False)
    """None where nothing is installed or removed."""
    refusals: tuple[Refusal, ...] = ()
    """Those that need no estimate."""

    def footprints(self) -> list[Footprint]:
        return self.tools.installer.footprints(self.target, self.tools.state.installed) if self.target else []

    def estimate(self, budget: int) -> Estimate:
        state = self.tools.state
        root, installer = state.project.root, self.tools.installer
        return estimate(root, installer, self.target, state.installed, self.plan.files, state.settings, budget)

    def estimate_elsewhere(self) -> Estimate:
        """Where nothing is installed: what it would cost on a machine that has the scope."""
        tools, held = self.tools, self.tools.state.held

        def step(start: Resolution, end: Resolution) -> Target:
            packages = [start.graph.packages[key] for key in tools.manager.reader.select(start.graph, held)]
            releases = {package.key: package.release for package in packages if not package.is_local}
            installed = Installed(held, releases, frozenset(p.key for p in packages if p.is_local))
            return make_target(tools.manager, replace(tools.state, graph=start.graph, installed=installed), end, held)

        forward = replace(step(tools.unchanged, self.resolution), run_scripts=not tools.state.settings.ignore_scripts)
        return hypothetical_estimate(
            tools.installer, forward, step(self.resolution, tools.unchanged), tools.state.settings
        )

    def explained(self) -> "Proposal":
        tools = self.tools
        if not self.plan.remaining:
            return self
        return replace(self, plan=explained(self.plan, tools.planner, self.resolution, tools.request, tools.patched))


def merge_plans(plans: Sequence[Plan]) -> Plan:
    strategies = dict.fromkeys(plan.strategy for plan in plans if not plan.is_empty) or [plans[0].strategy]
    parts = ("commands", "changes", "edits", "files", "fixed", "introduced", "remaining", "breaks")
    return Plan(
        "+".join(strategies), **{part: tuple(item for plan in plans for item in getattr(plan, part)) for part in parts}
    )
