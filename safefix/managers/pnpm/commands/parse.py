"""What a pnpm command line would install."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from safefix.ecosystems.node.project.arguments import Arguments, FlagUse
from safefix.ecosystems.node.project.filters import filter_flags, select_filters
from safefix.ecosystems.node.project.npmrc import Npmrc
from safefix.ecosystems.node.project.workspaces import running_in, workspace_around
from safefix.ecosystems.node.specs import split_name
from safefix.managers.pnpm.commands.flags import read_words
from safefix.managers.pnpm.names import LOCKFILE
from safefix.model.command import Action, Command
from safefix.model.finding import Severity
from safefix.model.project import ROOT, Project, Scope

_SPELLINGS = {
    ("install", Action.INSTALL): "install i",
    ("add", Action.INSTALL): "add",
    ("remove", Action.INSTALL): "remove rm uninstall un uni",
    ("install-test", Action.INSTALL): "install-test it",
    ("fetch", Action.INSTALL): "fetch",
    ("ci", Action.CLEAN_INSTALL): "ci clean-install ic install-clean",
    ("update", Action.UPDATE): "update up upgrade",
    ("dedupe", Action.UPDATE): "dedupe",
    ("prune", Action.UPDATE): "prune",
}
_VERBS = {spelling: verb for verb, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_EDITING = ("add", "remove", "update")
_FIXES = ("--fix", "--fix=true", "--fix=update", "--fix=override")


@dataclass(frozen=True)
class Call:
    verb: str
    action: Action
    operands: list[str]
    words: Arguments

    @classmethod
    def read(cls, argv: Sequence[str]) -> "Call":
        words = read_words([word for word in argv[1:] if word not in _FIXES])
        if words.positional[:1] in (["recursive"], ["multi"], ["m"]):
            words.positional.pop(0)
            words.options.append(("recursive", "true"))
        name, *operands = words.positional or [""]
        if name == "audit" and any(word in _FIXES for word in argv):
            return cls(name, Action.FIX, [word for word in operands if word not in ("update", "override")], words)
        words.unknown += [word for word in argv if word in _FIXES]
        verb, action = _VERBS.get(name, ("", Action.OTHER))
        return cls("add" if verb == "install" and operands else verb, action, operands, words)

    def for_planning(self) -> list[str]:
        """The words that bear on the lockfile."""
        flags = (re.sub(r"^--(.*)=false$", r"--no-\1", flag) for flag in self.words.spelled(FlagUse.RESOLVE))
        groups = [f"--{name}" for name in ("prod", "dev") if self.words.is_on(name) and self.verb == "update"]
        return [self.verb, *self.operands, *flags, *groups]


def parse_command(
    argv: Sequence[str], folder: str, project: Project, settings: Npmrc | None, *, ignores_filters: bool
) -> Command:
    """`settings` supply the defaults that flags leave open."""
    call = Call.read(argv)
    words, here = call.words, running_in(project, folder, call.words.last("dir"))
    place = workspace_around(project, here, LOCKFILE)
    is_apart = words.is_on("global") or (words.is_on("ignore-workspace") and place != ROOT)
    if call.action is Action.OTHER or place is None or is_apart or words.is_on("help") or words.is_on("version"):
        return Command(tuple(argv), Action.OTHER, Scope(frozenset()), folder=folder)
    chosen, named = selection(call, project, folder, settings)
    filters = words.all("filter") + words.all("filter-prod")
    # Which workspaces have changed in git is not something that the lockfile tells.
    unknown = [*words.unknown, *(f"--filter={each}" for each in filters if "[" in each or not chosen)]
    unknown += call.operands if call.verb not in _EDITING else []
    unknown += [call.verb] if call.verb in ("fetch", "install-test") else []
    unknown += ["--dev"] if words.is_on("dev") and call.verb == "install" else []
    unknown += ["--ignore-workspace"] if words.is_on("ignore-workspace") and project.workspaces[1:] else []
    level = words.last("audit-level")
    unknown += [f"--audit-level={level}"] if level not in (None, *Severity) else []
    is_everything = ignores_filters or any("[" in each for each in filters)
    fixes = {"--fix", *(word for word in argv if word in _FIXES)} if call.action is Action.FIX else set()
    return Command(
        tuple(argv),
        call.action,
        Scope(project.folders if is_everything else chosen | {ROOT}, _omitted(call, settings)),
        flags=frozenset(words.spelled()) | fixes | {f"--no-{n}" for n, value in words.options if value == "false"},
        unknown=tuple(unknown),
        named_workspaces=named - {ROOT},
        packages=tuple(split_name(operand)[0] for operand in call.operands),
        lockfile_only=words.is_on("lockfile-only"),
        dry_run=words.is_on("dry-run"),
        ignore_scripts=words.is_on("ignore-scripts"),
        audit_level=next((severity for severity in Severity if severity == level), None),
        redirects=words.spelled(FlagUse.REDIRECT),
        folder=folder,
    )


def selection(
    call: Call, project: Project, folder: str, settings: Npmrc | None
) -> tuple[frozenset[str], frozenset[str]]:
    """The workspaces that a command works on, and those that it names. pnpm installs the root besides."""
    words, here = call.words, running_in(project, folder, call.words.last("dir"))
    filters = words.all("filter") + words.all("filter-prod") or (settings.values("filter") if settings else [])
    root = frozenset({ROOT} if words.is_on("workspace-root") or words.is_on("include-workspace-root") else ())
    if filters:
        chosen, named = select_filters(project, filters, here)
        return chosen | root, named
    if words.is_on("recursive") and not words.is_on("workspace-root"):
        return ((project.folders - {ROOT}) | root or project.folders) if call.verb == "add" else project.folders, root
    stays_here = call.verb == "install" and settings is not None and not settings.is_on("recursive-install", True)
    if call.verb in _EDITING or stays_here or words.last("recursive") == "false":
        own = root or frozenset({workspace_around(project, here, LOCKFILE) or ROOT})
        return own, own
    return project.folders, frozenset()


def _omitted(call: Call, settings: Npmrc | None) -> frozenset[str]:
    def is_set(flag: str, setting: str, value: str) -> bool:
        return (call.words.last(flag) or (settings.text(setting) if settings else None)) == value

    # With `update`, these flags choose what is updated, not what is installed.
    groups = {"dev": is_set("prod", "production", "true"), "optional": is_set("optional", "optional", "false")}
    return frozenset(group for group, is_off in groups.items() if is_off and call.verb != "update")


def scope_flags(project: Project, scope: Scope) -> list[str]:
    groups = [flag for group, flag in (("dev", "--prod"), ("optional", "--no-optional")) if group in scope.omit]
    return [*filter_flags(project, scope.workspaces), *groups]
