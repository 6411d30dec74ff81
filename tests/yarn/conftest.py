import pytest

from scenarios.yarn import MISSING, Yarn
from tests.node.world import World


class YarnWorld(World):
    def __init__(self, sandbox, registry):
        self.yarn = Yarn(sandbox)
        super().__init__(sandbox, registry, self.yarn, "yarn.lock")

    def assert_yarn_agrees(self):
        """Yarn accepts the lockfile, and writes the same one when it is made to."""
        before = self.lockfile
        self.yarn.install("--frozen-lockfile", "--force")
        self.yarn.install("--force")
        assert self.lockfile.decode() == before.decode()


@pytest.fixture
def world(sandbox, registry):
    if MISSING:
        pytest.skip(MISSING)
    return YarnWorld(sandbox, registry)
