"""`safefix rules`: the documented commands and constraints, with their sources and conflicts."""

import argparse
from pathlib import Path

from safefix.cli.terminal import make_console
from safefix.managers.discovery import find_projects
from safefix.model.errors import Exit
from safefix.report import rules as report
from safefix.rules.reader import read_rules
from safefix.settings.loader import load_settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR", help="a folder in the project")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="(default: text)")
    parser.add_argument("--all", action="store_true", help="show every source")


def run(arguments: argparse.Namespace) -> int:
    projects = find_projects(arguments.folder)
    rules = read_rules(projects, load_settings(projects[0].root, {}))
    if arguments.format == "json":
        print(report.render(rules), end="")
    else:
        report.show(rules, projects[0].name, make_console(), arguments.all)
    return Exit.CLEAN
