import os

import pytest

from scenarios.registry import Registry
from tests.quick.sandbox import QuickSandbox


def pytest_runtest_setup(item):
    is_wanted = os.environ.get("SAFEFIX_TEST_SLOW") or os.environ.get("SAFEFIX_TEST_SEEDS")
    if item.get_closest_marker("slow") and not is_wanted:
        pytest.skip("takes long; set SAFEFIX_TEST_SLOW=1")


@pytest.fixture
def registry():
    with Registry() as running:
        yield running


@pytest.fixture
def sandbox(tmp_path, registry):
    """An empty project whose package managers use `registry`."""
    return QuickSandbox(tmp_path, registry.url)
