"""A project of one package, described in the same words for every manager."""

import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from scenarios.berry import Berry
from scenarios.bun import Bun
from scenarios.managers import why_missing
from scenarios.pip_project import pip_project
from scenarios.pnpm import Pnpm
from scenarios.sandbox import why_no_workspaces
from scenarios.uv_project import pyproject, uv_project
from scenarios.yarn import Yarn
from tests.upgrades.loaded import loaded


class App:
    def __init__(self, sandbox, manager):
        self.sandbox, self.manager, self.root = sandbox, manager, sandbox.root
        self.safefix, self.fingerprint = sandbox.safefix, sandbox.fingerprint

    def behind(self, *names, severity="high"):
        """Installs each at 1.0.0, and then publishes its fix."""
        self.publish(*(f"{name}@1.0.0" for name in names))
        self.install(dict.fromkeys(names, "^1.0.0"))
        for name in names:
            self.publish(f"{name}@1.0.1")
            self.advise(name, "<1.0.1", severity)

    def expect(self, code, *words):
        result = self.safefix(*words)
        assert result.code == code, str(result)
        return result.json

    def text(self, *words):
        return self.safefix(*words, "--format", "text", env={"COLUMNS": "80"}).stdout

    def loaded(self):
        return loaded(self.root)

    def test(self, *faults):
        """The option for a test command that fails with these releases."""
        return "--test", " ".join(
            [f'"{sys.executable}" -S "{Path(__file__).with_name("loaded.py")}" runs.log', *faults]
        )

    def runs(self):
        return [set(line.split()) for line in (self.root / "runs.log").read_text("utf-8").splitlines()]


class NodeApp(App):
    def __init__(self, sandbox, manager, registry):
        super().__init__(sandbox, manager)
        self.registry, self.advise = registry, registry.advise
        programs = {"npm": lambda sandbox: sandbox.npm, "pnpm": Pnpm, "yarn": Yarn, "berry": Berry, "bun": Bun}
        self.program = programs[manager](sandbox)

    def publish(self, *releases, needs=None, **fields):
        for release in releases:
            self.registry.publish(release, dependencies=needs or {}, **fields)

    def install(self, dependencies, **more):
        self.sandbox.write({"package.json": {"name": "app", "version": "1.0.0", "dependencies": dependencies, **more}})
        if self.manager == "pnpm" and why_no_workspaces() and not (self.root / "pnpm-workspace.yaml").exists():
            self.sandbox.write({"pnpm-workspace.yaml": "nodeLinker: hoisted\n"})
        if self.manager == "berry" and not (self.root / ".yarnrc.yml").exists():
            self.program.configure(more="npmMinimalAgeGate: 0\n")
        self.sandbox.install() if self.manager == "npm" else self.program.install()

    def install_frozen(self):
        shutil.rmtree(self.root / "node_modules")
        words = ("ci", "--no-audit") if self.manager == "npm" else ("install", "--frozen-lockfile")
        self.program(*words, "--mode=skip-build" if self.manager == "berry" else "--ignore-scripts")


class UvApp(App):
    def __init__(self, sandbox, project):
        super().__init__(sandbox, "uv")
        self.project, self.advise = project, project.osv.advise

    def publish(self, *releases, needs=None, **fields):
        for release in releases:
            self.project.index.publish(release, _requirements(needs or {}), **fields)

    def install(self, dependencies, more=""):
        self.sandbox.write({"pyproject.toml": pyproject("app", _requirements(dependencies), more)})
        self.project.uv("sync")

    def install_frozen(self):
        shutil.rmtree(self.root / ".venv")
        self.project.uv("sync", "--locked")


class PipApp(UvApp):
    def __init__(self, sandbox, project):
        super().__init__(sandbox, project)
        self.manager = "pip"

    def install(self, dependencies):
        self.sandbox.write({"requirements.in": "".join(f"{line}\n" for line in _requirements(dependencies))})
        self.project.uv("pip", "compile", "requirements.in", "--generate-hashes", "-o", "requirements.txt")
        self.install_frozen()

    def install_frozen(self):
        shutil.rmtree(self.root / ".venv", ignore_errors=True)
        self.project.make_environment()
        self.project.pip("install", "--require-hashes", "-r", "requirements.txt")
        self.project.pip("check")


def _requirements(needs):
    def clauses(spec):
        return f">={spec[1:]},<{int(spec[1]) + 1}" if spec.startswith("^") else spec if spec[0] in "<>" else f"=={spec}"

    return [name + clauses(spec) for name, spec in needs.items()]


@pytest.fixture(params=["npm", "pnpm", "yarn", "berry", "bun", "uv", "pip-uv"])
def app(request, sandbox, registry):
    if reason := why_missing(request.param):
        pytest.skip(reason)
    with ExitStack() as stack:
        if request.param == "uv":
            yield UvApp(sandbox, stack.enter_context(uv_project(sandbox)))
        elif request.param == "pip-uv":
            yield PipApp(sandbox, stack.enter_context(pip_project(sandbox, by_uv=True)))
        else:
            yield NodeApp(sandbox, request.param, registry)


@pytest.fixture
def npm_app(sandbox, registry):
    """For what does not depend on the manager."""
    return NodeApp(sandbox, "npm", registry)
