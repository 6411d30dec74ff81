"""The static facts about pip."""

from safefix.managers.kind import PYTHON, FixForm, Kind, Vocabulary
from safefix.managers.pip import PROGRAMS
from safefix.managers.pip.files.find import NAMES, describe, find_root
from safefix.model.graph import Graph
from safefix.model.project import Files


def _test_command(_: Files, graph: Graph) -> str:
    has_pytest = any(package.name == "pytest" for package in graph.packages.values())
    return f"{getattr(graph, 'python', 'python')} -m pytest" if has_pytest else ""


KIND = Kind(
    "pip",
    PYTHON,
    PROGRAMS,
    Vocabulary((FixForm("pip-audit", (), ("--fix",)),), sign="pip-audit", is_in_prose=False),
    ("requirements.txt",),
    manifests=("pyproject.toml",),
    settings=(".python-version",),
    find_root=find_root,
    describe=describe,
    is_declared=lambda _: False,
    test_command=_test_command,
    generic_fix=("pip-audit", "--fix"),
    lockfile_paths=NAMES,
    lists=("*.txt", "*.in"),
)
