"""The static facts about npm."""

import re
from collections.abc import Collection
from pathlib import Path

from safefix.ecosystems.node.project.manifest import has_tests
from safefix.ecosystems.node.project.workspaces import declared_manager, describe, find_root
from safefix.managers.kind import NODE, FixForm, Kind, Vocabulary
from safefix.managers.npm import PROGRAMS

_LOCKFILES = SHRINKWRAP, PACKAGE_LOCK = "npm-shrinkwrap.json", "package-lock.json"
# npm sets a package or a command's link aside under its name and eight characters of a hash.
RETIRED = re.compile(r"\.(.+)-[A-Za-z0-9]{8}")


def _is_temporary(path: Path, before: Collection[str]) -> bool:
    retired = RETIRED.fullmatch(path.name) if path.name not in before else None
    return retired is not None and (retired[1] in before or path.parent.name == ".bin")


KIND = Kind(
    "npm",
    NODE,
    PROGRAMS,
    Vocabulary(
        (FixForm("npm", ("audit", "fix")), FixForm("npm", ("audit",), ("--fix",))),
        launchers=(("npx",), ("npm", "exec")),
        short_flags={
            "-f": "--force",
            "-w": "--workspace",
            "-ws": "--workspaces",
            "--ws": "--workspaces",
            "-C": "--prefix",
        },
        runs_scripts="after run",
    ),
    _LOCKFILES,
    manifests=("package.json",),
    settings=(".npmrc", ".npm-extension.cjs", ".npm-extension.mjs"),
    find_root=lambda start: find_root(start, _LOCKFILES),
    describe=lambda root, lockfile: describe(root, "npm", lockfile),
    is_declared=lambda root: declared_manager(root) == "npm",
    test_command=lambda files, _: "npm test" if has_tests(files) else "",
    generic_fix=("npm", "audit", "fix"),
    is_default=True,
    is_temporary=_is_temporary,
)
