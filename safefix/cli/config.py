"""`safefix config`: each setting's value, and where it came from."""

import argparse
from pathlib import Path

from safefix.cli.policy import add_policy_options, policy_flags
from safefix.cli.terminal import make_console
from safefix.managers.discovery import find_projects
from safefix.model.errors import Exit, InputError
from safefix.report import config as report
from safefix.settings.loader import explain_settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR", help="a folder in the project")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="(default: text)")
    add_policy_options(parser)


def run(arguments: argparse.Namespace) -> int:
    root, notes = _find_root(arguments.folder)
    settings = explain_settings(root, policy_flags(arguments))
    if arguments.format == "json":
        print(report.render(settings, notes), end="")
    else:
        report.show(settings, notes, make_console())
    return Exit.CLEAN


def _find_root(folder: Path) -> tuple[Path, list[str]]:
    """The machine's own settings are worth seeing outside a project too."""
    try:
        return find_projects(folder)[0].root, []
    except InputError as error:
        if not folder.is_dir():
            raise
        return folder, [f"These are the settings of the folder itself, as no project could be read: {error}"]
