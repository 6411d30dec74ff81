"""One story for every manager: `web` is installed and vulnerable, and the heavy `desktop` is absent.

Where Node's managers cannot link workspaces, the project is `web` alone.
"""

import json
import os
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pytest

from scenarios.berry import Berry, why_no_focus
from scenarios.bun import Bun
from scenarios.managers import why_missing
from scenarios.pip_project import pip_project
from scenarios.pnpm import Pnpm
from scenarios.sandbox import SAFEFIX, why_no_workspaces
from scenarios.uv_project import pyproject, uv_project
from scenarios.yarn import Yarn

BLOB = 300_000
MANY_FILES = {f"vul/part{number}.txt": 2000 for number in range(150)}


class Case:
    """A manager's project, with a fix published."""

    has_desktop, desktop = True, "desktop"

    def __init__(self, sandbox):
        self.sandbox, self.safefix, self.fingerprint = sandbox, sandbox.safefix, sandbox.fingerprint

    def expect(self, code, *words):
        result = self.safefix(*words)
        assert result.code == code, str(result)
        return result.json

    def start_fix(self, *words, until_unpacking=False):
        """Returns once the fix has written the lockfile, or has begun to put the new version in place."""
        argv = [*SAFEFIX, "audit", "--yes", "--format", "json", *words]
        old = self._lockfile_time()
        child = subprocess.Popen(argv, cwd=self.sandbox.root, env=self.sandbox.env, stdout=subprocess.PIPE)
        new_file = self.new_file_of_vul()
        while not (new_file.exists() if until_unpacking else self._lockfile_time() != old):
            assert child.poll() is None, child.stdout.read()
            time.sleep(0.002)
        return child

    def _lockfile_time(self):
        """From the folder's listing, since Windows cannot replace a file that is open."""
        with os.scandir(self.sandbox.root) as entries:
            return [entry.stat().st_mtime_ns for entry in entries if entry.name == self.lockfile]


class NodeCase(Case):
    cause_when_spoiled = "an install script failed: .* 7"

    def why_no_desktop(self):
        return why_no_workspaces()

    def __init__(self, sandbox, registry):
        super().__init__(sandbox)
        self.archives = self.audits = registry
        registry.publish("vul@1.0.0", bin="index.js")
        registry.publish("heavy@1.0.0", files={"blob": BLOB})
        self.has_desktop = not self.why_no_desktop()
        web = {"name": "web", "dependencies": {"vul": "^1.0.0"}}
        if self.has_desktop:
            desktop = {"name": "desktop", "dependencies": {"heavy": "^1.0.0"}}
            sandbox.write({"web/package.json": web, "desktop/package.json": desktop})
            self.install_web()
        else:
            self.folders = {"vul": "node_modules/vul"}
            self.install_alone(web)
        registry.publish("vul@1.0.1", bin="index.js", files=MANY_FILES | {"blob": BLOB})
        registry.publish("vul@1.1.0")
        registry.advise("vul", "<1.0.1")

    def spoil_the_fix(self):
        """The nearest fix now fails once it is unpacked."""
        self.archives.publish("vul@1.0.2", bin="index.js", scripts={"postinstall": "exit 7"})
        self.audits.advise("vul", "<1.0.2 || >1.0.2")

    def installed(self):
        found = {name: self.sandbox.version_at(folder) for name, folder in self.folders.items()}
        return {name: version for name, version in found.items() if version}

    def add(self, name):
        self.folders[name] = self.folders["vul"].replace("vul", name)
        self.add_to_web(name)

    def file_of_vul(self):
        return self.sandbox.root / self.folders["vul"] / "index.js"

    def new_file_of_vul(self):
        return self.sandbox.root / self.folders["vul"] / "vul/part0.txt"


class NpmCase(NodeCase):
    lockfile, install_everything = "package-lock.json", ("npm", "install")

    def add_to_web(self, name):
        self.sandbox.install(name, *(("-w", "web") if self.has_desktop else ()))

    def install_web(self):
        self.folders = {"vul": "node_modules/vul", "heavy": "node_modules/heavy"}
        root = {"name": "app", "workspaces": ["web", "desktop"], "allowScripts": {"vul": True}}
        self.sandbox.write({"package.json": root})
        self.sandbox.install("-w", "web")

    def install_alone(self, manifest):
        self.sandbox.write({"package.json": manifest | {"allowScripts": {"vul": True}}})
        self.sandbox.install()


class PnpmCase(NodeCase):
    lockfile, install_everything = "pnpm-lock.yaml", ("pnpm", "install")
    settings = "allowBuilds: {vul: true}\n"

    def add_to_web(self, name):
        Pnpm(self.sandbox)("add", name, *(("--filter", "web") if self.has_desktop else ()))

    def install_web(self):
        self.folders = {"vul": "web/node_modules/vul", "heavy": "desktop/node_modules/heavy"}
        settings = f"{self.settings}packages: [web, desktop]\n"
        self.sandbox.write({"package.json": {"name": "app"}, "pnpm-workspace.yaml": settings})
        Pnpm(self.sandbox).install("--filter", "web")

    def install_alone(self, manifest):
        self.sandbox.write({"package.json": manifest, "pnpm-workspace.yaml": f"{self.settings}nodeLinker: hoisted\n"})
        Pnpm(self.sandbox).install()


class YarnCase(NodeCase):
    lockfile, install_everything = "yarn.lock", ("yarn", "install")

    def add_to_web(self, name):
        yarn = Yarn(self.sandbox)
        yarn(*(("workspace", "web") if self.has_desktop else ()), "add", name, "--ignore-scripts")
        if self.has_desktop:
            yarn.keep_only("web")

    def install_web(self):
        self.folders = {"vul": "node_modules/vul", "heavy": "node_modules/heavy"}
        for folder in ("web", "desktop"):
            file = self.sandbox.root / folder / "package.json"
            self.sandbox.write({f"{folder}/package.json": json.loads(file.read_bytes()) | {"version": "1.0.0"}})
        self.sandbox.write({"package.json": {"name": "app", "private": True, "workspaces": ["web", "desktop"]}})
        Yarn(self.sandbox).install()
        Yarn(self.sandbox).keep_only("web")

    def install_alone(self, manifest):
        self.sandbox.write({"package.json": manifest})
        Yarn(self.sandbox).install()


class BerryCase(NodeCase):
    lockfile, install_everything, linker = "yarn.lock", ("yarn", "install"), "node-modules"

    def why_no_desktop(self):
        return why_no_workspaces() or why_no_focus()

    def add_to_web(self, name):
        yarn = Berry(self.sandbox)
        yarn(*(("workspace", "web") if self.has_desktop else ()), "add", name, "--mode=update-lockfile")
        yarn("workspaces", "focus", "web") if self.has_desktop else yarn.install()

    def install_web(self):
        self.folders = {"vul": "node_modules/vul", "heavy": "node_modules/heavy"}
        self.sandbox.write({"package.json": {"name": "app", "workspaces": ["web", "desktop"]}})
        (yarn := Berry(self.sandbox)).configure(self.linker, "enableGlobalCache: false\n")
        yarn.lock()
        yarn("workspaces", "focus", "web")

    def install_alone(self, manifest):
        self.sandbox.write({"package.json": manifest})
        (yarn := Berry(self.sandbox)).configure(self.linker, "enableGlobalCache: false\n")
        yarn.install()


class PnpCase(BerryCase):
    """Packages stay in their zips."""

    linker = "pnp"

    def installed(self):
        script = "try { console.log(require(process.argv[1] + '/package.json').version) } catch {}"
        loader = ("node", "--require", str(self.sandbox.root / ".pnp.cjs"), "--eval", script)
        places = {name: ("desktop" if name == "heavy" else "web") if self.has_desktop else "." for name in self.folders}
        found = {name: self.sandbox.run(*loader, name, cwd=at).stdout.strip() for name, at in places.items()}
        return {name: version for name, version in found.items() if version}

    def file_of_vul(self):
        return next((self.sandbox.root / ".yarn/cache").glob("vul-npm-1.0.0-*.zip"))

    def new_file_of_vul(self):
        return AnyOf(self.sandbox.root / ".yarn/cache", "vul-npm-1.0.1-*.zip")


class AnyOf(NamedTuple):
    folder: Path
    pattern: str

    def exists(self):
        return any(self.folder.glob(self.pattern))


class BunCase(NodeCase):
    lockfile, install_everything, linker = "bun.lock", ("bun", "audit", "fix"), "hoisted"

    def add_to_web(self, name):
        Bun(self.sandbox)("add", name, "--lockfile-only", cwd="web" if self.has_desktop else ".")
        Bun(self.sandbox).install(*(("--filter", "web") if self.has_desktop else ()))

    def install_web(self):
        homes = ("web/", "desktop/") if self.linker == "isolated" else ("", "")
        self.folders = {"vul": f"{homes[0]}node_modules/vul", "heavy": f"{homes[1]}node_modules/heavy"}
        self.install_alone({"name": "app", "workspaces": ["web", "desktop"]}, "--filter", "web")

    def install_alone(self, manifest, *words):
        self.sandbox.write({"bunfig.toml": f'[install]\nlinker = "{self.linker}"\n'})
        self.sandbox.write({"package.json": manifest | {"trustedDependencies": ["vul"]}})
        Bun(self.sandbox).install(*words)


class IsolatedBunCase(BunCase):
    linker = "isolated"


class PythonCase(Case):
    cause_when_spoiled = "(uv sync|(uv )?pip install) .*spoiled"

    def __init__(self, sandbox, project):
        super().__init__(sandbox)
        self.project, self.archives, self.audits = project, project.index, project.osv
        project.index.publish("vul@1.0.0", script="vul")
        project.index.publish("heavy@1.0.0", files={"heavy/blob": BLOB})
        self.install_web()
        project.index.publish("vul@1.0.1", script="vul", files=MANY_FILES | {"vul/blob": BLOB})
        project.index.publish("vul@1.1.0")
        project.osv.advise("vul", "<1.0.1")

    def spoil_the_fix(self):
        """The nearest fix now fails once it is unpacked: a wheel's data folder cannot have this name."""
        self.archives.publish("vul@1.0.2", script="vul", files={"vul-1.0.2.data/spoiled/file": 1})
        self.audits.advise("vul", "<1.0.2")

    def installed(self):
        return self.project.installed()

    def file_of_vul(self):
        return self.project.site() / "vul/__init__.py"

    def new_file_of_vul(self):
        return self.project.site() / "vul/part0.txt"


class UvCase(PythonCase):
    lockfile, install_everything = "uv.lock", ("uv", "sync", "--all-packages")

    def install_web(self):
        root = pyproject("app", more='[tool.uv.workspace]\nmembers = ["web", "desktop"]')
        self.sandbox.write({"pyproject.toml": root, "web/pyproject.toml": pyproject("web", ["vul>=1"])})
        self.sandbox.write({"desktop/pyproject.toml": pyproject("desktop", ["heavy"])})
        self.project.uv("sync", "--package", "web")

    def add(self, name):
        self.project.uv("add", "--package", "web", name)


class PipCase(PythonCase):
    lockfile, desktop = "requirements.txt", "requirements-desktop.txt"
    install_everything = ("pip", "install", "-r", "requirements-all.txt")

    def install_web(self):
        pin = self.project.pin
        self.sandbox.write({self.lockfile: pin("vul==1.0.0"), self.desktop: pin("heavy==1.0.0")})
        self.sandbox.write({"requirements-all.txt": f"-r {self.lockfile}\n-r {self.desktop}\n"})
        self.project.make_environment()
        self.project.install(self.lockfile)

    def add(self, name):
        with (self.sandbox.root / self.lockfile).open("a") as file:
            file.write(self.project.pin(f"{name}==1.0.0"))
        self.project.install(self.lockfile)


NODE_CASES = {"npm": NpmCase, "pnpm": PnpmCase, "yarn": YarnCase, "berry": BerryCase, "berry-pnp": PnpCase}
NODE_CASES |= {"bun": BunCase, "bun-isolated": IsolatedBunCase}


@pytest.fixture(params=[*NODE_CASES, "uv", pytest.param("pip", marks=pytest.mark.slow), "pip-uv"])
def make_case(request, sandbox, registry):
    if reason := why_missing(request.param):
        pytest.skip(reason)
    with ExitStack() as stack:
        if request.param == "uv":
            yield lambda: UvCase(sandbox, stack.enter_context(uv_project(sandbox)))
        elif request.param.startswith("pip"):
            yield lambda: PipCase(sandbox, stack.enter_context(pip_project(sandbox, by_uv=request.param == "pip-uv")))
        else:
            yield lambda: NODE_CASES[request.param](sandbox, registry)


@pytest.fixture
def case(make_case):
    return make_case()
