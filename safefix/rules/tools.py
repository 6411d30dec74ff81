"""The vocabulary of package managers: their fix commands and the flags that rules speak of."""

import re
from dataclasses import dataclass

NODE, PYTHON = "package.json", "pyproject.toml"


@dataclass(frozen=True)
class FixForm:
    program: str
    verbs: tuple[str, ...] = ()
    needs_one_of: tuple[str, ...] = ()
    """Flags without which it fixes nothing."""
    is_general: bool = False
    """An upgrade for any purpose, which is a fix only where the text is about security."""


_UPGRADES = ("--upgrade", "--upgrade-package")
FIX_FORMS = (
    *(FixForm(program, ("audit", "fix")) for program in ("npm", "pnpm", "bun", "yarn")),
    *(FixForm(program, ("audit",), ("--fix",)) for program in ("npm", "pnpm", "bun")),
    FixForm("yarn-audit-fix"),
    FixForm("yarn", ("up",), ("--recursive", "-R"), is_general=True),
    FixForm("pip-audit", (), ("--fix",)),
    FixForm("uv", ("lock",), _UPGRADES, is_general=True),
    FixForm("uv", ("sync",), _UPGRADES, is_general=True),
)
SIGNS = {"npm": "npm", "pnpm": "npm", "yarn": "yarn", "bun": "bun ", "uv": "uv "}
"""What a text holds wherever it calls a manager."""
ECOSYSTEMS = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun", "yarn-audit-fix"), NODE),
    **dict.fromkeys(("uv", "pip-audit"), PYTHON),
}
MANIFESTS = {NODE: (NODE,), PYTHON: (PYTHON, "requirements.txt", "setup.py", "Pipfile")}
MANAGER_OF = {"yarn-audit-fix": "yarn", "pip-audit": "uv"}
SPELLINGS = {"pip_audit": "pip-audit", "yarnpkg": "yarn"}
LAUNCHERS = (
    *(("npx",), ("bunx",), ("pnpx",), ("uvx",), ("npm", "exec"), ("pnpm", "dlx"), ("yarn", "dlx"), ("pipx", "run")),
    *(("uv", "run"), ("uv", "tool", "run"), ("poetry", "run"), ("python", "-m"), ("python3", "-m"), ("py", "-m")),
    *(("yarn",), ("pnpm", "exec")),
)
INSTALL_VERBS = frozenset({"install", "i", "ci", "add", "update", "up", "upgrade", "sync", "focus"})
VERBS = INSTALL_VERBS | {"audit", "fix", "lock", "run", "workspaces", "signatures", "publish", "cache", "clean", "test"}

SHORT_FLAGS = {
    "npm": {"-f": "--force", "-w": "--workspace", "-ws": "--workspaces", "--ws": "--workspaces", "-C": "--prefix"},
    "pnpm": {"-f": "--force", "-F": "--filter", "-C": "--dir"},
    "bun": {"-f": "--force"},
    "uv": {"-U": "--upgrade", "-P": "--upgrade-package"},
}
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
