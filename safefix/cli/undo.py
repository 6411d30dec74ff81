import argparse

from safefix.cli.job import LIMITS, add_folder, add_job_options, make_job
from safefix.cli.output import Output
from safefix.cli.policy import add_policy_options


def configure(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)
    add_job_options(parser)
    add_policy_options(parser, LIMITS)


def run(arguments: argparse.Namespace) -> int:
    from safefix.commands.recursive import undo_folder

    output = Output(arguments)
    return output.emit(undo_folder(make_job(arguments, output, is_its_own_consent=True)))
