import argparse
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from safefix.cli.job import add_folder, add_job_options, make_job
from safefix.cli.output import Output
from safefix.cli.policy import add_policy_options
from safefix.model.invocation import Invocation
from safefix.settings.options import OPTIONS


def configure(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)
    parser.add_argument("--recursive", "-r", action="store_true", help="take every project below the folder")
    parser.add_argument(
        "--baseline",
        metavar="REF|FILE",
        help="fail only on advisories that are new since a git revision, or since an earlier JSON report",
    )
    parser.add_argument(
        "--save-plan", metavar="FILE", type=Path, help="write the plan to FILE for 'safefix apply', and change nothing"
    )
    add_job_options(parser)
    add_policy_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from safefix.commands.recursive import fix_folder

    at = _folder_at(arguments.words, arguments.folder)
    if at and arguments.folder == Path("fix") and not arguments.folder.is_dir():
        # `npm audit fix` is the habit.
        arguments.words, at = arguments.words[:at] + arguments.words[at + 1 :], None
        arguments.folder = Path(os.environ.get("SAFEFIX_DEFAULT_DIR") or ".")
    output = Output(arguments)
    job = make_job(arguments, output, changes=arguments.save_plan is None)
    job = replace(job, save_plan=arguments.save_plan, invocation=Invocation(arguments.words, at))
    if arguments.baseline is not None:
        from safefix.commands.baseline import open_baseline

        job = replace(job, baseline=open_baseline(arguments.baseline, job.start))
    return output.emit(fix_folder(job, recursive=arguments.recursive))


def _folder_at(words: Sequence[str], folder: Path) -> int | None:
    """The word that names the folder is no option's value."""
    valued = {"--format", "--output", "--save-plan", "--baseline"}
    valued |= {f"--{key}" for key, option in OPTIONS.items() if not option.is_switch}
    return next((at for at in range(1, len(words)) if Path(words[at]) == folder and words[at - 1] not in valued), None)
