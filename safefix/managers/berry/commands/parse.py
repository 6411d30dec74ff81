"""What a Yarn command line would do. All that install, install every workspace, apart from `workspaces focus`."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from safefix.ecosystems.node.project.arguments import FlagUse, OptionGrammar
from safefix.ecosystems.node.specs import is_from_registry, split_name
from safefix.managers.yarn.commands.call import Call
from safefix.model.command import Action, Command
from safefix.model.graph import Graph
from safefix.model.project import Project, Scope

_GRAMMAR = OptionGrammar(
    {
        FlagUse.READ: "cwd= mode= immutable frozen-lockfile immutable-cache check-cache check dry-run all production "
        "help version",
        FlagUse.RESOLVE: "dev peer optional exact tilde caret fixed recursive prefer-dev cached",
        FlagUse.COSMETIC: "json inline-builds silent non-interactive",
    },
    {"D": "dev", "P": "peer", "O": "optional", "E": "exact", "T": "tilde", "C": "caret", "F": "fixed"}
    | {"R": "recursive", "A": "all", "c": "check", "h": "help", "v": "version"},
)
FOCUS = "workspaces focus"
_ACTIONS = dict.fromkeys(("install", "add", "remove"), Action.INSTALL) | dict.fromkeys(("up", "dedupe"), Action.UPDATE)
_ACTIONS |= {FOCUS: Action.CLEAN_INSTALL}
# These end in an install too, and safefix cannot plan them.
_OTHER_INSTALLS = ("rebuild", "unplug", "link", "unlink", "upgrade-interactive", "set resolution")


class BerryCall(Call):
    grammar, groups = _GRAMMAR, ("workspaces", "set")
    actions = _ACTIONS | dict.fromkeys(_OTHER_INSTALLS, Action.INSTALL)

    @property
    def is_frozen(self) -> bool:
        return self.verb == FOCUS or self.words.is_on("immutable") or self.words.is_on("frozen-lockfile")


@dataclass(frozen=True)
class BerryCommands:
    """The `Commands` role."""

    project: Project

    def parse(self, argv: Sequence[str], folder: str, *, ambient: bool) -> Command:
        words = (call := BerryCall.read(argv, folder, self.project)).words
        if call.action is Action.OTHER or call.workspace is None or words.is_on("help") or words.is_on("version"):
            return Command(tuple(argv), Action.OTHER, Scope(frozenset()), folder=folder)
        scope, named, operands = Scope(self.project.folders), frozenset[str](), call.operands
        if call.verb == FOCUS:
            folders = {workspace.name: workspace.folder for workspace in self.project.workspaces}
            named = frozenset(folders[name] for name in operands if name in folders) or frozenset({call.workspace})
            scope = Scope(
                scope.workspaces if words.is_on("all") else named, frozenset(["dev"] * words.is_on("production"))
            )
            unknown, operands = [name for name in operands if name not in folders], []
        else:
            # `up`, `remove` and `dedupe` take patterns, in which a star stands for any text.
            unknown = [
                each for each in operands if call.verb == "install" or not is_from_registry(each.replace("*", "x"))
            ]
        return Command(
            tuple(argv),
            call.action,
            scope,
            flags=frozenset(words.spelled()),
            unknown=(*words.unknown, *([call.verb] if call.verb in _OTHER_INSTALLS else unknown)),
            named_workspaces=frozenset() if words.is_on("all") else named,
            packages=tuple(split_name(each)[0] for each in operands),
            lockfile_only=words.last("mode") == "update-lockfile",
            dry_run=words.is_on("check")
            if call.verb == "dedupe"
            else words.is_on("dry-run") and call.action is Action.FIX,
            ignore_scripts=words.last("mode") == "skip-build",
            folder=folder,
            prunes=call.action is not Action.FIX,
        )

    def install_command(self, scope: Scope) -> str:
        is_whole, production = scope.workspaces >= self.project.folders, ["--production"] * ("dev" in scope.omit)
        if is_whole and not production:
            return "yarn install --immutable"
        names = [workspace.name for workspace in self.project.workspaces if workspace.folder in scope.workspaces]
        return shlex.join(["yarn", *FOCUS.split(), *(["--all"] if is_whole else names), *production])

    def install_flags(self, words: Sequence[str], graph: Graph) -> tuple[str, ...]:
        return ()
