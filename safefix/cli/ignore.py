"""`safefix ignore`: records the decision to accept an advisory."""

import argparse
import re
from datetime import date

from safefix.cli.job import add_folder
from safefix.commands.members import holds_only_projects
from safefix.managers.discovery import find_projects
from safefix.model.errors import Exit, InputError
from safefix.model.settings import Ignore
from safefix.model.units import listed
from safefix.report import json
from safefix.report.sanitize import plain
from safefix.settings import values
from safefix.settings.ignoring import record_ignore
from safefix.settings.loader import load_settings
from safefix.stages.inventory import take_inventory

# GHSA-…, CVE-…, PYSEC-… and the like, or npm's number. An advisory's address ends with one.
_ID = re.compile(
    r"(?:https?://\S+/)?(GHSA(?:-\w+)+|[a-z]+-[0-9][\w:-]*|(?-i:[A-Z]+)-[\w:-]+|[0-9]+)/?", re.IGNORECASE | re.ASCII
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the advisory, such as GHSA-xxxx-xxxx-xxxx, or its address")
    add_folder(parser)
    parser.add_argument("--reason", metavar="TEXT", required=True, help="why it is accepted")
    parser.add_argument("--expires", metavar="DATE", help="the last day on which it holds, such as 2030-12-31")
    parser.add_argument("--path", metavar="PATH", help="only where it comes through these packages: 'express>qs'")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="(default: text)")


def run(arguments: argparse.Namespace) -> int:
    ignore = _read(arguments)
    if holds_only_projects(arguments.folder) and (below := take_inventory(arguments.folder.resolve()).folders):
        raise InputError(f"each project here has its own ignores. Name its folder after the id: {listed(below, 8)}")
    root = find_projects(arguments.folder)[0].root
    # A file with a mistake is left as it is.
    load_settings(root, {})
    file, line, replaces = record_ignore(root, ignore)
    if arguments.format == "json":
        head = {"schema": json.SCHEMA_VERSION, "command": "ignore", "exit_code": 0, "id": ignore.id}
        print(json.dumps({**head, "file": file, "line": line, "replaced": replaces}), end="")
        return Exit.CLEAN
    through = f" through {' > '.join(ignore.path)}" if ignore.path else ""
    until = f" until {ignore.expires}" if ignore.expires else ""
    print(plain(f"{'Updated' if replaces else 'Recorded'} in {file}:{line}: {ignore.id} is ignored{through}{until}."))
    return Exit.CLEAN


def _read(arguments: argparse.Namespace) -> Ignore:
    if not (named := _ID.fullmatch(arguments.id.strip())):
        raise InputError(
            f"{arguments.id!r} is not an advisory's id, such as GHSA-xxxx-xxxx-xxxx. "
            "'safefix why PACKAGE' lists those of a package"
        )
    if not arguments.reason.strip():
        raise InputError("--reason is empty; say why the advisory is accepted")
    # Line breaks become spaces, and bytes that are no text become marks.
    reason = " ".join(arguments.reason.encode(errors="surrogateescape").decode(errors="replace").split())
    try:
        (ignore,) = values.ignore(
            {"id": named[1], "reason": reason, "path": arguments.path, "expires": arguments.expires}
        )
    except InputError as error:
        raise InputError(f"--{error}") from error
    if ignore.has_expired(date.today()):
        raise InputError(f"--expires: {ignore.expires} has passed, so the ignore would not hold")
    return ignore
