"""Puts Yarn's roles together."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from safefix.ecosystems.node.project.npmrc import redirected
from safefix.managers.kind import unsupported
from safefix.managers.roles import Installer, Manager, Planner
from safefix.managers.yarn.commands.parse import YarnCommands
from safefix.managers.yarn.context import YarnContext
from safefix.managers.yarn.reader import YarnReader
from safefix.model.command import Command
from safefix.model.finding import AdvisorySource
from safefix.model.project import Project
from safefix.model.settings import Settings


def open_manager(project: Project, environ: Mapping[str, str], command: Command | None) -> Manager:
    context = YarnContext(project, redirected(environ, project.root, command) if command else environ)
    if context.is_modern:
        raise unsupported(project, "Yarn 2 or later")
    on_demand = partial(_advisory_service, context), partial(_planner, context), partial(_installer, context)
    return Manager(YarnReader(context), YarnCommands(context), context.declarations, *on_demand)


def _advisory_service(context: YarnContext, settings: Settings) -> AdvisorySource:
    from safefix.ecosystems.node.registry.advisories import BulkEndpoint

    return BulkEndpoint(context.registry)


def _planner(context: YarnContext, scratch: Path) -> Planner:
    from safefix.managers.yarn.resolve.planner import YarnPlanner

    return YarnPlanner(context, scratch)


def _installer(context: YarnContext, scratch: Path) -> Installer:
    from safefix.managers.yarn.install.installer import YarnInstaller

    return YarnInstaller(context, scratch)
