"""One small project for each manager, at an address that stays the same from run to run, as stored digests need."""

import os
from contextlib import contextmanager

from scenarios.pnpm import Pnpm
from scenarios.uv_project import pyproject, uv_project

ADDRESS = "http://registry.invalid/"
LOCKFILES = {"npm": "package-lock.json", "pnpm": "pnpm-lock.yaml", "uv": "uv.lock"}


class Project:
    """It needs `vul`, whose 1.0.0 has an advisory. Its server is the proxy through which ADDRESS is reached."""

    def __init__(self, manager, sandbox, server, audits, python=None):
        self.manager, self.sandbox, self.server, self.python = manager, sandbox, server, python
        self.lockfile = sandbox.root / LOCKFILES[manager]
        sandbox.env |= {"HTTP_PROXY": server.url, "NO_PROXY": "127.0.0.1", "UV_DEFAULT_INDEX": f"{ADDRESS}simple"}
        sandbox.env |= dict.fromkeys(("npm_config_registry", "pnpm_config_registry"), ADDRESS)
        server.url = ADDRESS
        server.publish("vul@1.0.0")
        audits.advise("vul", "<1.0.1")
        manifest = {"name": "app", "dependencies": {"vul": "^1.0.0"}}
        sandbox.write({"pyproject.toml": pyproject("app", ["vul>=1"])} if python else {"package.json": manifest})

    def install(self):
        """Keeps to the lockfile, if there is one."""
        is_locked = self.lockfile.exists()
        if self.python:
            self.python.uv("sync", *["--frozen"] * is_locked)
        elif self.manager == "pnpm":
            Pnpm(self.sandbox)("install", *["--frozen-lockfile"] * is_locked)
        else:
            self.sandbox.npm("ci" if is_locked else "install", "--no-audit")

    def installed(self):
        return self.python.installed()["vul"] if self.python else self.sandbox.version_at("node_modules/vul")

    def places(self):
        """What differs between machines, by the word that stands for it in a stored file."""
        places = {"{sandbox}": str(self.sandbox.root.parent)}
        if self.python:
            places["{site}"] = self.python.site().relative_to(self.sandbox.root).as_posix()
            places["{python}"] = os.readlink(self.sandbox.root / ".venv/bin/python")
        return places


@contextmanager
def project_of(manager, sandbox, registry):
    if manager == "uv":
        with uv_project(sandbox) as python:
            yield Project(manager, sandbox, python.index, python.osv, python)
    else:
        yield Project(manager, sandbox, registry, registry)
