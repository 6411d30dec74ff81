"""The vocabulary of package managers: their fix commands and the flags that rules speak of."""

import re

from safefix.managers.kind import NODE, kinds

_KINDS = [kind for kind in kinds().values() if kind.vocabulary.is_in_prose]
FIX_FORMS = tuple(form for kind in _KINDS for form in kind.vocabulary.fix_forms)
MANAGER_OF = {tool: kind.name for kind in _KINDS for tool in kind.tools}
ECOSYSTEMS = {program: kind.ecosystem for kind in _KINDS for program in (kind.name, *kind.tools)}
SPELLINGS = {
    **{alias: kind.name for kind in _KINDS for alias in kind.programs if alias not in ECOSYSTEMS},
    **{tool.replace("-", "_"): tool for tool in MANAGER_OF},
}
LAUNCHERS = (
    *(launcher for kind in _KINDS for launcher in kind.vocabulary.launchers),
    *(("pipx", "run"), ("poetry", "run"), ("python", "-m"), ("python3", "-m"), ("py", "-m")),
)
SHORT_FLAGS = {kind.name: kind.vocabulary.short_flags for kind in _KINDS}
_PROGRAMS = {
    program: kind
    for kind in _KINDS
    for program in (*kind.programs, *(launcher[0] for launcher in kind.vocabulary.launchers))
}
# Patterns.
MANAGER = "|".join(kind.name for kind in _KINDS)
MANAGER_IN_A_NAME = "|".join(f"(?<![a-z]){k.name}(?![a-z])" if k.vocabulary.sign else k.name for k in _KINDS)
PROGRAM = "|".join(_PROGRAMS)
NODE_PROGRAM = "|".join(program for program, kind in _PROGRAMS.items() if kind.ecosystem is NODE)
LOCKFILE_NAME = "|".join(re.escape(name) for kind in _KINDS for name in kind.lockfiles)

INSTALL_VERBS = frozenset({"install", "i", "ci", "add", "update", "up", "upgrade", "sync", "focus"})
VERBS = INSTALL_VERBS | {"audit", "fix", "lock", "run", "workspaces", "signatures", "publish", "cache", "clean", "test"}

WORKSPACE_FLAGS = frozenset({"--workspace", "--filter", "--package"})
FOLDER_FLAGS = frozenset({"--prefix", "--dir", "--cwd", "--directory", "--project"})
VALUED_FLAGS = (
    WORKSPACE_FLAGS
    | FOLDER_FLAGS
    | {"--omit", "--include", "--only", "--audit-level", "--registry", "--loglevel", "--before", "--cache", "--ignore"}
    | {"--upgrade-package", "--requirement", "-r", "--ignore-vuln", "--flow", "--exclude", "--with", "--from"}
)
READ_ONLY_FLAGS = frozenset({"--dry-run", "--help", "-h"})
LOCKFILE_ONLY_FLAGS = frozenset({"--package-lock-only", "--lockfile-only"})
SCOPE_FLAGS = WORKSPACE_FLAGS | FOLDER_FLAGS | {"--workspaces", "--include-workspace-root"}
CAREFUL_FLAGS = SCOPE_FLAGS | LOCKFILE_ONLY_FLAGS | {"--ignore-scripts"}

OWN_FLAGS = frozenset(
    {"--legacy-peer-deps", "--package-lock-only", "--no-package-lock", "--ignore-scripts", "--strict-peer-deps"}
    | {"--include-workspace-root", "--workspaces", "--omit", "--save-exact", "--lockfile-only", "--shamefully-hoist"}
    | {"--install-links", "--foreground-scripts", "--engine-strict", "--audit-level"}
)
"""Flags that only a package manager has."""
SHARED_FLAGS = frozenset({"--force", "--workspace", "--filter", "--production", "--latest", "--upgrade", "--no-save"})
"""Flags that other programs have too, so that the text must say whose they are."""
FLAGS = OWN_FLAGS | SHARED_FLAGS
INSTALL_ARGUMENTS = re.compile(
    r"npm(?:\w*\W{1,6}| +)(?:install|i|ci|audit|update)\b|(?:yarn|bun) (?:install|audit|workspaces focus)|uv\W{1,4}sync"
    r"|--(?:workspaces=false|no-workspaces|workspace\b|no-install-\w+)"
)
"""A manager's install or audit, or a flag that scopes one, in a command line or in a list of arguments."""

DENY_KEY = re.compile("deny|denied|forbidden|blocked|banned|disallowed")
"""How the key starts under which an agent's settings list the commands that it may not run."""

OUTPUT = re.compile(
    r"(?im)to address (?:all )?issues[^\n]*, run:|fix available via|to fix them, or|for details, or run"
    r"|^\W*npm (?:err!|warn|error|notice) |\b(?:added|removed|changed|audited) \d+ packages?|# npm audit report"
    r"|packages? (?:are|is) looking for funding|^\W*(?:\d{4}-\d\d-\d\d[T ]\d\d:\d\d|\d\d:\d\d:\d\d)"
    r"|^\W*(?:found )?\d+ (?:\w+ severity )?vulnerabilit(?:y|ies)(?: found| \(|\s*$)"
    r"|^safefix rules [·|] |^(?:Documented|Constraint|Generic) {2,}\S|^Refused \([a-z-]+\): |^safefix blocked this"
)
"""What package managers, CI and safefix print, by which a pasted log is known."""
