"""`safefix init`: drafts a safefix.toml from the documented rules, and writes it on approval."""

import argparse
import os
import sys
from pathlib import Path

from safefix.cli.terminal import can_ask, confirm
from safefix.managers.discovery import find_projects
from safefix.model.choice import Layer
from safefix.model.errors import Exit, InputError
from safefix.model.rule import Rule
from safefix.report.sanitize import plain
from safefix.rules.reader import read_rules
from safefix.settings.draft import draft_settings
from safefix.settings.layers import SETTINGS_FILE, read_layers
from safefix.settings.loader import load_settings
from safefix.system.files import write_atomically


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR", help="a folder in the project")
    parser.add_argument(
        "--yes", "-y", action="store_true", help=f"write {SETTINGS_FILE} without asking, and accept no proposal"
    )


def run(arguments: argparse.Namespace) -> int:
    """Standard output holds the draft alone, so that it can be piped."""
    projects = find_projects(arguments.folder)
    root = projects[0].root
    rules = read_rules(projects, load_settings(root, {}))
    may_ask = not arguments.yes and not _existing_settings(root) and can_ask()
    draft = draft_settings(rules, [rule for rule in rules.proposals if may_ask and _is_accepted(rule)])
    print(draft, end="", flush=True)
    for warning in (*(f"Conflict: {conflict.why}" for conflict in rules.conflicts), *rules.warnings, *rules.skipped):
        _tell(warning)
    is_approved = arguments.yes or (may_ask and confirm(f"Write {SETTINGS_FILE}?"))
    # Looked for again, since the question may have stood for a while.
    existing = _existing_settings(root)
    if is_approved and not existing:
        write_atomically(root / SETTINGS_FILE, draft.encode())
        _tell(f"Wrote {root / SETTINGS_FILE}.")
        return Exit.CLEAN
    if is_approved:
        raise InputError(f"{existing} already holds settings, so nothing was written; copy what you need into it")
    _tell(
        f"Nothing was written: {existing} already holds settings." if existing else "Nothing was written (use --yes)."
    )
    return Exit.CLEAN


def _is_accepted(proposal: Rule) -> bool:
    source = proposal.sources[0]
    _tell(f'{source} says: "{source.text}"')
    _tell(f"That is not enforced, since {proposal.doubt}.")
    return confirm(f"Enforce `{proposal.label}`?")


def _existing_settings(root: Path) -> str | None:
    if os.path.lexists(root / SETTINGS_FILE):
        return SETTINGS_FILE
    choices = (written.whole for written in read_layers(root, {}))
    return next((choice.source.file for choice in choices if choice.layer is Layer.PROJECT and choice.source), None)


def _tell(message: str) -> None:
    print(plain(message), file=sys.stderr)
