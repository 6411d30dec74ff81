"""Puts pip's roles together."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from safefix.managers.pip.commands import PipCommands
from safefix.managers.pip.context import PipContext
from safefix.managers.pip.declarations import PipDeclarations
from safefix.managers.pip.reader import PipReader
from safefix.managers.pip.settings import PipSettings
from safefix.managers.roles import Installer, Manager, Planner
from safefix.model.command import Command
from safefix.model.finding import AdvisorySource
from safefix.model.project import Project
from safefix.model.settings import Settings


def open_manager(project: Project, environ: Mapping[str, str], command: Command | None) -> Manager:
    context = PipContext(project, environ)
    on_demand = partial(_advisory_service, context), partial(_planner, context), partial(_installer, context)
    return Manager(PipReader(context), PipCommands(context), PipDeclarations(context), *on_demand)


def _advisory_service(context: PipContext, settings: Settings) -> AdvisorySource:
    from safefix.ecosystems.osv_service import OsvService
    from safefix.ecosystems.python.registry.advisories import PublicAdvisories
    from safefix.system.http import Client

    # With settings of its own, a project could answer the audit itself.
    service = OsvService(Client(PipSettings(context.environ, None).anonymous_connection()), settings.osv_url)

    def may_ask(name: str) -> bool:
        installed = context.held.by_name.get(name)
        return settings.osv_private or ((not installed or installed.is_from_index) and context.indexes.is_public(name))

    return PublicAdvisories(service, may_ask)


def _planner(context: PipContext, scratch: Path) -> Planner:
    from safefix.managers.pip.resolve.planner import PipPlanner

    return PipPlanner(context, scratch)


def _installer(context: PipContext, scratch: Path) -> Installer:
    from safefix.managers.pip.install.installer import PipInstaller

    return PipInstaller(context, scratch)
