"""`safefix doctor`: the read-only checks."""

import argparse
import math
from pathlib import Path

from safefix.cli.policy import add_policy_options, policy_flags
from safefix.cli.terminal import make_console
from safefix.model.check import DEFAULT_SECONDS

_SETTINGS = ("min-free", "audit-level", "omit", "advisories", "exclude", "manager", "fail-on")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR", help="a folder in the project")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="(default: text)")
    parser.add_argument(
        "--timeout",
        type=_seconds,
        default=DEFAULT_SECONDS,
        metavar="SECONDS",
        help=f"report what is known after this long (default: {DEFAULT_SECONDS:g})",
    )
    parser.add_argument("--all", action="store_true", help="list the checks that passed, too")
    parser.add_argument("--no-project", action="store_true", help="check only the Hermes profiles of this machine")
    add_policy_options(parser, _SETTINGS)


def run(arguments: argparse.Namespace) -> int:
    from safefix.commands.doctor.examination import diagnose
    from safefix.hosts.hermes.checks import profile_checks
    from safefix.report import doctor as report

    start = None if arguments.no_project else arguments.folder
    diagnosis = diagnose(start, policy_flags(arguments), arguments.timeout, profile_checks)
    if arguments.format == "json":
        print(report.render(diagnosis), end="")
    else:
        report.show(diagnosis, make_console(), arguments.all)
    return diagnosis.exit_code


def _seconds(text: str) -> float:
    try:
        seconds = float(text.strip().removesuffix("s"))
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time; write a number of seconds above 0")
    return seconds
