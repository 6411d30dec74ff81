import pytest

from scenarios.managers import why_missing
from scenarios.pip_project import pip_project


class World:
    """A project of requirements files, with pip itself as the judge of what safefix leaves."""

    def __init__(self, project):
        self.project, self.sandbox, self.root = project, project.sandbox, project.sandbox.root
        self.publish, self.advise, self.write = project.index.publish, project.osv.advise, project.sandbox.write
        self.pin, self.installed = project.pin, project.installed
        self.publish("vul@1.0")

    def install(self, *files):
        self.project.make_environment()
        self.project.install(*files or ["requirements.txt"])

    def publish_fix(self, name="vul", requires=(), **fields):
        self.publish(f"{name}@1.1", requires, **fields)
        self.advise(name, "<1.1")

    def expect(self, code, *words, **options):
        result = self.sandbox.safefix(*words, **options)
        assert result.code == code, str(result)
        return result.json

    def fix(self, *words, exits=0):
        return self.expect(exits, "audit", "--yes", *words)

    def text(self, name="requirements.txt"):
        return (self.root / name).read_bytes().decode()

    def assert_pip_agrees(self, name="requirements.txt"):
        self.project.make_environment("../check")
        self.project.install(name, environment="../check")
        self.project.pip("check", environment="../check")


@pytest.fixture
def world(sandbox):
    if reason := why_missing("pip"):
        pytest.skip(reason)
    with pip_project(sandbox) as project:
        yield World(project)
