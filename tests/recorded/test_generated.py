"""On generated projects, each manager's reports and files are the recorded ones."""

import os
import shutil
from contextlib import ExitStack

import pytest

from scenarios.berry import Berry
from scenarios.bun import Bun
from scenarios.pnpm import Pnpm
from scenarios.sandbox import why_no_workspaces
from scenarios.uv_project import uv_project
from scenarios.yarn import Yarn
from tests.recorded.generated import NAMES, node_project, python_project
from tests.recorded.records import Record, why_no_records

MAJORS = [word for name in NAMES for word in ("--allow-major", name)]
STEPS = {
    "audit": ["audit"],
    "audit --bump-pins": ["audit", "--bump-pins"],
    "audit --yes --bump-pins --allow-major EACH": ["audit", "--yes", "--bump-pins", *MAJORS],
}


def set_up(manager, sandbox, registry, seed, stack):
    if manager == "uv":
        return python_project(stack.enter_context(uv_project(sandbox)), seed)
    if reason := why_no_workspaces():
        pytest.skip(reason)
    if manager == "pnpm":
        sandbox.write({"pnpm-workspace.yaml": "packages: [web]\n"})
        return node_project(sandbox, registry, seed, Pnpm(sandbox).install)
    if manager == "berry":
        Berry(sandbox).configure()
    program = {"yarn": Yarn, "berry": Berry, "bun": Bun}.get(manager)
    return node_project(sandbox, registry, seed, program(sandbox).install if program else sandbox.install)


@pytest.mark.parametrize("seed", range(int(os.environ.get("SAFEFIX_TEST_SEEDS", 2))))
@pytest.mark.parametrize("manager", ["npm", "pnpm", "yarn", "uv"])
def test_a_generated_project(manager, seed, sandbox, registry):
    if not shutil.which(manager):
        pytest.skip(f"{manager} is not on PATH")
    if reason := why_no_records():
        pytest.skip(reason)
    with ExitStack() as stack:
        set_up(manager, sandbox, registry, seed, stack)
        record = Record(f"{manager}-{seed}", sandbox)
        for label, words in STEPS.items():
            record.add(label, sandbox.safefix(*words).json)
        record.check()
