"""The options that every changing command has, and the job that they describe."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from safefix.cli.output import Output, add_output_options
from safefix.cli.policy import policy_flags
from safefix.cli.terminal import can_ask
from safefix.model.invocation import Invocation

if TYPE_CHECKING:
    from safefix.commands.job import Job

LIMITS = ("min-free", "max-download", "ignore-scripts")


def add_folder(parser: argparse.ArgumentParser, *flags: str) -> None:
    help_text = "any folder of the project (default: this one)"
    if flags:
        parser.add_argument(*flags, dest="folder", metavar="DIR", type=Path, default=Path(), help=help_text)
    else:
        parser.add_argument("folder", metavar="DIR", type=Path, nargs="?", default=Path(), help=help_text)


def add_job_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="only report, even with --yes")
    parser.add_argument("--yes", "-y", action="store_true", help="apply without asking")
    add_output_options(parser)


def make_job(
    arguments: argparse.Namespace, output: Output, *, is_its_own_consent: bool = False, changes: bool = True
) -> "Job":
    """With no terminal and no `--yes` a run only reports, unless the command itself asks for the change."""
    from safefix.commands.job import Job

    if arguments.dry_run or not changes:
        approve = None
    elif arguments.yes or (is_its_own_consent and not can_ask()):
        approve = output.announce
    else:
        approve = output.approve if can_ask() else None
    has_consent = arguments.yes or is_its_own_consent
    invocation = Invocation(arguments.words)
    return Job(arguments.folder, policy_flags(arguments), approve, invocation, output.progress, has_consent=has_consent)
