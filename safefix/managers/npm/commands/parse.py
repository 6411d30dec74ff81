"""What an npm command line would install."""

import os
import posixpath
from collections.abc import Sequence
from pathlib import Path

from safefix.ecosystems.node.project.arguments import Arguments, FlagUse
from safefix.ecosystems.node.project.npmrc import Npmrc
from safefix.ecosystems.node.specs import split_name
from safefix.managers.npm.commands.flags import read_words
from safefix.managers.npm.lockfile.graph import was_locked_without_peers
from safefix.model.command import Action, Command
from safefix.model.finding import Severity
from safefix.model.graph import Graph
from safefix.model.project import ROOT, Project, Scope

LEGACY_PEERS = "--legacy-peer-deps"
_GROUPS = frozenset({"dev", "optional", "peer"})
_SPELLINGS = {
    ("install", Action.INSTALL): "install add i in ins inst insta instal isnt isnta isntal isntall",
    ("uninstall", Action.INSTALL): "uninstall unlink remove rm r un",
    ("install-test", Action.INSTALL): "install-test it",
    ("ci", Action.CLEAN_INSTALL): "ci clean-install ic install-clean isntall-clean",
    ("install-ci-test", Action.CLEAN_INSTALL): "install-ci-test cit clean-install-test sit",
    ("update", Action.UPDATE): "update u up upgrade udpate",
    ("dedupe", Action.UPDATE): "dedupe ddp",
    ("prune", Action.UPDATE): "prune",
}
_VERBS = {spelling: verb for verb, spellings in _SPELLINGS.items() for spelling in spellings.split()}


def split_verb(words: Arguments) -> tuple[list[str], Action, list[str]]:
    """The command's name as npm knows it, its action, and its other words."""
    if words.positional[:2] == ["audit", "fix"]:
        return ["audit", "fix"], Action.FIX, words.positional[2:]
    name, action = _VERBS.get(next(iter(words.positional), ""), ("", Action.OTHER))
    return [name], action, words.positional[1:]


def parse_command(argv: Sequence[str], folder: str, project: Project, settings: Npmrc | None) -> Command:
    """`settings` supply the defaults that flags leave open."""
    words = read_words(argv[1:])
    verb, action, operands = split_verb(words)
    place = _place(project, folder, words.last("prefix"))
    is_global = words.is_on("global") or words.last("location") == "global"
    if action is Action.OTHER or place is None or is_global or words.is_on("usage") or words.is_on("version"):
        return Command(tuple(argv), Action.OTHER, Scope(frozenset()), folder=folder)
    unknown = list(words.unknown)
    named = _named(project, words.all("workspace"), _relative(project, folder), unknown) or frozenset({place} - {ROOT})
    workspaces = _workspaces(project, words, named, settings, unknown)
    unknown += operands if action in (Action.FIX, Action.CLEAN_INSTALL) else []
    unknown += verb if verb[0].endswith("-test") else []
    # These ask for a tree that no lockfile describes, and so for nothing that can be planned.
    unknown += ["--no-package-lock"] if words.last("package-lock") == "false" else []
    unknown += ["--no-save"] if words.last("save") == "false" and operands and action is Action.INSTALL else []
    level = words.last("audit-level")
    unknown += [f"--audit-level={level}"] if level not in (None, "none", *Severity) else []
    return Command(
        tuple(argv),
        action,
        Scope(workspaces, _omitted(words, settings)),
        flags=frozenset(words.spelled()) | {f"--workspace={each}" for each in named} | _synonyms(words),
        unknown=tuple(unknown),
        named_workspaces=named,
        packages=tuple(split_name(operand)[0] for operand in operands),
        lockfile_only=words.is_on("package-lock-only"),
        dry_run=words.is_on("dry-run"),
        ignore_scripts=words.is_on("ignore-scripts"),
        audit_level=next((severity for severity in Severity if severity == level), None),
        redirects=words.spelled(FlagUse.REDIRECT),
        folder=folder,
    )


def _relative(project: Project, path: str) -> str:
    try:
        return Path(os.path.relpath(os.path.realpath(project.root / path), project.root)).as_posix()
    except ValueError:
        return ".."


def _place(project: Project, folder: str, prefix: str | None) -> str | None:
    """The workspace in which the command runs. None if that is some other project."""
    place = _relative(project, folder if prefix is None else os.path.join(folder, os.path.expanduser(prefix)))
    if prefix is not None:
        # npm takes a prefix as the project itself, even where that folder is a workspace.
        return ROOT if place == ROOT else None
    while place not in project.folders:
        if place.startswith("..") or (project.root / place / "package.json").exists():
            return None
        place = posixpath.dirname(place) or ROOT
    return place


def _named(project: Project, wanted: list[str], folder: str, unknown: list[str]) -> frozenset[str]:
    named: set[str] = set()
    for word in wanted:
        paths = {_relative(project, os.path.join(base, word.replace("\\", "/"))) for base in (folder, ROOT)}
        members = (workspace for workspace in project.workspaces if workspace.folder != ROOT)
        found = {w.folder for w in members if word == w.name or paths & {w.folder, posixpath.dirname(w.folder) or ROOT}}
        unknown += [] if found else [f"--workspace={word}"]
        named |= found
    return frozenset(named)


def _workspaces(
    project: Project, words: Arguments, named: frozenset[str], settings: Npmrc | None, unknown: list[str]
) -> frozenset[str]:
    def setting(name: str) -> str | None:
        return words.last(name) or (settings.text(name) if settings else None)

    members = project.folders - {ROOT}
    chosen = named or (_named(project, settings.values("workspace"), ROOT, unknown) if settings else frozenset())
    if setting("workspaces") == "false" and not chosen:
        # With nothing to filter by, npm does not filter at all.
        own = project.workspaces[0].dependencies - {workspace.name for workspace in project.workspaces[1:]}
        return frozenset({ROOT}) if own else project.folders
    chosen = chosen or (members if setting("workspaces") == "true" else frozenset())
    if not chosen:
        return project.folders
    return chosen | {ROOT} if setting("include-workspace-root") == "true" else chosen


def _omitted(words: Arguments, settings: Npmrc | None) -> frozenset[str]:
    def values(name: str) -> list[str]:
        return words.all(name) or (settings.values(name) if settings else [])

    omit, include = set(values("omit")), set(values("include"))
    in_production = not omit and settings is not None and settings.environ.get("NODE_ENV") == "production"
    if in_production or values("production")[-1:] == ["true"] or any(v.startswith("prod") for v in values("only")):
        omit.add("dev")
    if (
        values("production")[-1:] == ["false"]
        or "true" in values("dev")
        or any(v.startswith("dev") for v in values("also"))
    ):
        include.add("dev")
    (omit if values("optional")[-1:] == ["false"] else set()).add("optional")
    return frozenset(omit - include) & _GROUPS


def _synonyms(words: Arguments) -> set[str]:
    """Other spellings under which a rule may name the same flags."""
    synonyms = {f"--no-{name}" for name, value in words.options if value == "false"}
    return synonyms | ({"--omit=dev", "--production", "--only=prod"} if "dev" in _omitted(words, None) else set())


def scope_flags(project: Project, scope: Scope, settings: Npmrc | None = None) -> list[str]:
    """Flags that hold npm to a scope. With `settings`, they also overrule whatever those say."""
    members = sorted(scope.workspaces - {ROOT})
    omit = [f"--omit={group}" for group in sorted(scope.omit)]
    include = [f"--include={group}" for group in sorted(_GROUPS - scope.omit)] if settings else []
    is_preset = settings is not None and bool(settings.values("workspace") or settings.values("workspaces"))
    if scope.workspaces >= project.folders and not (is_preset and members):
        return omit + include
    if not members:
        return ["--workspaces=false", *omit, *include]
    # By name: a folder also selects the workspaces directly below it.
    nested = {posixpath.dirname(folder) for folder in project.folders}
    names = {workspace.folder: workspace.name for workspace in project.workspaces}
    flags = [f"--workspace={names[folder] if folder in nested else folder}" for folder in members]
    if ROOT in scope.workspaces or settings:
        flags.append("--include-workspace-root" + ("" if ROOT in scope.workspaces else "=false"))
    return flags + (["--workspaces=true"] if is_preset else []) + omit + include


def install_flags(words: Sequence[str], graph: Graph, forbidden: Sequence[str] = ()) -> tuple[str, ...]:
    """The flags of safefix's own calls: those among `words` that shape a tree, but never `--force`."""
    spelled = read_words([word for text in words for word in text.split()]).spelled(FlagUse.RESOLVE_AND_INSTALL)
    flags = [flag for flag in spelled if flag != "--force" and not flag.startswith("--allow-")]
    # Otherwise npm would add every missing peer, or refuse to go on.
    if LEGACY_PEERS not in (*flags, *forbidden) and was_locked_without_peers(graph):
        flags.append(LEGACY_PEERS)
    return tuple(flags)
