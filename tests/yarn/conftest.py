import pytest

from scenarios.sandbox import why_no_workspaces
from scenarios.yarn import MISSING, Yarn


class World:
    """A Yarn project, its registry, and Yarn itself as the judge of what safefix leaves."""

    def __init__(self, sandbox, registry):
        self.sandbox, self.registry, self.yarn = sandbox, registry, Yarn(sandbox)
        self.publish, self.advise, self.write = registry.publish, registry.advise, sandbox.write
        self.root, self.version_at = sandbox.root, sandbox.version_at

    def install(self, dependencies, *words, members=None, **fields):
        """`members` are the dependencies of each workspace, by its name."""
        if members:
            if reason := why_no_workspaces():
                pytest.skip(reason)
            fields |= {"private": True, "workspaces": list(members)}
        for name, own in (members or {}).items():
            self.write({f"{name}/package.json": {"name": name, "version": "1.0.0", "dependencies": own}})
        self.write({"package.json": {"name": "app", "dependencies": dependencies, **fields}})
        self.yarn.install(*words)

    def publish_fix(self, name="vul", **fields):
        self.publish(f"{name}@1.0.1", **fields)
        self.publish(f"{name}@1.1.0", **fields)
        self.advise(name, "<1.0.1")

    def expect(self, code, *words, **options):
        result = self.sandbox.safefix(*words, **options)
        assert result.code == code, str(result)
        return result.json

    def fix(self, *words, exits=0):
        return self.expect(exits, "audit", "--yes", *words)

    @property
    def lockfile(self):
        return (self.root / "yarn.lock").read_bytes()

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
    registry.publish("vul@1.0.0")
    return World(sandbox, registry)
