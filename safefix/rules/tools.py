"""The vocabulary of package managers: their fix commands and the flags that rules speak of."""

import re
from dataclasses import dataclass

from safefix.model.project import Workspace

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
UPGRADE_WORDS = {"uv": ("uv lock", "uv sync", "--upgrade"), "yarn": ("yarn up",)}
"""By which the general upgrades are found, in a project of that manager."""
OWN_VERBS = {"uv": ("sync",)}
"""What a manager's users say in place of "install"."""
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
FLAG_PATTERN = "--(?:{})(?![a-z-])".format("|".join(sorted(flag[2:] for flag in OWN_FLAGS | SHARED_FLAGS)))

OUTPUT = re.compile(
    r"(?im)to address (?:all )?issues[^\n]*, run:|fix available via|to fix them, or|for details, or run"
    r"|^\W*npm (?:err!|warn|error|notice) |\b(?:added|removed|changed|audited) \d+ packages?|# npm audit report"
    r"|packages? (?:are|is) looking for funding|^\W*(?:\d{4}-\d\d-\d\d[T ]\d\d:\d\d|\d\d:\d\d:\d\d)"
    r"|^\W*(?:found )?\d+ (?:\w+ severity )?vulnerabilit(?:y|ies)(?: found| \(|\s*$)"
    r"|^safefix rules [·|] |^(?:Documented|Constraint|Generic) {2,}\S|^Refused \([a-z-]+\): "
)
"""What package managers, CI and safefix print, by which a pasted log is known."""

_APP_SIGNS = {"desktop": {"desktop", "electron", "tauri"}, "mobile": {"mobile", "expo", "react-native"}}
APP_WORDS = {
    "desktop": (*_APP_SIGNS["desktop"], "escritorio", "bureau", "есктоп", "桌面", "デスクトップ", "데스크"),
    "mobile": ("mobile", "expo", "react native", "mobil", "móvil", "móvel", "обильн", "移动", "モバイル", "모바일"),
}


def kinds_of_app(workspace: Workspace) -> list[str]:
    """Whether it is a desktop or a mobile app, by its names, its description and its dependencies."""
    words = re.split(r"\W+", f"{workspace.folder} {workspace.name} {workspace.description}".lower())
    return [kind for kind, signs in _APP_SIGNS.items() if not signs.isdisjoint((*words, *workspace.dependencies))]
