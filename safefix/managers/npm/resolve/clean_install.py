"""Finds out whether `npm ci` accepts a lockfile."""

import re
import shlex
from pathlib import Path

from safefix.managers.npm.commands.parse import LEGACY_PEERS
from safefix.managers.npm.commands.program import NpmError
from safefix.managers.npm.context import NpmContext
from safefix.managers.npm.resolve.scratch import resolve_in_copy
from safefix.model.errors import SafefixError
from safefix.model.project import ROOT
from safefix.model.resolution import Resolution

_ACCEPT_CONFLICTS = "`npm config set legacy-peer-deps=true --location=project` accepts them"


def clean_install_problem(
    context: NpmContext, scratch: Path, resolution: Resolution, flags: tuple[str, ...]
) -> str | None:
    """npm is asked only where a dependency that it looks at is unmet, which it may or may not mind."""
    files, graph = resolution.files, resolution.graph
    # npm does not follow links when it looks for faults.
    examined = graph.walk([ROOT], lambda _, target: not target.is_local)
    # Nor does it look at peers in a version 1 lockfile, which records none.
    is_legacy = LEGACY_PEERS in flags or context.settings.is_on("legacy-peer-deps")
    with_peers = not is_legacy and context.lockfile(files).version > 1
    if not any(
        (package.is_local or package.key in examined) and (with_peers or "peer" not in edge.kind.groups)
        for package, edge in context.unmet(files, graph)
    ):
        return None
    words = ["ci", *flags, "--audit=false", "--prefer-offline", "--engine-strict=false", "--fetch-retries=0"]
    try:
        resolve_in_copy(context, scratch, files, [words], context.lockfile(files).version)
    except NpmError as error:
        mend = shlex.join(["npm", "install", "--package-lock-only", *flags])
        if error.code == "ERESOLVE":
            return f"`npm ci` rejects {context.lockfile_name} for conflicting peers. {_ACCEPT_CONFLICTS}"
        if error.code == "EUSAGE" and (first := re.search(r"(?:Missing|Invalid): [^;]+", str(error))):
            return f"`npm ci` rejects {context.lockfile_name} ({first[0]}). `{mend}` mends that"
    except SafefixError:
        return None
    return None
