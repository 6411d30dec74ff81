"""A plan with all that is needed to price and to apply it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from pathlib import Path

from safefix.commands.session import refuse
from safefix.commands.survey import Audited, located
from safefix.managers.protocol import Installer, LaxPlanner, Manager, Planner, Request, Resolution
from safefix.model.command import Command
from safefix.model.estimate import Estimate
from safefix.model.finding import Finding
from safefix.model.plan import Plan, Target
from safefix.model.project import Installed, Scope
from safefix.model.project_state import Situation
from safefix.model.rule import RuleKind, Source
from safefix.model.verdict import Refusal
from safefix.stages.audit import audit
from safefix.stages.estimate import estimate, hypothetical_estimate
from safefix.stages.judge.scope import judge_layout
from safefix.stages.plan import disk_after, explained, make_plan, make_request, make_target
from safefix.system.transaction import Footprint


@dataclass
class Bench:
    """One manager's tools for one run."""

    manager: Manager
    situation: Situation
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
        return dict(self.manager.patched())

    @cached_property
    def required(self) -> Command:
        """The flags that the project requires, read as a command so that safefix's own calls can keep to them."""
        flags = [word for rule in self.situation.rules.of_kind(RuleKind.REQUIRE_FLAG) for word in rule.value.split()]
        return self.manager.parse_command([*self.manager.generic_fix, *flags], ".", ambient=False)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.audited.audit.findings if self.audited else ()

    @cached_property
    def request(self) -> Request:
        assert self.audited is not None
        ignored = (each.finding for each in self.audited.audit.ignored)
        return make_request(self.situation, self.findings, ignored, self.audited.index, self.patched)

    @property
    def unchanged(self) -> Resolution:
        return Resolution(self.situation.files, self.situation.graph)

    @property
    def install_scope(self) -> Scope | None:
        """What a fix installs. None where it changes the lockfile alone."""
        installed = self.situation.installed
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
        situation = self.situation
        refuse(judge_layout(situation) if scope else ())
        target = make_target(self.manager, situation, resolution, scope, damaged) if scope else None
        if target and (ignore_scripts or self.required.ignore_scripts or situation.settings.ignore_scripts):
            target = replace(target, run_scripts=False)
        if target and not target.written and not target.removed:
            target = None
        after = self.audit_of(resolution, target)
        return Proposal(
            self,
            resolution,
            make_plan(self.manager, situation, resolution, target, strategy, self.findings, after),
            target,
        )

    def lockfile_warnings(self, resolution: Resolution) -> list[str]:
        if self.audited is None or not isinstance(self.planner, LaxPlanner):
            return []
        problem = self.planner.frozen_install_problem(resolution, self.request)
        return [f"{problem}."] if problem else []

    def audit_of(
        self, resolution: Resolution, target: Target | None, installed: Installed | None = None
    ) -> tuple[Finding, ...]:
        """The findings once a plan is applied: foreseen, or from what is really `installed`."""
        if self.audited is None:
            return ()
        on_disk = installed.packages if installed else disk_after(self.situation.installed, target)
        situation = self.situation
        if target:
            situation = replace(situation, installed=Installed(target.scope))
        findings = audit(situation, resolution.graph, on_disk, self.audited.index, date.today()).findings
        return located(self.manager, self.situation, findings)


@dataclass(frozen=True)
class Proposal:
    bench: Bench = field(repr=False)
    resolution: Resolution = field(repr=False)
    plan: Plan
    target: Target | None = field(repr=False)
    """None where nothing is installed or removed."""
    refusals: tuple[Refusal, ...] = ()
    """Those that need no estimate."""

    def footprints(self) -> list[Footprint]:
        return self.bench.installer.footprints(self.target, self.bench.situation.installed) if self.target else []

    def estimate(self, budget: int) -> Estimate:
        situation = self.bench.situation
        root, installer = situation.project.root, self.bench.installer
        return estimate(root, installer, self.target, situation.installed, self.plan.files, situation.settings, budget)

    def estimate_elsewhere(self) -> Estimate:
        """Where nothing is installed: what it would cost on a machine that has the scope."""
        bench, held = self.bench, self.bench.situation.held

        def step(start: Resolution, end: Resolution) -> Target:
            packages = [start.graph.packages[key] for key in bench.manager.select(start.graph, held)]
            releases = {package.key: package.release for package in packages if not package.is_local}
            installed = Installed(held, releases, frozenset(p.key for p in packages if p.is_local))
            return make_target(
                bench.manager, replace(bench.situation, graph=start.graph, installed=installed), end, held
            )

        forward = replace(
            step(bench.unchanged, self.resolution), run_scripts=not bench.situation.settings.ignore_scripts
        )
        return hypothetical_estimate(
            bench.installer, forward, step(self.resolution, bench.unchanged), bench.situation.settings
        )

    def explained(self) -> "Proposal":
        bench = self.bench
        if not self.plan.remaining:
            return self
        return replace(self, plan=explained(self.plan, bench.planner, self.resolution, bench.request, bench.patched))


def merge_plans(plans: Sequence[Plan]) -> Plan:
    strategies = dict.fromkeys(plan.strategy for plan in plans if not plan.is_empty) or [plans[0].strategy]
    parts = ("commands", "changes", "edits", "files", "fixed", "introduced", "remaining", "breaks")
    return Plan(
        "+".join(strategies), **{part: tuple(item for plan in plans for item in getattr(plan, part)) for part in parts}
    )
