"""Puts the roles of Yarn 3 and 4 together."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from safefix.managers.berry.commands.parse import BerryCommands
from safefix.managers.berry.context import BerryContext
from safefix.managers.berry.reader import BerryReader
from safefix.managers.roles import Installer, Manager, Planner
from safefix.managers.yarn.kind import KIND
from safefix.model.project import Project

_KIND = replace(KIND, generic_fix=("yarn", "up", "--recursive", "**"), has_scoped_install=True)


def open_berry(project: Project, environ: Mapping[str, str]) -> Manager:
    context = BerryContext(project, environ)
    on_demand = context.advisory_service, partial(_planner, context), partial(_installer, context)
    return Manager(BerryReader(context), BerryCommands(project), context.declarations, *on_demand, own_kind=_KIND)


def _planner(context: BerryContext, scratch: Path) -> Planner:
    from safefix.managers.berry.resolve.planner import BerryPlanner

    return BerryPlanner(context, scratch)


def _installer(context: BerryContext, scratch: Path) -> Installer:
    from safefix.managers.berry.install.installer import BerryInstaller

    return BerryInstaller(context, scratch)
