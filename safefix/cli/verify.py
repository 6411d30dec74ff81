import argparse

from safefix.cli.job import LIMITS, add_folder, add_job_options, make_job
from safefix.cli.output import Output
from safefix.cli.policy import add_policy_options


def configure(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)
    parser.add_argument("--repair", action="store_true", help="reinstall the damaged packages")
    add_job_options(parser)
    add_policy_options(parser, (*LIMITS, "manager", "omit"))


def run(arguments: argparse.Namespace) -> int:
    from safefix.commands.verify import verify

    output = Output(arguments)
    job = make_job(arguments, output, is_its_own_consent=True, changes=arguments.repair)
    return output.emit(verify(job, repair=arguments.repair))
