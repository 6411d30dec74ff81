"""Puts Bun's roles together."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from safefix.managers.bun.commands.parse import BunCommands
from safefix.managers.bun.context import BunContext
from safefix.managers.bun.reader import BunReader
from safefix.managers.roles import Installer, Manager, Planner
from safefix.model.command import Command
from safefix.model.project import Project


def open_manager(project: Project, environ: Mapping[str, str], command: Command | None) -> Manager:
    variables = dict(environ)
    for flag, _, value in (each.partition("=") for each in (command.redirects if command else ())):
        if flag == "--registry":
            variables["BUN_CONFIG_REGISTRY"] = value
        elif command and flag == "--cache-dir":
            variables["BUN_INSTALL_CACHE_DIR"] = str(project.root / command.folder / value)
    context = BunContext(project, variables)
    on_demand = context.advisory_service, partial(_planner, context), partial(_installer, context)
    return Manager(BunReader(context), BunCommands(context), context.declarations, *on_demand)


def _planner(context: BunContext, scratch: Path) -> Planner:
    from safefix.managers.bun.resolve.planner import BunPlanner

    return BunPlanner(context, scratch)


def _installer(context: BunContext, scratch: Path) -> Installer:
    from safefix.managers.bun.install.installer import BunInstaller

    return BunInstaller(context, scratch)
