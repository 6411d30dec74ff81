"""Reads a project's rules from its files and its settings."""

from collections.abc import Sequence
from dataclasses import replace

from safefix.model.project import Project, Workspace
from safefix.model.rule import Hint, Rule, RuleKind, RuleSet, Updater
from safefix.model.settings import Settings
from safefix.rules import written
from safefix.rules.files import FileReader, Item, UpdaterFinder
from safefix.rules.merge import merged, settled
from safefix.rules.passage import Claim


def read_rules(projects: Sequence[Project], settings: Settings, search: UpdaterFinder | None = None) -> RuleSet:
    """The projects share one root. Nothing that is read is run or imported."""
    return _rule_set(projects, settings, FileReader(projects, _workspaces(projects), search).read())


def configured_rules(projects: Sequence[Project], settings: Settings) -> RuleSet:
    """Those of the settings alone, for which no file is read."""
    return _rule_set(projects, settings, [])


def _workspaces(projects: Sequence[Project]) -> list[Workspace]:
    return list({(w.folder, w.name): w for project in projects for w in project.workspaces}.values())


def _rule_set(projects: Sequence[Project], settings: Settings, items: list[Item]) -> RuleSet:
    directives = sorted((item for item in items if isinstance(item, Rule)), key=lambda rule: rule.sources)
    exact, warnings = written.expanded([*settings.rules, *directives], _workspaces(projects), projects[0].root)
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
        skipped=tuple(sorted(item for item in items if isinstance(item, str))),
        updaters=tuple(sorted(item for item in items if isinstance(item, Updater))),
    )


def _doubted_beside(commands: list[Rule], rule: Rule) -> Rule:
    """A project that documents a fix command does not mean to ban every fix."""
    if rule.kind is RuleKind.FORBID_FIX and any(not each.tools or each.tools & rule.tools for each in commands):
        return replace(rule, doubt="the project also documents a fix command")
    return rule


def _telling_first(claim: Claim) -> tuple[object, ...]:
    """A script for a command and a passage on security for a constraint, then what lies nearest the root."""
    source = claim.source
    is_script = claim.kind is RuleKind.COMMAND and source.file.endswith("package.json")
    return not is_script, not claim.is_about_security, source.file.count("/"), source, claim.value
