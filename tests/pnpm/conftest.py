import pytest

from scenarios.pnpm import MISSING, Pnpm


@pytest.fixture
def pnpm(sandbox):
    if MISSING:
        pytest.skip(MISSING)
    return Pnpm(sandbox)


@pytest.fixture
def locked(sandbox):
    """Reads the lockfile's packages, as a set of `name@version`."""
    import yaml

    return lambda: set(list(yaml.safe_load_all((sandbox.root / "pnpm-lock.yaml").read_bytes()))[-1]["packages"])
