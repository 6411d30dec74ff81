import pytest

from scenarios.bun import MISSING, Bun
from tests.node.world import World


class BunWorld(World):
    def __init__(self, sandbox, registry):
        self.bun = Bun(sandbox)
        super().__init__(sandbox, registry, self.bun, "bun.lock")

    def configure(self, *lines):
        self.write({"bunfig.toml": "\n".join(["[install]", *lines, ""])})

    def assert_bun_agrees(self):
        """Bun accepts the lockfile, and writes the same one."""
        before = self.lockfile
        self.bun.install("--frozen-lockfile")
        self.bun.install("--lockfile-only")
        assert self.lockfile.decode() == before.decode()

    def loaded(self, name, cwd="."):
        return self.sandbox.run("node", "-p", f"require('{name}')", cwd=cwd).stdout.strip()


@pytest.fixture
def world(sandbox, registry):
    if MISSING:
        pytest.skip(MISSING)
    return BunWorld(sandbox, registry)
