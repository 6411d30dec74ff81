import argparse

from safefix.cli.job import add_folder, add_job_options, make_job
from safefix.cli.output import Output
from safefix.cli.policy import add_policy_options
from safefix.model.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "safefix run [-C DIR] [options] -- COMMAND..."
    add_folder(parser, "-C")
    add_job_options(parser)
    add_policy_options(parser)
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="COMMAND", help="such as: npm audit fix -w web")


def run(arguments: argparse.Namespace) -> int:
    from safefix.commands.run import run as run_command

    argv = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not argv:
        raise InputError("name a command, as in 'safefix run -- npm audit fix'")
    output = Output(arguments)
    return output.emit(run_command(make_job(arguments, output), argv))
