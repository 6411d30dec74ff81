"""Reads a project's rules from its files and its settings."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from safefix.model.errors import InputError
from safefix.model.project import ROOT, Project, Workspace
from safefix.model.rule import Hint, Rule, RuleKind, RuleSet
from safefix.model.settings import Settings
from safefix.rules import written
from safefix.rules.files import Tree
from safefix.rules.merge import merged, settled
from safefix.rules.origins import without_own_report
from safefix.rules.passage import Claim, File
from safefix.rules.screen import Screen
from safefix.system.shell_wrappers import ANCHORED
from safefix.system.text import parse_json_object, read_bytes

_MOST_MENTIONS = 500
_LONGEST_LINE = 10_000


def read_rules(projects: Sequence[Project], settings: Settings) -> RuleSet:
    """The projects share one root. Nothing that is read is run or imported."""
    root = projects[0].root
    workspaces = list({(w.folder, w.name): w for project in projects for w in project.workspaces}.values())
    tree = Tree(root, frozenset(workspace.folder for workspace in workspaces))
    found = list(_read_files(root, tree, workspaces, frozenset(project.manager for project in projects)))

    configured, warnings = written.expanded(settings.rules, workspaces)
    directed, more = written.expanded(
        sorted((item for item in found if isinstance(item, Rule)), key=lambda r: r.sources), workspaces
    )
    claims = sorted((item for item in found if isinstance(item, Claim)), key=_telling_first)
    stated = [*directed, *(Rule(c.kind, c.value, (c.source,), frozenset(filter(None, [c.tool]))) for c in claims)]
    rules = merged([*configured, *stated])

    off = {" ".join(label.split()) for label in settings.disable_rules}
    in_force, conflicts = settled([rule for rule in rules if rule.label not in off])
    warnings += [*more, *written.stale(settings.recorded, merged(stated), root)]
    warnings += [f"disable-rules: no rule is called '{label}'" for label in sorted(off - {r.label for r in rules})]
    cited = {(source.file, source.line) for rule in rules for source in rule.sources}
    hints = {(item.source.file, item.source.line): item for item in found if isinstance(item, Hint)}
    return RuleSet(
        rules=tuple(in_force),
        conflicts=tuple(conflicts),
        hints=tuple(hints[place] for place in sorted(hints.keys() - cited)),
        disabled=tuple(rule for rule in rules if rule.label in off),
        warnings=tuple(warnings),
        skipped=tuple(sorted(tree.skipped)),
    )


def _read_files(
    root: Path, tree: Tree, workspaces: Sequence[Workspace], managers: frozenset[str]
) -> Iterator[Rule | Claim | Hint]:
    @cache
    def scripts(folder: str) -> Mapping[str, str]:
        return _scripts(root, folder)

    aliases = [name for name, text in scripts(ROOT).items() if "audit" in text and "fix" in text]
    screen = Screen(workspaces, managers, aliases)
    relevant = []
    for path, data in tree.files():
        focus = screen.focus(path, data)
        if focus.lines and (text := without_own_report(data)) and not tree.is_ignored(path):
            if len(focus.lines) > _MOST_MENTIONS:
                tree.skipped.append(f"{path} was not read: it has over {_MOST_MENTIONS} mentions, like a log")
            else:
                relevant.append(File(path, _as_text(path, text), focus.lines, focus.has_commands, scripts))
    if not relevant:
        return
    # Imported late: most projects have nothing to parse, and the guard runs before every command of an agent.
    from safefix.rules.prose import FileReader

    reader = FileReader(root, workspaces, managers)
    for file in relevant:
        try:
            yield from list(reader.read(file))
            tree.skipped += file.problems
        except RecursionError:
            tree.skipped.append(f"{file.path} was not read: it is nested too deeply")


def _as_text(path: str, data: bytes) -> str:
    """Without the lines that are too long to have been typed, such as embedded images."""
    lines = data.decode(errors="replace").replace("\u00a0", " ").replace("\0", "").split("\n")
    return "\n".join(line if len(line) < _LONGEST_LINE or path.endswith(".json") else "" for line in lines)


def _scripts(root: Path, folder: str) -> Mapping[str, str]:
    path = root / folder / "package.json"
    if not ANCHORED.match(folder) and not folder.startswith("..") and os.path.isfile(path):
        with suppress(InputError):
            scripts = parse_json_object(read_bytes(path), folder).get("scripts")
            if isinstance(scripts, dict):
                return {name: text for name, text in scripts.items() if isinstance(text, str)}
    return {}


def _telling_first(claim: Claim) -> tuple[object, ...]:
    """A script for a command and a passage on security for a constraint, then what lies nearest the root."""
    source = claim.source
    is_script = claim.kind is RuleKind.COMMAND and source.file.endswith("package.json")
    return not is_script, not claim.is_about_security, source.file.count("/"), source, claim.value
