import argparse
import os
from dataclasses import replace
from pathlib import Path

from safefix.cli.job import add_folder, add_job_options, make_job
from safefix.cli.output import Output
from safefix.cli.policy import add_policy_options


def configure(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)
    parser.add_argument(
        "--save-plan", metavar="FILE", type=Path, help="write the plan to FILE for 'safefix apply', and change nothing"
    )
    add_job_options(parser)
    add_policy_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from safefix.commands.audit import fix

    if arguments.folder == Path("fix") and not arguments.folder.is_dir():
        # `npm audit fix` is the habit.
        at = max(index for index, word in enumerate(arguments.words) if Path(word) == arguments.folder)
        arguments.words = arguments.words[:at] + arguments.words[at + 1 :]
        arguments.folder = Path(os.environ.get("SAFEFIX_DEFAULT_DIR") or ".")
    output = Output(arguments)
    job = make_job(arguments, output, changes=arguments.save_plan is None)
    return output.emit(fix(replace(job, save_plan=arguments.save_plan)))
