import pytest

from scenarios.pnpm import MISSING, Pnpm, version
from scenarios.registry import Registry


@pytest.fixture
def pnpm(sandbox):
    if MISSING:
        pytest.skip(MISSING)
    return Pnpm(sandbox)


@pytest.fixture
def since(pnpm):
    """Skips on a pnpm that is older than a setting."""

    def require(*oldest):
        if version() < oldest:
            pytest.skip(f"needs pnpm {'.'.join(map(str, oldest))}")

    return require


@pytest.fixture
def other():
    """A second registry, which asks for a token."""
    with Registry(token="secret-of-other") as running:
        yield running


@pytest.fixture
def locked(sandbox):
    """Reads the lockfile's packages, as a set of `name@version`."""
    import yaml

    return lambda: set(list(yaml.safe_load_all((sandbox.root / "pnpm-lock.yaml").read_bytes()))[-1]["packages"])
