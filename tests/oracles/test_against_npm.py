import os

import pytest

from scenarios.sandbox import why_no_workspaces
from tests.oracles.against_npm import compare, generate


@pytest.mark.parametrize("seed", range(int(os.environ.get("SAFEFIX_TEST_SEEDS", 4))))
@pytest.mark.slow
def test_no_more_is_left_than_npm_leaves_and_npm_takes_the_lockfile_as_it_is(sandbox, registry, seed):
    if reason := why_no_workspaces():
        pytest.skip(reason)
    generate(sandbox, registry, seed)
    *_, faults = compare(sandbox, registry)
    assert faults == []
