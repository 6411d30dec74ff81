"""One story for every manager: `web` is installed and vulnerable, and the heavy `desktop` is absent."""

import shutil
import subprocess
import time
from contextlib import ExitStack

import pytest

from scenarios.pnpm import Pnpm
from scenarios.sandbox import SAFEFIX
from scenarios.uv_project import pyproject, uv_project

BLOB = 300_000
MANY_FILES = {f"vul/part{number}.txt": 2000 for number in range(150)}


class Case:
    """A manager's project, with a fix published."""

    def __init__(self, sandbox):
        self.sandbox, self.safefix, self.fingerprint = sandbox, sandbox.safefix, sandbox.fingerprint

    def expect(self, code, *words):
        result = self.safefix(*words)
        assert result.code == code, str(result)
        return result.json

    def start_fix(self, *words):
        """Returns once the fix has begun to change the project."""
        argv = [*SAFEFIX, "audit", "--yes", "--format", "json", *words]
        child = subprocess.Popen(argv, cwd=self.sandbox.root, env=self.sandbox.env, stdout=subprocess.PIPE)
        old, lockfile = (self.sandbox.root / self.lockfile).read_bytes(), self.sandbox.root / self.lockfile
        while lockfile.read_bytes() == old:
            assert child.poll() is None, child.stdout.read()
            time.sleep(0.002)
        return child


class NodeCase(Case):
    def __init__(self, sandbox, registry):
        super().__init__(sandbox)
        self.archives = self.audits = registry
        registry.publish("vul@1.0.0", bin="index.js")
        registry.publish("heavy@1.0.0", files={"blob": BLOB})
        sandbox.write({"web/package.json": {"name": "web", "dependencies": {"vul": "^1.0.0"}}})
        sandbox.write({"desktop/package.json": {"name": "desktop", "dependencies": {"heavy": "^1.0.0"}}})
        self.install_web()
        registry.publish("vul@1.0.1", bin="index.js", files=MANY_FILES | {"blob": BLOB})
        registry.publish("vul@1.1.0")
        registry.advise("vul", "<1.0.1")

    def installed(self):
        found = {name: self.sandbox.version_at(folder) for name, folder in self.folders.items()}
        return {name: version for name, version in found.items() if version}

    def file_of_vul(self):
        return self.sandbox.root / self.folders["vul"] / "index.js"


class NpmCase(NodeCase):
    lockfile, install_everything = "package-lock.json", ("npm", "install")

    def install_web(self):
        self.folders = {"vul": "node_modules/vul", "heavy": "node_modules/heavy"}
        self.sandbox.write({"package.json": {"name": "app", "workspaces": ["web", "desktop"]}})
        self.sandbox.install("-w", "web")


class PnpmCase(NodeCase):
    lockfile, install_everything = "pnpm-lock.yaml", ("pnpm", "install")

    def install_web(self):
        self.folders = {"vul": "web/node_modules/vul", "heavy": "desktop/node_modules/heavy"}
        self.sandbox.write({"package.json": {"name": "app"}, "pnpm-workspace.yaml": "packages: [web, desktop]\n"})
        Pnpm(self.sandbox).install("--filter", "web")


class UvCase(Case):
    lockfile, install_everything = "uv.lock", ("uv", "sync", "--all-packages")

    def __init__(self, sandbox, project):
        super().__init__(sandbox)
        self.project, self.archives, self.audits = project, project.index, project.osv
        project.index.publish("vul@1.0.0", script="vul")
        project.index.publish("heavy@1.0.0", files={"heavy/blob": BLOB})
        sandbox.write({"pyproject.toml": pyproject("app", more='[tool.uv.workspace]\nmembers = ["web", "desktop"]')})
        sandbox.write({"web/pyproject.toml": pyproject("web", ["vul>=1"])})
        sandbox.write({"desktop/pyproject.toml": pyproject("desktop", ["heavy"])})
        project.uv("sync", "--package", "web")
        project.index.publish("vul@1.0.1", script="vul", files=MANY_FILES | {"vul/blob": BLOB})
        project.index.publish("vul@1.1.0")
        project.osv.advise("vul", "<1.0.1")

    def installed(self):
        return self.project.installed()

    def file_of_vul(self):
        return self.project.site() / "vul/__init__.py"


@pytest.fixture(params=["npm", "pnpm", "uv"])
def make_case(request, sandbox, registry):
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not on PATH")
    with ExitStack() as stack:
        if request.param == "uv":
            yield lambda: UvCase(sandbox, stack.enter_context(uv_project(sandbox)))
        else:
            yield lambda: (NpmCase if request.param == "npm" else PnpmCase)(sandbox, registry)


@pytest.fixture
def case(make_case):
    return make_case()
