"""The static facts about pnpm."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from safefix.ecosystems.node.project.manifest import has_tests, strings
from safefix.ecosystems.node.project.workspaces import declared_manager, describe, find_root, member_folders
from safefix.managers.kind import NODE, FixForm, Kind, Vocabulary, kinds
from safefix.managers.pnpm import PROGRAMS
from safefix.managers.pnpm.names import CURRENT_LOCKFILE, LOCKFILE, WORKSPACE_FILE
from safefix.model.errors import InputError
from safefix.system.disk import is_link, walk
from safefix.system.text import read_bytes

# pnpm writes a package or a file beside its final place, under the number of its process.
STAGED = re.compile(r".*_(?:tmp|pacquet-stage)_\d+(?:_\w+)?")
_UNFINISHED = re.compile(
    rf"""{STAGED.pattern}
    | .+\.(?:yaml|json)\.\d{{5,}}   # pnpm 10 and 11
    | \.pnpm-validation-probe-.+    # pnpm 11
    | \..+\.\d+\.tmp                # pnpm 12""",
    re.VERBOSE,
)


def _patterns(root: Path) -> tuple[str, Sequence[str]]:
    if not (root / WORKSPACE_FILE).is_file():
        return WORKSPACE_FILE, ()
    from safefix.system.formats.yaml_file import parse_yaml

    listed = parse_yaml(read_bytes(root / WORKSPACE_FILE), WORKSPACE_FILE).get("packages") or []
    if strings(listed) != listed:
        raise InputError(f'{WORKSPACE_FILE}: "packages" must be a list of folders')
    # Unlike in npm, a negation holds wherever it stands.
    return WORKSPACE_FILE, sorted(listed, key=lambda pattern: pattern.startswith("!"))


def _other_lockfile(root: Path) -> str | None:
    """Where the root has none of its own: that of a git branch, or of a workspace."""
    branches = sorted(file.name for file in root.glob("pnpm-lock.*.yaml"))
    members = (f"{folder}/{LOCKFILE}" for folder in member_folders(root, *_patterns(root)))
    return next((name for name in (*branches, *members) if (root / name).is_file()), None)


def _is_declared(root: Path) -> bool:
    if name := declared_manager(root):
        return name == "pnpm"
    # Settings can move or rename the lockfile, and npm's would then be the one that is missed.
    has_lockfile = any(kind.lockfile_in(root) for kind in kinds().values() if kind.ecosystem is NODE)
    signs = (root / WORKSPACE_FILE, root / CURRENT_LOCKFILE)
    return not has_lockfile and (any(map(Path.is_file, signs)) or _other_lockfile(root) is not None)


def _is_temporary(path: Path, before: Collection[str]) -> bool:
    if path.parent.name == ".pnpm" and "@" in path.name and path.is_dir():
        # A package whose removal was cut short. With no file left, nothing else knows it for one.
        return all(is_link(folder / name) for folder, names in walk(path) for name in names)
    return path.name not in before and bool(_UNFINISHED.fullmatch(path.name))


KIND = Kind(
    "pnpm",
    NODE,
    PROGRAMS,
    Vocabulary(
        (FixForm("pnpm", ("audit", "fix")), FixForm("pnpm", ("audit",), ("--fix",))),
        launchers=(("pnpx",), ("pnpm", "dlx"), ("pnpm", "exec")),
        short_flags={"-f": "--force", "-F": "--filter", "-C": "--dir"},
        runs_scripts="by name",
    ),
    (LOCKFILE,),
    manifests=("package.json", WORKSPACE_FILE),
    settings=(".npmrc", ".pnpmfile.cjs", ".pnpmfile.mjs"),
    find_root=lambda start: find_root(start, (LOCKFILE,), _patterns),
    describe=lambda root, lockfile: describe(root, "pnpm", lockfile or _other_lockfile(root), _patterns),
    is_declared=_is_declared,
    test_command=lambda files, _: "pnpm test" if has_tests(files) else "",
    test_variables={"pnpm_config_verify_deps_before_run": "false"},
    generic_fix=("pnpm", "audit", "--fix"),
    is_temporary=_is_temporary,
)
