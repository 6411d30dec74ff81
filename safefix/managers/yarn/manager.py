"""Puts Yarn's roles together."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from safefix.ecosystems.node.project.npmrc import redirected
from safefix.ecosystems.node.project.workspaces import declared_version
from safefix.managers.roles import Installer, Manager, Planner
from safefix.managers.yarn.commands.parse import YarnCommands
from safefix.managers.yarn.context import YarnContext
from safefix.managers.yarn.kind import LOCKFILE
from safefix.managers.yarn.reader import YarnReader
from safefix.model.command import Command
from safefix.model.project import Project
from safefix.system.text import decode, read_bytes


def open_manager(project: Project, environ: Mapping[str, str], command: Command | None) -> Manager:
    if _is_berry(project):
        from safefix.managers.berry.manager import open_berry

        return open_berry(project, environ)
    context = YarnContext(project, redirected(environ, project.root, command) if command else environ)
    on_demand = context.advisory_service, partial(_planner, context), partial(_installer, context)
    return Manager(YarnReader(context), YarnCommands(context), context.declarations, *on_demand)


def _is_berry(project: Project) -> bool:
    """Yarn 2 and later, which share little but the lockfile's name with Yarn 1."""
    text = decode(read_bytes(project.root / LOCKFILE, LOCKFILE)) if project.lockfile else ""
    if re.match(r"(?!1\.)[1-9]", declared_version(project.root, "yarn")) or re.search(r"(?m)^__metadata:", text):
        return True
    return "# yarn lockfile v1" not in text and (project.root / ".yarnrc.yml").is_file()


def _planner(context: YarnContext, scratch: Path) -> Planner:
    from safefix.managers.yarn.resolve.planner import YarnPlanner

    return YarnPlanner(context, scratch)


def _installer(context: YarnContext, scratch: Path) -> Installer:
    from safefix.managers.yarn.install.installer import YarnInstaller

    return YarnInstaller(context, scratch)
