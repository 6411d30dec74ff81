"""The static facts about Yarn."""

from safefix.ecosystems.node.project.manifest import has_tests
from safefix.ecosystems.node.project.workspaces import declared_manager, describe, find_root
from safefix.managers.kind import NODE, FixForm, Kind, Vocabulary
from safefix.managers.yarn import PROGRAMS

LOCKFILE, YARN_FOLDER = "yarn.lock", ".yarn"
PNP_FILES = (".pnp.cjs", ".pnp.loader.mjs", ".pnp.data.json")

KIND = Kind(
    "yarn",
    NODE,
    PROGRAMS,
    Vocabulary(
        (
            FixForm("yarn", ("audit", "fix")),
            FixForm("yarn-audit-fix"),
            FixForm("yarn", ("up",), ("--recursive", "-R"), is_general=True),
        ),
        launchers=(("yarn", "dlx"), ("yarn",)),
        runs_scripts="by name",
        installs_with_no_verb=True,
    ),
    (LOCKFILE,),
    manifests=("package.json", ".yarnrc.yml"),
    settings=(".yarnrc", *PNP_FILES),
    installs_into=(YARN_FOLDER, *PNP_FILES),
    find_root=lambda start: find_root(start, (LOCKFILE,)),
    describe=lambda root, lockfile: describe(root, "yarn", lockfile),
    is_declared=lambda root: declared_manager(root) == "yarn",
    test_command=lambda files, _: "yarn test" if has_tests(files) else "",
    generic_fix=("yarn", "upgrade"),
    has_scoped_install=False,
)
