import pytest

from scenarios.registry import Registry
from tests.quick.sandbox import QuickSandbox


@pytest.fixture
def registry():
    with Registry() as running:
        yield running


@pytest.fixture
def sandbox(tmp_path, registry):
    """An empty project whose package managers use `registry`."""
    return QuickSandbox(tmp_path, registry.url)
