import argparse
from pathlib import Path

from safefix.cli.job import add_folder, add_job_options, make_job
from safefix.cli.output import Output
from safefix.cli.policy import add_policy_options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path, help="what 'safefix audit --save-plan' wrote")
    add_folder(parser, "-C")
    add_job_options(parser)
    add_policy_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from safefix.commands.apply_saved import apply_saved

    output = Output(arguments)
    return output.emit(apply_saved(make_job(arguments, output, is_its_own_consent=True), arguments.file))
