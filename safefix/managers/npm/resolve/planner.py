"""npm's side of planning: its own commands, run in a scratch copy."""

from collections.abc import Sequence
from contextlib import ExitStack

from safefix.ecosystems.node.project.arguments import FlagUse
from safefix.managers.npm.commands.flags import read_words
from safefix.managers.npm.commands.parse import LEGACY_PEERS, install_flags, scope_flags, split_verb
from safefix.managers.npm.lockfile.reconcile import reconcile
from safefix.managers.npm.resolve.clean_install import clean_install_problem
from safefix.managers.npm.resolve.minimal import MinimalPlanner
from safefix.managers.npm.resolve.scratch import resolve_in_copy
from safefix.model.command import Action, Command
from safefix.model.resolution import Request, Resolution


class NpmPlanner(MinimalPlanner):
    def by_commands(self, commands: Sequence[Command], request: Request) -> Resolution:
        runs, flags = [], list[str]()
        for command in commands:
            words = read_words(command.argv[1:])
            verb, action, operands = split_verb(words)
            flags += words.spelled(FlagUse.RESOLVE_AND_INSTALL)
            scope = scope_flags(self._context.project, command.scope, self._context.settings)
            passed = words.spelled(FlagUse.RESOLVE, FlagUse.RESOLVE_AND_INSTALL)
            if action is not Action.CLEAN_INSTALL:
                runs.append([*verb, *operands, *scope, *passed, f"--audit={str(action is Action.FIX).lower()}"])
        return self._resolve(runs, tuple(dict.fromkeys(flags)), request)

    def native(self, request: Request) -> Resolution:
        flags = self._own_flags(request)
        scope = scope_flags(self._context.project, request.scope, self._context.settings)
        required = read_words(request.required_flags).spelled(FlagUse.RESOLVE)
        return self._resolve([["audit", "fix", *scope, *flags, *required, "--audit=true"]], flags, request)

    def _resolve(self, runs: list[list[str]], flags: tuple[str, ...], request: Request) -> Resolution:
        if not runs:
            return Resolution(request.files, request.graph, flags)
        self._context.require_npm(request.files)
        with ExitStack() as stack:
            if (request.settings.advisories or request.tolerated) and any(words[0] == "audit" for words in runs):
                from safefix.ecosystems.node.registry.relay import relay

                address = stack.enter_context(relay(self._context.registry, request))
                # Its address changes with every run, so what npm caches of it is of no later use.
                through = [f"--registry={address}", "--noproxy=127.0.0.1", f"--cache={self._scratch / 'relayed'}"]
                runs = [[*words, *through, "--replace-registry-host=never"] for words in runs]
            resolved = resolve_in_copy(
                self._context, self._scratch, request.files, runs, self._context.lockfile(request.files).version
            )
        return Resolution(*reconcile(self._context, request.files, request.graph, resolved), flags)

    def frozen_install_problem(self, resolution: Resolution, request: Request) -> str | None:
        # The project's own `npm ci` has no `--legacy-peer-deps` merely because safefix saw that the lockfile needs it.
        flags = install_flags(request.required_flags, request.graph, [LEGACY_PEERS])
        return clean_install_problem(self._context, self._scratch, resolution, flags)
