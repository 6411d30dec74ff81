"""Sets a sandbox up for Yarn 3 or 4, which may lie in a folder of its own beside a Yarn 1 on the PATH."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from functools import cache

from scenarios.sandbox import Result, Sandbox

_PATH = os.pathsep.join(filter(None, (os.environ.get("SAFEFIX_TEST_YARN4"), os.environ["PATH"])))


@cache
def version() -> str:
    if not (program := shutil.which("yarn", path=_PATH)):
        return ""
    with tempfile.TemporaryDirectory() as folder:
        environ = {**os.environ, "COREPACK_ENABLE_NETWORK": "0"}
        return subprocess.run(
            [program, "--version"], cwd=folder, env=environ, capture_output=True, text=True
        ).stdout.strip()


def missing() -> str | None:
    """The reason to skip, if there is one."""
    return None if version()[:1] in ("3", "4") else "Yarn 4 is neither on the PATH nor in SAFEFIX_TEST_YARN4"


def why_no_focus() -> str | None:
    return "Yarn 3 needs a plugin for `workspaces focus`" if version().startswith("3") else None


class Berry:
    """Yarn in a sandbox, with its cache and settings inside it. safefix sees the same ones."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox, self.cache = sandbox, sandbox.cache / "berry/cache"
        sandbox.env |= {"PATH": _PATH, "YARN_GLOBAL_FOLDER": str(self.cache.parent), "YARN_ENABLE_TELEMETRY": "0"}
        sandbox.env |= {"YARN_NPM_REGISTRY_SERVER": sandbox.env["npm_config_registry"].rstrip("/")}
        sandbox.env |= {"YARN_UNSAFE_HTTP_WHITELIST": "127.0.0.1", "YARN_HTTP_RETRY": "0"}

    def __call__(self, *words: str, cwd: str = ".", env: Mapping[str, str] | None = None, check: bool = True) -> Result:
        result = self.sandbox.run("yarn", *words, cwd=cwd, env=env)
        if check and result.code:
            raise AssertionError(f"yarn {' '.join(words)}: {result}")
        return result

    def configure(self, linker: str = "node-modules", more: str = "") -> None:
        """Yarn's defaults for scripts and for young releases differ between its versions."""
        self.sandbox.write({".yarnrc.yml": f"nodeLinker: {linker}\nenableScripts: true\n{more}"})

    def install(self, *words: str) -> Result:
        return self("install", "--mode=skip-build", *words)

    def lock(self) -> Result:
        return self("install", "--mode=update-lockfile")
