"""What a blocked agent is told: why, by which rule, and what to run in its place."""

import os
import shlex
from collections.abc import Iterator, Sequence

from safefix.commands.doctor.remedies import quoted_folder
from safefix.commands.guard import Objection
from safefix.hosts.launcher import safefix_argv, shell_line
from safefix.model.command import Action
from safefix.model.verdict import RefusalCode
from safefix.report.sanitize import clipped, plain
from safefix.system.process import find_program

_MOST_SOURCES = 2
_MOST_SKIPPED = 3
_LONGEST_QUOTE = 200


def explain(objection: Objection, skipped: Sequence[str]) -> str:
    lines = ["safefix blocked this command.", *_reasons(objection), *_alternatives(objection)]
    return "\n".join(map(plain, lines + ([f"Also, {unread(skipped)}"] if skipped else [])))


def unread(skipped: Sequence[str]) -> str:
    more = len(skipped) - _MOST_SKIPPED
    rest = f"; and {more} more, which `safefix rules` lists" if more > 0 else ""
    return f"a rule may have been missed: {'; '.join(skipped[:_MOST_SKIPPED])}{rest}."


def _reasons(objection: Objection) -> Iterator[str]:
    for refusal in objection.refusals:
        yield refusal.message
        for source in refusal.sources[:_MOST_SOURCES]:
            yield f"  {source}" + (f' says: "{clipped(source.text, _LONGEST_QUOTE)}"' if source.text else "")


def _alternatives(objection: Objection) -> Iterator[str]:
    safefix = "safefix" if find_program("safefix", os.environ.get("PATH")) else shell_line(safefix_argv())
    project, command = objection.project, objection.command
    root = quoted_folder(project.root)
    if any(refusal.code is RefusalCode.FIX_FORBIDDEN for refusal in objection.refusals):
        yield f"Run `{safefix} doctor {root}` to see the advisories, and report them to the user."
        return
    can_be_planned = project.lockfile and not command.unknown
    if command.action is Action.FIX and project.lockfile:
        yield f"Run `{safefix} audit {root}` in its place: it shows a fix within the rules, and `--yes` applies it."
    elif objection.scoped and can_be_planned and " && " not in objection.scoped:
        yield f"Run `{safefix} run -C {root} --yes -- {objection.scoped}` in its place."
    elif objection.scoped:
        yield f"Run `cd {root} && {objection.scoped}` in its place. `{safefix} rules {root}` shows the rules."
    elif not objection.has_scoped_install:
        yield f"{project.manager} installs every workspace at once. For a fix, run `{safefix} audit {root}`."
    else:
        yield f"Name the workspace that it is for, in an install. `{safefix} rules {root}` shows the rules."
    if objection.unwanted and can_be_planned:
        allow = " ".join(f"--allow {shlex.quote(folder)}" for folder in objection.unwanted)
        start = quoted_folder(project.root / command.folder)
        yield f"Only if the user wants that installed: `{safefix} run -C {start} {allow} -- {command}`."
    elif objection.unwanted:
        yield "Only if the user wants that installed: an install that names it is let through."
