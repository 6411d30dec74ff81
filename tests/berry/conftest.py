import pytest

from scenarios import berry
from tests.node.world import World


class BerryWorld(World):
    def __init__(self, sandbox, registry):
        self.yarn = berry.Berry(sandbox)
        self.yarn.configure()
        super().__init__(sandbox, registry, self.yarn, "yarn.lock")

    def assert_yarn_agrees(self):
        """Yarn accepts the lockfile with its checksums, and leaves it as it is."""
        before = self.lockfile
        self.yarn.install("--immutable", "--check-cache")
        self.yarn.install(*(("--refresh-lockfile", "--check-resolutions") if berry.version() > "4" else ()))
        assert self.lockfile.decode() == before.decode()

    def loaded(self, name, cwd="."):
        return self.yarn("node", "-p", f"require('{name}')", cwd=cwd).stdout.strip()


@pytest.fixture
def world(sandbox, registry):
    if reason := berry.missing():
        pytest.skip(reason)
    return BerryWorld(sandbox, registry)
