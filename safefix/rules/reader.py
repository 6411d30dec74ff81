"""Reads a project's rules from its files and its settings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Protocol

from safefix.model.project import ROOT, Project, Workspace
from safefix.model.rule import Hint, Rule, RuleKind, RuleSet
from safefix.model.settings import Settings
from safefix.rules import written
from safefix.rules.merge import merged, settled
from safefix.rules.names import Names
from safefix.rules.passage import Claim, File
from safefix.rules.places import Places
from safefix.rules.scan.anchors import Anchors
from safefix.rules.scan.origins import without_own_report
from safefix.rules.scan.tree import Tree
from safefix.rules.tools import ECOSYSTEMS
from safefix.system.shell_wrappers import ANCHORED, read_scripts

_MOST_MENTIONS = 500
_LONGEST_LINE = 10_000

_Item = Rule | Claim | Hint


class Search(Protocol):
    """Another search of the project's files, which shares the reader's walk."""

    def wants(self, path: str, data: bytes) -> bool: ...

    def read(self, path: str, data: bytes) -> None: ...


def read_rules(projects: Sequence[Project], settings: Settings, search: Search | None = None) -> RuleSet:
    """The projects share one root. Nothing that is read is run or imported."""
    items, skipped = _read_files(projects, search)
    return replace(_rule_set(projects, settings, items), skipped=tuple(sorted(skipped)))


def configured_rules(projects: Sequence[Project], settings: Settings) -> RuleSet:
    """Those of the settings alone, for which no file is read."""
    return _rule_set(projects, settings, [])


def _workspaces(projects: Sequence[Project]) -> list[Workspace]:
    return list({(w.folder, w.name): w for project in projects for w in project.workspaces}.values())


def _rule_set(projects: Sequence[Project], settings: Settings, items: list[_Item]) -> RuleSet:
    directives = sorted((item for item in items if isinstance(item, Rule)), key=lambda rule: rule.sources)
    exact, warnings = written.expanded([*settings.rules, *directives], _workspaces(projects))
    claims = sorted((item for item in items if isinstance(item, Claim)), key=_telling_first)
    stated = [Rule(c.kind, c.value, (c.source,), frozenset(filter(None, [c.tool])), c.doubt) for c in claims]
    commands = [rule for rule in (*exact, *stated) if rule.kind is RuleKind.COMMAND and not rule.doubt]
    stated = [_doubted_beside(commands, rule) for rule in stated]
    rules = merged([*exact, *(rule for rule in stated if not rule.doubt)])
    labels = {rule.label for rule in rules}
    proposals = merged(rule for rule in stated if rule.doubt and rule.label not in labels)

    off = {" ".join(label.split()) for label in settings.disable_rules}
    in_force, conflicts = settled([rule for rule in rules if rule.label not in off])
    warnings += written.stale(settings.recorded, [*exact, *stated], projects[0].root)
    unknown = off - labels - {rule.label for rule in proposals}
    hints = {Hint(rule.sources[0], rule.doubt) for rule in stated if rule.label not in labels | off and rule.doubt}
    return RuleSet(
        rules=tuple(in_force),
        proposals=tuple(rule for rule in proposals if rule.label not in off),
        conflicts=tuple(conflicts),
        hints=tuple(sorted(hints.union(item for item in items if isinstance(item, Hint)))),
        disabled=tuple(rule for rule in (*rules, *proposals) if rule.label in off),
        warnings=(*warnings, *(f"disable-rules: no rule is called '{label}'" for label in sorted(unknown))),
    )


def _doubted_beside(commands: list[Rule], rule: Rule) -> Rule:
    """A project that documents a fix command does not mean to ban every fix."""
    if rule.kind is RuleKind.FORBID_FIX and any(not each.tools or each.tools & rule.tools for each in commands):
        return replace(rule, doubt="the project also documents a fix command")
    return rule


def _read_files(projects: Sequence[Project], search: Search | None) -> tuple[list[_Item], list[str]]:
    """What the files say, and a sentence for each that had to be skipped."""
    root, names = projects[0].root, Names(_workspaces(projects))
    managers = frozenset(project.manager for project in projects)
    scripts = cache(partial(_scripts, root))
    tree = Tree(root, names.folders, frozenset(ECOSYSTEMS[manager] for manager in managers))
    anchors, places = Anchors(names, managers, scripts(ROOT)), Places(root, names, managers)
    tests = (anchors.may_hold_one, *([search.wants] if search else []))
    items: list[_Item] = []
    for path, data in tree.files(lambda path, data: any(test(path, data) for test in tests)):
        if search and search.wants(path, data) and not tree.is_ignored(path):
            search.read(path, data)
        if not (focus := anchors.focus(path, data)) or tree.is_ignored(path):
            continue
        if len(focus.lines) > _MOST_MENTIONS:
            tree.skipped.append(f"{path} was not read: it has over {_MOST_MENTIONS} mentions, like a log")
            continue
        # Imported late: most projects have nothing to parse, and the guard runs before every install of an agent.
        from safefix.rules.prose import read_file

        file = File(path, _typed_lines(path, without_own_report(data)), focus.lines, focus.has_commands, scripts)
        try:
            items += list(read_file(file, names, places))
        except RecursionError:
            file.problems.append(f"{path} was not read: it is nested too deeply")
        tree.skipped += file.problems
    return items, tree.skipped


def _typed_lines(path: str, data: bytes) -> str:
    """Without the lines that are too long to have been typed, such as embedded images."""
    lines = data.decode(errors="replace").replace("\u00a0", " ").replace("\0", "").split("\n")
    return "\n".join([line if len(line) < _LONGEST_LINE or path.endswith(".json") else "" for line in lines])


def _scripts(root: Path, folder: str) -> Mapping[str, str]:
    return {} if ANCHORED.match(folder) or folder.startswith("..") else read_scripts(root / folder)


def _telling_first(claim: Claim) -> tuple[object, ...]:
    """A script for a command and a passage on security for a constraint, then what lies nearest the root."""
    source = claim.source
    is_script = claim.kind is RuleKind.COMMAND and source.file.endswith("package.json")
    return not is_script, not claim.is_about_security, source.file.count("/"), source, claim.value
