"""What a Bun command line would do. Without a filter each one installs every workspace, and none prunes."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from safefix.ecosystems.node.project.arguments import Arguments, FlagUse, OptionGrammar
from safefix.ecosystems.node.project.filters import filter_flags, select_filters
from safefix.ecosystems.node.project.workspaces import running_in, workspace_around
from safefix.ecosystems.node.specs import is_from_registry, split_name
from safefix.managers.bun.context import BunContext
from safefix.managers.bun.kind import LOCKFILE
from safefix.model.command import Action, Command
from safefix.model.finding import Severity
from safefix.model.graph import Graph
from safefix.model.project import Project, Scope

_GRAMMAR = OptionGrammar(
    {
        FlagUse.READ: "cwd= production omit= ignore-scripts lockfile-only dry-run help version global force fix "
        "audit-level= prefer-offline",
        FlagUse.RESOLVE: "filter= frozen-lockfile dev optional peer exact latest recursive ignore= only-missing "
        "minimum-release-age= save-text-lockfile",
        FlagUse.REDIRECT: "registry= cache-dir=",
        FlagUse.COSMETIC: "silent quiet verbose json progress summary network-concurrency= concurrent-scripts=",
    },
    {"p": "production", "prod": "production", "f": "force", "g": "global", "h": "help", "v": "version", "F": "filter"}
    | {"d": "dev", "D": "dev", "E": "exact", "L": "latest", "r": "recursive"},
)
_ACTIONS = dict.fromkeys(("install", "i", "ci", "add", "a", "remove", "rm", "r", "uninstall"), Action.INSTALL)
_ACTIONS |= dict.fromkeys(("update", "up", "dedupe"), Action.UPDATE)
_GROUPS = ("dev", "optional", "peer")


@dataclass(frozen=True)
class BunCall:
    action: Action
    verb: list[str]
    operands: list[str]
    words: Arguments
    workspace: str | None
    """The one that it runs in. None if it is for another project."""

    @classmethod
    def read(cls, argv: Sequence[str], folder: str, project: Project) -> "BunCall":
        words = _GRAMMAR.read(argv[1:])
        workspace = workspace_around(project, running_in(project, folder, words.last("cwd")), LOCKFILE)
        verb, *operands = words.positional or [""]
        if verb == "audit" and (operands[:1] == ["fix"] or words.is_on("fix")):
            return cls(Action.FIX, ["audit", "fix"], operands[1:], words, workspace)
        return cls(_ACTIONS.get(verb, Action.OTHER), [verb], operands, words, workspace)


@dataclass(frozen=True)
class BunCommands:
    """The `Commands` role."""

    context: BunContext

    def parse(self, argv: Sequence[str], folder: str, *, ambient: bool) -> Command:
        project = self.context.project
        words = (call := BunCall.read(argv, folder, project)).words
        if (
            call.action is Action.OTHER
            or call.workspace is None
            or any(map(words.is_on, ("help", "version", "global")))
        ):
            return Command(tuple(argv), Action.OTHER, Scope(frozenset()), folder=folder)
        # `bun audit fix` has no filter, and installs everything.
        filters = words.all("filter") if call.action is not Action.FIX else []
        folders, named = select_filters(project, filters, running_in(project, folder, words.last("cwd")))
        level = words.last("audit-level")
        return Command(
            tuple(argv),
            call.action,
            Scope(folders, self._omitted(words, ambient=ambient)),
            flags=frozenset(words.spelled()),
            unknown=(*words.unknown, *(each for each in call.operands if not is_from_registry(each))),
            named_workspaces=named,
            packages=tuple(split_name(each)[0] for each in call.operands),
            lockfile_only=words.is_on("lockfile-only"),
            dry_run=words.is_on("dry-run"),
            ignore_scripts=words.is_on("ignore-scripts"),
            audit_level=Severity(level) if level in list(Severity) else None,
            redirects=words.spelled(FlagUse.REDIRECT),
            folder=folder,
        )

    def _omitted(self, words: Arguments, *, ambient: bool) -> frozenset[str]:
        settings = self.context.settings
        omit = {*words.all("omit"), *(["dev"] if words.is_on("production") else [])}
        if ambient:
            omit |= {*settings.values("omit"), *(group for group in _GROUPS if not settings.is_on(group, default=True))}
            omit |= {"dev"} if settings.is_on("production") else set()
        return frozenset(omit.intersection(_GROUPS))

    def install_command(self, scope: Scope) -> str:
        return shlex.join(["bun", "install", "--frozen-lockfile", *scope_flags(self.context.project, scope)])

    def install_flags(self, words: Sequence[str], graph: Graph) -> tuple[str, ...]:
        return ()


def scope_flags(project: Project, scope: Scope) -> list[str]:
    filters = ["--filter=./" if each == "--filter=." else each for each in filter_flags(project, scope.workspaces)]
    return [*filters, *(f"--omit={group}" for group in sorted(scope.omit))]
