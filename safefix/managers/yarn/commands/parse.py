"""What a Yarn command line would do. Each one that installs, installs every workspace and prunes the rest."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from safefix.ecosystems.node.project.arguments import Arguments, FlagUse, OptionGrammar
from safefix.ecosystems.node.specs import is_from_registry, split_name
from safefix.managers.yarn.commands.call import Call
from safefix.managers.yarn.context import YarnContext
from safefix.model.command import Action, Command
from safefix.model.graph import Graph
from safefix.model.project import Scope

_GRAMMAR = OptionGrammar(
    {
        FlagUse.READ: "cwd= production ignore-optional ignore-scripts ignore-engines frozen-lockfile "
        "pure-lockfile dry-run "
        "help version check-files force prefer-offline ignore-workspace-root-check",
        FlagUse.RESOLVE: "dev peer optional exact tilde latest",
        FlagUse.REDIRECT: "registry= cache-folder= proxy= https-proxy=",
        FlagUse.COSMETIC: "silent verbose json emoji progress non-interactive network-timeout= network-concurrency= "
        "mutex= audit",
    },
    {"D": "dev", "P": "peer", "O": "optional", "E": "exact", "T": "tilde", "L": "latest", "s": "silent", "h": "help"}
    | {"v": "version", "W": "ignore-workspace-root-check", "prod": "production"},
)
_ACTIONS = {"install": Action.INSTALL, "add": Action.INSTALL, "remove": Action.INSTALL, "upgrade": Action.UPDATE}
_ACTIONS |= {"upgrade-interactive": Action.UPDATE}
_OMITTING = {"dev": "production", "optional": "ignore-optional"}


class YarnCall(Call):
    grammar, actions = _GRAMMAR, _ACTIONS


@dataclass(frozen=True)
class YarnCommands:
    """The `Commands` role."""

    context: YarnContext

    def parse(self, argv: Sequence[str], folder: str, *, ambient: bool) -> Command:
        project = self.context.project
        call = YarnCall.read(argv, folder, project)
        words = call.words
        if call.action is Action.OTHER or call.workspace is None or words.is_on("help") or words.is_on("version"):
            return Command(tuple(argv), Action.OTHER, Scope(frozenset()), folder=folder)
        are_names = call.verb in ("add", "remove", "upgrade") and all(map(is_from_registry, call.operands))
        unknown = [*words.unknown, *([] if are_names else call.operands)]
        unknown += [call.verb] if call.verb == "upgrade-interactive" else []
        unknown += ["--dry-run"] if words.is_on("dry-run") and call.action is not Action.FIX else []
        return Command(
            tuple(argv),
            call.action,
            Scope(project.folders, self._omitted(words, ambient=ambient)),
            flags=frozenset(words.spelled()),
            unknown=tuple(unknown),
            packages=tuple(split_name(each)[0] for each in call.operands),
            dry_run=words.is_on("dry-run") and call.action is Action.FIX,
            ignore_scripts=words.is_on("ignore-scripts"),
            redirects=words.spelled(FlagUse.REDIRECT),
            folder=folder,
            prunes=call.action is not Action.FIX,
        )

    def _omitted(self, words: Arguments, *, ambient: bool) -> frozenset[str]:
        settings = self.context.settings
        defaults = {
            "production": settings.is_on("production", settings.environ.get("NODE_ENV") == "production"),
            "ignore-optional": settings.is_on("ignore-optional"),
        }
        is_on = {flag: words.is_on(flag) if words.last(flag) else ambient and defaults[flag] for flag in defaults}
        return frozenset(group for group, flag in _OMITTING.items() if is_on[flag])

    def install_command(self, scope: Scope) -> str:
        if scope.workspaces != self.context.project.folders:
            return ""
        return shlex.join(["yarn", "install", "--frozen-lockfile", *omit_flags(scope)])

    def install_flags(self, words: Sequence[str], graph: Graph) -> tuple[str, ...]:
        return ()


def omit_flags(scope: Scope) -> list[str]:
    return [f"--{flag}" for group, flag in _OMITTING.items() if group in scope.omit]
