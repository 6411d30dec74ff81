"""The static facts about Bun."""

from safefix.ecosystems.node.project.manifest import has_tests
from safefix.ecosystems.node.project.workspaces import declared_manager, describe, find_root
from safefix.managers.bun import PROGRAMS
from safefix.managers.kind import NODE, FixForm, Kind, Vocabulary

LOCKFILE, BINARY_LOCKFILE = _LOCKFILES = ("bun.lock", "bun.lockb")

KIND = Kind(
    "bun",
    NODE,
    PROGRAMS,
    Vocabulary(
        (FixForm("bun", ("audit", "fix")), FixForm("bun", ("audit",), ("--fix",))),
        launchers=(("bunx",),),
        sign="bun ",
        short_flags={"-f": "--force", "-F": "--filter"},
        runs_scripts="by name",
    ),
    _LOCKFILES,
    manifests=("package.json",),
    settings=("bunfig.toml", ".npmrc"),
    find_root=lambda start: find_root(start, _LOCKFILES),
    describe=lambda root, lockfile: describe(root, "bun", lockfile),
    is_declared=lambda root: declared_manager(root) == "bun",
    test_command=lambda files, _: "bun run test" if has_tests(files) else "",
    generic_fix=("bun", "audit", "fix"),
)
