import argparse

from safefix.cli.job import add_folder
from safefix.cli.output import emit_failure
from safefix.cli.policy import add_policy_options, policy_flags
from safefix.cli.terminal import Spinner, make_console
from safefix.model.invocation import Invocation

_SETTINGS = (
    "manager",
    "bump-pins",
    "cooldown",
    "allow-major",
    "overrides",
    "exclude",
    "allow",
    "include-uninstalled",
    "omit",
    "min-free",
)
_SOURCES = ("advisories", "osv-url", "osv-private", "allow-build")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("subject", metavar="PACKAGE|GHSA", help="a package's name, or an advisory's")
    add_folder(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text", help="(default: text)")
    add_policy_options(parser, _SETTINGS + _SOURCES)


def run(arguments: argparse.Namespace) -> int:
    from safefix.commands.job import Job
    from safefix.commands.why import why
    from safefix.report import why as renderer

    job = Job(arguments.folder, policy_flags(arguments), None, Invocation(arguments.words), Spinner())
    explanation = why(job, arguments.subject)
    report = explanation.report
    if arguments.format == "json":
        print(renderer.render(explanation), end="")
    elif report.error or report.refusals:
        emit_failure(arguments.words, report.error or report.refusals[0].message, report.exit_code)
    else:
        renderer.show(explanation, make_console())
    return report.exit_code
