"""Rules in their exact form, from the settings and from directives, and whether they still match the project."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from wcmatch import glob

from safefix.model.errors import InputError
from safefix.model.project import Workspace
from safefix.model.rule import Rule, RuleKind
from safefix.model.settings import RecordedSource
from safefix.rules.commands import Flag, ManagerCall, parse_command, parse_flag
from safefix.system.globs import GLOB_FLAGS, normalise, select_workspaces
from safefix.system.text import decode, read_bytes


def expanded(rules: Iterable[Rule], workspaces: Sequence[Workspace], root: Path) -> tuple[list[Rule], list[str]]:
    """With workspaces as folders and flags in their long form, and a warning for each name that matches nothing."""
    found, warnings = [], []
    for rule in rules:
        values = list(_values(rule, workspaces))
        found += [replace(rule, value=value) for value in values]
        place = f" ({rule.sources[0]})" if rule.sources else ""
        missing = [rule.value] if not values else _missing_selections(rule, workspaces)
        if missing and not (rule.kind is RuleKind.EXCLUDE and _names_a_project(root, rule.value)):
            warnings += [f"{rule.label}{place}: no workspace matches {name}" for name in missing]
    return found, warnings


def _names_a_project(root: Path, word: str) -> bool:
    """An `exclude` can also keep a lockfile, or the projects in a folder, out of a recursive run."""
    patterns = [f"{normalise(word)}{below}" for below in ("", "/*", "/*/*")]
    return any(
        re.search(r"[.-]lock\b", Path(each).name) for each in glob.iglob(patterns, flags=GLOB_FLAGS, root_dir=root)
    )


def _select(workspaces: Sequence[Workspace], name: str) -> list[str]:
    return sorted(select_workspaces(workspaces, name))


def _values(rule: Rule, workspaces: Sequence[Workspace]) -> Iterator[str]:
    if rule.kind is RuleKind.EXCLUDE:
        yield from _select(workspaces, rule.value)
    elif rule.kind in (RuleKind.FORBID_FLAG, RuleKind.REQUIRE_FLAG) and len(rule.value.split()) == 1:
        flag = parse_flag([rule.value])[0]
        yield f"{flag.name}={flag.value}" if flag.value else flag.name
    elif rule.kind is RuleKind.COMMAND and (command := _fix_command(rule.value)):
        yield str(command.with_selectors(partial(_as_folders, workspaces)))
    else:
        yield rule.value


def _fix_command(text: str) -> ManagerCall | None:
    """None for anything that respelling could change the meaning of, which is then kept as written."""
    parsed = None if re.search(r"""[$`'";&|<>]""", text) else parse_command(text.split())
    return parsed[0] if parsed and parsed[0].form else None


def _as_folders(workspaces: Sequence[Workspace], flag: Flag) -> list[Flag]:
    folders = _select(workspaces, flag.value) if flag.name == "--workspace" else []
    return [replace(flag, value=folder) for folder in folders] or [flag]


def _missing_selections(rule: Rule, workspaces: Sequence[Workspace]) -> list[str]:
    command = _fix_command(rule.value) if rule.kind is RuleKind.COMMAND else None
    names = [flag.value for flag in command.flags if flag.name == "--workspace"] if command else []
    return [name for name in names if not _select(workspaces, name)]


def stale(recorded: Iterable[RecordedSource], stated: Sequence[Rule], root: Path) -> Iterator[str]:
    """A warning for each rule that `init` recorded and whose source no longer says the same."""
    for record in recorded:
        label = f"{record.kind} {record.value}".strip()
        sources = (source for rule in stated if rule.label == label for source in rule.sources)
        texts = [source.text for source in sources if source.file == record.file]
        # The reader need not find the rule any more, as long as its sentence still stands.
        if record.text in texts or (record.text and _letters(record.text) in _letters(_contents(root, record.file))):
            continue
        if texts:
            change = f"which now says: {texts[0]}"
        else:
            change = "which no longer states it" if os.path.isfile(root / record.file) else "which is gone"
        yield f"{label} was recorded from {record.file}, {change}; check the rule and its [[recorded]] entry"


def _contents(root: Path, file: str) -> str:
    """Empty for a file that cannot be read, or that lies outside the project."""
    path = Path(os.path.realpath(root / file))
    try:
        return decode(read_bytes(path)) if path.is_relative_to(root) and path.is_file() else ""
    except InputError:
        return ""


def _letters(text: str) -> str:
    return re.sub(r"\W+", "", text)
