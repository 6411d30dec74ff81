"""Runs npm on a scratch copy of the project, for its lockfile alone."""

import os
from collections.abc import Sequence
from pathlib import Path

from safefix.managers.npm.context import NpmContext
from safefix.managers.program import PLANNING_SECONDS
from safefix.model.errors import InputError, ManagerError
from safefix.model.graph import EdgeKind
from safefix.model.project import Files
from safefix.system.scratch import copy_into

_PATH_SETTINGS = ("userconfig", "globalconfig")
# All that a scratch copy takes from the project's .npmrc, besides how to reach its registries.
_RESOLVING_KEYS = frozenset(
    """allow-directory allow-file allow-git allow-remote allow-unused-patches also audit-level before cpu dev
    engine-strict force format-package-lock global-style include include-workspace-root install-links install-strategy
    legacy-bundling legacy-peer-deps libc min-release-age min-release-age-exclude offline omit only optional os
    prefer-dedupe prefer-offline prefer-online production replace-registry-host save save-bundle save-dev save-exact
    save-optional save-peer save-prefix save-prod strict-peer-deps tag workspace workspaces""".split()  # noqa: SIM905
)


def network_flags(context: NpmContext) -> list[str]:
    """By default npm retries a dead registry for 85 seconds a request."""
    bounds = {"fetch-retry-mintimeout": 500, "fetch-retry-maxtimeout": 5000}
    return [f"--{key}={value}" for key, value in bounds.items() if not context.settings.text(key)]


def resolve_in_copy(
    context: NpmContext, scratch: Path, files: Files, runs: Sequence[Sequence[str]], version: int
) -> Files:
    """Runs each npm command in turn, and returns the files as npm left them.

    In place of lockfile version 1 it writes 2, which holds the same and more.
    """
    settings, trusted = context.settings, context.settings.without_project()
    copy = copy_into(scratch, context.root, {**files, ".npmrc": settings.scratch_npmrc(_RESOLVING_KEYS)})
    # Relative paths in the user's settings mean the real project.
    paths = [f"--{key}={path}" for key in _PATH_SETTINGS if (path := trusted.path(key)) and os.path.exists(path)]
    paths += [f"--cafile={path}"] if (path := settings.path("cafile")) and os.path.exists(path) else []
    # Planning writes to no folder that the project names.
    own_cache = context.cache if context.cache == context.user_cache else scratch / "npm-cache"
    lockfile = [
        "--package-lock-only",
        # npm moves to version 4 by itself, and takes it as no setting.
        f"--lockfile-version={min(max(2, version), 3)}",
        "--omit-lockfile-registry-resolved=false",
    ]

    def run(words: Sequence[str]) -> Files:
        cache = [] if any(word.startswith("--cache=") for word in words) else [f"--cache={own_cache}"]
        argv = [*words, *paths, *cache, *context.without_project_code, *lockfile, *network_flags(context)]
        context.program.run(
            argv, cwd=copy, scratch=scratch, timeout=PLANNING_SECONDS, tolerate_exit=words[0] == "audit"
        )
        return {name: data if name == ".npmrc" else (copy / name).read_bytes() for name, data in files.items()}

    resolved = [run(words) for words in runs][-1]
    try:
        missing = _missing(context, resolved)
    except InputError as error:
        # The project's own files are sound, so the plan can go on without the move that led to this.
        raise ManagerError(f"npm writes a lockfile that safefix cannot read ({error})") from error
    if missing and missing - _missing(context, files):
        # npm can drop a needed copy in favour of one that it then prunes as an optional peer. A second run mends that.
        options = (word for word in runs[-1] if word.startswith("--") and "workspace" not in word.partition("=")[0])
        return run(["install", *options, "--audit=false"])
    return resolved


def _missing(context: NpmContext, files: Files) -> set[tuple[str, str]]:
    unmet = context.unmet(files, context.read_graph(files))
    return {
        (p.name, edge.name) for p, edge in unmet if edge.target is None and edge.kind in (EdgeKind.PROD, EdgeKind.DEV)
    }
