"""Sets a sandbox up for pnpm."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from functools import cache

from scenarios.sandbox import Result, Sandbox

MISSING = None if shutil.which("pnpm") else "pnpm is not on the PATH"
"""The reason to skip, if there is one."""
# Where its install script has not run, pnpm 12 is a shell script without a `#!` line.
_PNPM = ("pnpm",) if os.name == "nt" else ("sh", "-c", 'exec pnpm "$@"', "sh")


@cache
def version() -> tuple[int, ...]:
    argv = [shutil.which(_PNPM[0]) or _PNPM[0], *_PNPM[1:], "--version"]
    with tempfile.TemporaryDirectory() as folder:
        printed = subprocess.run(argv, cwd=folder, capture_output=True, text=True, check=True).stdout
    return tuple(map(int, printed.strip().partition("-")[0].split(".")))


class Pnpm:
    """pnpm in a sandbox, with its store, cache and settings inside it. safefix sees the same ones."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox, self.store = sandbox, sandbox.cache / "pnpm-store"
        folders = {"XDG_CACHE_HOME": sandbox.cache, "PNPM_HOME": sandbox.home / "pnpm"}
        folders |= {"XDG_CONFIG_HOME": sandbox.home / ".config", "XDG_STATE_HOME": sandbox.home / ".state"}
        folders |= dict.fromkeys(("npm_config_store_dir", "pnpm_config_store_dir"), self.store)
        sandbox.env |= {name: str(folder) for name, folder in folders.items()}

    def __call__(self, *words: str, cwd: str = ".", env: Mapping[str, str] | None = None, check: bool = True) -> Result:
        result = self.sandbox.run(*_PNPM, *words, cwd=cwd, env=env)
        if check and result.code:
            raise AssertionError(f"pnpm {' '.join(words)}: {result}")
        return result

    def install(self, *words: str) -> Result:
        """Locks every workspace, and installs those that the words select, with scripts off."""
        result = self("install", "--no-frozen-lockfile", "--ignore-scripts", *words)
        self.forget_metadata()
        return result

    def forget_metadata(self) -> None:
        """For when versions are published afterwards with old dates, which pnpm 11 trusts its cache to have."""
        shutil.rmtree(self.sandbox.cache / "pnpm", ignore_errors=True)
