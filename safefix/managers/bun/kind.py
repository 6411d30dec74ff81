"""The static facts about Bun."""

from safefix.ecosystems.node.project.workspaces import declared_manager, describe, find_root
from safefix.managers.bun import PROGRAMS
from safefix.managers.kind import NODE, FixForm, Kind, Vocabulary

_LOCKFILES = ("bun.lock", "bun.lockb")

KIND = Kind(
    "bun",
    NODE,
    PROGRAMS,
    Vocabulary(
        (FixForm("bun", ("audit", "fix")), FixForm("bun", ("audit",), ("--fix",))),
        launchers=(("bunx",),),
        sign="bun ",
        short_flags={"-f": "--force"},
        runs_scripts="by name",
    ),
    _LOCKFILES,
    manifests=("package.json",),
    settings=("bunfig.toml",),
    find_root=lambda start: find_root(start, _LOCKFILES),
    describe=lambda root, lockfile: describe(root, "bun", lockfile),
    is_declared=lambda root: declared_manager(root) == "bun",
)
