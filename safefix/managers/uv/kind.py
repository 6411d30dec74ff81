"""The static facts about uv."""

from safefix.ecosystems.python.project.pyproject import PYPROJECT
from safefix.managers.kind import PYTHON, FixForm, Kind, Vocabulary
from safefix.managers.uv import PROGRAMS
from safefix.managers.uv.workspace import LOCKFILE, SETTINGS_FILE, describe, find_root, is_declared

_UPGRADES = ("--upgrade", "--upgrade-package")

KIND = Kind(
    "uv",
    PYTHON,
    PROGRAMS,
    Vocabulary(
        (
            FixForm("pip-audit", (), ("--fix",)),
            FixForm("uv", ("lock",), _UPGRADES, is_general=True),
            FixForm("uv", ("sync",), _UPGRADES, is_general=True),
        ),
        launchers=(("uvx",), ("uv", "run"), ("uv", "tool", "run")),
        sign="uv ",
        short_flags={"-U": "--upgrade", "-P": "--upgrade-package"},
    ),
    (LOCKFILE,),
    manifests=(PYPROJECT,),
    settings=(SETTINGS_FILE, ".python-version"),
    find_root=find_root,
    describe=describe,
    is_declared=is_declared,
    test_command=lambda _, graph: "uv run pytest" if "pytest" in graph.packages else "",
    test_variables={"UV_NO_SYNC": "1"},
    generic_fix=("uv", "sync", "--upgrade"),
    lists=("*.txt",),
)
