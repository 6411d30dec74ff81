"""What a uv command line really installs, and the command that installs a given scope."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from safefix.ecosystems.python.project.pyproject import PYPROJECT
from safefix.managers.uv.commands.flags import UvArguments, UvFlagUse, read_words
from safefix.managers.uv.declarations.manifests import Manifests
from safefix.managers.uv.lockfile.graph import OMIT_PROJECT, OMIT_WORKSPACE
from safefix.managers.uv.parts import Part
from safefix.managers.uv.settings.config import Config
from safefix.model.command import Action, Command
from safefix.model.project import ROOT, Project, Scope, normal_name

UPGRADES = ("--upgrade", "--upgrade-package", "--upgrade-group")
_VERBS = ("sync", "lock", "add", "run")
_AMBIENT = ("frozen", "locked", "no-sync", "no-dev", "no-default-groups", "no-editable")
_OMITS = {"--no-install-project": OMIT_PROJECT, "--no-install-workspace": OMIT_WORKSPACE}
_REQUIREMENT = re.compile(
    r"([A-Za-z0-9][\w.-]*)(?<!\.whl)(?<!\.zip)(?<!\.gz)\s*(?:\[[\w\s,.-]*])?\s*(?:[<>=!~;][^@]*)?"
)


def parse_command(
    argv: Sequence[str], folder: str, project: Project, manifests: Manifests, ambient: Config | None
) -> Command:
    words = read_words(argv[1:])
    if ambient:
        words.options += [(f"--{name}", None) for name in _AMBIENT if ambient.is_on(name)]
        words.options += [("--no-group", group) for group in ambient.words("no-group")]
    flags, verb = frozenset(words.spelled()), "".join(words.operands[:1])
    here = member_for(words, folder, project.root, manifests)
    is_elsewhere = here is None or words.has("--script", "--no-project", "--isolated", "--help")
    if argv[0] != "uv" or verb not in _VERBS or is_elsewhere or (verb == "run" and words.has("--no-sync")):
        return Command(tuple(argv), Action.OTHER, Scope(frozenset()), flags, folder=folder)
    selection = _SelectedParts(words, here or ROOT, project, manifests)
    operands = words.operands[1:]
    asked = [match[1] for each in operands if verb == "add" and (match := _REQUIREMENT.fullmatch(each))]
    unknown = [each for each in operands if verb != "add" or not _REQUIREMENT.fullmatch(each)]
    unknown += [flag for flag in ("--frozen", "--locked") if verb == "add" and words.has(flag)]
    is_exact = words.has("--exact") or (verb == "sync" and not words.has("--inexact"))
    # A lock is for the whole workspace, wherever it is run.
    scope = Scope(project.folders) if verb == "lock" else selection.scope
    return Command(
        tuple(argv),
        _action(verb, words, is_exact),
        scope,
        flags,
        (*words.unknown, *unknown, *selection.unknown),
        selection.named,
        tuple(map(normal_name, asked)),
        lockfile_only=verb == "lock" or (verb == "add" and words.has("--no-sync")),
        dry_run=words.has("--dry-run", "--check", "--check-exists"),
        redirects=tuple(words.spelled(UvFlagUse.REDIRECT)),
        folder=folder,
        prunes=is_exact,
    )


def _action(verb: str, words: UvArguments, is_exact: bool) -> Action:
    if verb != "add" and words.has("--frozen", "--locked"):
        return Action.CLEAN_INSTALL if is_exact else Action.INSTALL
    return Action.FIX if verb != "add" and words.has(*UPGRADES) else Action.INSTALL


def member_for(words: UvArguments, folder: str, root: Path, manifests: Manifests) -> str | None:
    """The member that a command acts on unless it names one. None if it acts on another project."""
    path = root.joinpath(
        folder, *map(os.path.expanduser, words.values("--directory")[-1:] + words.values("--project")[-1:])
    )
    real = Path(os.path.realpath(path))
    places = (each.relative_to(root).as_posix() for each in (real, *real.parents) if each.is_relative_to(root))
    nearest = next((place for place in places if (root / place / PYPROJECT).is_file()), None)
    return nearest if nearest in manifests.documents else None


class _SelectedParts:
    def __init__(self, words: UvArguments, here: str, project: Project, manifests: Manifests) -> None:
        self._words, self._manifests = words, manifests
        self._known = [Part.of(workspace.folder) for workspace in project.workspaces]
        self.unknown: list[str] = []
        self._here = here
        chosen = self._named_members()
        members = self._members(chosen)
        extras, groups, with_base = (
            self._extras(members),
            self._groups(members),
            not words.has("--only-group", "--only-dev"),
        )
        parts = [
            *(map(Part, members) if with_base else ()),
            *(extras if with_base else ()),
            *groups,
            *self._added(members),
        ]
        omit = frozenset(word for flag, word in _OMITS.items() if words.has(flag))
        self.scope = Scope(frozenset(part.folder for part in parts), omit)
        by_name = {normal_name(each) for each in words.values("--extra", "--group", "--only-group", "--optional")}
        by_name |= {"dev"} if words.has("--dev", "--only-dev") else set()
        self.named = frozenset(
            part.folder
            for part in parts
            if (part.extra or part.group) in by_name
            or (part.member in chosen and part.group in ("", *manifests.default_groups(part.member)) and not part.extra)
        )

    def _named_members(self) -> list[str]:
        folders = {self._manifests.name_of(folder): folder for folder in self._manifests.documents}
        names = [normal_name(name) for name in self._words.values("--package")]
        self.unknown += [f"--package {name}" for name in names if name not in folders]
        return [folders[name] for name in names if name in folders]

    def _members(self, chosen: list[str]) -> list[str]:
        is_bare_root = self._here == ROOT and not self._manifests.has_root_project
        if self._words.has("--all-packages") or (is_bare_root and not self._words.has("--package")):
            return list(self._manifests.documents)
        return chosen or [self._here]

    def _wanted(self, candidates: list[Part], *flags: str) -> set[str]:
        names = {normal_name(each) for each in self._words.values(*flags)}
        if self._words.operands[0] != "add":
            self.unknown += [f"{flags[0]} {name}" for name in sorted(names - {p.extra or p.group for p in candidates})]
        return names

    def _extras(self, members: list[str]) -> list[Part]:
        candidates = [part for part in self._known if part.extra and part.member in members]
        if self._words.operands[0] == "add":
            return []
        wanted, unwanted = self._wanted(candidates, "--extra"), set(map(normal_name, self._words.values("--no-extra")))
        is_all = self._words.has("--all-extras")
        return [part for part in candidates if (is_all or part.extra in wanted) and part.extra not in unwanted]

    def _groups(self, members: list[str]) -> list[Part]:
        words = self._words
        candidates = [part for part in self._known if part.group and part.member in members]
        inherited = [part for part in self._known if part.group and part.member == ROOT and part not in candidates]
        wanted = self._wanted([*candidates, *inherited], "--group", "--only-group")
        wanted |= {"dev"} if words.has("--dev", "--only-dev") else set()
        unwanted = {*map(normal_name, words.values("--no-group")), *(["dev"] if words.has("--no-dev") else ())}
        is_all, defaults = words.has("--all-groups"), set[str]()
        if not words.has("--no-default-groups", "--only-group", "--only-dev"):
            defaults = set(self._manifests.default_groups(members[0] if len(members) == 1 else self._here))
        own = [part for part in candidates if is_all or part.group in wanted | defaults]
        if len(members) > 1 and not self._manifests.has_root_project:
            own += [part for part in inherited if part.group in defaults]
        # A member can ask for a group that only the root has.
        shadowed = {part.group for part in candidates}
        own += [part for part in inherited if (is_all or part.group in wanted) and part.group not in shadowed]
        return [part for part in own if part.group not in unwanted]

    def _added(self, members: list[str]) -> list[Part]:
        """The extra or group that `uv add` writes to, which may be new."""
        if self._words.operands[0] != "add":
            return []
        groups = [*self._words.values("--group"), *(["dev"] if self._words.has("--dev") else ())]
        extras = [Part(members[0], extra=normal_name(each)) for each in self._words.values("--optional")]
        return [*extras, *(Part(members[0], group=normal_name(each)) for each in groups)]


def by_member(scope: Scope) -> dict[str, list[Part]]:
    members: dict[str, list[Part]] = {}
    for part in sorted(map(Part.of, scope.workspaces)):
        members.setdefault(part.member, []).append(part)
    return members


def selection_flags(parts: Sequence[Part], manifests: Manifests) -> list[str]:
    """Those that select exactly these parts of one member."""
    member, groups = parts[0].member, [part.group for part in parts if part.group]
    flags = [f"--package={name}"] if (name := manifests.name_of(member)) else []
    if Part(member) not in parts or not name:
        return [*flags, *(f"--only-group={group}" for group in groups)]
    flags += [f"--extra={part.extra}" for part in parts if part.extra]
    return [*flags, "--no-default-groups", *(f"--group={group}" for group in groups)]


def install_command(scope: Scope, project: Project, manifests: Manifests) -> str:
    """An extra or group is asked of every member in one command, so each member gets its own."""
    members, needs = by_member(scope), {each.folder: each.dependencies for each in project.workspaces}
    for member in [member for member, parts in members.items() if parts == [Part(member)]]:
        others = (part for other, parts in members.items() if other != member for part in parts)
        if any(manifests.name_of(member) in needs.get(part.folder, ()) for part in others):
            del members[member]
    selections = [selection_flags(parts, manifests) for parts in members.values()]
    shared = [flag for flag, word in _OMITS.items() if word in scope.omit]
    return " && ".join(shlex.join(["uv", "sync", "--frozen", "--inexact", *own, *shared]) for own in selections if own)
